import math
from datetime import date, timedelta
from pathlib import Path

from rig.cli.screen import say, skipped
from rig.errors import SongrigError


def report(*sessions: Path, out: Path = Path("reports"), day: str | None = None) -> None:
    """Write one page on each bird's day: his song, his stimuli, and what went wrong.

    Args:
        sessions: Sessions, or folders of them. His earlier days give his norm.
        out: The folder for the pages. Those in it are kept.
        day: A date such as 2024-03-16, or `yesterday`. Left out, each bird's latest.
    """
    from rig.models.morning.report import write_report
    from rig.models.morning.sessions import residents_of
    from rig.monitor.aviary import Aviary
    from rig.session.reader import is_session

    try:
        yesterday = date.today() - timedelta(days=1)
        wanted = yesterday if day == "yesterday" else date.fromisoformat(day) if day else None
    except ValueError:
        raise SongrigError(f"--day is a date such as 2024-03-16, or yesterday; not {day}") from None
    if not sessions:
        raise SongrigError("give sessions, or folders of them")
    for folder in sessions:
        if not any(map(is_session, [folder, *folder.glob("*/")])):
            raise SongrigError(f"{folder} is neither a session nor a folder of them")
    aviary = Aviary(sessions)
    residents, written = residents_of(aviary, skipped), 0
    troubles = list(aviary.unreadable.values())
    for resident in residents:
        try:
            if done := write_report(resident, wanted, out, say):
                say(f"{resident.name}: {done[1]}\n  {done[0]}")
                written += 1
            else:
                skipped(f"{resident.name}: nothing was recorded{f' on {wanted}' * bool(wanted)}")
        except SongrigError as error:  # The other birds still get theirs.
            troubles.append(str(error))
        for session in resident.sessions:  # A week of tables is large.
            session.forget_before(math.inf)
    if troubles or not written:
        raise SongrigError("; ".join(troubles) or "there is nothing to report")
