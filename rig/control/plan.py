"""How an experiment is to be run, and the ways that make no sense."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from rig.audio.source import Source
from rig.control.experiment import Experiment
from rig.errors import SongrigError
from rig.outputs.box import Light, Output, Speaker
from rig.session.header import Header
from rig.session.stretch import sessions_of


@dataclass(frozen=True)
class Plan:
    experiment: Experiment
    sources: Sequence[Source]
    """With none, the box's microphone is heard."""
    fast: bool
    dry: bool

    def __post_init__(self) -> None:
        self.experiment.require_runnable()
        if mistake := self._mistake():
            raise SongrigError(mistake)

    @property
    def live(self) -> bool:
        return not self.sources

    @property
    def is_real(self) -> bool:
        """Whether it has to do with hardware at all, and so with real time."""
        return self.live or not self.dry

    @property
    def outputs(self) -> dict[str, Output]:
        """Those that are really driven."""
        return {} if self.dry else self.experiment.outputs

    @property
    def lights(self) -> dict[str, Light]:
        return {name: each for name, each in self.outputs.items() if isinstance(each, Light)}

    def header(self, rate: int) -> Header:
        experiment, first = self.experiment, self.sources[0] if self.sources else None
        started = first.started if first else datetime.now().astimezone()
        return Header(
            rate=rate,
            started=started.isoformat() if started else "",
            live=self.live,
            dry=self.dry,
            simulated=getattr(first, "simulated", False),
            played=[str(each.path.resolve()) for each in sessions_of(self.sources)],
            bird=experiment.bird or getattr(first, "bird", "") or "",
            hatch=experiment.hatch.isoformat() if experiment.hatch else "",
            bundle=experiment.bundle.id if experiment.bundle else "",
            protocol_name=experiment.protocol.name,
            protocol=experiment.protocol_text,
            keep=experiment.box.audio.keep,
            box_name=experiment.box.name,
            box=experiment.box_text,
        )

    def _mistake(self) -> str | None:
        experiment, path = self.experiment, self.experiment.protocol_path
        if self.fast and self.live:
            return "--fast is for --input"
        if experiment.protocol.rules and not self.dry:
            if not experiment.has_box:
                return f"{path} gives stimuli: name the box with --box, or rehearse with --dry"
            if self.fast:
                return "real outputs cannot keep up with --fast: drop --fast or --real"
            if self.sources and Speaker in map(type, experiment.outputs.values()):
                return "a real speaker needs the live microphone: drop --input or --real"
        for source in self.sources if experiment.protocol.phases else ():
            if not source.started:
                return f"{path} has a calendar, and {source.path} has no known date"
        if (alarm := experiment.box.alarm) and not shutil.which(alarm[0]):
            return f"the box's `alarm` command {alarm[0]!r} is not found"
        return None
