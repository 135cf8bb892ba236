"""Glances at openings as they were heard, as they might have been, and at sounds never sung."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from rig.ear.glance import MOMENTS_MS, WIDTH, Glancer, columns_by
from rig.ear.spectra import Floats
from rig.units import to_samples

from .openings import Opening
from .views import Wave, filtered, noise, sped, strange_wave

View = Callable[[Opening, int, int, np.random.Generator], tuple[Wave, bool]]
"""From an opening, the samples wanted and the rate: a wave, and whether it is still that sound."""

_STRANGE_SHARE = 0.1
_SLIPS_S = (0.0003, 0.0006, 0.0006, 0.002)  # of an onset
_GROWTH = 0.04  # the spread of log pitch


@dataclass(frozen=True)
class Glances:
    columns: Tensor  # in half precision
    origins: Tensor  # each one's index among the openings
    true: Tensor  # whether it is still its origin's sound

    @classmethod
    def of(
        cls,
        openings: Sequence[Opening],
        origins: Sequence[int],
        view: View,
        rate: int,
        rng: np.random.Generator,
        until_ms: float = MOMENTS_MS[-1],
    ) -> Self:
        draw, most, count = Glancer(rate), columns_by(until_ms), to_samples(until_ms + 1, rate)
        columns = torch.zeros((len(origins), most, WIDTH), dtype=torch.half)
        glance, true = torch.zeros(most, WIDTH), np.zeros(len(origins), bool)
        for row, origin in enumerate(origins):
            wave, true[row] = view(openings[origin], count, rate, rng)
            if length := min(columns_by(len(wave) * 1000 / rate), most):
                draw(wave, length, glance.numpy())
                columns[row] = glance
        return cls(columns, torch.tensor(origins), torch.from_numpy(true))

    @property
    def sounding(self) -> Tensor:
        """By glance and column."""
        return self.columns[..., -1] > 0

    def __len__(self) -> int:
        return len(self.columns)

    def __getitem__(self, rows: Tensor) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))


def heard(opening: Opening, count: int, rate: int, rng: np.random.Generator) -> tuple[Wave, bool]:
    return opening.sound.samples[:count].astype(float), True


def faint(opening: Opening, count: int, rate: int, rng: np.random.Generator) -> tuple[Wave, bool]:
    """By a quieter bird."""
    wave = opening.sound.samples[:count]
    return wave + rng.uniform(0, 1.5) * noise(opening.sound.room, len(wave), rng), True


def varied(opening: Opening, count: int, rate: int, rng: np.random.Generator) -> tuple[Wave, bool]:
    """On another day, from another perch, or in the echo of our noise; seldom, no syllable."""
    sound = opening.sound
    start = round(rng.laplace(0, rng.choice(_SLIPS_S)) * rate)
    early = noise(sound.room, 64 - start, rng)[:-start] if start < 0 else np.empty(0)
    samples = sound.samples[min(max(start, 0), len(sound.samples) // 2) :][: count * 9 // 8]
    if rng.random() < _STRANGE_SHARE:
        if rng.random() < 0.2:
            return rng.standard_normal(count), False
        if rng.random() < 0.3:
            return _rustle(sound.room, count, rate, rng), False
        return strange_wave(replace(sound, samples=samples), rate, rng), False
    wave = sped(
        np.r_[early, samples - samples.mean()], np.exp(rng.normal(0, _GROWTH * rng.random()))
    )
    wave = filtered(wave, np.exp(rng.normal(0, 0.4 * rng.random(), 16)).astype(np.float32))
    if rng.random() < 0.5:
        wave += rng.uniform(0, 2) * noise(sound.room, len(wave), rng)
    if rng.random() < 0.1:
        fade = np.exp(-np.arange(len(wave)) / (rate * rng.uniform(0.002, 0.02)))
        wave += wave[: rate // 100].std() * rng.random() * fade * rng.standard_normal(len(wave))
    return wave, True


def _rustle(room: Floats, count: int, rate: int, rng: np.random.Generator) -> Wave:
    """A few taps and scratches, not far above the room."""
    time_s = np.arange(count) / rate
    starts_s = np.r_[0, rng.uniform(0, count / rate, rng.integers(4))][:, None]
    decays = np.exp(-abs(time_s - starts_s) / rng.uniform(0.001, 0.01)) * (time_s >= starts_s)
    taps = noise(np.exp(rng.normal(0, 1, 12)).astype(np.float32), count, rng) * decays.sum(0)
    quiet = noise(room, count, rng)
    return np.asarray(
        quiet + taps * rng.uniform(0.5, 5) * np.diff(quiet).std() / np.diff(taps).std()
    )
