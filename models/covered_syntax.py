"""Transition probabilities of song that the rig's own noise has covered in places.

Leaving out the covered transitions is not enough. If a bird always sings `d e e f` and noise
follows most of the first `e`s, the transitions that remain from `e` are nearly all `e f`. So each
rendition is taken in its *place*: its syllable, how many times running that has been sung, and the
syllable before the run. What follows each place is counted where no noise came, as after catches.
Those counts make a Markov chain, which says how often each place would have been reached with no
noise, and a syllable's row is the mean over its places with those weights.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

UNNAMED = ""
"""In a run, a sound that began before the noise but has no name. It may have triggered it."""

MOST_DOUBT = 0.05
"""A row is unknown if more than this share of its syllable's renditions cannot be accounted for."""

_STEPS, _SETTLED = 5000, 1e-10
_PULL = 1e-4  # towards the counts as they are, so that a place that nothing leads to keeps some


class Place(NamedTuple):
    before: str | None  # empty at the start of a run; None if noise covered it
    syllable: str
    repeat: int


_SILENCE = Place("", "", 0)


@dataclass(frozen=True)
class Estimate:
    """In proportion to what would have been counted with no noise."""

    renditions: dict[str, float]
    transitions: dict[tuple[str, str], float]
    unknown: frozenset[str]  # the syllables whose rows cannot be estimated


@dataclass
class Places:
    """Counts of what came after each place."""

    heard: Counter[tuple[Place, Place]] = field(default_factory=Counter)
    resumed: Counter[tuple[Place, Place]] = field(default_factory=Counter)  # after some noise
    unnamed: Counter[Place] = field(default_factory=Counter)

    def add(self, run: Sequence[str | None]) -> None:
        """None is a covered stretch."""
        last, covered = _SILENCE, False
        for name in run:
            if name == UNNAMED and not covered:
                self.unnamed[last] += 1
            if not name:
                covered = True
                continue
            if covered:
                place = Place(None, name, 1)
            elif name == last.syllable:
                place = last._replace(repeat=last.repeat + 1)
            else:
                place = Place(last.syllable, name, 1)
            (self.resumed if covered else self.heard)[last, place] += 1
            last, covered = place, False
        if last != _SILENCE:
            (self.resumed if covered else self.heard)[last, _SILENCE] += 1

    def estimate(self) -> Estimate:
        totals = Counter[Place]()
        for (place, _), count in self.heard.items():
            totals[place] += count
        # Where noise always followed, the chain can only go on from where the song was heard again.
        steps = self.heard + Counter({s: n for s, n in self.resumed.items() if not totals[s[0]]})
        visits = _visits(steps)
        renditions, doubt = defaultdict[str, float](float), defaultdict[str, float](float)
        for place, weight in visits.items():
            renditions[place.syllable] += weight
            if place.before is None or not totals[place]:
                doubt[place.syllable] += weight
            else:  # Noise that a syllable triggers hides that successor, and not the others.
                unnamed = self.unnamed[place]
                doubt[place.syllable] += weight * unnamed / (unnamed + totals[place])
        del renditions[_SILENCE.syllable]
        transitions = defaultdict[tuple[str, str], float](float)
        for (place, then), count in self.heard.items():
            if place.before is not None and _SILENCE not in (place, then):
                transitions[place.syllable, then.syllable] += visits[place] * count / totals[place]
        unknown = (name for name, all_ in renditions.items() if doubt[name] > MOST_DOUBT * all_)
        return Estimate(dict(renditions), dict(transitions), frozenset(unknown))


def _visits(steps: Counter[tuple[Place, Place]]) -> dict[Place, float]:
    """The chain's stationary distribution, by power iteration."""
    numbers = {place: n for n, place in enumerate(dict.fromkeys(place for place, _ in steps))}
    leads, follows = np.array([(numbers[a], numbers[b]) for a, b in steps]).T
    counts = np.array(list(steps.values()), float)
    totals = np.bincount(leads, counts)
    chances = counts / totals[leads]
    visits = counted = totals / totals.sum()
    for _ in range(_STEPS):
        moved = np.bincount(follows, visits[leads] * chances, len(numbers))
        # Half stays where it is, or a fixed motif would go round and never settle.
        before, visits = visits, (1 - _PULL) * (visits + moved) / 2 + _PULL * counted
        if np.abs(visits - before).max() < _SETTLED:
            break
    return dict(zip(numbers, visits.tolist(), strict=True))
