"""Following a session as it grows. A look costs only what is new since the last.

A microphone's session is first read from its end, and back only as far as it is asked about.
"""

import math
import time
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from rig.monitor.hour import Hour, open_part
from rig.outputs.box import Box, Output
from rig.outputs.permit import permitted_outputs
from rig.protocol.schema import Protocol
from rig.session import inbox
from rig.session.events import Row, rows_of
from rig.session.header import HEADER, Header
from rig.session.keeper import FROZEN_S
from rig.session.sealed import Sealed
from rig.units import Samples

State = Literal["running", "starting", "frozen", "died", "stopped"]


class Follower:
    """It has read only the header until `catch_up`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        first = folder / (HEADER if (folder / HEADER).exists() else "00000.h5")
        self.header = Header.read(folder) if first.name == HEADER else Sealed(first).header()
        self.order = (self.header.started[:19], first.stat().st_mtime)
        self.hours: list[Hour] = []
        self.running = inbox.is_running(folder)
        self._settled = False
        self._number = -1  # of the last hour
        self._numbers: list[int] = []  # of all the `hours`
        self._found: list[int] = []  # of the files at the first look; some may have been moved away
        self._skipped = range(0)  # the hours before the first that was read
        self._faults: dict[str, Row] = {}  # each source's last word, from there to the last hour

    @cached_property
    def protocol(self) -> Protocol:
        return Protocol.parse(self.header.protocol, self.folder, stored=True)

    @cached_property
    def outputs(self) -> dict[str, Output]:
        return permitted_outputs(self.protocol, Box.parse(self.header.box, self.folder))

    @property
    def length(self) -> int:
        return self.hours[-1].stop if self.hours else 0

    @property
    def now_s(self) -> float | None:
        """The local time of its last sample."""
        heard = (spans for hour in reversed(self.hours) if len(spans := hour.spans_s()))
        return next((float(spans[-1, 1] - 1 / self.header.rate) for spans in heard), None)

    def catch_up(self) -> None:
        if self._settled:
            return
        # A run never resumes, and asking takes its lock for a moment, which `recover` needs.
        self.running = self.running and inbox.is_running(self.folder)
        try:
            self._read()
        except FileNotFoundError:  # A journal was sealed between two steps.
            self._read()
        self._settled = not self.running and self._file(self._number, "h5").exists()

    def reach_back(self, when_s: float) -> None:
        """Have its hours begin at that local time, or before."""
        while self.header.live and self.hours and not (self.hours[0].spans_s() <= when_s).any():
            earlier = (n for n in reversed(range(self._numbers[0])) if self._exists(n))
            if (number := next(earlier, None)) is None:
                return
            self._numbers.insert(0, number)
            self.hours.insert(0, self._hour(number, self._zero_before_s(number)))

    def forget_before(self, when_s: float) -> None:
        while len(self.hours) > 2 and (self.hours[0].spans_s() < when_s).all():
            del self.hours[0], self._numbers[0]

    def faults(self) -> list[Row]:
        """Those that stand, however long ago they began."""
        words = self._skipped_words | self._last_words() if self.hours else {}
        return [row for row in words.values() if row["message"]]

    def end(self) -> Row | None:
        return next(rows_of(self.hours[-1].table("end")), None) if self.hours else None

    def state(self) -> State:
        if end := self.end():
            return "stopped" if end["orderly"] else "died"
        if not self.running:
            return "died"
        if not self.hours:
            return "starting"
        # The writer tells of a frozen loop. If he is frozen too, only the silence tells.
        told = any(fault["source"] == "loop" for fault in self.faults())
        return "frozen" if told or self._unwritten_s() > FROZEN_S else "running"

    def audio(self, start: int, stop: int) -> Samples:
        return np.concatenate([np.empty(0, np.int16), *(h.audio(start, stop) for h in self.hours)])

    def _read(self) -> None:
        if not self.hours:  # The first hours may have been moved elsewhere.
            numbers = [int(file.stem) for file in self.folder.glob("[0-9]" * 5 + ".*")] or [0]
            self._found = sorted(numbers)
            # Recordings may have been played in any order of time, so all of them are read.
            first = max(min(numbers), max(numbers) - 1 if self.header.live else 0)
            self._skipped, self._number = range(min(numbers), first), first - 1
        while True:
            # An hour is whole once the next exists, so look for that before reading it.
            later = (n for n in self._found if n > self._number and self._exists(n))
            more = self._exists(number := next(later, self._number + 1))
            if self.hours:
                self.hours[-1].catch_up()
            if not more:
                return
            zero_s = self.hours[-1].last_zero_s if self.hours else self._zero_before_s(number)
            hour = self._hour(number, zero_s)
            if self.hours and hour.stop < self.length:  # It has no page yet.
                return
            self._faults = self._last_words()
            self.hours.append(hour)
            self._numbers.append(number)
            self._number = number

    def _hour(self, number: int, zero_s: float) -> Hour:
        return Hour(self._file(number, "journal"), self.header.rate, zero_s)

    def _zero_before_s(self, number: int) -> float:
        earlier = (self._hour(n, math.nan) for n in reversed(range(number)) if self._exists(n))
        return next((hour.last_zero_s for hour in earlier if not math.isnan(hour.last_zero_s)), 0.0)

    @cached_property
    def _skipped_words(self) -> dict[str, Row]:
        parts = (open_part(self._file(n, "journal")) for n in self._skipped if self._exists(n))
        return {row["source"]: row for part in parts for row in rows_of(part.table("faults"))}

    def _last_words(self) -> dict[str, Row]:
        rows = rows_of(self.hours[-1].table("faults")) if self.hours else ()
        return self._faults | {row["source"]: row for row in rows}

    def _unwritten_s(self) -> float:
        try:
            return time.time() - self._file(self._number, "journal").stat().st_mtime
        except FileNotFoundError:
            return 0.0

    def _exists(self, number: int) -> bool:
        return any(self._file(number, kind).exists() for kind in ("journal", "h5"))

    def _file(self, number: int, kind: str) -> Path:
        return self.folder / f"{number:05}.{kind}"
