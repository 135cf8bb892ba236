"""Pictures of sounds as they were heard, as they might have been, and of sounds never sung."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import fft
from torch import Tensor

from rig.ear.ava_picture import SIDE, AvaPainter, AvaSettings
from rig.ear.picture import BANDS, COLUMNS, MEASURES, WHOLE, Extent, Painter
from rig.ear.spectra import Floats

from .corpus import Sound

Wave = NDArray[np.float64]

_BATCH = 128
_GROWTH = 0.08  # of log pitch and log duration: more than a syllable gains in a few days


@dataclass(frozen=True)
class Pictures:
    pixels: Tensor  # in half precision, since they are most of training's memory
    measures: Tensor
    ava: Tensor  # likewise; of no size where AVA's picture is not wanted

    @classmethod
    def of(
        cls,
        waves: Iterable[Wave],
        count: int,
        rate: int,
        settings: AvaSettings | None,
        extent: Extent,
    ) -> Self:
        paint, paint_ava = Painter(rate, extent), settings and AvaPainter(settings, rate)
        pixels = np.empty((count, COLUMNS, BANDS), np.float16)
        measures = np.empty((count, MEASURES), np.float32)
        ava = np.empty((count, SIDE, SIDE if settings else 0), np.float16)
        for row, wave in enumerate(waves):
            pixels[row], measures[row] = paint(wave)
            if paint_ava:
                ava[row] = paint_ava(wave)
        return cls(*map(torch.from_numpy, (pixels, measures, ava)))

    def inputs(self) -> tuple[Tensor, Tensor, Tensor]:
        """As the networks take them."""
        return self.pixels.float(), self.measures, self.ava.float()

    def __len__(self) -> int:
        return len(self.pixels)

    def __getitem__(self, rows: slice | NDArray[np.int64]) -> Self:
        return type(self)(self.pixels[rows], self.measures[rows], self.ava[rows])


@dataclass(frozen=True)
class Views:
    """Each has a row for every sound."""

    rate: int
    heard: Pictures
    faint: Pictures  # the same rendition, by a quieter bird and with other boundaries
    grown: Pictures  # the same syllable, a little higher or lower, longer or shorter
    strange: Pictures  # no syllable of this bird's

    @classmethod
    def of(
        cls,
        sounds: Sequence[Sound],
        rate: int,
        ava: AvaSettings | None,
        rng: np.random.Generator,
        extent: Extent = WHOLE,
    ) -> Self:
        """The last two only teach names, so they never need AVA's picture."""
        heard, faint, grown, strange = (
            Pictures.of(
                (view(each, rate, rng) for each in sounds), len(sounds), rate, wanted, extent
            )
            for view, wanted in ((_heard, ava), (_faint, ava), (_grown, None), (strange_wave, None))
        )
        stretch = rng.normal(0, _GROWTH, len(sounds))  # apart from the change in pitch
        grown.measures[:, 0] += torch.from_numpy(stretch)
        # Near misses: a strange sound of just the right length; the right one at a wrong length.
        strange.measures[1::2, 0] = heard.measures[1::2, 0]
        strange.pixels[::6], strange.measures[::6] = grown.pixels[::6], heard.measures[::6]
        wrong = rng.choice([-1, 1], len(sounds)) * rng.uniform(0.45, 1.0, len(sounds))
        strange.measures[::6, 0] += torch.from_numpy(wrong[::6])
        return cls(rate, heard, faint, grown, strange)

    def __len__(self) -> int:
        return len(self.heard)

    def __getitem__(self, rows: slice) -> Self:
        views = self.heard, self.faint, self.grown, self.strange
        return type(self)(self.rate, *(view[rows] for view in views))


@torch.no_grad()
def in_batches(network: Callable[..., Tensor], pictures: Pictures) -> Tensor:
    starts = range(0, len(pictures) or 1, _BATCH)
    return torch.cat([network(*pictures[start : start + _BATCH].inputs()) for start in starts])


def _heard(sound: Sound, rate: int, rng: np.random.Generator) -> Wave:
    return sound.samples.astype(float)


def _faint(sound: Sound, rate: int, rng: np.random.Generator) -> Wave:
    """In more noise, a cut may fall 1 ms short, and more often runs on by a little."""
    most = rate // 500
    gained = rng.integers(-min(most // 2, len(sound.samples) // 4), most + 1, 2)
    wave = np.pad(sound.samples, most)[most - gained[0] : most + len(sound.samples) + gained[1]]
    return wave + rng.uniform(0.5, 2.2) * noise(sound.room, len(wave), rng)


def _grown(sound: Sound, rate: int, rng: np.random.Generator) -> Wave:
    wave = _faint(sound, rate, rng) if rng.random() < 0.3 else _heard(sound, rate, rng)
    return sped(wave, np.exp(rng.uniform(-_GROWTH, _GROWTH)))


def strange_wave(sound: Sound, rate: int, rng: np.random.Generator) -> Wave:
    """Another bird's version of the sound, a made-up syllable, or a burst of noise."""
    chance = rng.random()
    if chance < 0.3:
        return sped(_heard(sound, rate, rng), np.exp(rng.choice([-1, 1]) * rng.uniform(0.28, 0.7)))
    count = round(np.clip(len(sound.samples) * rng.lognormal(0, 0.4), rate / 100, rate / 2))
    hz = np.linspace(1, rate / 2, 128)
    octaves = np.log2(hz / rng.uniform(300, 7000)) / np.exp(rng.uniform(-1, 3))
    timbre = np.exp(-0.5 * octaves**2).astype(np.float32)
    time = np.linspace(0, 1, count)
    if chance < 0.65:
        bend = np.polyval(rng.normal(0, 0.3, 3) * rng.random(), time)
        pitch_hz = np.exp(rng.uniform(np.log(400), np.log(4000)) + bend)
        pulses = np.exp(rng.uniform(1, 30) * (np.cos(2 * np.pi * np.cumsum(pitch_hz) / rate) - 1))
        wave = filtered(pulses - pulses.mean(), timbre)
    else:
        wave = noise(timbre, count, rng)
    wave *= np.exp(-rng.choice([0, 1, 4]) * rng.random() * time)
    wave *= sound.samples.std() * rng.lognormal(0, 0.7) / (wave.std() + 1e-9)
    return wave + noise(sound.room, count, rng)


def noise(spectrum: Floats, count: int, rng: np.random.Generator) -> Wave:
    return filtered(rng.standard_normal(count), spectrum)


def filtered(wave: Wave, spectrum: Floats) -> Wave:
    size = fft.next_fast_len(len(wave), real=True)
    gains = np.interp(fft.rfftfreq(size), np.linspace(0, 0.5, len(spectrum)), spectrum)
    shaped: Wave = fft.irfft(fft.rfft(wave, size) * gains, size)[: len(wave)]
    return shaped


def sped(wave: Wave, speed: float) -> Wave:
    """Played faster, and so higher, by about this factor."""
    size = fft.next_fast_len(len(wave), real=True)
    new_size = fft.next_fast_len(round(size / speed), real=True)
    played: Wave = fft.irfft(fft.rfft(wave, size), new_size)[: len(wave) * new_size // size]
    return played
