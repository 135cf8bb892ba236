"""What the segmenter's network is given: levels of sound, once a millisecond.

There are 32 narrow bands, and 16 broad ones made of those. Each level is given above that band's
noise floor, and the broad ones also below the recent peak. Neither moves with the gain. Both forget
within seconds, so a bout is cut alike whatever came before it.
"""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

BANDS = 32
RANGE_HZ = (500.0, 10_000.0)
_BROAD = 16
_LEVELS = BANDS + _BROAD
FEATURES = _LEVELS + _BROAD
STEP = 4
"""Samples are filtered this many at a time, and a frame is a whole number of steps."""

_NARROWEST_HZ = 300  # a narrower filter rings on for too long after a sound has ended

# Levels are log2 of power, so one unit is 3 dB. Rounding to int16 has a power of 1/12.
_LEAST_POWER = np.float32(0.02)
_FLOOR_RISE, _PEAK_FALL = np.float32(10 / 3000), np.float32(20 / 3000)  # 10 and 20 dB a second
_SMOOTHED_FRAMES = 12
_LOWEST, _MASKED = np.float32(-0.5), np.float32(-1)

FILTERS = np.dtype(
    [
        *[(name, "f4", (BANDS,)) for name in ("a1", "a2", "gain")],
        *[(name, "f4", (BANDS,)) for name in ("first1", "first2", "second1", "second2")],
        *[(name, "f4", (_LEVELS,)) for name in ("smoothed", "floor")],
        ("peak", "f4"),
        ("earlier", "f4", (STEP,)),  # the last samples of the frame before
        ("started", "?"),
        ("frames_heard", "i8"),  # leaving out digital silence and our own sound
    ],
    align=True,
)


def frame_length(rate: int) -> int:
    """In samples: a millisecond, as nearly as can be."""
    return STEP * round(rate / 1000 / STEP)


def new_filters(rate: int) -> NDArray[np.void]:
    """Band-pass filters of fourth order at rest, spaced evenly in mel."""
    hz = np.geomspace(RANGE_HZ[0] + 700, RANGE_HZ[1] + 700, BANDS) - 700
    radius = np.exp(-np.pi * np.maximum(1.5 * np.gradient(hz), _NARROWEST_HZ) / rate)
    a1, a2 = (1 + radius**2) * np.cos(2 * np.pi * hz / rate), -(radius**2)
    # The gain gives white noise of unit variance a power of 1 in each band that the rate can hold.
    z = np.exp(-1j * np.linspace(0, np.pi, 4096))[:, None]
    response = np.mean(abs((1 - z**2) / (1 - a1 * z - a2 * z**2)) ** 4, axis=0)
    filters = np.zeros(1, FILTERS)
    filters["a1"], filters["a2"] = a1, a2
    filters["gain"] = (hz < 0.47 * rate) / response / frame_length(rate)
    return filters


@njit(cache=True)
def band_features(f: Any, frames: Any, masked: Any, features: Any) -> None:
    """Fill a row of `features` for each row of samples in `frames`.

    A frame that holds our own sound is blanked, so that what we play can make no difference.
    """
    if len(frames) and not f.started:
        f.earlier[:], f.started = frames[0, 0], True  # or a DC offset would begin as a click
    power = np.empty(_LEVELS, np.float32)
    bits, level = power.view(np.int32), np.empty(_LEVELS, np.float32)
    for row in range(len(frames)):
        is_silent = _filter(f, frames[row], power[:BANDS])
        _add_broad_bands(power)
        for band in range(_LEVELS):
            # A float's bits are nearly its logarithm, and unlike libm's are the same everywhere.
            level[band] = np.float32(bits[band]) * np.float32(2**-23) - np.float32(127)
        if masked[row]:
            features[row] = _MASKED
            continue
        f.peak = max(f.peak - _PEAK_FALL, level[-2])
        if not is_silent:  # digital silence says nothing of the room
            _follow_floor(f, level)
        for band in range(_LEVELS):
            features[row, band] = max((level[band] - f.floor[band]) / np.float32(8), _LOWEST)
        for band in range(_BROAD):
            below_peak = (level[BANDS + band] - f.peak) / np.float32(12) + np.float32(1)
            features[row, _LEVELS + band] = max(below_peak, _LOWEST)


@njit(cache=True, inline="always")
def _add_broad_bands(power: Any) -> None:
    """The means of eighths, quarters, halves and all of the narrow bands, and then their most."""
    for eighth in range(8):
        a, b, c, d = power[4 * eighth : 4 * eighth + 4]
        power[BANDS + eighth] = ((a + b) + (c + d)) / np.float32(4)
    for pair in range(7):
        first = BANDS + 2 * pair
        power[BANDS + 8 + pair] = (power[first] + power[first + 1]) / np.float32(2)
    most = power[0]
    for band in range(1, BANDS):
        most = max(most, power[band])
    power[-1] = most


@njit(cache=True, inline="always")
def _filter(f: Any, frame: Any, power: Any) -> bool:
    """Fill in each band's power over a frame, and say whether the frame is digital silence."""
    power[:] = 0
    x0, x1, x2, x3 = f.earlier[0], f.earlier[1], f.earlier[2], f.earlier[3]
    is_silent = True
    for i in range(0, len(frame), STEP):
        x4, x5 = np.float32(frame[i]), np.float32(frame[i + 1])
        x6, x7 = np.float32(frame[i + 2]), np.float32(frame[i + 3])
        is_silent &= (x3 == x4) & (x4 == x5) & (x5 == x6) & (x6 == x7)
        inputs = _zeros(x0, x2, x4), _zeros(x1, x3, x5), _zeros(x2, x4, x6), _zeros(x3, x5, x7)
        x0, x1, x2, x3 = x4, x5, x6, x7
        for band in range(len(power)):
            a1, a2, total = f.a1[band], f.a2[band], power[band]
            y1, y2, z1, z2 = f.first1[band], f.first2[band], f.second1[band], f.second2[band]
            for step in range(STEP):
                y1, y2 = inputs[step] + a2 * y2 + a1 * y1, y1
                z1, z2 = y1 + a2 * z2 + a1 * z1, z1
                total += z1 * z1
            f.first1[band], f.first2[band], f.second1[band], f.second2[band] = y1, y2, z1, z2
            power[band] = total
    f.earlier[0], f.earlier[1], f.earlier[2], f.earlier[3] = x0, x1, x2, x3
    for band in range(BANDS):
        power[band] = power[band] * f.gain[band] + _LEAST_POWER
    return is_silent


@njit(cache=True, inline="always")
def _zeros(oldest: Any, middle: Any, latest: Any) -> Any:
    """The numerator that all the filters share. The constant keeps silence from decaying into
    denormal numbers, which are slow."""
    return (oldest - middle) + (latest - middle) + np.float32(1e-9)


@njit(cache=True, inline="always")
def _follow_floor(f: Any, level: Any) -> None:
    """The floor falls with the smoothed level at once, and rises slowly."""
    f.frames_heard += 1
    share = np.float32(1 / min(f.frames_heard, _SMOOTHED_FRAMES))
    rise = _FLOOR_RISE if f.frames_heard > _SMOOTHED_FRAMES else np.float32(100)
    for band in range(_LEVELS):
        f.smoothed[band] += share * (level[band] - f.smoothed[band])
        f.floor[band] = min(f.smoothed[band], f.floor[band] + rise)
