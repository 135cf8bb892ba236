"""Song with known edges for the segmenter to learn from: as recorded, rearranged, or made up."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import soxr
from numpy.typing import NDArray

from rig.units import Samples, to_samples
from rig.virtual import cage
from rig.virtual.syrinx import Note, Wave, unit_rms, utter

Spans = NDArray[np.float64]
"""Rows of start and stop, in seconds."""

SONG_S = 2.0


@dataclass(frozen=True, eq=False)
class Labelled:
    """Audio in which every sound of the bird's is marked."""

    samples: Samples
    rate: int
    syllables_s: Spans


@dataclass(frozen=True, eq=False)
class Song:
    """At most `SONG_S` of sound, on a scale where its syllables have an RMS of about 1."""

    wave: Wave
    syllables_s: Spans
    has_room: bool = False  # it was recorded, so there is noise between its syllables


class Singer:
    """One bird's labelled recordings, to draw songs from."""

    def __init__(self, recordings: Sequence[Labelled], speeds: tuple[float, float]) -> None:
        """Each song is played at a speed between `speeds`, which moves its pitch too."""
        self._recordings, self._speeds = recordings, speeds
        self.syllables = [(each, span) for each in recordings for span in each.syllables_s]
        lengths = np.array([len(each.samples) for each in recordings])
        self._shares = lengths / lengths.sum()

    def recorded(self, rate: int, rng: np.random.Generator) -> Song:
        """Mostly about a syllable, and otherwise from anywhere, for the noises of his cage."""
        speed = log_uniform(*self._speeds, rng)
        if rng.random() < 0.75:
            recording, (middle_s, _) = self.syllables[rng.integers(len(self.syllables))]
        else:
            recording = self._recordings[rng.choice(len(self._shares), p=self._shares)]
            middle_s = rng.uniform(0, len(recording.samples) / recording.rate)
        length_s = SONG_S * speed
        latest_s = len(recording.samples) / recording.rate - length_s
        start_s = max(min(middle_s - rng.uniform(0.1, 1) * length_s, latest_s), 0)
        wave = self._played(recording, start_s, start_s + length_s, speed, rate)
        return Song(wave[: round(SONG_S * rate)], (recording.syllables_s - start_s) / speed, True)

    def rearranged(self, rate: int, rng: np.random.Generator) -> Song:
        """His syllables in another order, with other gaps and levels."""
        speed = log_uniform(*self._speeds, rng)

        def syllable() -> Wave:
            recording, (onset_s, offset_s) = self.syllables[rng.integers(len(self.syllables))]
            return _faded(self._played(recording, onset_s, offset_s, speed, rate), 2, 3, rate)

        return _sung(syllable, 0.15, rate, rng)

    @cached_property
    def _rms(self) -> float:
        some = self.syllables[:: len(self.syllables) // 200 + 1]
        pieces = (_piece(recording, *span) for recording, span in some)
        return float(np.median([piece.std() for piece in pieces if len(piece)])) or 1.0

    def _played(
        self, recording: Labelled, start_s: float, stop_s: float, speed: float, rate: int
    ) -> Wave:
        piece = _piece(recording, start_s, stop_s) / np.float32(self._rms)
        return np.asarray(soxr.resample(piece, recording.rate * speed, rate, "LQ"))


def made_up(rate: int, rng: np.random.Generator) -> Song:
    """Harmonic stacks, whistles, sweeps and trills, of no bird in particular."""
    longest_ms, sharp = log_uniform(30, 200, rng), rng.random() < 0.35

    def note() -> Note:
        buzz, stack, whistle = (120, 400), (400, 1500), (1500, 0.22 * min(rate, 32_000))
        pitch_hz = log_uniform(*[buzz, stack, whistle][rng.choice(3, p=[0.2, 0.5, 0.3])], rng)
        return Note(
            duration_ms=log_uniform(longest_ms / 4, longest_ms, rng),
            pitch_hz=pitch_hz,
            sweep_oct=rng.normal(0, 0.5) * (rng.random() < 0.7),
            wobble_oct=rng.uniform(0, 0.15) * (rng.random() < 0.3),
            wobble_hz=rng.uniform(20, 150),
            noise_db=rng.uniform(-35, 8),
            peak_hz=max(log_uniform(1500, 6000, rng), pitch_hz),
            width_oct=log_uniform(0.3, 2.5, rng),
        )

    def syllable() -> Wave:
        wave = utter([note()], rate, rng)
        if not sharp:  # it swells and sinks, by up to 20 dB or so
            levels_db = rng.normal(0, 7 * rng.random(), rng.integers(2, 3 + len(wave) * 50 // rate))
            places = np.linspace(0, len(levels_db) - 1, len(wave))
            wave = unit_rms(wave * np.interp(places, range(len(levels_db)), 10 ** (levels_db / 20)))
        if sharp:  # without the syrinx's own ramps
            return wave[to_samples(1.5, rate) : -to_samples(1.5, rate)]
        longest_fade_ms = min(len(wave) * 1000 / rate / 3, 15)
        in_ms, out_ms = longest_fade_ms * rng.random(2) ** 2
        return _faded(wave, in_ms, out_ms, rate)

    return _sung(syllable, 0.4, rate, rng)


def cage_noise(rate: int, rng: np.random.Generator) -> Wave:
    """A knock, a few wing beats, a bar that rings, or a click, with an RMS of 1."""
    chance = rng.random()
    if chance < 0.4:
        return cage.knock(rate, rng) if chance < 0.3 else cage.flutter(rate, rng)
    if chance < 0.55:
        time_s = np.arange(to_samples(rng.uniform(40, 150), rate), dtype=np.float32) / rate
        ring = np.sin(2 * np.pi * log_uniform(500, 6000, rng) * time_s)
        return unit_rms(ring * np.exp(-rng.uniform(3, 6) * time_s / time_s[-1]))
    fade = np.linspace(0, -6, to_samples(log_uniform(1, 25, rng), rate), dtype=np.float32)
    return unit_rms(rng.standard_normal(len(fade), np.float32) * np.exp(fade))


def log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return float(low * (high / low) ** rng.random())


def _sung(note: Callable[[], Wave], joining: float, rate: int, rng: np.random.Generator) -> Song:
    """`joining` is the chance that a note is followed by another in the same syllable."""

    def syllable() -> Wave:
        parts = [note()]
        while rng.random() < joining:
            dip = np.zeros(to_samples(max(rng.uniform(-3, 4), 0), rate), np.float32)
            parts += [dip, note() * np.float32(10 ** (rng.normal(0, 8) / 20))]
        return unit_rms(np.concatenate(parts))

    wave, spans = np.zeros(round(SONG_S * rate), np.float32), []
    start = to_samples(rng.uniform(-100, 700), rate)
    for sound, gap_ms in _phrases(syllable, rate, rng):
        if start >= len(wave):
            break
        inside = sound[max(-start, 0) : len(wave) - start]
        wave[max(start, 0) :][: len(inside)] = inside
        spans.append((start, start + len(sound)))
        start += len(sound) + to_samples(gap_ms, rate)
    return Song(wave, np.reshape(spans, (-1, 2)) / rate)


def _phrases(
    syllable: Callable[[], Wave], rate: int, rng: np.random.Generator
) -> Iterator[tuple[Wave, float]]:
    """Syllables without end, each with the gap after it in ms. Short ones may come as a trill."""
    spread_db, quick = rng.uniform(2, 10), 0.9 if rng.random() < 0.75 else 0.3
    while True:
        sound = syllable() * np.float32(10 ** (np.clip(rng.normal(0, spread_db), -18, 8) / 20))
        gap_ms = log_uniform(8, 90, rng) if rng.random() < quick else rng.uniform(90, 600)
        is_trill = len(sound) < to_samples(50, rate) and gap_ms < 50 and rng.random() < 0.4
        for _ in range(rng.integers(2, 12) if is_trill else 1):
            yield sound * np.float32(rng.uniform(0.8, 1.2)), gap_ms * rng.uniform(0.9, 1.1)


def _piece(recording: Labelled, start_s: float, stop_s: float) -> Wave:
    start, stop = (max(round(time_s * recording.rate), 0) for time_s in (start_s, stop_s))
    piece = recording.samples[start:stop].astype(np.float32)
    return piece - piece.mean() if len(piece) else piece


def _faded(wave: Wave, in_ms: float, out_ms: float, rate: int) -> Wave:
    time_ms = np.arange(1, len(wave) + 1, dtype=np.float32) * np.float32(1000 / rate)
    ramps = time_ms / np.float32(in_ms + 0.01), time_ms[::-1] / np.float32(out_ms + 0.01)
    return np.asarray(wave * np.minimum(np.minimum(*ramps), 1))
