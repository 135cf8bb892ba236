"""The renditions that a bundle carries, so that one new day is enough to retrain it.

A day holds almost no contrast of age, and may lack a rare syllable. They are kept as sound, since
every picture and feature can be made again from that.
"""

import io
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Self

import numpy as np
import soundfile
from numpy.typing import NDArray
from scipy.ndimage import convolve1d

from rig.ear.bundle import Bundle
from rig.ear.picture import HIGHEST_HZ

from .corpus import Sound

PAST_SOUNDS, PAST_TABLE = "past.flac", "past.npz"
NO_SOURCE = -1
ROOM_POINTS = 65

# In a sound's RMS. Rounding must lie under the floor that the VAE sees, or under the room's noise.
_STEPS, _FEWEST_STEPS = 200, 20
_GAP_S = 0.1  # a longer one may hide a rendition that was left out


@dataclass(frozen=True)
class Past:
    sounds: Sequence[Sound] = ()
    kinds: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    # Counts by syllable and next syllable, in the latest training. Release 0.2.0 kept none.
    transitions: NDArray[np.int64] = field(default_factory=lambda: np.empty((0, 0), np.int64))

    @classmethod
    def choose(
        cls,
        sounds: Sequence[Sound],
        kinds: NDArray[np.int64],
        types: int,
        most: int,
        rng: np.random.Generator,
    ) -> Self:
        """At most `most` of each type and half as many others, drawn evenly over the days."""
        chosen: list[int] = []
        for kind in range(types + 1):
            taken, turns = Counter[tuple[float, bool]](), {}
            for row in rng.permutation(np.flatnonzero(kinds == kind)).tolist():
                day = np.nan_to_num(sounds[row].age) // 1, sounds[row].source == NO_SOURCE
                turns[row], taken[day] = taken[day], taken[day] + 1
            chosen += sorted(turns, key=turns.__getitem__)[: most if kind < types else most // 2]
        return cls([sounds[row] for row in sorted(chosen)], kinds[sorted(chosen)])

    @classmethod
    def of(cls, bundle: Bundle) -> Self:
        samples, _ = soundfile.read(io.BytesIO(bundle.parts[PAST_SOUNDS]), dtype="int16")
        with np.load(io.BytesIO(bundle.parts[PAST_TABLE])) as table:
            pieces = np.split(samples, table["stops"][:-1])
            rooms = table["rooms"].astype(np.float32)
            rows = enumerate(zip(pieces, table["shifts"], rooms, table["ages"], strict=True))
            sounds = [
                Sound(piece << shift, room, NO_SOURCE, 0, row, True, float(age), None)
                for row, (piece, shift, room, age) in rows
            ]
            return cls(sounds, table["kinds"], table.get("transitions", cls().transitions))

    def parts(self, rate: int) -> dict[str, bytes]:
        """The members of a bundle. Each sound drops the low bits that no spectrogram shows."""
        rooms = np.array([coarse_room(sound) for sound in self.sounds])
        heard = np.linspace(0, rate / 2, ROOM_POINTS) <= HIGHEST_HZ
        pieces, shifts = [], []
        for sound, room in zip(self.sounds, rooms.astype(float), strict=True):
            wave = sound.samples.astype(float)
            level = min(wave.std(), np.diff(wave).std())  # the second is deaf to rumble
            under_noise = min(np.quantile(room[heard], 0.1) / 2, level / _FEWEST_STEPS)
            shifts.append(shift := int(np.log2(max(level / _STEPS, under_noise, 1))))
            pieces.append(np.rint(wave / 2**shift).clip(max=32767 >> shift).astype(np.int16))
        samples, table = io.BytesIO(), io.BytesIO()
        # FLAC refuses rates such as 97,656 Hz, and this one is only for a person who listens.
        soundfile.write(samples, np.concatenate(pieces), round(rate, -1), format="FLAC")
        np.savez(
            table,
            stops=np.cumsum([len(piece) for piece in pieces]),
            shifts=np.array(shifts, np.int16),
            rooms=rooms,
            ages=[sound.age for sound in self.sounds],
            kinds=self.kinds,
            transitions=self.transitions,
        )
        return {PAST_SOUNDS: samples.getvalue(), PAST_TABLE: table.getvalue()}

    def without(self, sounds: Sequence[Sound]) -> Self:
        """Less the renditions that have been heard again."""
        again = {sound.age for sound in sounds}
        rows = [row for row, sound in enumerate(self.sounds) if sound.age not in again]
        return replace(self, sounds=[self.sounds[row] for row in rows], kinds=self.kinds[rows])


def coarse_room(sound: Sound) -> NDArray[np.float16]:
    """The spectrum of the silence around a sound, as a bundle keeps it."""
    step = len(sound.room) // (ROOM_POINTS - 1)
    # Each point takes in its neighbours, or a hum between two points would go unseen.
    room = np.sqrt(convolve1d(sound.room**2, np.ones(step | 1) / (step | 1)))[::step]
    return np.asarray(np.minimum(room, np.finfo(np.float16).max), np.float16)


def count_transitions(
    sounds: Sequence[Sound], kinds: NDArray[np.int64], types: int, rate: int
) -> NDArray[np.int64]:
    """How often each syllable is followed at once by each other one. Repeats do not count."""
    counts = np.zeros((types, types), np.int64)
    for (sound, kind), (after, next_kind) in pairwise(zip(sounds, kinds.tolist(), strict=True)):
        gap_s = (after.onset - sound.onset - len(sound.samples)) / rate
        adjacent = (sound.source, sound.phrase) == (after.source, after.phrase) and gap_s < _GAP_S
        if adjacent and kind != next_kind and 0 <= kind < types and 0 <= next_kind < types:
            counts[kind, next_kind] += 1
    return counts
