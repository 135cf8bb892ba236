"""Trying a clip on a fresh ear, to see whether it finds the sounds that the live one did."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import zip_longest
from typing import Self

import numpy as np

from rig.ear.bundle import Bundle
from rig.ear.ear import Ear
from rig.ear.heard import Rendition
from rig.session.events import Table
from rig.session.reader import Session
from rig.session.tables import Spans
from rig.units import Samples
from rig.work.bar import Advance

_BLOCK, _BLOCKS_KEPT, _PIECE = 1 << 17, 64, 1 << 14  # samples: as they are read, and as heard


@dataclass(frozen=True)
class Clip:
    start: int
    stop: int
    started: datetime | None
    sounds: Table
    """The renditions as they were logged, with the local `time` of each."""
    masks: Spans
    early_ms: tuple[float, ...]
    faithful: bool = False
    """An ear that hears it alone finds these very sounds."""


class Trial:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._ears: dict[tuple[str, tuple[float, ...]], Ear] = {}
        self._audio = lru_cache(_BLOCKS_KEPT)(session.audio)  # Each cut is tried on much the same.

    def __reduce__(self) -> tuple[type[Self], tuple[Session]]:
        return type(self), (self._session,)

    def first_faithful(self, bouts: Sequence[Sequence[Clip]], advance: Advance) -> list[int | None]:
        """Which of its cuts each bout is to have, if any will do."""
        return [
            next((n for n, clip in enumerate(cuts) if self.is_faithful(clip)), None)
            for cuts in bouts
        ]

    def is_faithful(self, clip: Clip) -> bool:
        if self._session.header.had_old_ear:
            return False
        ear = self._ear(str(clip.sounds["bundle"][-1]), clip.early_ms)
        shift = ear.count - clip.start
        masks = clip.masks[(clip.masks[:, 1] > clip.start) & (clip.masks[:, 0] < clip.stop)]

        def heard() -> Iterator[object]:
            for piece in self._pieces(clip):
                # Piece by piece, so that no mask is left over for the next clip.
                for start, stop in (masks + shift).clip(ear.count, ear.count + len(piece)).tolist():
                    if start < stop:
                        ear.mask(start, stop)
                yield from ear.hear(piece)
            yield from ear.cut()

        found = ((r.onset - shift, r.offset - shift) for r in heard() if isinstance(r, Rendition))
        logged = zip(clip.sounds["onset"].tolist(), clip.sounds["offset"].tolist(), strict=True)
        # The ear hears no further than the first sound that differs.
        faithful = all(again == then for again, then in zip_longest(found, logged))
        ear.cut()
        return faithful

    def _pieces(self, clip: Clip) -> Iterator[Samples]:
        for first in range(clip.start - clip.start % _BLOCK, clip.stop, _BLOCK):
            block = self._audio(first, first + _BLOCK)[
                max(0, clip.start - first) : clip.stop - first
            ]
            yield from np.array_split(block, len(block) // _PIECE + 1)

    def _ear(self, bundle_id: str, early_ms: tuple[float, ...]) -> Ear:
        key = (bundle_id, early_ms)
        if key not in self._ears:
            path = self._session.path / f"{bundle_id}.bundle"
            bundle = Bundle.open(path) if bundle_id else None
            self._ears = {key: Ear(self._session.rate, bundle, early_ms=early_ms)}
        return self._ears[key]
