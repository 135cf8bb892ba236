"""The order of a bird's syllables, and how alike two such orders are (Burkett et al. 2015)."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .covered_syntax import Estimate, Places

Doubles = NDArray[np.float64]


@dataclass(frozen=True)
class Syntax:
    """How often each syllable was sung, and how often each followed each."""

    renditions: Counter[str]
    transitions: Counter[tuple[str, str]]
    covered: int = 0
    """How many stretches of song the rig's own noise covered."""
    left_out: int = 0
    """How many transitions led into or out of those."""
    estimate: Estimate | None = None
    """With any covered, this stands in for the counts in probabilities and shares."""
    steady: frozenset[str] = field(default=frozenset(), compare=False)
    """The syllables whose successors do not depend on what came before them."""

    @classmethod
    def of(cls, runs: Iterable[Sequence[str | None]]) -> Self:
        """A run is syllables that were sung one straight after another. None is covered song."""
        renditions, transitions, places = Counter[str](), Counter[tuple[str, str]](), Places()
        covered = left_out = 0
        for run in filter(any, runs):
            renditions.update(filter(None, run))
            transitions.update((a, b) for a, b in pairwise(run) if a and b)
            covered += sum(not named for named, _ in groupby(run, bool))
            left_out += sum(bool(a) != bool(b) for a, b in pairwise(run))
            places.add(run)
        estimate = places.estimate() if covered else None
        return cls(renditions, transitions, covered, left_out, estimate, places.steady())

    @property
    def unknown(self) -> frozenset[str]:
        """The syllables of which noise has hidden too much to say what follows them."""
        return self.estimate.unknown if self.estimate else frozenset()

    def beside(self, other: "Syntax") -> Self:
        """A syllable that was heard only straight after noise can be taken as it was counted, if
        the `other` song shows that what comes before it does not matter."""
        if not self.estimate:
            return self
        trusted = self.estimate.unplaced & (other.steady - other.unknown)
        weights = {
            pair: n for pair, n in self.estimate.transitions.items() if pair[0] not in trusted
        }
        weights |= {pair: n for pair, n in self.transitions.items() if pair[0] in trusted}
        known = replace(self.estimate, transitions=weights, unknown=self.unknown - trusted)
        return replace(self, estimate=known)

    def counts(self, syllables: Sequence[str]) -> NDArray[np.int64]:
        """A row for the syllable that leads, and a column for the one that follows."""
        return np.array([[self.transitions[a, b] for b in syllables] for a in syllables])

    def probabilities(self, syllables: Sequence[str]) -> Doubles:
        """Each row sums to 1. It is all 0 for a syllable that nothing followed, NaN if unknown."""
        weights = (self.estimate or self).transitions
        table = np.array([[weights.get((a, b), 0) for b in syllables] for a in syllables], float)
        totals = table.sum(axis=1, keepdims=True)
        table /= np.where(totals > 0, totals, 1)
        table[[name in self.unknown for name in syllables]] = np.nan
        return table

    def shares(self, syllables: Sequence[str], without: Collection[str] = ()) -> Doubles:
        weights = (self.estimate or self).renditions
        total = sum(weight for name, weight in weights.items() if name not in without)
        return np.array([weights.get(name, 0) / (total or 1) for name in syllables])

    @property
    def entropy(self) -> float:
        """0 where each syllable has one successor, and 1 where any may follow any.

        It is taken over this song's own syllables, so that it is the same in every comparison.
        """
        return self.entropy_without(())

    def entropy_without(self, leading: Collection[str], also: Collection[str] = ()) -> float:
        """Over the rows that are known, but for these; NaN with none. `also` adds to the types."""
        names = list(dict.fromkeys([*self.renditions, *also]))
        table = self.probabilities(names)
        rows = table[(table.sum(axis=1) > 0) & [name not in leading for name in names]]
        bits = (rows * np.log2(1 / np.where(rows > 0, rows, 1))).sum(axis=1)
        return float(bits.mean() / math.log2(max(len(table), 2))) if len(rows) else math.nan

    @property
    def stereotypy(self) -> float:
        return 1 - self.entropy


@dataclass(frozen=True)
class Comparison:
    """A syllable whose row is unknown on either side plays no part in scores or entropies."""

    a: Syntax
    b: Syntax

    @property
    def syllables(self) -> list[str]:
        return sorted({*self.a.renditions, *self.b.renditions})

    @cached_property
    def _sides(self) -> tuple[Syntax, Syntax]:
        return self.a.beside(self.b), self.b.beside(self.a)

    @cached_property
    def unknown(self) -> tuple[set[str], set[str]]:
        """For each side. It includes syllables that were never heard, but may have been covered."""
        return _unknown(*self._sides), _unknown(*self._sides[::-1])

    @property
    def probabilities(self) -> tuple[Doubles, Doubles]:
        names = self.syllables
        a, b = (
            np.where([[name in unknown] for name in names], np.nan, side.probabilities(names))
            for side, unknown in zip(self._sides, self.unknown, strict=True)
        )
        return a, b

    @property
    def entropies(self) -> tuple[float, float]:
        (a, b), (of_a, of_b) = self._sides, self.unknown
        return a.entropy_without(of_a | of_b, of_a), b.entropy_without(of_a | of_b, of_b)

    @property
    def correlations(self) -> Doubles:
        """Pearson's r between the two sides' rows; NaN where either has the same value all over."""
        a, b = self.probabilities
        defined = (np.ptp(a, axis=1) > 0) & (np.ptp(b, axis=1) > 0)
        a, b = (table - table.mean(axis=1, keepdims=True) for table in (a, b))
        spread = np.sqrt((a * a).sum(axis=1) * (b * b).sum(axis=1))
        return np.asarray(((a * b).sum(axis=1) / np.where(defined, spread, np.nan)).clip(-1, 1))

    @property
    def scores(self) -> dict[str, float | None]:
        """The four similarities. With no defined row, the unpenalized two are None."""
        plain, names, unknown = self.correlations, self.syllables, set.union(*self.unknown)
        weights = 1 - np.abs(self.a.shares(names, unknown) - self.b.shares(names, unknown))
        defined, known = int(np.isfinite(plain).sum()), len(names) - len(unknown)
        scores: dict[str, float | None] = {}
        for name, rows in (("weighted", plain * weights), ("unweighted", plain)):
            total = float(np.nansum(rows))
            scores[f"{name}_unpenalized"] = total / defined if defined else None
            scores[f"{name}_penalized"] = total / known if known else None
        return scores

    def summary(self) -> dict[str, Any]:
        """Everything, as values that JSON can hold. Lists run in the order of `syllables`."""
        names = self.syllables
        each = zip(
            "ab", (self.a, self.b), self.entropies, self.probabilities, self.unknown, strict=True
        )
        sides = {
            key: {
                "entropy": _number(entropy),
                "stereotypy": _number(1 - entropy),
                "renditions": [side.renditions[name] for name in names],
                "counts": side.counts(names).tolist(),
                "probabilities": [[*map(_number, row)] for row in table.tolist()],
                "covered": side.covered,
                "left_out": side.left_out,
                "unknown": sorted(unknown),
            }
            for key, side, entropy, table, unknown in each
        }
        correlations = [*map(_number, self.correlations.tolist())]
        return self.scores | {"syllables": names, "correlations": correlations} | sides


def _unknown(side: Syntax, other: Syntax) -> set[str]:
    """A syllable that `side` lacks is unknown if, on the other side, it follows an unknown one."""
    unknown = set(side.unknown)
    into_absent = [(a, b) for a, b in other.transitions if b not in side.renditions]
    while more := {b for a, b in into_absent if a in unknown} - unknown:
        unknown |= more
    return unknown


def _number(value: float) -> float | None:
    return None if math.isnan(value) else value
