"""His level and his rhythm, by which the ear tells his song from a neighbour's."""

from collections import defaultdict
from itertools import compress, pairwise

import numpy as np

from rig.ear.own_song import SongProfile, Transition, song_level_db

from .clusters import Numbers
from .corpus import Corpus

_LOUD_SHARE = 0.15  # of his syllables are above his level, as where the ear learns it by itself
_LEAST_COUNT, _LEAST_SHARE = 3, 0.15  # of a transition, among all from its first syllable
_SLACK = 0.08  # his tempo changes with the hour, and a soft onset is found late


def song_profile(corpus: Corpus, kinds: Numbers, types: int) -> SongProfile:
    """`kinds` has a number under `types` for each of the corpus's sounds that is a syllable."""
    is_syllable = (kinds >= 0) & (kinds < types)
    sounds, rate = corpus.sounds, corpus.rate
    levels_db = [song_level_db(sound.samples, rate) for sound in compress(sounds, is_syllable)]
    intervals_ms = defaultdict(list)
    for row, (one, next_one) in enumerate(pairwise(sounds)):
        in_one_phrase = (one.source, one.phrase) == (next_one.source, next_one.phrase)
        if in_one_phrase and is_syllable[row : row + 2].all():
            pair = int(kinds[row]), int(kinds[row + 1])
            intervals_ms[pair].append((next_one.onset - one.onset) * 1000 / rate)
    transitions = [
        Transition(*pair, *(np.quantile(each, [0.05, 0.95]) * [1 - _SLACK, 1 + _SLACK]).round())
        for pair, each in sorted(intervals_ms.items())
        if len(each) >= max(_LEAST_COUNT, _LEAST_SHARE * (kinds == pair[0]).sum())
    ]
    return SongProfile(round(float(np.quantile(levels_db, 1 - _LOUD_SHARE)), 1), tuple(transitions))
