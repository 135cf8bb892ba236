"""Groups sounds into bouts, and tells song from calls and cage noise.

Song is voiced sounds in quick succession, and mostly unlike their neighbours. Calls are voiced,
but come slowly or all alike; knocks and wing beats may come quickly, but have no voice. Song must
also be his own, which `own_song` judges.
"""

import math
from typing import NamedTuple

from rig.ear.heard import NOT_SONG, SONG, Rendition
from rig.ear.own_song import OwnSong, song_level_db
from rig.ear.voice import CLEAR, NOISY, VOICED, describe

SILENCE_MS = 1000
"""A silence this long ends a bout."""

_PAUSE_MS = 300  # and one this long ends the song in it
_QUICK_MS, _SLOW_MS = 50, 130  # a gap counts fully for song, and not at all
_SYLLABLE_MS = 50  # a shorter sound counts for less, as it may be a piece of a call
_ALIKE_OCTAVES = (0.35, 0.15)  # in duration, and in frequency
_REPEAT, _NOISE = 0.5, 0.35  # what each takes from the evidence
_BEGINS, _HOLDS, _CERTAIN = 1.9, 0.8, 4.0  # evidence, in syllables


class _Sound(NamedTuple):
    onset: int
    offset: int
    masked: bool
    voicing: float
    hz: float  # the middle of its spectrum


class Bouts:
    """Takes each sound in turn. `number` is the bout of the last one, from 0."""

    def __init__(self, rate: int) -> None:
        self.number = -1
        self.own_song = OwnSong(rate)
        self._rate, self._per_ms = rate, rate / 1000
        self.end()

    def end(self) -> None:
        self._last: _Sound | None = None
        self._evidence = self._score = 0.0
        self.own_song.end_phrase()

    def is_open(self, time: int) -> bool:
        """Whether a sound that began at `time` would belong to the last bout."""
        return self._last is not None and time - self._last.offset < SILENCE_MS * self._per_ms

    def number_at(self, time: int) -> int:
        """The bout of a sound that began at `time`."""
        return self.number + (not self.is_open(time))

    def add(self, heard: Rendition) -> float:
        """Take in the next sound, and give its `song_score`."""
        sound = _Sound(heard.onset, heard.offset, heard.masked, *describe(heard.sound, self._rate))
        if self._last and sound.onset - self._last.offset > _PAUSE_MS * self._per_ms:
            self.end()
        self.number, last, self._last = heard.bout, self._last, sound
        if sound.masked:
            return NOT_SONG
        level_db, voiced = song_level_db(heard.sound, self._rate), _voice(sound) > 0
        if last:
            self._evidence = min(max(self._evidence + self._weight(last, sound), 0.0), _CERTAIN)
        self.own_song.add(heard, level_db if voiced else -math.inf)  # a loud knock is not his
        # It takes more evidence to raise the score than to keep it, or song would flicker.
        evidence = SONG * min(self._evidence, max(self.own_song.evidence, 0))
        self._score = min(max(evidence / _BEGINS, min(self._score, evidence / _HOLDS)), 1.0)
        if not (voiced and self.own_song.evidence > 0):
            return NOT_SONG
        if self._score >= SONG:
            self.own_song.learn(heard.at, level_db)
        return self._score

    def _weight(self, last: _Sound, sound: _Sound) -> float:
        """How much `sound` after `last` says for song: about 1 at best, and negative against."""
        gap_ms = (sound.onset - last.offset) / self._per_ms
        quick = min((_SLOW_MS - gap_ms) / (_SLOW_MS - _QUICK_MS), 1.0)
        voice = min(_voice(sound), 1.0)
        if voice <= 0:
            return min(quick, 0.0) + max(voice, -_NOISE)
        if last.masked:  # our own sound hid the gap, so its length says nothing against song
            return max(quick, 0.0) * voice / 2
        if last.voicing >= VOICED and _alike(last, sound):
            quick -= _REPEAT
        if quick < 0:
            return quick
        length = min(math.sqrt((sound.offset - sound.onset) / self._per_ms / _SYLLABLE_MS), 1.3)
        return quick * voice * length * min(max(_voice(last) + 0.5, 0.5), 1.0)


def _voice(sound: _Sound) -> float:
    """0 where noise gives way to a voice, and 1 where there is no doubt."""
    return (sound.voicing - NOISY) / (CLEAR - NOISY)


def _alike(one: _Sound, other: _Sound) -> bool:
    ratios = (one.offset - one.onset) / (other.offset - other.onset), one.hz / other.hz
    return all(abs(math.log2(r)) < most for r, most in zip(ratios, _ALIKE_OCTAVES, strict=True))
