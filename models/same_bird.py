"""Whether new song is of the bird that a bundle learnt, judged by ear.

Related birds have similar syllables, which a bundle will name. They seldom sing them in the same
order, and they differ from him by more than he can have changed in the time.
"""

from collections.abc import Sequence

import numpy as np

from .answers import Answers
from .clusters import Numbers
from .corpus import Sound
from .past import Past, count_transitions

_LEAST_NAMED = 0.25  # of the sounds in song; a cage's noises may be many of the rest
_LEAST_TRANSITIONS = 20
_LEAST_SHARED = 0.75  # his own song, a week on, has 0.9 or more
# Where most of a stranger's sounds get no name, few transitions are left to judge by.
_FEW_TRANSITIONS, _LEAST_SHARED_OF_FEW = 6, 0.4
# Median distances. His own song is at 0.5 to 1.1, and a juvenile adds up to 0.09 a day.
_FAR, _FAR_IF_IN_ORDER, _A_DAY = 1.2, 1.5, 0.1


def why_not_his(
    past: Past, sounds: Sequence[Sound], answers: Answers, types: int, rate: int
) -> str:
    """The reason to think that these sounds are another bird's, or "". `answers` are those of the
    bundle that remembers `past`, and it has so many `types`."""
    sung = np.array([sound.sung for sound in sounds])
    named = sung & (answers.kinds < types)
    if named.sum() <= _LEAST_NAMED * sung.sum():
        return f"knows only {named.sum():,} of the {sung.sum():,} sounds in this song"
    now = count_transitions(sounds, answers.kinds, types, rate)
    count = min(now.sum(), past.transitions.sum())
    order_known = count >= _LEAST_TRANSITIONS
    least_shared = _LEAST_SHARED if order_known else _LEAST_SHARED_OF_FEW
    if count >= _FEW_TRANSITIONS and (usual := _shared(past.transitions, now)) < least_shared:
        return f"has his syllables in another order: {1 - usual:.0%} of these transitions are new"
    days = _days_from(past, [sound.age for sound in sounds])
    excess = np.median((answers.distances - _A_DAY * days)[named])
    if excess > (_FAR_IF_IN_ORDER if order_known else _FAR):
        distance = np.median(answers.distances[named])
        return f"is too far from this song for it to be drift (median distance {distance:.1f})"
    return ""


def _shared(before: Numbers, now: Numbers) -> float:
    """The share of the transitions `now` that the old transition probabilities account for."""
    expected = before / before.sum(axis=1, keepdims=True).clip(1) * now.sum(axis=1, keepdims=True)
    return float(np.minimum(now, expected).sum() / now.sum())


def _days_from(past: Past, ages: Sequence[float]) -> np.ndarray:
    """How far each age lies outside those remembered; 0 where either is unknown."""
    known = [sound.age for sound in past.sounds if np.isfinite(sound.age)] or [np.nan]
    return np.asarray(np.nan_to_num(np.abs(ages - np.clip(ages, min(known), max(known)))))
