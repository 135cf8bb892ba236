"""Opening a session: sealed, left by a crash, or still being recorded."""

from bisect import bisect_right
from collections.abc import Iterator
from datetime import date
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rig.audio.feed import Anchor
from rig.errors import SongrigError
from rig.session.events import KINDS, Table, as_table, joined, rows_of, select
from rig.session.header import HEADER, Header
from rig.session.journal import Journal
from rig.session.sealed import BLOCK, Sealed
from rig.session.writer import journals
from rig.units import Samples

NOT_KNOWN = np.datetime64("NaT", "us")


def is_session(path: Path) -> bool:
    return (path / HEADER).exists() or (path / "00000.h5").exists()


def missing_hours(path: Path, has_end: bool) -> list[str]:
    """The names of the files that have been moved out of a session's folder.

    `has_end` is false if the last files are among them, which only their content can tell.
    """
    hours = [file for file in path.glob("[0-9]" * 5 + ".*") if file.suffix in (".h5", ".journal")]
    numbers = {int(file.stem) for file in hours}
    last = max(numbers, default=-1)
    missing = [f"{number:05}.h5" for number in range(last) if number not in numbers]
    if not has_end:
        missing.append(f"{last + 1:05}.h5 and any after it")
    return missing


class Session:
    """Its audio and its logged tables, on the sample clock. `rig.session.tables` has them in
    seconds, with what follows from them."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        if not is_session(self.path):
            what = "is not a songrig session" if self.path.exists() else "does not exist"
            raise SongrigError(
                f"{self.path} {what}; name one session, the folder with session.json"
            )
        unsealed = journals(self.path)
        sealed = {file.stem: Sealed(file) for file in self.path.glob("[0-9]" * 5 + ".h5")}
        self.header = sealed[min(sealed)].header() if sealed else Header.read(self.path)
        self.rate = self.header.rate
        self.length = 0
        self.parts: list[Sealed | Journal] = []
        files = {file.stem: file for file in unsealed} | {n: one.path for n, one in sealed.items()}
        for number, (stem, file) in enumerate(sorted(files.items())):
            start = self.length if int(stem) == number else None
            try:
                part = sealed.get(stem) or Journal(file, start)
            except FileNotFoundError:  # sealed since it was listed
                part = Sealed(file.with_suffix(".h5"))
            if isinstance(part, Journal) and not part.whole_bytes:
                continue
            if part.start != self.length:
                raise SongrigError(f"{self.path}: the audio before {file.name} is missing")
            self.parts.append(part)
            self.length = part.stop
        if sealed and not unsealed and not len(self.parts[-1].table("end")["at"]):
            raise SongrigError(
                f"{self.path}: the files after {self.parts[-1].path.name} are missing"
            )

    @property
    def name(self) -> str:
        return self.path.resolve().name

    @property
    def duration_s(self) -> float:
        return self.length / self.rate

    @property
    def hatch(self) -> date | None:
        return date.fromisoformat(self.header.hatch) if self.header.hatch else None

    def audio(self, start: int = 0, stop: int | None = None) -> Samples:
        return np.concatenate([np.empty(0, np.int16), *self.blocks(start, stop)])

    def blocks(self, start: int = 0, stop: int | None = None) -> Iterator[Samples]:
        stop = self.length if stop is None else stop
        for part in self.parts[bisect_right(self.parts, start, key=lambda part: part.stop) :]:
            if part.start >= stop:
                return
            if (first := max(start, part.start)) < (last := min(stop, part.stop)):
                if isinstance(part, Journal) and not part.path.exists():  # sealed since
                    part = Sealed(part.path.with_suffix(".h5"))
                yield from part.blocks(first, last, BLOCK)

    def table(self, name: str, *columns: str) -> Table:
        """The named columns, or else all. Weeks of every column take gigabytes."""
        tables = chain([as_table(name, [])], self._hourly(name, *columns))
        return joined([{key: table[key] for key in columns or table} for table in tables])

    def events(self, name: str) -> Iterator[Any]:
        """A table's rows as the objects that were logged. Not for those that carry their sound."""
        return (KINDS[name](**row) for table in self._hourly(name) for row in rows_of(table))

    def times(self, samples: NDArray[np.int64]) -> NDArray[np.datetime64]:
        """The local time of each sample; NaT where it is not known."""
        anchors = self.table("anchors", "at", "time")
        latest = np.searchsorted(anchors["at"], samples, "right") - 1
        used, zeros = np.unique(latest[latest >= 0]), np.full(len(anchors["at"]) + 1, NOT_KNOWN)
        zeros[used] = [
            Anchor(**row, source="", broken=False).time_at(0, self.rate)
            for row in rows_of(select(anchors, used))
        ]
        since = np.rint(samples / self.rate * 1e6).astype("timedelta64[us]")
        return np.asarray(zeros[latest] + since)

    def stretches(self) -> list[tuple[list[Anchor], int]]:
        """Each unbroken stretch of audio, as its anchors and the sample at which it stops."""
        anchors: list[Anchor] = list(self.events("anchors"))
        breaks = [n for n, anchor in enumerate(anchors) if anchor.broken]
        return [
            (anchors[first:last], anchors[last].at if last < len(anchors) else self.length)
            for first, last in pairwise([*breaks, len(anchors)])
        ]

    def verify(self, *parts: Sealed | Journal) -> None:
        """The audio of these parts, or else of all."""
        for part in parts or self.parts:
            if isinstance(part, Sealed) and not part.is_whole():
                raise SongrigError(f"{part.path}: its audio differs from what was recorded")

    def _hourly(self, name: str, *columns: str) -> Iterator[Table]:
        return (part.table(name, *columns) for part in self.parts)
