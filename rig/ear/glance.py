"""A glance: what the early model sees of a sound that is still sounding.

It is a picture that grows. Each column ends at a fixed moment after the onset, and is scaled by its
own level, so it owes nothing to the gain, to what came before the onset, or to what comes later.

Numba's cache watches this file only, so here is its callees' checksum: 02e0b9ca
"""

from bisect import bisect_right

import numpy as np
from numba import njit
from numpy.typing import NDArray

from rig.ear.picture import BANDS, WINDOW_S, band_power, mel_bands, motion, without_rumble
from rig.ear.spectra import FRAMES, Floats, Turns, turns_for
from rig.units import Samples

MOMENTS_MS = (
    *(3, 5, 7, 9, 11, 13, 14.5, 16, 18, 20, 22.5, 25, 27.5, 30, 33, 36),
    *(40, 45, 50, 55, 60, 70, 80, 90, 100, 110, 120, 135, 150, 175, 200, 250),
)
"""Where the columns end."""

WIDTH = BANDS + 10
"""A column holds its pixels; its level below the peak so far; its spectrum's centre, width and
flatness; the steps in level and in pitch since the last, each with and without its sign; how much
else has changed; and a 1. A column that is yet to come is all 0."""

_FALL = 0.25  # of the window; a short fall gives the latest samples their say
_FLOOR = 0.01  # of a column's mean power


def columns_by(at_ms: float) -> int:
    """How many columns are complete, this long after the onset."""
    return bisect_right(MOMENTS_MS, at_ms)


class Glancer:
    """Takes glances at sounds recorded at one rate."""

    def __init__(self, rate: int) -> None:
        length = round(WINDOW_S * rate)
        phase = np.interp(np.arange(length) + 0.5, [0, (1 - _FALL) * length, length], [0, 1, 2])
        window = np.sin(np.pi / 2 * phase).astype(np.float32) ** 2
        turns = turns_for(length)
        # A column is two frames: one ends at its moment, and the other halfway from the last.
        ends_ms = np.interp(np.arange(1, FRAMES + 1), np.arange(0, FRAMES + 1, 2), (0, *MOMENTS_MS))
        self._ends = (ends_ms * rate / 1000).astype(np.int64)
        self._tables = rate, window, turns, *mel_bands(rate, 2 * len(turns))

    def __call__(self, sound: Samples | NDArray[np.float64], columns: int, out: Floats) -> None:
        """Draw the first columns of a sound, which is given from its onset and reaches that far."""
        ends = self._ends[: 2 * columns]
        _glance(sound[: ends[-1]].astype(np.float32), ends, out, *self._tables)


@njit(cache=True, fastmath=True)
def _glance(
    sound: Floats,
    ends: NDArray[np.int64],
    out: Floats,
    rate: int,
    window: Floats,
    turns: Turns,
    first_bins: NDArray[np.int64],
    weights: Floats,
    octaves: Floats,
) -> None:
    # What is faded at the end is silence, so a column is the same whenever it is drawn.
    longer = np.zeros(len(sound) + rate // 1000, np.float32)
    for i in range(len(sound)):
        longer[i] = sound[i]
    padded = np.zeros(len(window) + len(longer), np.float32)
    without_rumble(longer, rate, padded[len(window) :])
    starts = np.zeros(-(-len(ends) // 16) * 16, np.int64)  # whole vectors are quicker than parts
    for frame in range(len(ends)):
        starts[frame] = ends[frame]
    by_band = band_power(padded, starts, window, turns, first_bins, weights)
    power = np.empty((len(ends) // 2, BANDS), np.float32)
    level = np.zeros(len(power), np.float32)
    for column in range(len(power)):
        for band in range(BANDS):
            power[column, band] = by_band[band, 2 * column] + by_band[band, 2 * column + 1] + 1e-9
            level[column] += power[column, band] / BANDS
    _draw(power, level, octaves, out)


@njit(cache=True, fastmath=True)
def _draw(power: Floats, level: Floats, octaves: Floats, out: Floats) -> None:
    slide, change = motion(power, level, octaves)
    hz, peak = np.exp2(octaves), level[0]
    out.fill(0)
    for column in range(len(power)):
        pixels, measures = out[column, :BANDS], out[column, BANDS:]
        scale = np.float32(1 / (_FLOOR * level[column]))
        for band in range(BANDS):
            pixels[band] = np.log(np.float32(1) + power[column, band] * scale) / 8
        total = first = second = 0.0
        for band in range(1, BANDS):
            share = power[column, band] * (hz[band] - hz[band - 1])
            octave = octaves[band] - octaves[BANDS // 2]
            total, first, second = total + share, first + share * octave, second + share * octave**2
        peak = max(peak, level[column])
        measures[0], measures[1] = np.log(level[column] / peak), first / total
        measures[2] = np.sqrt(max(second / total - (first / total) ** 2, 0))
        measures[3] = pixels.mean()
        if column:
            step = np.log(level[column] / level[column - 1])
            measures[4], measures[5] = step, abs(step)
            measures[6], measures[7] = slide[column - 1], abs(slide[column - 1])
            measures[8] = change[column - 1]
        measures[9] = 1
