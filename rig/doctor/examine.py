"""Every check of a box, in turn. One that fails stops no other."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

from rig.control.experiment import Experiment
from rig.control.study_file import Study
from rig.doctor import disk, sound, wires
from rig.doctor.finding import Finding
from rig.errors import SongrigError
from rig.outputs.box import Speaker, ZmqLight
from rig.outputs.ledger import Ledger
from rig.outputs.wiring import refuse_shared, wires_of
from rig.settings import read_text

USUAL_RATE = 48_000


def examine(
    path: Path, days: float, sessions: Path | None, say: Callable[[str], None]
) -> Iterator[Finding]:
    """`say` warns of a sound before it is played."""
    experiment = Experiment.of(path, 'name = "doctor"', path, read_text(path), None, "", None)
    box = experiment.box
    refuse_shared(wires_of(box))
    rates = [box.audio.rate or USUAL_RATE]
    with ExitStack() as stack:
        try:
            stack.enter_context(Ledger.claim(box.name))
        except SongrigError as error:
            yield Finding("box", "FAIL", f"Left alone, until its run is stopped: {error}")
        else:
            yield from _hardware(experiment, rates, say)
    yield from _tried("disk", _disk(experiment, path, rates[-1], days, sessions))


def _hardware(
    experiment: Experiment, rates: list[int], say: Callable[[str], None]
) -> Iterator[Finding]:
    box = experiment.box
    yield from _tried("sound card", sound.microphone(experiment, rates))
    for name, output in box.outputs.items():
        if isinstance(output, Speaker):
            yield from _tried("round trip", sound.round_trip(experiment, name, output, say))
        elif isinstance(output, ZmqLight):
            yield from _tried("receiver", wires.receiver(name, output))
    if box.trigger_box:
        yield from _tried("trigger box", wires.trigger_box(experiment, box.trigger_box))
    if box.open_ephys:
        yield from _tried("Open Ephys", wires.open_ephys(box.open_ephys))
    yield from _tried("alarm", wires.alarm(box))
    yield from _tried("all_well", wires.all_well(experiment))


def _disk(
    experiment: Experiment, path: Path, rate: int, days: float, sessions: Path | None
) -> Iterator[Finding]:
    """A study file beside the box's says where sessions go, and how many boxes write there."""
    file = path.with_name("study.toml")
    study = Study.read(file) if file.exists() else None
    sessions = sessions or path.parent / (study.sessions if study else "sessions")
    boxes = max(1, sum(entry.enabled for entry in study.boxes)) if study else 1
    yield from disk.room_for(experiment.box, rate, days, sessions, boxes)


def _tried(check: str, findings: Iterator[Finding]) -> Iterator[Finding]:
    try:
        yield from findings
    except (SongrigError, OSError) as error:
        yield Finding(check, "FAIL", str(error))
