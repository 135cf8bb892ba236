"""A treatment day against the day before it (Brudner 2021, section 4.4.5)."""

from collections.abc import Sequence

import pandas as pd

from . import readout
from .intervals import LEAST_BOUTS, Estimate, Levels, slope
from .maturity import LEAST_SPAN_H, hourly
from .results import Findings
from .study import Study, TooLittle, dark


def treatment(study: Study, found: Findings, days: Sequence[int]) -> None:
    """Error = predicted - true age, as a line in the time of day on each of the two days."""
    if not days:
        raise TooLittle("no day was named with --treatment-day")
    song, both = dark(study.aged()), [each for day in days for each in (day - 1, day)]
    if missing := sorted(set(both) - set(song["day"].unique())):
        raise TooLittle(f"there is no song from day {missing[0]}")
    sung = study.aged()
    sung = sung[sung["day"].isin(both)]
    lit = {"they were under light": sung["light"] != "off"}
    compared = found.without(sung, "renditions of these days", lit)
    scored, model = readout.unseen_by_bundle(compared), readout.BUNDLE
    if len(scored) < len(compared):
        scored, model = readout.days_held_out(study, song, both, found), readout.OTHER_DAYS
    if scored.empty:
        raise TooLittle("the bundle was trained on these days; add others, for a new readout")
    scored = scored.assign(
        error_days=scored["predicted_age"] - scored["age"], treated=scored["day"].isin(days)
    )
    for treated, rows in scored.groupby("treated"):
        found.add("treatment", hourly(rows, "error_days"), treated=treated)
    found.effect("growth_change_days_per_day", scored, _interaction, model)


def _interaction(song: pd.DataFrame) -> Estimate:
    time = _time_of_day(song)
    return slope(
        song["error_days"], time * song["treated"], song["bout"], time, Levels(song["day"])
    )


def _time_of_day(song: pd.DataFrame) -> pd.Series:
    """In days from the middle of his singing."""
    arms = song.groupby("treated")
    spans = arms["hour"].max() - arms["hour"].min()
    if len(arms) < 2 or arms["bout"].nunique().min() < LEAST_BOUTS or spans.min() < LEAST_SPAN_H:
        raise TooLittle(f"each day needs {LEAST_BOUTS} bouts, over {LEAST_SPAN_H:g} hours")
    return (song["hour"] - song["hour"].mean()) / 24
