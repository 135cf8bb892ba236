"""The segmenter's interface: samples in; onsets, offsets and retractions out.

It looks ahead no further than it must: 2 to 5 ms for a clean edge, and at most 32 ms for any frame.

Numba's cache watches this file only, so here is its callees' checksum: 9daa538c
"""

import math
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
from numba import njit, types

from rig.ear.segmenter import edges
from rig.ear.segmenter.bands import (
    FEATURES,
    FILTERS,
    STEP,
    band_features,
    frame_length,
    new_filters,
)
from rig.ear.segmenter.edges import EDGE, TRACK, break_off, find_edges
from rig.ear.segmenter.network import LAGS, MOST_FRAMES, Weights, log_odds, new_history
from rig.errors import SongrigError
from rig.units import Samples

RATES = range(16_000, 192_001)

MEMORY_S = 20
"""By then nothing is left in the segmenter of what it has heard."""

_MOST_EDGES = 4 * MOST_FRAMES

_STATE = np.dtype(
    [
        ("filters", FILTERS),
        ("track", TRACK),
        ("pending", "i2", (frame_length(RATES[-1]),)),  # samples that do not yet fill a frame
        ("pending_count", "i8"),
        ("pending_masked", "?"),
    ],
    align=True,
)


@dataclass(frozen=True, slots=True)
class Onset:
    """A sound began at sample `time`. This was known once `at` samples had been heard."""

    at: int
    time: int


@dataclass(frozen=True, slots=True)
class Offset:
    """The sound under way ended at sample `time`."""

    at: int
    time: int
    forced: bool  # it has lasted a second, and what is left of it will be another sound


@dataclass(frozen=True, slots=True)
class Retraction:
    """The sound under way was not a bird's: a click, a knock, or a breath before a syllable."""

    at: int


Edge = Onset | Offset | Retraction


class Segmenter:
    """Causal, and the same at any block size. Each onset is followed by an offset or a retraction.

    Times count samples from the first one heard.
    """

    def __init__(self, rate: int, weights: Weights) -> None:
        if rate not in RATES:
            raise SongrigError(f"cannot hear at {rate} Hz: rates run from 16,000 to 192,000 Hz")
        self.count = 0
        self._hop = frame_length(rate)
        self._fresh = np.zeros(1, _STATE)
        self._fresh["filters"] = new_filters(rate)
        self._edges = np.zeros(_MOST_EDGES, EDGE)
        self._state, self._origin = self._fresh.copy(), 0
        self.use(weights)
        self.hear(np.empty(0, np.int16))  # the first call into numba is slow

    def use(self, weights: Weights) -> None:
        """Go on with another network, keeping the noise floor."""
        self._weights, self._history = weights, new_history()

    def hear(self, block: Samples, masked: bool = False) -> list[Edge]:
        """The edges that this block makes known. It is `masked` if it holds sound of our own."""
        found: list[Edge] = []
        self.count += len(block)
        while True:
            taken, count = _listen(
                self._state, self._weights, self._history, self._hop, block, masked, self._edges
            )
            if count:
                found += (self._edge(*edge) for edge in self._edges[:count].tolist())
            if taken == len(block):
                return found
            block = block[taken:]

    def cut(self) -> list[Edge]:
        """The audio breaks here: end the sound under way, and forget all that was heard."""
        found = []
        if (track := self._state["track"][0])["sounding"]:
            break_off(track, self._edges[0])
            kind, _, time = self._edges[0].item()
            found.append(self._edge(kind, (self.count - self._origin) / self._hop, time))
        self._state, self._origin = self._fresh.copy(), self.count
        self._history.fill(0)
        return found

    def _edge(self, kind: int, at_frames: float, time_frames: float) -> Edge:
        at = self._origin + round(at_frames * self._hop)
        if kind == edges.RETRACTION:
            return Retraction(at)
        # To a quarter of a frame: finer would only be noise.
        time = self._origin + round(time_frames * STEP) * self._hop // STEP
        return Onset(at, time) if kind == edges.ONSET else Offset(at, time, kind == edges.FORCED)


def period_s(rate: int) -> int:
    """Two segmenters that begin a multiple of this apart have the same frames."""
    return frame_length(rate) // math.gcd(frame_length(rate), rate)


_ARGUMENTS = (
    numba.from_dtype(_STATE)[::1],
    types.float32[:, :, ::1],
    types.float32[:, :, ::1],
    types.int64,
    types.Array(types.int16, 1, "A", readonly=True),
    types.boolean,
    numba.from_dtype(EDGE)[::1],
)


@njit(_ARGUMENTS, cache=True)
def _listen(
    state: Any, weights: Any, history: Any, hop: int, block: Any, masked: bool, found: Any
) -> tuple[int, int]:
    """Hear `block` until `found` is nearly full. Gives the samples taken and the edges found."""
    s, taken, count = state[0], 0, 0
    while taken < len(block) and count + MOST_FRAMES <= len(found):
        more = min(len(block) - taken, MOST_FRAMES * hop - s.pending_count)
        samples = np.empty(s.pending_count + more, np.int16)
        for i in range(s.pending_count):
            samples[i] = s.pending[i]
        for i in range(more):
            samples[s.pending_count + i] = block[taken + i]
        rows = len(samples) // hop
        blanked = np.full(rows, masked)
        blanked[:1] = masked or s.pending_masked
        features, odds = np.empty((rows, FEATURES), np.float32), np.empty((rows, LAGS), np.float32)
        band_features(s.filters, samples[: rows * hop].reshape(rows, hop), blanked, features)
        log_odds(weights, history, s.track.frames, features, odds)
        count = find_edges(s.track, odds, blanked, found, count)
        s.pending_count = len(samples) - rows * hop
        for i in range(s.pending_count):
            s.pending[i] = samples[rows * hop + i]
        s.pending_masked = s.pending_count > 0 and (masked or (s.pending_masked and not rows))
        taken += more
    return taken, count
