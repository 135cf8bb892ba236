from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from rig.cli.screen import say, skipped
from rig.errors import SongrigError


def run(
    protocol: Path,
    /,
    *,
    model: Path | None = None,
    box: Path | None = None,
    bird: Path | None = None,
    inputs: Annotated[list[Path] | None, Parameter(name="--input", consume_multiple=True)] = None,
    channel: int | None = None,
    fast: bool = False,
    dry: bool = False,
    real: bool = False,
    fresh: bool = False,
    seed: int | None = None,
    out: Path | None = None,
) -> None:
    """Listen to a bird and answer him, under a protocol. Ctrl-C ends the run.

    Args:
        protocol: The protocol file.
        model: The bird's bundle. Without one, only rules on song and yoked rules work.
        box: The box file. Without one, --input has the virtual outputs `laser` and `speaker`.
        bird: The bird file, with his name and hatch date.
        inputs: Recordings, folders, batch files or sessions, in place of the microphone.
        channel: The channel of --input that has the song, counted from 0.
        fast: Play --input as fast as it can be heard.
        dry: Make every output virtual, under the box's limits.
        real: Let --input drive the box's real lights. Without it, they are virtual.
        fresh: Take over no percentiles, draws or told model from the session before.
        seed: For the random draws. Left out, one is chosen and logged.
        out: The new session's folder. Left out, one under sessions/.
    """
    from rig.control import run as rig
    from rig.control.experiment import Experiment
    from rig.control.saves import FileWatcher
    from rig.inputs import open_inputs
    from rig.session.reader import Session
    from rig.session.summary import summary

    if channel is not None and not inputs:
        raise SongrigError("--channel is for --input; the microphone's is in the box file")
    watcher = FileWatcher(protocol, model, box, bird)
    experiment = Experiment.load(protocol, model, box, bird)
    sources = open_inputs(inputs, channel or 0, skipped) if inputs else []
    out = out or Path("sessions", rig.session_name(experiment))
    rig.run(
        experiment,
        out,
        sources,
        fast=fast,
        dry=dry,
        real=real,
        seed=seed,
        fresh=fresh,
        watcher=watcher,
        say=say,
    )
    say("\n".join(summary(Session(out))))
