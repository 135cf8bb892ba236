"""Recordings played through the live loop, one after another and on their own dates."""

import time
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from rig.audio.feed import Anchor, Mask, Piece, Spoiled
from rig.audio.recording import Recording
from rig.audio.source import Source
from rig.errors import SongrigError
from rig.units import Samples

PACED_BLOCK = 64
FAST_BLOCK_S = 0.2


def masks_of(source: Source, rate: int, first: int) -> Iterator[Mask]:
    """On a sample clock that stands at `first` as the source begins."""
    for span in source.masks_s:
        start, stop = (min(max(edge_s, 0), source.duration_s) for edge_s in span)
        yield Mask(first + round(start * rate), first + round(stop * rate))


def mask_spans(source: Source, rate: int) -> NDArray[np.int64]:
    """Rows of start and stop, in samples from the source's start."""
    spans = [
        (mask.start, mask.stop) for mask in masks_of(source, rate, 0) if mask.start < mask.stop
    ]
    return np.array(spans, np.int64).reshape(-1, 2)


class Playlist:
    trouble = None

    def __init__(
        self, sources: Sequence[Source], rate: int, fast: bool, skip: Callable[[str], None]
    ) -> None:
        self.rate = rate
        self._sources = sources
        self._fast = fast
        self._skip = skip
        self._count = 0
        self._epoch_ns = 0

    def __iter__(self) -> Iterator[Piece]:
        self._epoch_ns = time.perf_counter_ns()
        for source in self._sources:
            started = source.started.isoformat() if source.started else ""
            yield Anchor(self._count, started, source.path.name, broken=True)
            yield from masks_of(source, self.rate, self._count)
            for span_s in source.spoiled_s if isinstance(source, Recording) else ():
                yield Spoiled(*(self._count + round(edge_s * self.rate) for edge_s in span_s))
            try:
                for block in source.blocks(self.rate):
                    yield from self._pace(block)
            except SongrigError as error:
                self._skip(str(error))

    def sample_at(self, ns: int) -> int:
        return (ns - self._epoch_ns) * self.rate // 10**9

    def _pace(self, samples: Samples) -> Iterator[Samples]:
        size = round(FAST_BLOCK_S * self.rate) if self._fast else PACED_BLOCK
        for start in range(0, len(samples), size):
            block = samples[start : start + size]
            self._count += len(block)
            if not self._fast:
                early = self._count - self.sample_at(time.perf_counter_ns())
                if early > 0:
                    time.sleep(early / self.rate)
            yield block
