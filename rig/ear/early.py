"""The early answer: a name and an age for a sound that is still sounding."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rig.ear.glance import MOMENTS_MS, WIDTH, Glancer, columns_by
from rig.ear.heard import EARLIEST_MS, LATEST_MS, OTHER
from rig.ear.network import Network
from rig.errors import SongrigError
from rig.units import Samples

EARLY_MODEL = "early.onnx"
INPUTS, OUTPUTS = ("glance", "moment", "place"), ("kind", "age")
SHAPES = (len(MOMENTS_MS), WIDTH), (1,), (1,)

DEFAULT_EARLY_MS = 13.0
"""The rest of the 16 ms that are promised is for onsets found late, and for a block to fill."""

MOST_TIMES = 64

GAPS_MS = tuple(np.geomspace(6, 600, 21).tolist())
"""The edges of the classes of gap."""
GAP_CLASSES = len(GAPS_MS) + 2  # the last is for a gap that our own sound hid


@dataclass(frozen=True, slots=True)
class Guess:
    syllable: str
    predicted_age: float  # NaN without an age model, and for `other`
    kind: int = -1  # as in a bundle's `Score`


NO_GUESS = Guess(OTHER, math.nan)


def checked_times(times_ms: Sequence[float]) -> list[float]:
    """The times of early answers, in order and each once."""
    for at_ms in times_ms:
        if not EARLIEST_MS <= at_ms <= LATEST_MS:
            raise SongrigError(
                f"no early answer at {at_ms:g} ms: times run from {EARLIEST_MS} to {LATEST_MS}"
            )
    if len(times := sorted(set(times_ms))) > MOST_TIMES:
        raise SongrigError(f"{len(times)} early times are too many: the most is {MOST_TIMES}")
    return times


def place_of(types: int, after: int, gap_ms: float) -> int:
    """Number a sound's place by the kind of the one before, and the gap since (NaN if unknown)."""
    return after % (types + 1) * GAP_CLASSES + (
        GAP_CLASSES - 1 if math.isnan(gap_ms) else bisect_right(GAPS_MS, gap_ms)
    )


class Guesser:
    """Runs a bundle's early model. `names` has one for each kind, and `other` last."""

    def __init__(self, network: Network, rate: int, names: Sequence[str]) -> None:
        self._network, self._names, self._draw = network, names, Glancer(rate)

    def __call__(self, sound: Samples, at_ms: float, after: int, gap_ms: float) -> Guess:
        """Name and age a sound, which is given from its onset to `at_ms` or beyond."""
        (glance, moment, place), (kind, age) = self._network.inputs, self._network.outputs
        columns = columns_by(at_ms)
        self._draw(sound, columns, glance)
        moment[0], place[0] = columns - 1, place_of(len(self._names) - 1, after, gap_ms)
        self._network.run()
        name = self._names[kind.item()]
        return Guess(name, math.nan if name == OTHER else age.item(), kind.item())
