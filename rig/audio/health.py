"""Noticing a microphone that is dead or overdriven."""

import numba

from rig.units import FULL_SCALE, Samples

DEAD_S = 5
DEAD_SWING = 2  # a converter with nothing on its input still flickers by a count
CLIPPED_SHARE = 0.05  # of a second's samples: far more than one loud call clips
RAIL = FULL_SCALE - FULL_SCALE // 256  # some converters saturate just short of full scale


class Health:
    def __init__(self, rate: int) -> None:
        self.trouble: str | None = None
        self.clipping = False
        self._rate = rate
        self._level = self._flat = self._counted = self._clipped = 0
        self._clipping = False

    def hear(self, block: Samples) -> None:
        self._level, self._flat, clipped = _scan(block, self._level, self._flat)
        self._counted += len(block)
        self._clipped += clipped
        too_many = self._clipped > CLIPPED_SHARE * self._rate
        if self._counted >= self._rate:
            self._clipping, self._counted, self._clipped = too_many, 0, 0
        self.clipping = self._clipping or too_many
        if self.clipping:
            self.trouble = "the microphone is clipping: turn its gain down"
        elif self._flat >= DEAD_S * self._rate:
            self.trouble = "the microphone is silent: check its cable, power and channel"
        else:
            self.trouble = None


@numba.njit(
    (numba.types.Array(numba.int16, 1, "A", readonly=True), numba.int64, numba.int64), cache=True
)
def _scan(block: Samples, level: int, flat: int) -> tuple[int, int, int]:
    clipped = 0
    for sample in block:
        flat += 1
        if abs(sample - level) > DEAD_SWING:
            level, flat = sample, 0
        clipped += sample >= RAIL or sample <= -RAIL
    return level, flat, clipped
