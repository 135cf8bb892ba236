"""The .rec file that EvTAF and Moove write beside each recording."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from rig.audio.find import beside
from rig.audio.names import read_created
from rig.errors import SongrigError

_ENTRY = re.compile(r"([a-z][a-z ]*?) ?[=:] ?(.*)", re.IGNORECASE)


class Trigger(NamedTuple):
    time_ms: float
    kind: str  # "FB" for feedback; EvTAF's readers take any with "catch" in it for a catch


def write_rec(
    wav: Path,
    rate: int,
    samples: int,
    started: datetime | None,
    triggers: Sequence[Trigger],
    no_feedback: bool,
) -> None:
    """The .rec of a one-channel file. `no_feedback` marks it all as a catch song."""
    created = "unknown"
    if started:
        weekday, month, *_ = started.ctime().split()  # in English, whatever the locale
        created = f"{weekday}, {month} {started:%d, %Y, %H:%M:%S}"
    # EvTAF's readers pass over the four lines after the first, and read triggers to the end.
    lines = [
        f"File created: {created}",
        "",
        "     begin rec = 0 ms",
        "     trig time  = 0 ms",
        f"     rec end = {round(samples / rate * 1000)} ms",
        "",
        f"ADFREQ =   {rate}",
        "Chans = 1",
        f"Samples = {samples}",
        f"Catch = {int(no_feedback)}",
        "T Before = 0.0000000000E+0",
        "T After = 0.0000000000E+0",
        "Feedback information: ",
        "",
        *(f"{time_ms / 1000:.6f}E+3 msec: {kind}" for time_ms, kind in triggers),
    ]
    with wav.with_suffix(".rec").open("x", encoding="ascii") as file:
        file.writelines(f"{line}\n" for line in lines)


@dataclass(frozen=True)
class Rec:
    """A .rec file's entries, by lower-case key. Its length and triggers are not relied on."""

    path: Path
    entries: dict[str, str]

    @classmethod
    def of(cls, recording: Path) -> "Rec | None":
        """The one that belongs to a recording, if there is one."""
        for path in beside(recording, [".rec", f"{recording.suffix}.rec"]):
            # Only the Windows paths in it, which are not needed, can be in another encoding.
            lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
            matches = filter(None, (_ENTRY.match(" ".join(line.split())) for line in lines))
            return cls(path, {m[1].lower(): m[2] for m in matches})
        return None

    @property
    def rate(self) -> int:
        return round(self._number("ADFREQ", 1000, 1_000_000))

    @property
    def channels(self) -> int:
        return round(self._number("Chans", 1, 256))

    @property
    def created(self) -> datetime | None:
        return read_created(self.entries.get("file created", ""))

    @property
    def by_moove(self) -> bool:
        return "hand segmented" in self.entries

    def _number(self, key: str, least: int, most: int) -> float:
        text = self.entries.get(key.lower())
        if text is None:
            raise SongrigError(f"{self.path}: has no '{key} =' line, which its .cbin needs")
        try:
            # LabVIEW writes the decimal mark of the computer's locale.
            if least <= (number := float(text.replace(",", "."))) <= most:
                return number
        except ValueError:
            pass
        raise SongrigError(f"{self.path}: {key} is '{text}', not a number from {least} to {most}")
