"""What the early model learns from: the corpus's sounds, and those that the ear retracted."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from rig.ear.bundle import Bundle, Score
from rig.ear.early import place_of

from .corpus import Corpus, Sound
from .past import Past
from .syllable_types import Types


@dataclass(frozen=True, slots=True)
class Opening:
    sound: Sound
    place: int
    kind: int  # what to learn: a label's, or else the final answer's
    final_kind: int  # -1 where the ear retracted it
    final_age: float
    row: int  # in the corpus: its own, or that of a sound close by


def find_openings(
    corpus: Corpus, types: Types, bundle: Bundle, most: int, rng: np.random.Generator
) -> list[Opening]:
    """Those of at most `most` of the corpus's sounds, and of as great a share of the retracted."""
    sounds, other = corpus.sounds, len(types.names)

    @cache
    def score(row: int) -> Score:
        return bundle.score(sounds[row].samples)

    def place(sound: Sound, row_before: int) -> int:
        before = sounds[row_before]
        if row_before < 0 or before.source != sound.source:
            return place_of(other, other, math.inf)
        gap_ms = (sound.onset - before.onset - len(before.samples)) * 1000 / corpus.rate
        return place_of(other, score(row_before).kind, gap_ms)

    openings = []
    for row in sorted(rng.permutation(len(sounds))[:most].tolist()):
        sound, final = sounds[row], score(row)
        kind = int(types.kinds[row]) if types.labelled[row] else final.kind
        age = final.predicted_age
        openings.append(Opening(sound, place(sound, row - 1), kind, final.kind, age, row))
    for sound in corpus.retracted:
        if rng.random() < most / len(sounds):
            row = bisect_left(
                sounds, (sound.source, sound.onset), key=lambda s: (s.source, s.onset)
            )
            openings.append(Opening(sound, place(sound, row - 1), other, -1, math.nan, row))
    return openings


def remembered_openings(past: Past, bundle: Bundle) -> Iterator[Opening]:
    """Those of an old bundle's sounds, whose places are forgotten."""
    other = len(bundle.syllables)
    for sound, kind in zip(past.sounds, past.kinds.tolist(), strict=True):
        score, place = bundle.score(sound.samples), place_of(other, other, math.nan)
        yield Opening(sound, place, kind, score.kind, score.predicted_age, -1)
