"""Tells a bird's voice from knocks, wing beats and rustling.

A voice repeats itself within a few milliseconds, and is sustained. Noise does not repeat, and
what has been struck may ring, but dies away from its first instant.
"""

import math
from typing import Any

import numpy as np
from numba import njit, types

NOISY, VOICED, CLEAR = 0.17, 0.23, 0.33
"""Voicing that noise seldom passes, that divides noise from voice, and that leaves no doubt."""

_PLACES = 8
_WINDOW_MS = 5  # short enough for a fast sweep to hold its pitch
_LAGS_MS = (1, 5)  # a higher pitch shows at a multiple of its period
_PARTS = 16
# A sound whose energy is centred earlier than this share of its length is dying away.
_SUSTAINED, _SUSTAINED_IF_STRUCK = 0.27, 0.42


@njit(cache=True)
def _slopes(samples: Any, step: int) -> Any:
    """Differences at a rate near 40 kHz, in which hum and rumble are too weak to count."""
    slopes = np.zeros(len(samples) // step - 1)
    for first in range(step):
        earlier, later = samples[first::step], samples[first + step :: step]
        for i in range(len(slopes)):
            slopes[i] += later[i] - earlier[i]
    return slopes


# The terms are whole numbers, so sums are exact in any order, and every CPU agrees.
@njit(cache=True, fastmath={"reassoc"})
def _dot(a: Any, b: Any) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@njit(cache=True)
def _repetition(wave: Any, window: int, shortest_lag: int) -> float:
    """The best correlation of the wave's first `window` samples with a later stretch."""
    first, later = wave[:window], wave[shortest_lag : shortest_lag + window]
    own, other = _dot(first, first), _dot(later, later)
    best = 0.0
    for lag in range(shortest_lag, len(wave) - window):
        product = _dot(first, wave[lag : lag + window])
        if product > 0 and product * product > best * own * other:
            best = product * product / (own * other)
        other += wave[lag + window] ** 2 - wave[lag] ** 2
    return float(np.sqrt(best))


@njit(cache=True)
def _chance(wave: Any, window: int) -> float:
    """The repetition that noise of this spectrum has by chance: more, the narrower its band."""
    energy, spread = 1 + _dot(wave, wave), 1.0
    for lag in range(1, window // 10):
        spread += 2 * (_dot(wave[lag:], wave[:-lag]) / energy) ** 2
    return math.tanh(2.4 * math.sqrt(spread / window))


@njit(cache=True)
def _sustain(wave: Any, attack: int) -> float:
    """1 for a sound that is held, and less the sooner it dies away."""
    energy, moment, most = 1.0, 0.0, 0.0
    for part in range(_PARTS):
        piece = wave[len(wave) * part // _PARTS : len(wave) * (part + 1) // _PARTS]
        share = _dot(piece, piece)
        energy, moment = energy + share, moment + share * (part + 0.5) / _PARTS
        most = max(most, share / len(piece))
    struck = _dot(wave[:attack], wave[:attack]) / attack > most / 3
    return min(moment / energy / (_SUSTAINED_IF_STRUCK if struck else _SUSTAINED), 1.0) ** 4


@njit((types.int16[::1], types.int64), cache=True)
def describe(samples: Any, rate: int) -> tuple[float, float]:
    """A sound's voicing, from 0 to 1, and its typical frequency in Hz."""
    step = max(1, round(rate / 40_000))
    per_ms = rate / step / 1000
    window, shortest_lag = round(_WINDOW_MS * per_ms), round(_LAGS_MS[0] * per_ms)
    span = window + round(_LAGS_MS[1] * per_ms)
    if len(samples) <= (span + 1) * step:
        return 0.0, 0.0
    wave = _slopes(samples, step)
    repetitions = np.empty(_PLACES)
    for place in range(_PLACES):
        start = (len(wave) - span) * (place + 1) // (_PLACES + 1)
        repetitions[place] = _repetition(wave[start : start + span], window, shortest_lag)
    turn = np.arccos(_dot(wave[1:], wave[:-1]) / (1 + _dot(wave, wave)))
    repetition, chance = np.sort(repetitions)[_PLACES // 2 :].mean(), _chance(wave, window)
    voicing = max(repetition - chance, 0.0) / (1 - chance) * _sustain(wave, window)
    return voicing, turn * 1000 * per_ms / (2 * np.pi)
