"""From the network's log odds to onsets, offsets and retractions.

An edge is announced as soon as the network is sure of it, which takes longer in an echo than
after a clean end. It is then placed where the odds cross one half. Times here count frames.
"""

from typing import Any

import numpy as np
from numba import njit

from rig.ear.segmenter.network import LAGS

ONSET, OFFSET, FORCED, RETRACTION = range(4)

SHORTEST = 5
"""An onset is announced no sooner than this after it, and anything shorter is retracted."""
LONGEST = 1000

# Log odds. A hasty offset splits a syllable for good, while a hasty onset can be retracted.
_SURE_OF_SOUND, _SURE_OF_GAP = 0.5, -1.5
_LEAST_MEAN_ODDS = 1.0  # over a whole sound; cage noise leaves the network in doubt
_CERTAIN = np.float32(6)

_KEPT = 2048

TRACK = np.dtype(
    [
        ("frames", "i8"),
        ("odds", "f4", (_KEPT,)),  # the latest opinion of each frame
        ("masked", "u1", (_KEPT,)),
        ("masked_until", "i8"),
        ("sounding", "?"),
        ("start", "i8"),  # of the sound under way, or of the gap
    ],
    align=True,
)
EDGE = np.dtype([("kind", "i8"), ("at", "i8"), ("time", "f8")])


@njit(cache=True)
def find_edges(t: Any, odds: Any, masked: Any, edges: Any, count: int) -> int:
    """Take in a row of `odds` for each frame. Add to the first `count` edges, and count all."""
    for row in range(len(odds)):
        _believe(t, odds[row], masked[row])
        edge = edges[count]
        if _ends(t, edge) if t.sounding else _begins(t, edge):
            edge.at, t.sounding = t.frames, not t.sounding
            count += 1
    return count


@njit(cache=True)
def break_off(t: Any, edge: Any) -> None:
    """No more will be heard, so the sound under way ends here."""
    edge.at = t.frames
    _end(t, edge, t.frames)


@njit(cache=True, inline="always")
def _believe(t: Any, odds: Any, masked: bool) -> None:
    now = t.frames
    t.frames, t.masked[now % _KEPT] = now + 1, masked
    if masked:
        t.masked_until = now + 1
    for lag in range(LAGS):
        t.odds[(now - lag) % _KEPT] = odds[lag]
    # What our own sound covers is unknown, so it is reported as one sound, and never as a gap.
    for frame in range(now - LAGS + 1, t.masked_until):
        if t.masked[frame % _KEPT]:
            t.odds[frame % _KEPT] = _CERTAIN


@njit(cache=True, inline="always")
def _begins(t: Any, edge: Any) -> bool:
    for frame in range(max(t.start, t.frames - LAGS), t.frames):
        if t.odds[frame % _KEPT] > _SURE_OF_SOUND:
            first = frame
            while first > max(t.start, t.frames - 2 * LAGS) and t.odds[(first - 1) % _KEPT] > 0:
                first -= 1
            if t.frames - first < SHORTEST - 1:
                return False
            edge.kind, edge.time = ONSET, _crossing(t, first) if first > t.start else first
            t.start = first
            return True
    return False


@njit(cache=True, inline="always")
def _ends(t: Any, edge: Any) -> bool:
    for frame in range(max(t.start + SHORTEST, t.frames - LAGS), t.frames):
        if t.odds[frame % _KEPT] < _SURE_OF_GAP:
            _end(t, edge, frame)
            return True
    if t.frames - t.start >= LONGEST:
        _end(t, edge, t.frames)
        edge.kind = FORCED if edge.kind == OFFSET else RETRACTION
        return True
    return False


@njit(cache=True)
def _end(t: Any, edge: Any, gap: int) -> None:
    """End the sound under way, or retract it, given a frame that lies after it."""
    stop = gap
    while stop > t.start and t.odds[(stop - 1) % _KEPT] <= 0:
        stop -= 1
    total: Any = 0.0
    for frame in range(t.start, stop):
        total += min(t.odds[frame % _KEPT], _CERTAIN)
    is_sound = stop - t.start >= SHORTEST and total >= _LEAST_MEAN_ODDS * (stop - t.start)
    is_masked = False
    for frame in range(t.start, min(stop, t.masked_until)):
        is_masked |= t.masked[frame % _KEPT] > 0
    edge.kind = OFFSET if is_sound or is_masked else RETRACTION
    edge.time = _crossing(t, stop) if stop < t.frames else stop
    t.start = gap


@njit(cache=True)
def _crossing(t: Any, frame: int) -> float:
    """Where the odds pass 0, between the middle of this frame and of the one before."""
    if t.masked[(frame - 1) % _KEPT] or t.masked[frame % _KEPT]:
        return frame
    before, after = abs(t.odds[(frame - 1) % _KEPT]), abs(t.odds[frame % _KEPT])
    return float(frame - 0.5 + before / (before + after + 1e-6))
