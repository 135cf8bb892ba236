from pathlib import Path

from rig.cli.screen import say
from rig.errors import SongrigError

BOUT_S = 120


def tell(
    session: Path,
    /,
    *,
    note: str | None = None,
    disarm: bool = False,
    arm: bool = False,
    model: Path | None = None,
) -> None:
    """Tell a running rig one thing, which it logs; or disarm or arm a box.

    Args:
        session: The running session's folder. To disarm or arm, also an ended one or the box file.
        note: Text to keep with the session.
        disarm: End all stimuli, and give none in any run until --arm. Recording goes on.
        arm: Give stimuli again.
        model: A bundle to take up at the next pause between bouts. A restart keeps it.
    """
    from rig.session import inbox

    if [note is not None, disarm, arm, model is not None].count(True) != 1:
        raise SongrigError("give one of --note, --disarm, --arm and --model")
    if model:
        from rig.control.operator import prepare_model_change
        from rig.control.replay import experiment_of
        from rig.session.reader import Session

        inbox.require_running(session)
        opened = Session(session)
        change = prepare_model_change(opened, experiment_of(opened, model=model))
        done = inbox.tell(session, "model", change, BOUT_S)
    else:
        done = inbox.tell(session, "disarm" if disarm else "arm" if arm else "note", note or "")
    silence = f"the rig of {session} has not answered yet. Look at its screen."
    if model and not done:
        silence += " It takes a model only once his box has been quiet for a second."
    if not (done or disarm):
        raise SongrigError(silence)
    if disarm and inbox.is_rehearsal(session):
        say("This rehearsal is disarmed. To disarm a real box, name its box file.")
    elif disarm:
        say("The box is disarmed, and stays so until `songrig tell --arm`.")
    if not done:  # A rig that is frozen or cannot write is dark, and obeys before it resumes.
        say(f"But {silence}")
    elif inbox.is_running(session):
        say("Done, and logged.")
    elif arm:
        say("The box is armed.")
