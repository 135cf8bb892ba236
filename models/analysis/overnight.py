"""How far each percentile of predicted age moves over a night (Brudner 2021, section 4.4.6)."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from .intervals import mean
from .results import Findings
from .study import Array, Study, TooLittle

PERCENTILES = np.array([1, 5, 25, 50, 75, 95, 99])
BINS_A_DAY = 10
LEAST_RENDITIONS = 50
LONGEST_NIGHT_DAYS = 0.6
WIDEST_BIN_DAYS = 0.3
THESIS_BINS, WIDE_BINS = "0.1 day", f"nearest {LEAST_RENDITIONS}"


@dataclass(frozen=True)
class Night:
    day: int
    """His age on the evening before."""
    evening: slice
    morning: slice
    bins: str


def overnight(study: Study, found: Findings, rng: np.random.Generator) -> None:
    song = study.scored()
    found.dark_and_dated(study)
    tables = found.each(
        "shifts", song, lambda rows: shifts(rows["age"], rows["predicted_age"].to_numpy())
    )
    for syllable, table in tables.items():
        found.add("overnight", table, syllable=syllable)
    if any((table["bins"] == WIDE_BINS).any() for table in tables.values()):
        found.note(
            f"Where bins of 0.1 day were too thin, the last {LEAST_RENDITIONS} renditions of the "
            f"evening and the first {LEAST_RENDITIONS} of the morning stand in."
        )
    for measure in ("median_shift_days", "shift_by_percentile_days"):
        nights = {name: nightly(table)[measure] for name, table in tables.items()}
        found.record(measure, {name: mean(v, v.index) for name, v in nights.items()}, "nights")


def nightly(shifts: pd.DataFrame) -> pd.DataFrame:
    """Each night's shift of the median, and its slope on percentile, taken from 0 to 1."""
    nights = shifts.pivot(index="age", columns="percentile", values="shift_days")
    slopes = np.polyfit(PERCENTILES / 100, nights.T, 1)[0]
    return pd.DataFrame({"median_shift_days": nights[50], "shift_by_percentile_days": slopes})


def shifts(ages: pd.Series, scores: Array) -> pd.DataFrame:
    """One syllable's shifts. A rendition may have a row of simulated scores, which are pooled."""
    order = np.argsort(ages.to_numpy())
    scores = scores[order]
    rows = [
        (night.day, percentile, shift, night.bins)
        for night in _nights(ages.to_numpy()[order])
        for percentile, shift in zip(
            PERCENTILES,
            _percentiles(scores[night.morning]) - _percentiles(scores[night.evening]),
            strict=True,
        )
    ]
    if not rows:
        raise TooLittle(
            f"no night has {LEAST_RENDITIONS} renditions on each side, "
            f"within {LONGEST_NIGHT_DAYS} day of each other"
        )
    return pd.DataFrame(rows, columns=["age", "percentile", "shift_days", "bins"])


def _percentiles(scores: Array) -> Array:
    # The usual interpolation pulls a thin bin's tails in, and evenings are thinner than mornings.
    return np.asarray(np.percentile(scores, PERCENTILES, method="normal_unbiased"))


def _nights(ages: Array) -> Iterator[Night]:
    numbers, starts, counts = np.unique(
        (ages * BINS_A_DAY).astype(int), return_index=True, return_counts=True
    )
    full = [
        (number, slice(start, start + count))
        for number, start, count in zip(numbers, starts, counts, strict=True)
        if count >= LEAST_RENDITIONS
    ]
    binned = {
        last // BINS_A_DAY: (evening, morning)
        for (last, evening), (first, morning) in pairwise(full)
        if last // BINS_A_DAY < first // BINS_A_DAY
        and first - last <= round(LONGEST_NIGHT_DAYS * BINS_A_DAY)
    }
    for dawn in np.flatnonzero(np.diff(np.floor(ages)) == 1) + 1:
        day, start, stop = int(ages[dawn - 1]), dawn - LEAST_RENDITIONS, dawn + LEAST_RENDITIONS
        if day in binned:
            yield Night(day, *binned[day], THESIS_BINS)
        elif (
            start >= 0
            and stop <= len(ages)
            and ages[dawn] - ages[dawn - 1] <= LONGEST_NIGHT_DAYS
            and max(ages[dawn - 1] - ages[start], ages[stop - 1] - ages[dawn]) <= WIDEST_BIN_DAYS
        ):
            yield Night(day, slice(start, dawn), slice(dawn, stop), WIDE_BINS)
