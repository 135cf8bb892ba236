"""A session's provenance: all that is needed, beside its audio, to make its decisions again."""

import json
import platform
from dataclasses import asdict, dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any, Literal, Self

from rig import __version__
from rig.errors import SongrigError

FORMAT = 2
HEADER = "session.json"
LIBRARIES = ("numpy", "numba", "onnxruntime", "h5py", "sounddevice", "soxr", "pyserial", "pyzmq")

Kind = Literal["live", "dry", "rehearsal", "simulation"]
KIND_NOTICES: dict[Kind, str] = {
    "live": "",
    "dry": "A dry run: its outputs were virtual, and no stimulus reached the bird.",
    "rehearsal": "A rehearsal on recordings. As in a dry run, no stimulus reached the bird.",
    "simulation": "A simulation: the bird is virtual, and no evidence about real birds.",
}
"""What a reader must tell the user about a session of each kind."""


def versions() -> dict[str, str]:
    return {
        "songrig": __version__,
        "python": platform.python_version(),
        "system": f"{platform.system()} {platform.release()} {platform.machine()}",
        **{name: metadata.version(name) for name in LIBRARIES},
    }


@dataclass(frozen=True, kw_only=True)
class Header:
    format: int = FORMAT
    rate: int
    seed: int = 0
    started: str = ""  # local time; empty for recordings whose time is not known
    live: bool = False  # a microphone, not files
    dry: bool = True  # the outputs were virtual
    simulated: bool | None = None  # the bird was virtual; release 0.2.0 did not say
    played: list[str] = field(default_factory=list)  # the folders of sessions given as --input
    keep: str = "all"  # of the audio; or only that around "sounds"
    bird: str = ""
    hatch: str = ""
    bundle: str = ""  # the id of the bundle that the run began with
    protocol_name: str = ""
    protocol: str = ""  # the file's text, as is the box's
    box_name: str = ""
    box: str = ""
    devices: dict[str, Any] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=versions)
    previous: str = ""  # the session that the fields below were carried over from
    disarmed: bool = False
    memories: dict[str, Any] = field(default_factory=dict)
    yokes: dict[str, Any] = field(default_factory=dict)
    doses: dict[str, Any] = field(default_factory=dict)

    @property
    def uses_box(self) -> bool:
        """Recordings that drive virtual outputs touch no box, even with a box file."""
        return self.live or not self.dry

    @property
    def kind(self) -> Kind:
        if self.live:
            return "dry" if self.dry else "live"
        named_by_simulate = self.simulated is None and self.bird == f"learner{self.seed}"
        return "simulation" if self.simulated or named_by_simulate else "rehearsal"

    @property
    def reached_bird(self) -> bool:
        """Whether its stimuli reached the bird whose song it holds.

        This is not `not dry`: a simulation's virtual stimuli reach its virtual bird, and a
        rehearsal's real ones come long after the song was sung.
        """
        return self.kind in ("live", "simulation")

    @property
    def had_old_ear(self) -> bool:
        """Whether its sounds were cut by an ear that this release lacks, and so cannot repeat."""
        return self.format < 2

    def text(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls.parse((folder / HEADER).read_bytes(), folder / HEADER)

    @classmethod
    def parse(cls, text: str | bytes, origin: Path) -> Self:
        try:
            values = json.loads(text)
            if values["format"] > FORMAT:
                raise SongrigError(
                    f"{origin}: session format {values['format']} is newer than this songrig "
                    f"reads ({FORMAT}); upgrade songrig"
                )
            return cls(**values)
        except (ValueError, KeyError, TypeError):
            raise SongrigError(f"{origin} is damaged, or is not of a songrig session") from None
