"""A session's audio as recordings, so that it is scored and trained on like any other."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from rig.audio.convert import resampled
from rig.audio.feed import Anchor
from rig.audio.source import Source, file_state, fingerprint_of
from rig.session import provenance, tables
from rig.session.reader import Session
from rig.session.sealed import Sealed
from rig.units import Samples

PREMOTOR_S = 0.03  # light still acts on what is sung this long after it


class Hour(NamedTuple):
    start: int
    stop: int
    fingerprint: bytes


@dataclass(frozen=True)
class Stretch:
    """Unbroken audio of a session, from sample `start` to `stop`."""

    session: Session
    start: int
    stop: int
    started: datetime | None
    masks_s: list[tuple[float, float]]
    """When our own sound was in it, counted from its start."""
    spoiled_s: list[tuple[float, float]]
    """That, and when light was or may have been on him, or the audio was damaged."""
    hours: list[Hour]
    """Only its own, so that it stays the same while the session grows."""
    bird: str = ""
    """Who sang it; empty if that is not known."""
    origin: str = ""
    """The name of the sound card, or of the recording or session that it was played from."""

    @cached_property
    def fingerprint(self) -> bytes:
        spans = self.masks_s, self.spoiled_s
        return fingerprint_of(self.hours, self.rate, self.start, self.stop, spans)

    @property
    def path(self) -> Path:
        return self.session.path

    @property
    def rate(self) -> int:
        return self.session.rate

    @property
    def duration_s(self) -> float:
        return (self.stop - self.start) / self.rate

    def blocks(self, rate: int) -> Iterator[Samples]:
        return resampled(self.session.blocks(self.start, self.stop), self.rate, rate)

    def part(self, start_s: int, stop_s: int) -> Self:
        """What it has between these times, counted from its start."""
        start, stop = self.start + start_s * self.rate, self.start + stop_s * self.rate
        masks_s, spoiled_s = (
            [(a - start_s, b - start_s) for a, b in spans if b > start_s and a < stop_s]
            for spans in (self.masks_s, self.spoiled_s)
        )
        started = self.started and self.started + timedelta(seconds=start_s)
        hours = [hour for hour in self.hours if hour.stop > start and hour.start < stop]
        stop = min(stop, self.stop)
        return replace(
            self,
            start=start,
            stop=stop,
            started=started,
            masks_s=masks_s,
            spoiled_s=spoiled_s,
            hours=hours,
        )


def stretches_of(session: Session) -> list[Stretch]:
    logged = session.table("masks")
    masks = np.column_stack([logged["start"], logged["stop"]])
    light = tables.given(session, light=True) + np.array([0, round(PREMOTOR_S * session.rate)])
    sound = tables.given(session, light=False)
    spoiled = [masks, light, sound, tables.damage(session), provenance.unknown(session)]

    masked, spoilt = _Finder(masks, session.rate), _Finder(np.concatenate(spoiled), session.rate)
    omitted = set(session.table("omitted")["start"].tolist())
    hours = []
    for part in session.parts:  # A journal has just been read whole, and may be gone by now.
        state = isinstance(part, Sealed) and file_state(part.path)
        hours.append(Hour(part.start, part.stop, fingerprint_of(part.checksum, state)))
    starts = [part.start for part in session.parts]
    singers = provenance.singers(session)

    def stretch(first: Anchor, stop: int) -> Stretch:
        start, started = first.at, first.time_at(first.at, session.rate)
        own = hours[bisect_right(starts, start) - 1 : bisect_left(starts, stop)]
        spans = masked(start, stop), spoilt(start, stop)
        return Stretch(
            session, start, stop, started, *spans, own, singers[first.source], first.source
        )

    return [
        stretch(first, stop)
        for (first, *_), stop in session.stretches()
        if stop > first.at and first.at not in omitted
    ]


def sessions_of(sources: Iterable[Source]) -> list[Session]:
    return [*{each.path: each.session for each in sources if isinstance(each, Stretch)}.values()]


def singer(source: Source) -> str:
    """The name of the bird who sang it; empty if that is not known."""
    return source.bird if isinstance(source, Stretch) else provenance.bird_in_name(source.path.name)


class _Finder:
    """Finds the spans that touch a stretch, in seconds from its start."""

    def __init__(self, spans: tables.Spans, rate: int) -> None:
        self._spans = spans[np.argsort(spans[:, 0])]
        self._starts = self._spans[:, 0].copy()
        self._reach = np.maximum.accumulate(self._spans[:, 1])
        self._rate = rate

    def __call__(self, start: int, stop: int) -> list[tuple[float, float]]:
        near = self._spans[
            self._reach.searchsorted(start, "right") : self._starts.searchsorted(stop)
        ]
        seconds = (near[near[:, 1] > start] - start) / self._rate
        return [(first, last) for first, last in seconds.tolist()]
