from pathlib import Path

from rig.cli.screen import say
from rig.errors import SongrigError


def replay(session: Path, /, *, protocol: Path | None = None, model: Path | None = None) -> None:
    """Recompute a session's decisions from its audio. It fails unless they are the logged ones.

    With --protocol or --model, it says what would have been different.

    Args:
        session: The session's folder.
        protocol: A protocol to try in place of the session's.
        model: A bundle to try in place of the session's.
    """
    from rig.control import differences
    from rig.control.replay import replay
    from rig.session.reader import Session

    opened = Session(session)
    again = replay(opened, protocol, model, say)
    if protocol or model:
        say("\n".join(differences.preview(opened, again)) or "There are no decisions to compare.")
        return
    if found := differences.discrepancies(opened, again):
        written_by = opened.header.versions.get("songrig")
        raise SongrigError(
            f"{session} (of songrig {written_by}) does not replay. {'; '.join(found)}"
        )
    heard, decided = (len(opened.table(name, "at")["at"]) for name in ("renditions", "decisions"))
    say(f"{session} replays identically: {heard} renditions and {decided} decisions.")
    if again.from_log:
        say(
            "Its decisions were made again from its logged renditions, and not from its audio: "
            "the ear of songrig 0.2.0 and earlier, which cut them, has been replaced."
        )
    for rule in again.experiment.protocol.rules:
        if rule.has_own_score:
            say(f"The scores of rule {rule.name!r} are from the log; --protocol runs its code.")
