"""Tells the bird's own sounds from a neighbour's, which come through the wall much softer.

A sound is his if it is about as loud as he sings. Soft ones are his only if they come in his order
and at his tempo. Names alone will not do: a bundle gives them to similar birds' syllables too.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from numba import njit, types

from rig.ear.heard import OTHER, Rendition
from rig.units import FULL_SCALE

# A sound this far under his level may be a neighbour's. Without a profile he is given more room,
# since nothing else can speak for a bout that he sings facing away.
_SOFT_DB, _SOFT_WITHOUT_PROFILE_DB = 9, 11
# Evidence that a phrase is his, in syllables. A similar bird shares some of his transitions, so one
# that he does not make outweighs several that he does.
_LOUD, _USUAL, _SOFT, _UNUSUAL, _CERTAIN = 1.0, 0.7, -0.4, -2.5, 4.0

_RISE, _FALL = 0.25, 0.02  # the share of the way to a syllable's level that `_recent_db` moves
_REMEMBERED = 2000  # syllables, in `_usual_db`
_SETTLING_DB_AN_HOUR = 10  # so that a bout sung into the microphone does not silence the next


class Transition(NamedTuple):
    """One type follows another in his song, with their onsets between these times apart."""

    first: int
    second: int
    least_ms: float
    most_ms: float


class SongProfile(NamedTuple):
    level_db: float  # of his louder syllables
    transitions: tuple[Transition, ...]


class OwnSong:
    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._recent_db = self._usual_db = -math.inf
        self._syllables = self._sung_at = 0
        self.end_phrase()
        self.use(None, ())

    def use(self, profile: SongProfile | None, names: Sequence[str]) -> None:
        """`names` are those of the profile's types. His level is never learnt to be under its."""
        self._least_db, transitions = profile or (-math.inf, ())
        self._soft_db = _SOFT_DB if profile else _SOFT_WITHOUT_PROFILE_DB
        self._usual = [(names[a], names[b], least, most) for a, b, least, most in transitions]

    def end_phrase(self) -> None:
        self.evidence = 0.0
        self._last = OTHER, 0  # its name and its onset

    def add(self, heard: Rendition, level_db: float) -> None:
        """Weigh the phrase's next sound."""
        (last, onset), self._last = self._last, (heard.syllable, heard.onset)
        after_ms = (heard.onset - onset) * 1000 / self._rate
        if level_db >= max(self._level_db(heard.at), self._least_db) - self._soft_db:
            self.evidence = max(self.evidence, 0) + _LOUD
        elif heard.syllable in (last, OTHER) or last == OTHER:
            # Every zebra finch repeats much the same introductory note, so a repeat says nothing.
            self.evidence = max(self.evidence + _SOFT, min(self.evidence, 0))
        else:
            self.evidence += _USUAL if self._is_usual(last, heard.syllable, after_ms) else _UNUSUAL
        self.evidence = min(max(self.evidence, -_CERTAIN), _CERTAIN)

    def learn(self, at: int, level_db: float) -> None:
        """He has sung a syllable at this level."""
        if not self._syllables:
            self._recent_db = self._usual_db = level_db
        recent_db = self._level_db(at)
        share = _RISE if level_db > recent_db else _FALL
        self._recent_db, self._sung_at = recent_db + share * (level_db - recent_db), at
        self._syllables += 1
        self._usual_db += (self._recent_db - self._usual_db) / min(self._syllables, _REMEMBERED)

    def _is_usual(self, first: str, second: str, after_ms: float) -> bool:
        return any(
            (one, other) == (first, second) and least_ms <= after_ms <= most_ms
            for one, other, least_ms, most_ms in self._usual
        )

    def _level_db(self, at: int) -> float:
        settled_db = _SETTLING_DB_AN_HOUR * (at - self._sung_at) / self._rate / 3600
        return max(self._recent_db - settled_db, min(self._recent_db, self._usual_db))


@njit((types.int16[::1], types.int64), cache=True)
def song_level_db(samples: Any, rate: int) -> float:
    """RMS relative to full scale, about each millisecond's own mean, which leaves out rumble."""
    size, power = rate // 1000, 0.0
    for start in range(0, len(samples) - size + 1, size):
        total = squares = 0
        for sample in samples[start : start + size]:
            total += sample
            squares += sample * sample
        power += squares - total * total / size
    return 10 * math.log10(max(power / max(len(samples), 1), 1 / 12) / FULL_SCALE**2)
