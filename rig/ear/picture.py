"""A sound's picture: what the networks see of it.

The picture is a log mel spectrogram of fixed size. It is scaled by the sound's own level, so that
loudness is not in it, and laid out on the sound's own energy, so that it hardly depends on where
the segmenter put the boundaries.

Numba's cache watches this file only, so here is its callees' checksum: c44d24ee
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from rig.ear.spectra import FRAMES, Floats, Turns, power_spectra, turns_for
from rig.units import Samples

BANDS = 128
COLUMNS = FRAMES // 2
MEASURES = 6
"""Log duration; the spectrum's centre and width; and modulation of pitch, timbre and level."""

LOWEST_HZ = 350.0
HIGHEST_HZ = 10_000.0
WINDOW_S = 0.010

_FLOOR = 0.02  # of the mean power; what lies far under it is room noise, and is drawn black
_TINY = 1e-30


class Picture(NamedTuple):
    pixels: Floats  # (COLUMNS, BANDS), from 0 to about 1
    measures: Floats  # (MEASURES,): what the pixels hide


class Extent(NamedTuple):
    """How much of a sound the picture spans."""

    gate: float  # what is softer than this share of its loud parts' power hardly counts
    deviations: float  # the span, in standard deviations of the times that do count


WHOLE = Extent(0.003, 3.6)
"""A gate far down, or a change in the loudness contour would slide the whole picture along."""
LOUD_PART = Extent(0.06, 4.0)
"""What the models in bundles of format 1 learnt from."""


class Painter:
    """Makes the pictures of sounds recorded at one rate."""

    def __init__(self, rate: int, extent: Extent = WHOLE) -> None:
        window = np.hanning(round(WINDOW_S * rate) + 2)[1:-1].astype(np.float32)
        turns = turns_for(len(window))
        self._tables = rate, *extent, window, turns, *mel_bands(rate, 2 * len(turns))

    def __call__(self, sound: Samples | NDArray[np.float64]) -> Picture:
        picture = Picture(np.empty((COLUMNS, BANDS), np.float32), np.empty(MEASURES, np.float32))
        self.draw(sound, *picture)
        return picture

    def draw(self, sound: Samples | NDArray[np.float64], pixels: Floats, measures: Floats) -> None:
        _paint(sound, pixels, measures, *self._tables)


def band_centres_hz(rate: int) -> NDArray[np.float64]:
    """Evenly spaced in mels."""
    return np.geomspace(700 + LOWEST_HZ, 700 + min(HIGHEST_HZ, 0.45 * rate), BANDS) - 700


def mel_bands(rate: int, size: int) -> tuple[NDArray[np.int64], Floats, Floats]:
    """Triangles, none narrower than a bin: their first bins, weights from there, and octaves."""
    centres = band_centres_hz(rate) * size / rate
    widths = np.maximum(np.gradient(centres), 1.0)
    first = np.ceil(centres - widths).astype(np.int64)
    bins = first[:, None] + np.arange(int(2 * widths.max()) + 1)
    weights = np.maximum(0, 1 - np.abs(bins - centres[:, None]) / widths[:, None])
    weights /= weights.sum(axis=1, keepdims=True)
    return first, weights.astype(np.float32), np.log2(centres).astype(np.float32)


@njit(cache=True, fastmath=True)
def _paint(
    sound: Samples | NDArray[np.float64],
    pixels: Floats,
    measures: Floats,
    rate: int,
    gate: float,
    deviations: float,
    window: Floats,
    turns: Turns,
    first_bins: NDArray[np.int64],
    weights: Floats,
    octaves: Floats,
) -> None:
    padded = np.zeros(len(sound) + 2 * len(window), np.float32)
    clean = padded[len(window) : -len(window)]
    without_rumble(sound.astype(np.float32), rate, clean)
    centre, span = _extent(clean, rate, gate, deviations)
    starts = np.empty(FRAMES, np.int64)
    for frame in range(FRAMES):
        start = round(centre + span * ((frame + 0.5) / FRAMES - 0.5) + len(window) / 2)
        starts[frame] = min(max(start, 0), len(sound) + len(window))
    by_band = band_power(padded, starts, window, turns, first_bins, weights)
    scale = np.float32(1 / (by_band.mean() + _TINY))
    power = np.empty((FRAMES, BANDS), np.float32)
    for column in range(COLUMNS):
        for band in range(BANDS):
            first, second = by_band[band, 2 * column] * scale, by_band[band, 2 * column + 1] * scale
            power[2 * column, band], power[2 * column + 1, band] = first, second
            pixels[column, band] = np.log(np.float32(1 + (first + second) * (0.5 / _FLOOR))) / 8
    for i, measure in enumerate(_measures(power, octaves, span / rate)):
        measures[i] = measure


@njit(cache=True, fastmath=True)
def band_power(
    sound: Floats,
    starts: NDArray[np.int64],
    window: Floats,
    turns: Turns,
    first_bins: NDArray[np.int64],
    weights: Floats,
) -> Floats:
    """By band and frame."""
    bins = min(first_bins[-1] + weights.shape[1], len(turns))
    spectra = power_spectra(sound, starts, window, turns, bins)
    by_band = np.zeros((BANDS, len(starts)), np.float32)
    for band in range(BANDS):
        for i in range(min(weights.shape[1], bins - first_bins[band])):
            row, weight = first_bins[band] + i, weights[band, i]
            for frame in range(spectra.shape[1]):
                by_band[band, frame] += weight * spectra[row, frame]
    return by_band


@njit(cache=True, fastmath=True)
def without_rumble(sound: Floats, rate: int, out: Floats) -> None:
    """High-pass, and fade the ends, or hum that is cut off there would splash over song."""
    pull = np.float32(2 * np.pi * LOWEST_HZ / rate)
    fade = min(rate // 2000, len(sound) // 2)
    slow = np.float32(sound[:fade].sum() / max(fade, 1))
    for i in range(len(sound)):
        out[i] = sound[i] - slow
        slow = slow * (np.float32(1) - pull) + pull * sound[i]
    for i in range(fade):
        out[i] *= (i + 0.5) / fade
        out[-1 - i] *= (i + 0.5) / fade


@njit(cache=True, fastmath=True)
def _extent(sound: Floats, rate: int, gate: float, deviations: float) -> tuple[float, float]:
    """The middle and the length, in samples, of the part that is over the gate."""
    step = max(1, rate // 4000)
    power = np.zeros(len(sound) // step + 1)
    for i in range(len(power)):
        for sample in sound[i * step : (i + 1) * step]:
            power[i] += sample * sample
    gate = gate * (power * power).sum() / (power.sum() + _TINY) + _TINY
    total = first = second = _TINY
    for i in range(len(power)):
        near = power[max(0, i - 6) : i + 7].sum() / 13
        weight = near**2 / (near**2 + gate**2)
        total += weight
        first += weight * (i + 0.5)
        second += weight * (i + 0.5) ** 2
    centre = first / total
    return centre * step, deviations * np.sqrt(max(second / total - centre**2, 1.0)) * step


@njit(cache=True, fastmath=True)
def _measures(power: Floats, octaves: Floats, span_s: float) -> Floats:
    """Averages over the loud frames, of what differs in detail from one rendition to the next.

    A wobble or a hiss never draws the same pixels twice, so a VAE learns to ignore it; yet its
    amount is much of what sets a young syllable apart from an old one.
    """
    level, spectrum = np.empty(FRAMES, np.float32), np.full(BANDS, 1e-12, np.float32)
    for frame in range(FRAMES):
        total = np.float32(1e-4)
        for band in range(BANDS):
            total += power[frame, band]
            spectrum[band] += power[frame, band]
        level[frame] = total / BANDS
    loud = (level / (level + 0.3)) ** 2
    pairs = loud[1:] * loud[:-1] / (loud[1:] * loud[:-1]).sum()
    slide, change = motion(power, level, octaves)
    slide *= FRAMES / span_s

    spectrum = spectrum[1:] * np.diff(np.exp2(octaves))
    centre = (spectrum * octaves[1:]).sum() / spectrum.sum()
    width = np.sqrt((spectrum * (octaves[1:] - centre) ** 2).sum() / spectrum.sum())
    wobble = (pairs * np.abs(slide - (pairs * slide).sum())).sum()
    tremor = (pairs * np.abs(np.log(level[1:] / level[:-1]))).sum()
    measures = [np.log(span_s), centre, width, wobble, (pairs * change).sum(), tremor]
    return np.array(measures, np.float32)


@njit(cache=True, fastmath=True)
def motion(power: Floats, level: Floats, octaves: Floats) -> tuple[Floats, Floats]:
    """How many octaves each frame has slid from the last, and how much it has changed besides."""
    shape, frames = np.empty_like(power), len(power)
    for frame in range(frames):
        scale = np.float32(1 / level[frame])
        for band in range(BANDS):
            shape[frame, band] = np.sqrt(power[frame, band] * scale)
    per_octave = np.float32(0.5) / (octaves[2:] - octaves[:-2])
    slide, change = np.empty(frames - 1, np.float32), np.empty(frames - 1, np.float32)
    for frame in range(frames - 1):
        old, new = shape[frame], shape[frame + 1]
        slopes = products = steps = np.float32(1e-6)
        for band in range(BANDS - 2):
            slope = (old[band + 2] + new[band + 2] - old[band] - new[band]) * per_octave[band]
            step = old[band + 1] - new[band + 1]
            slopes += slope * slope
            products += slope * step
            steps += step * step
        slide[frame] = products / slopes
        change[frame] = np.sqrt(abs(steps - products**2 / slopes) / BANDS)
    return slide, change
