"""How a model fares on song that came after all that it learned from."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.stats import spearmanr

from .age.regression import Array, bouts_of
from .answers import Answers
from .clusters import UNKNOWN, Numbers
from .corpus import Sound
from .syllable_types import Types

_LEAST_HELD, _MOST_HELD = 0.03, 0.35


@dataclass(frozen=True)
class TypeResult:
    """One syllable's held-out renditions. A figure that cannot be had is NaN."""

    syllable: str
    held_out: int
    named: float  # the share of them that got this name
    age_bias_days: float  # predicted minus true age, on average
    age_spread_days: float  # the standard deviation of that difference
    faint_shift_days: float  # how far the mean moves when the bird is about 5 dB quieter


@dataclass(frozen=True)
class Evaluation:
    held_out: int
    against_labels: bool
    types: tuple[TypeResult, ...]
    others: int
    others_refused: float  # the share of those that got `other`

    def lines(self) -> Iterator[str]:
        yield f"On the latest {self.held_out:,} sounds, which the networks had not yet seen:"
        yield from self.table()
        if not self.against_labels:
            yield "`named` is agreement with the model's own types, since this song has no labels."

    def table(self) -> Iterator[str]:
        yield "  syllable  sounds  named" + self._aged * "  age error (days)  if quieter"
        for t in self.types:
            named = f"{t.named:.1%}" if t.held_out else "-"
            ages = f"{t.age_bias_days:+11.2f} ±{t.age_spread_days:5.2f}{t.faint_shift_days:+12.2f}"
            ages *= math.isfinite(t.age_bias_days)
            yield f"  {t.syllable:8}{t.held_out:8,}{named:>7}{ages}"
        if self.others:
            yield f"  {'other':8}{self.others:8,}{self.others_refused:7.1%}"

    @property
    def _aged(self) -> bool:
        return any(math.isfinite(result.age_bias_days) for result in self.types)


@dataclass(frozen=True)
class Comparison:
    """The bundle that training began from, on the same held-out song."""

    bundle: str
    evaluation: Evaluation
    same_name: float  # the share of sounds that old and new name alike
    age_spearman: float  # between their predicted ages, averaged over the types

    def lines(self) -> Iterator[str]:
        yield f"The old bundle ({self.bundle}) on the same sounds:"
        yield from self.evaluation.table()
        ranks = f", and their ages correlate at {self.age_spearman:.2f} (Spearman)"
        ranks *= math.isfinite(self.age_spearman)
        yield f"Old and new name {self.same_name:.1%} of them alike{ranks}."


def first_held_out(sounds: Sequence[Sound]) -> int:
    """Where the held-out song begins: at the last day, or else near the end, between phrases."""
    days = np.floor([sound.age for sound in sounds])
    if days[0] < days[-1] and _LEAST_HELD < np.mean(days == days[-1]) < _MOST_HELD:
        return int(np.argmax(days == days[-1]))
    first = len(sounds) * 85 // 100
    phrase = sounds[first].source, sounds[first].phrase
    start = next(i for i, sound in enumerate(sounds) if (sound.source, sound.phrase) == phrase)
    return start if start > (1 - _MOST_HELD) * len(sounds) else first


def spared(ages: Array) -> NDArray[np.bool_]:
    """Every seventh bout. A trial that never learns their ages can be tested across the days."""
    bouts = np.unique(bouts_of(ages), return_inverse=True)[1]
    return np.asarray(np.isfinite(ages) & (bouts % 7 == 3))


def evaluate(heard: Answers, faint: Answers, types: Types, ages: Array) -> Evaluation:
    """Judge answers to the held-out sounds; against labels alone, if they have any."""
    truth: Numbers = types.kinds
    if types.labelled.any():
        truth = np.where(types.labelled | (truth == len(types.names)), truth, UNKNOWN)
    results = []
    for kind, name in enumerate(types.names):
        rows = (heard.kinds == kind) & np.isfinite(ages)
        errors = heard.ages[rows] - ages[rows]
        results.append(
            TypeResult(
                name,
                held_out=int(np.sum(truth == kind)),
                named=_mean(heard.kinds[truth == kind] == kind),
                age_bias_days=_mean(errors),
                age_spread_days=math.sqrt(_mean((errors - _mean(errors)) ** 2)),
                faint_shift_days=_mean((faint.ages - heard.ages)[rows & (faint.kinds == kind)]),
            )
        )
    others = heard.kinds[truth == len(types.names)]
    refused = _mean(others == len(types.names))
    return Evaluation(len(truth), bool(types.labelled.any()), tuple(results), len(others), refused)


def agreement(old: Answers, new: Answers, types: int) -> tuple[float, float]:
    """The share of sounds that are named alike, and the mean rank correlation of their ages."""
    same = old.kinds == new.kinds
    aged = (same & (new.kinds == kind) & np.isfinite(old.ages + new.ages) for kind in range(types))
    pairs = ((old.ages[rows], new.ages[rows]) for rows in aged if rows.sum() > 2)
    ranks = [spearmanr(a, b).statistic for a, b in pairs if np.ptp(a) and np.ptp(b)]
    return _mean(same), _mean(np.array(ranks))


def _mean(values: Array) -> float:
    return float(values.mean()) if len(values) else math.nan
