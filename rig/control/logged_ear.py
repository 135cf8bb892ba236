"""Stands in for the ear of releases before 0.3.0, which cut sounds by their level.

That ear is gone, so a session that it made is replayed from what it is logged to have heard.
"""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import replace
from operator import attrgetter

import numpy as np

from rig.ear.bundle import Bundle
from rig.ear.ear import Ear
from rig.ear.heard import NOT_SONG, SONG, Early, Heard, Rendition, Song
from rig.ear.recent import Recent
from rig.session.events import Row, rows_of
from rig.session.reader import Session
from rig.units import Samples

_NO_SOUND = np.empty(0, np.int16)


class LoggedEar(Ear):
    def __init__(self, session: Session) -> None:
        self.rate, self._count = session.rate, 0
        self._recent = Recent(3 * self.rate)
        self._logged = _logged(session)
        self._next = next(self._logged, None)

    @property
    def count(self) -> int:
        return self._count

    def hear(self, block: Samples) -> list[Heard]:
        heard: list[Heard] = []
        for start in range(0, len(block), self.rate):
            self._recent.add(piece := block[start : start + self.rate])
            self._count += len(piece)
            while (event := self._next) and event.at <= self._count:
                if not isinstance(event, Song):
                    stop = event.offset if isinstance(event, Rendition) else event.at
                    event = replace(event, sound=self._recent.between(event.onset, stop))
                heard.append(event)
                self._next = next(self._logged, None)
        return heard

    def cut(self) -> list[Heard]:
        return []

    def mask(self, start: int, stop: int) -> None:
        pass

    def use(self, bundle: Bundle) -> None:
        pass


def _logged(session: Session) -> Iterator[Heard]:
    for part in session.parts:
        early = (Early(**row, sound=_NO_SOUND) for row in rows_of(part.table("early")))
        song = {row["at"]: Song(**row) for row in rows_of(part.table("song"))}
        renditions = (
            _rendition(row, row["at"] in song) for row in rows_of(part.table("renditions"))
        )
        # Those of one moment came in this order.
        in_order: list[Iterable[Heard]] = [early, song.values(), renditions]
        yield from heapq.merge(*in_order, key=attrgetter("at"))


def _rendition(row: Row, is_song: bool) -> Rendition:
    more: Row = {
        "latent": np.array(row["latent"], np.float32),
        "song_score": SONG if is_song else NOT_SONG,
    }
    return Rendition(**row | more, sound=_NO_SOUND)
