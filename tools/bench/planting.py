"""Plants an age in real, labelled song, since no public series of ages can be reached from here.

Each rendition gets a hidden maturity, which is the bird's age plus 3 days of scatter, and is
changed in proportion to it. Each syllable type changes in a random direction of its own.
"""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import cycle
from pathlib import Path

import numpy as np
import soundfile
from scipy import ndimage, signal

from rig.audio.names import sap_name
from rig.models.labels import Label
from rig.virtual.juvenile import SCATTER_DAYS

HATCH = date(2024, 1, 1)
TRAINING_DAYS, TEST_DAY = range(60, 75), 75

_MIDDLE_DAYS = 67.5  # the maturity at which a rendition is left as it was sung
_MARGIN_S = 0.004  # on each side of a label, over which the change fades in
_WINDOW = 256


@dataclass(frozen=True)
class Song:
    samples: np.ndarray
    rate: int
    labels: Sequence[Label]


@dataclass(frozen=True)
class Planted:
    """The truth about one rendition."""

    file: str
    onset_s: float
    offset_s: float
    label: str
    age: float
    maturity: float


def gain(wave, rate, days, pattern, rng):
    """A smooth pattern of gain over time and frequency, at 0.3 dB RMS a day."""
    stft = signal.ShortTimeFFT(signal.get_window("hann", _WINDOW), _WINDOW // 4, rate)
    spectra = stft.stft(wave)
    through = np.clip(stft.t(len(wave)) * rate / len(wave), 0, 1)
    db = 0.3 * days * _sample(pattern, np.minimum(stft.f / 10_000, 1)[:, None], through)
    return stft.istft(spectra * 10 ** (db / 20), k1=len(wave))


def pitch(wave, rate, days, pattern, rng):
    """Played faster or slower by a smooth contour, at 0.5% RMS a day, and so higher or lower."""
    contour = _sample(pattern, 0.5, np.linspace(0, 1, len(wave)))
    clock = np.cumsum(np.exp(-0.005 * days * contour / np.sqrt(np.mean(contour**2))))
    places = np.interp(np.arange(clock[0], clock[-1]), clock, np.arange(len(wave)))
    return ndimage.map_coordinates(signal.resample_poly(wave, 4, 1), [4 * places], mode="nearest")


def hoarseness(wave, rate, days, pattern, rng):
    """Random modulation, new in each rendition, that fills the gaps between harmonics. It is 12 dB
    under the syllable in the middle of development, and falls by 0.6 dB a day."""
    noise = signal.sosfilt(signal.butter(2, 400, fs=rate, output="sos"), rng.normal(size=len(wave)))
    depth = 10 ** ((-12 - 0.6 * days) / 20)
    return wave * (1 + depth * noise / noise.std()) / np.hypot(1, depth)


def envelope(wave, rate, days, pattern, rng):
    """A smooth contour of loudness within the syllable, at 0.3 dB RMS a day."""
    contour = _sample(pattern, 0.5, np.linspace(0, 1, len(wave)))
    return wave * 10 ** (0.3 * days * (contour - contour.mean()) / contour.std() / 20)


def nothing(wave, rate, days, pattern, rng):
    """The control: every syllable's age should fail its test."""
    return wave.copy()


def room(wave, rate, days, pattern, rng):
    """The other control, which should also fail: the song is left alone, and the room changes."""
    return wave.copy()


WAYS = {way.__name__: way for way in (gain, pitch, hoarseness, envelope, nothing, room)}


def write_days(
    songs: Sequence[Song], days: Sequence[int], a_day: int, way: str, folder: Path, seed: int
) -> list[Planted]:
    """So many recordings a day, with their labels. The songs are used again as often as needed."""
    folder.mkdir(parents=True)
    rng, truth = np.random.default_rng([seed, days[0]]), []
    turns = cycle(rng.permutation(len(songs)))
    for age in (day + part for day in days for part in np.linspace(0.3, 0.85, a_day)):
        song = songs[next(turns)]
        path = folder / sap_name("planted", datetime.combine(HATCH, time()) + timedelta(days=age))
        pieces, rows = zip(*_plant(song, age, way, seed, rng, path.name), strict=True)
        wave = np.concatenate(pieces) / 2  # so that no planted gain clips
        if way == "room":
            wave += _room_noise(wave, song.rate, age - _MIDDLE_DAYS, _pattern(way, seed), rng)
        soundfile.write(path, np.rint(wave).clip(-32768, 32767).astype(np.int16), song.rate)
        lines = (f"{row.onset_s:.5f},{row.offset_s:.5f},{row.label}\n" for row in rows if row)
        path.with_suffix(".csv").write_text("onset_s,offset_s,label\n" + "".join(lines))
        truth += filter(None, rows)
    return truth


def _plant(
    song: Song, age: float, way: str, seed: int, rng: np.random.Generator, file: str
) -> Iterator[tuple[np.ndarray, Planted | None]]:
    """The recording in pieces, since a rendition may change its length."""
    rate, margin = song.rate, round(_MARGIN_S * song.rate)
    read = written = 0
    for label in song.labels:
        start = max(round(label.onset_s * rate) - margin, read)
        stop = min(round(label.offset_s * rate) + margin, len(song.samples))
        if not label.name or stop - start < max(4 * margin, _WINDOW):
            continue
        maturity, was = rng.normal(age, SCATTER_DAYS), song.samples[start:stop].astype(float)
        wave = WAYS[way](was, rate, maturity - _MIDDLE_DAYS, _pattern(label.name, seed), rng)
        fade = np.linspace(1, 0, margin)
        wave[:margin] += fade * (was[:margin] - wave[:margin])
        wave[-margin:] += fade[::-1] * (was[-margin:] - wave[-margin:])
        yield song.samples[read:start], None
        written += start - read
        times = (written + margin) / rate, (written + len(wave) - margin) / rate
        yield wave, Planted(file, *times, label.name, age, maturity)
        read, written = stop, written + len(wave)
    yield song.samples[read:], None


def _room_noise(wave, rate, days, pattern, rng):
    """Noise about 25 dB under the recording, whose spectrum changes by 0.6 dB RMS a day."""
    hz = np.linspace(0, rate / 2, 129)
    db = 0.6 * days * _sample(pattern, np.minimum(hz / 10_000, 1), 0.5) - 25
    taps = signal.firwin2(129, hz, 10 ** (db / 20), fs=rate)
    return signal.oaconvolve(rng.normal(0, wave.std(), len(wave)), taps, "same")


def _pattern(name: str, seed: int) -> np.ndarray:
    """Over frequency and time, with a few hills each way, a mean of 0 and an RMS of 1."""
    hills = np.random.default_rng([seed, zlib.crc32(name.encode())]).normal(size=(7, 4))
    pattern = ndimage.zoom(hills, 10)
    return (pattern - pattern.mean()) / pattern.std()


def _sample(pattern: np.ndarray, height, through) -> np.ndarray:
    """At places that run from 0 to 1 each way."""
    places = np.broadcast_arrays(height * (len(pattern) - 1), through * (pattern.shape[1] - 1))
    return ndimage.map_coordinates(pattern, places, order=1)
