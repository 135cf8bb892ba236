"""A song as some other lab's microphone might hear it, and what the network should make of that."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from rig.ear.segmenter.bands import BANDS, FEATURES, band_features, frame_length, new_filters
from rig.units import FULL_SCALE, Samples, to_samples
from rig.virtual.syrinx import Wave

from .songs import SONG_S, Song, Spans, cage_noise, log_uniform

FRAMES = 1800  # fewer than a song has at any rate

_ECHO_DB = -7  # people mark a syllable's end about where its echo has fallen this far
_LEAST_GAP_S = 0.012  # some people leave none between labels, and no network could learn that


class _Walls(NamedTuple):
    decay_s: float  # for the echo to fall by 60 dB
    echo_db: float  # against the direct sound

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        return cls(log_uniform(0.025, 0.2, rng), rng.uniform(-18, 3))

    @property
    def lengthens_s(self) -> float:
        return max(self.decay_s * (min(self.echo_db, 0) - _ECHO_DB) / 60, 0)


@dataclass(frozen=True, eq=False)
class Scene:
    """Each has a row for every frame."""

    features: NDArray[np.float32]
    sounding: NDArray[np.float32]  # the share of the frame that lies in a syllable
    weights: NDArray[np.float32]


def scene(song: Song, rate: int, rng: np.random.Generator, harshness: float = 1.0) -> Scene:
    """`harshness` scales the chance of echoes, noises and faults that the song did not have."""

    def happens(chance: float) -> bool:
        return rng.random() < chance * harshness

    count = round(SONG_S * rate)
    wave, masks_s = np.pad(song.wave, (0, count - len(song.wave))), np.empty((0, 2))
    for _ in range(rng.integers(1, 5) if happens(0.3) else 0):
        _add(wave, cage_noise(rate, rng) * log_uniform(0.03, 1, rng), int(rng.integers(count)))
    if happens(0.1):
        masks_s = _add_feedback(wave, rate, rng)
    walls = _Walls.draw(rng) if happens(harshness * (0.5 if song.has_room else 0.7)) else None
    wave = _in_a_room(wave, rate, rng, walls, colour_db=5 * harshness)
    syllables_s = _as_taught(song.syllables_s, walls.lengthens_s if walls else 0)
    if not song.has_room or happens(0.5):
        loudest = 0.12 if song.has_room else 0.25
        wave += _room_noise(count, rate, rng, happens(0.04)) * log_uniform(0.002, loudest, rng)
    if happens(0.03):  # a noise gate
        wave *= _shares(syllables_s + rng.uniform(0, 0.004) * np.r_[-1, 1], count, rate) > 0
    if happens(0.06):  # a sound card that is starting, or clips that were joined
        start = 0 if rng.random() < 0.6 else rng.integers(count)
        gap = slice(start, start + to_samples(log_uniform(3, 500, rng), rate))
        wave[gap] *= _shares(syllables_s, count, rate)[gap] > 0
    wave *= log_uniform(60, 6000, rng)
    samples = np.rint(wave).clip(-FULL_SCALE, FULL_SCALE - 1).astype(np.int16)
    framed = _framed(samples, rate, syllables_s, masks_s, len(song.wave))
    if happens(0.5):  # so that no bird is known by heart from the place of his harmonics
        steps = rng.uniform(0, 1, 5) + 0.2
        places = np.interp(np.arange(BANDS), np.linspace(0, BANDS - 1, 6), np.r_[0, steps.cumsum()])
        bands = np.rint(places * (BANDS - 1) / steps.sum()).astype(int)
        framed.features[:, :BANDS] = framed.features[:, bands]
    return framed


def _framed(samples: Samples, rate: int, syllables_s: Spans, masks_s: Spans, length: int) -> Scene:
    hop = frame_length(rate)
    masked = _shares(masks_s, FRAMES, rate / hop) > 0
    features = np.empty((FRAMES, FEATURES), np.float32)
    band_features(
        _filters(rate).copy()[0], samples[: FRAMES * hop].reshape(-1, hop), masked, features
    )
    sounding = np.maximum(_shares(syllables_s, FRAMES, rate / hop), masked)
    weights = np.arange(FRAMES) < length / hop
    return Scene(features, sounding, weights.astype(np.float32))


_filters = cache(new_filters)


def _shares(spans_s: Spans, count: int, per_s: float) -> NDArray[np.float32]:
    """How much of each of `count` frames lies within the spans."""
    shares = np.zeros(count, np.float32)
    spans = spans_s * per_s
    for start, stop in spans[(spans[:, 1] > 0) & (spans[:, 0] < count)]:
        frames = np.arange(max(int(start), 0), min(int(stop) + 1, count))
        shares[frames] += np.minimum(frames + 1, stop) - np.maximum(frames, start)
    return shares.clip(0, 1)


def _add(wave: Wave, sound: Wave, start: int) -> None:
    wave[start : start + len(sound)] += sound[: len(wave) - start]


def _add_feedback(wave: Wave, rate: int, rng: np.random.Generator) -> Spans:
    """Add bursts of our own noise, and give their masks."""
    starts_s, length_s = rng.uniform(0, SONG_S - 0.01, rng.integers(1, 5)), rng.uniform(0.01, 0.08)
    burst = rng.standard_normal(round(length_s * rate), np.float32) * log_uniform(0.3, 8, rng)
    for start_s in starts_s:
        _add(wave, burst, round(start_s * rate))
    before_s, after_s = rng.uniform(0, 0.01), log_uniform(0.003, 0.1, rng)
    return np.column_stack([starts_s - before_s, starts_s + length_s + after_s])


def _in_a_room(
    wave: Wave, rate: int, rng: np.random.Generator, walls: _Walls | None, colour_db: float
) -> Wave:
    size = fft.next_fast_len(len(wave) + rate // 4, real=True)
    spectrum = fft.rfft(wave, size) * _colour(size, rate, colour_db * rng.random(), rng)
    if walls:
        fade = np.linspace(0, -6.9, round(walls.decay_s * rate), dtype=np.float32)
        response = rng.standard_normal(len(fade), np.float32) * np.exp(fade)
        response[: to_samples(rng.uniform(0.3, 3), rate)] = 0
        response *= 10 ** (walls.echo_db / 20) / np.linalg.norm(response)
        response[0] = 1
        spectrum *= fft.rfft(response / np.linalg.norm(response), size)
    return np.asarray(fft.irfft(spectrum, size)[: len(wave)])


def _as_taught(syllables_s: Spans, echo_s: float) -> Spans:
    """Each syllable lasts into its echo, but leaves a gap before the next."""
    onsets_s, offsets_s = syllables_s.T
    latest_s = np.r_[onsets_s[1:], np.inf][: len(onsets_s)] - _LEAST_GAP_S
    soonest_s = offsets_s - (offsets_s - onsets_s) / 4
    return np.column_stack([onsets_s, np.minimum(offsets_s + echo_s, latest_s).clip(soonest_s)])


def _room_noise(count: int, rate: int, rng: np.random.Generator, fan_starts: bool) -> Wave:
    """Coloured noise with rumble, and at times a whine. In the band of song its RMS is about 1."""
    spectrum = _white(count) * _colour(count, rate, 8 * rng.random(), rng)
    rumble = round(300 * count / rate)
    spectrum[:rumble] *= np.geomspace(log_uniform(1, 100, rng), 1, rumble, dtype=np.float32)
    if rng.random() < 0.15:
        spectrum[rng.integers(len(spectrum) // 2, size=3)] *= rng.uniform(10, 100)
    noise = np.roll(fft.irfft(spectrum, count), rng.integers(count))
    if fan_starts:
        noise[: rng.integers(count)] *= rng.uniform(0.15, 0.7)
    return np.asarray(noise)


@cache
def _white(count: int) -> NDArray[np.complex64]:
    """One spectrum serves every scene: coloured and shifted anew, it is never the same twice."""
    return np.asarray(fft.rfft(np.random.default_rng(0).standard_normal(count, np.float32)))


def _colour(size: int, rate: int, spread_db: float, rng: np.random.Generator) -> Wave:
    """Smooth random gains for a spectrum, at times with the top cut off as by a poor microphone."""
    hz = np.geomspace(200, 16_000, 12)
    gains_db = rng.normal(0, spread_db, 12) + rng.normal(0, spread_db / 2) * np.log2(hz / 3000)
    gains_db[-2:] -= 6 * spread_db * (rng.random() < 0.15)
    coarse = np.interp(np.arange(size // 128 + 1) * 64 * rate / size, hz, 10 ** (gains_db / 20))
    return np.repeat(coarse.astype(np.float32), 64)[: size // 2 + 1]
