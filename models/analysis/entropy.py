"""Entropy over the day, and overnight shifts without its changes (Brudner 2021, chapter 3)."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from .forward import LEAST_RENDITIONS, Forward, components, periods
from .intervals import LEAST_BOUTS
from .maturity import over_the_day
from .overnight import nightly, shifts
from .results import Findings
from .shuffles import shuffle_bouts
from .study import Array, LeftOut, Study, TooLittle, dark

READINGS_A_DAY = 24 * 12
WINDOWS_H = (0.5, 1.0, 2.0, 4.0, 8.0)
SIMULATIONS = {"as fitted": "_as_fitted", "fixed entropy": "_fixed_entropy"}
_SLOPE = "shift_by_percentile_days"
_COVERED = 0.75  # the share of renditions that a window must leave near a reading
_MOST_HELD_BOUTS = 400
_DRAWS = 200_000  # at least, for each syllable, so that the simulation adds little noise of its own


@dataclass(frozen=True)
class Fitted:
    """One syllable's models. Where it has predicted ages, they are the last target."""

    song: pd.DataFrame
    targets: Callable[[pd.DataFrame], Array]
    """Of some rows of the song. Those of a whole study would take too much memory."""
    count: int
    aged: bool
    parts: list[tuple[pd.DataFrame, Forward]]

    @classmethod
    def of(cls, song: pd.DataFrame, study: Study) -> "Fitted":
        centre, axes = components(study.latents[song.index])
        count, aged = axes.shape[1], bool(song["predicted_age"].notna().all())

        def targets(rows: pd.DataFrame) -> Array:
            scores = (study.latents[rows.index] - centre) @ axes
            return np.column_stack([scores, rows["predicted_age"]]) if aged else scores

        tables, models, lack = [], [], ""
        for rows in periods(song):
            try:
                model = Forward.fit(rows, targets(rows))
            except TooLittle as why:
                lack = str(why)
            else:
                tables.append(rows.assign(surprise=model.surprise(rows, count)))
                models.append(replace(model, excess=np.empty(0)))  # as large as the targets
        if not models:
            raise TooLittle(lack)
        whole, edges = pd.concat(tables), np.cumsum([0, *map(len, tables)])
        views = (whole.iloc[start:stop] for start, stop in pairwise(edges))
        return cls(whole, targets, count, aged, list(zip(views, models, strict=True)))


def entropy(study: Study, found: Findings, rng: np.random.Generator) -> None:
    usable = dark(study.dated())
    found.dark_and_dated(study)
    fits = found.each("a model", usable, lambda rows: Fitted.of(rows, study))
    if not fits:
        return
    song = pd.concat(
        fit.song[["syllable", "day", "hour", "bout", "surprise"]] for fit in fits.values()
    )

    thin = "their syllable was sung too little on that day"
    found.left_out(LeftOut("dark renditions", len(usable) - len(song), len(usable), thin))

    def fit_of(rows: pd.DataFrame) -> Fitted:
        return fits[rows["syllable"].iloc[0]]

    tables = found.each("readings", song, lambda rows: _readings(fit_of(rows)))
    for syllable, table in tables.items():
        found.add("entropy", table, syllable=syllable, components=fits[syllable].count)
    if any(table["window_h"].max() > WINDOWS_H[0] for table in tables.values()):
        found.note(
            f"Where few half hours held {LEAST_RENDITIONS} renditions, a wider window decided "
            "when entropy could be read; see window_h."
        )
    if not study.hatched:
        found.note("There is no hatch date, so the table has dates and no ages.")
    found.effect("entropy_per_hour", song, lambda rows: over_the_day(rows, "surprise"), "bouts")
    for syllable, row in found.each("shuffles", song, lambda r: _shuffled(fit_of(r), rng)).items():
        found.add("shuffles", [row], model="forward", syllable=syllable, song="held out")

    with found.attempt("No fixed-entropy simulation"):
        study.scored()
        simulated = found.each("the simulation", song, lambda rows: _simulated(fit_of(rows), rng))
        for simulation, suffix in SIMULATIONS.items():
            tables = {syllable: both[simulation] for syllable, both in simulated.items()}
            for syllable, table in tables.items():
                found.add("fixed_entropy", table, syllable=syllable, simulation=simulation)
            # Simulated nights share a model, so their scatter would give too narrow an interval.
            slopes = {name: nightly(table)[_SLOPE].mean() for name, table in tables.items()}
            found.record_plain(_SLOPE + suffix, slopes, "simulation")


def _readings(fit: Fitted) -> pd.DataFrame:
    tables = []
    for song, model in fit.parts:
        for day, rows in song.groupby("day"):
            hours, window_h = _well_known(np.sort(rows["hour"]))
            moments = pd.DataFrame({"day": day, "hour": hours, "light": "off"})
            values = model.entropy(moments, fit.count)
            tables.append(moments.assign(age=day + hours / 24, entropy=values, window_h=window_h))
    table = pd.concat(tables)
    if table.empty:
        raise TooLittle(f"no {WINDOWS_H[-1]:g} hours hold {LEAST_RENDITIONS} renditions")
    return table


def _well_known(sung: Array) -> tuple[Array, float]:
    """The hours of one day with enough song about them, by the narrowest window that will do."""
    hours = np.arange(READINGS_A_DAY) * 24 / READINGS_A_DAY
    nearest = np.rint(sung * READINGS_A_DAY / 24).astype(int).clip(max=READINGS_A_DAY - 1)

    def about(window_h: float) -> Array:
        first, last = np.searchsorted(sung, [hours - window_h / 2, hours + window_h / 2])
        return np.asarray(last - first)

    for window_h in WINDOWS_H:
        known = (about(window_h) >= LEAST_RENDITIONS) & (about(max(window_h / 2, 0.5)) > 0)
        if known[nearest].mean() >= _COVERED:
            break
    return hours[known & (hours >= hours[nearest[0]]) & (hours <= hours[nearest[-1]])], window_h


def _shuffled(fit: Fitted, rng: np.random.Generator) -> dict[str, float]:
    """Both tests, on every fifth bout, with models that are fitted again without those."""
    rank = fit.song.groupby("day")["bout"].rank(method="dense")
    held = fit.song[is_held := rank % 5 == 2]
    bouts = held["bout"].unique()
    if len(bouts) < LEAST_BOUTS:
        raise TooLittle(f"fewer than {LEAST_BOUTS} bouts to hold out")
    bouts = rng.choice(bouts, min(len(bouts), _MOST_HELD_BOUTS), replace=False)
    tested = held[held["bout"].isin(bouts)].groupby("bout").head(20)
    moments = tested.groupby("bout").agg({"day": "first", "hour": "mean", "light": "first"})
    sung = fit.targets(tested)[:, : fit.count]
    losses = np.empty((len(tested), len(moments)))
    for song, _ in fit.parts:
        rest = song[~is_held.loc[song.index]]
        model = Forward.fit(rest, fit.targets(rest)[:, : fit.count])
        its = moments["day"].isin(song["day"]).to_numpy()
        losses[:, its] = model.losses(sung, moments[its])
    by_bout = pd.DataFrame(losses).groupby(tested["bout"].to_numpy()).sum().to_numpy() / len(tested)
    rows = np.arange(len(moments))
    result = shuffle_bouts(lambda order: by_bout[rows, order].sum(), moments["day"].to_numpy(), rng)
    return asdict(result) | {"renditions": len(tested)}


def _simulated(fit: Fitted, rng: np.random.Generator) -> dict[str, pd.DataFrame]:
    """Overnight shifts of samples at the real times: from the model as it is, and with each
    covariance scaled to its day's smallest determinant. Only the score's own draw is needed."""
    if not fit.aged:
        raise TooLittle("it has no predicted age")
    tables = []
    for song, model in fit.parts:
        means, logs = model.at(song)
        spread = np.sqrt(np.exp(logs) @ model.mixing[-1] ** 2)
        nats = pd.Series(model.entropy(song, fit.count), song.index)
        scale = np.exp((nats.groupby(song["day"]).transform("min") - nats) / fit.count)
        tables.append(song[["age"]].assign(mean=means[:, -1], spread=spread, scale=scale))
    table = pd.concat(tables)
    draws = rng.standard_normal((len(table), _DRAWS // len(table) + 1))
    found = {}
    for simulation, scale in zip(SIMULATIONS, (1, table["scale"]), strict=True):
        spreads = (table["spread"] * scale).to_numpy()[:, None]
        found[simulation] = shifts(table["age"], table[["mean"]].to_numpy() + spreads * draws)
    return found
