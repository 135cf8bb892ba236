"""Predicted age by day and by hour, against both shuffles."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from .intervals import LEAST_BOUTS, Estimate, Levels, mean, slope
from .results import Findings
from .shuffles import shuffle_ages
from .study import Study, TooLittle

LEAST_SPAN_H = 2.0


def predicted_age(study: Study, found: Findings, rng: np.random.Generator) -> None:
    song = study.scored()
    found.dark_and_dated(study)
    found.add("predicted_age", hourly(song, "predicted_age"))
    for (syllable, day), rows in song.groupby(["syllable", "day"], observed=True):
        row = mean(rows["predicted_age"], rows["bout"]).summary()
        row["predicted_age"] = row["estimate"]
        found.add("predicted_age_days", [row], syllable=syllable, age=day, renditions=len(rows))

    def shuffled(rows: pd.DataFrame) -> dict[str, float]:
        if rows["bout"].nunique() < LEAST_BOUTS:
            raise TooLittle(f"fewer than {LEAST_BOUTS} bouts")
        said, true, bouts = (rows[key].to_numpy() for key in ("predicted_age", "age", "bout"))
        return asdict(shuffle_ages(said, true, bouts, rng)) | {"renditions": len(rows)}

    for seen, rows in song.groupby("seen"):
        which = "trained on" if seen else "unseen"
        for syllable, row in found.each(f"shuffles on {which} song", rows, shuffled).items():
            found.add("shuffles", [row], model="predicted age", syllable=syllable, song=which)
    if song["seen"].any():
        found.note(f"{song['seen'].mean():.0%} of this song is from the bundle's training days.")
    found.effect(
        "predicted_age_per_hour", song, lambda rows: over_the_day(rows, "predicted_age"), "bundle"
    )


def over_the_day(song: pd.DataFrame, column: str) -> Estimate:
    """The slope for each hour, with every day at a level of its own."""
    hours = song.groupby("day")["hour"]
    if (hours.max() - hours.min()).max() < LEAST_SPAN_H:
        raise TooLittle(f"no day's song spans {LEAST_SPAN_H:g} hours")
    return slope(song[column], song["hour"], song["bout"], Levels(song["day"]))


def hourly(song: pd.DataFrame, column: str) -> pd.DataFrame:
    """Each syllable's mean in each hour of the clock, at the mean time of its renditions."""
    groups = song.groupby(["syllable", "day", song["hour"].astype(int).rename("h")], observed=True)
    means = groups[["age", "hour", column]].mean()
    return means.assign(renditions=groups.size()).reset_index()
