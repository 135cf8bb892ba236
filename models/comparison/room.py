"""Puts every bird in the same room.

Noise cannot be taken out of a recording, but it can be added. Each bout is brought to one level,
and its noise is topped up, frequency by frequency, to that of the noisiest bird. The segmenter and
the VAE then meet the same noise in every bird, and cannot tell birds apart by it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from rig.ear.picture import HIGHEST_HZ, LOWEST_HZ
from rig.units import FULL_SCALE, Samples

from ..views import noise

Spectrum = NDArray[np.float64]

SONG_POWER = 1000.0**2
_FRAME = 256
_QUIETEST = 1e-5  # of the song's power; digital silence has no floor to detect against


@dataclass(frozen=True, eq=False)
class Room:
    """How one bout was recorded."""

    song_power: float
    noise: Spectrum  # power at each frequency, as a share of the song's

    @classmethod
    def of(cls, surroundings: Samples, song: Samples, rate: int) -> Self:
        spectra, band = _spectra(surroundings), _band(rate)
        spectra = spectra[spectra.any(axis=1)]  # padding says nothing of the room
        # Frames are picked by their neighbours: the quietest themselves would understate the noise.
        about = ndimage.convolve1d(spectra[:, band].sum(axis=1), [1, 1, 0, 1, 1])
        quiet = np.argsort(about)[: len(spectra) // 8 + 1]
        floor = ndimage.uniform_filter1d(spectra[quiet].mean(axis=0), 3)
        above = np.maximum((_spectra(song) - floor)[:, band].mean(axis=1), 1e-6)
        power = float(np.average(above, weights=above))  # so that gaps and edges count for nothing
        return cls(power, floor / power)

    def song_over_noise_db(self, rate: int) -> float:
        return float(-10 * np.log10(self.noise[_band(rate)].mean() + _QUIETEST))


def noisiest(birds: Iterable[Sequence[Room]]) -> Spectrum:
    """Noise that nine in ten of any bird's bouts stay under."""
    each = [np.quantile([room.noise for room in rooms], 0.9, axis=0) for rooms in birds]
    shared: Spectrum = np.maximum(np.max(each, axis=0), _QUIETEST)
    return shared


def moved(samples: Samples, room: Room, shared: Spectrum, rng: np.random.Generator) -> Samples:
    """As they would have been recorded in the shared room."""
    lacking = np.sqrt(np.maximum(shared - room.noise, 0)).astype(np.float32)
    wave = samples / np.sqrt(room.song_power) + noise(lacking, len(samples), rng)
    heard: Samples = (wave * np.sqrt(SONG_POWER)).clip(-FULL_SCALE, FULL_SCALE - 1).astype(np.int16)
    return heard


def _spectra(samples: Samples) -> Spectrum:
    """By frame and frequency. White noise gives its variance at each."""
    frames = samples[: len(samples) // _FRAME * _FRAME].reshape(-1, _FRAME)
    window = np.hanning(_FRAME)
    tapered = (frames - frames.mean(axis=1, keepdims=True)) * window
    power: Spectrum = np.abs(fft.rfft(tapered)) ** 2 / (window**2).sum()
    return power


def _band(rate: int) -> slice:
    return slice(round(2 * LOWEST_HZ * _FRAME / rate), round(HIGHEST_HZ * _FRAME / rate))
