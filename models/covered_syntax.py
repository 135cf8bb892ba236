"""Transition probabilities of song that the rig's own noise has covered in places.

Leaving out the covered transitions is not enough. If a bird always sings `d e e f` and noise
follows most of the first `e`s, the transitions that remain from `e` are nearly all `e f`. So each
rendition is taken in its *place*: its syllable, how many times running that has been sung, and the
syllable before the run. What follows each place is counted where no noise came, as after catches.
From each noise to where the song was heard again, those counts say which places he went through.
A syllable's row is then the mean over its places, weighted by their renditions, heard or covered.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

UNNAMED = ""
"""In a run, a sound that began before the noise but has no name. It may have triggered it."""

MOST_DOUBT = 0.05
"""A row is unknown if more than this share of its syllable's renditions cannot be accounted for."""

_MOST_COVERED = 64  # syllables under one noise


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
    unplaced: frozenset[str]  # those of them that lack nothing but what came before them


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
        heard = _by_place(self.heard)
        renditions, doubt = defaultdict[str, float](float), defaultdict[str, float](float)
        unplaced = defaultdict[str, float](float)
        transitions = defaultdict[tuple[str, str], float](float)
        # Where noise always followed, the song can only go on from where it was heard again.
        for place, weight in self._renditions(_by_place(self.resumed) | heard).items():
            renditions[place.syllable] += weight
            if place.before is None or place not in heard:
                (unplaced if place in heard else doubt)[place.syllable] += weight
                continue
            total, unnamed = heard[place].total(), self.unnamed[place]
            # Noise that a syllable triggers hides that successor, and not the others.
            doubt[place.syllable] += weight * unnamed / (unnamed + total)
            for then, count in heard[place].items():
                if then != _SILENCE:
                    transitions[place.syllable, then.syllable] += weight * count / total
        most = {name: MOST_DOUBT * weight for name, weight in renditions.items()}
        unknown = frozenset(name for name in most if doubt[name] + unplaced[name] >= most[name])
        mild = frozenset(name for name in unknown if doubt[name] < most[name])
        return Estimate(dict(renditions), dict(transitions), unknown, mild)

    def steady(self) -> frozenset[str]:
        """The syllables for which place does not matter: they have one place, or one successor."""
        places, successors = (defaultdict[str, Counter[object]](Counter) for _ in range(2))
        for (place, then), count in self.heard.items():
            if place.before is not None and _SILENCE not in (place, then):
                places[place.syllable][place] += count
                successors[place.syllable][then.syllable] += count
        return frozenset(
            name
            for name, counts in (*places.items(), *successors.items())
            if max(counts.values()) >= (1 - MOST_DOUBT) * counts.total()
        )

    def _renditions(self, successors: dict[Place, Counter[Place]]) -> dict[Place, float]:
        """Those heard in each known place, and those that noise is estimated to have taken."""
        renditions, lost = defaultdict[Place, float](float), defaultdict[Place, float](float)
        found = defaultdict[Place, float](float)  # how often his place became known again here
        for (place, then), count in (self.heard + self.resumed).items():
            renditions[then] += 0 if then.before is None else count
            if place.before is None and then.before is not None and then != _SILENCE:
                found[then] += count
        for (place, _), count in self.resumed.items():
            if place.before is not None:
                lost[place] += count
        enough = MOST_DOUBT * sum(found.values())
        for _ in range(_MOST_COVERED):
            moved = defaultdict[Place, float](float)
            for place, weight in lost.items():
                total = successors[place].total()
                for then, count in successors[place].items():
                    moved[then] += weight * count / total
            moved.pop(_SILENCE, None)
            for place, weight in moved.items():
                counted = min(weight, found[place])
                found[place] -= counted
                moved[place] -= counted
                renditions[place] += moved[place]
            lost = moved
            if sum(found.values()) < enough:
                break
        renditions.pop(_SILENCE, None)
        return renditions


def _by_place(steps: Counter[tuple[Place, Place]]) -> dict[Place, Counter[Place]]:
    successors = defaultdict[Place, Counter[Place]](Counter)
    for (place, then), count in steps.items():
        successors[place][then] = count
    return dict(successors)
