"""The thesis's models across birds, with the bird as the unit of inference.

Each bird gets coefficients of his own, and t tests on those give the intervals and p-values. The
thesis's mixed model is fitted too, and reported beside them. Its own p-values are not: they take
a handful of birds for very many, and give some terms no scatter between birds at all.
"""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import rc_context
from statsmodels.regression.mixed_linear_model import MixedLM
from threadpoolctl import threadpool_limits

from rig.errors import SongrigError
from rig.newfile import new_folder

from ..page import Page
from . import figures
from .birds import Bird, read_birds
from .intervals import t_test
from .report import interval, show
from .results import ALL, INPUTS, Results
from .results import COLUMNS as BIRDS_COLUMNS

COLUMNS = {
    "cohort": "model term group birds estimate low high p freedom mixed_estimate mixed_error",
    "birds": "model term bird group estimate",
    "notes": "analysis note",
    "left_out": "bird analysis what count of why",
}
TERMS = {
    "hour": "Entropy (nats an hour)",
    "percentile": "Shift by percentile (days)",
    "treated:time": "Treatment (days a day)",
    "b2_matched_days": "Light: b2 (days)",
    "entropy_change": "Light: entropy (nats)",
}


@dataclass(frozen=True)
class Model:
    name: str
    table: str
    prepare: Callable[[pd.DataFrame], pd.DataFrame]
    """From the birds' table, the outcome `y` and a column for each term but the intercept."""
    terms: tuple[str, ...]
    random_slope: str = ""

    @property
    def title(self) -> str:
        return TERMS.get(self.name, self.name.capitalize())


def _entropy(table: pd.DataFrame) -> pd.DataFrame:
    """A mean for each hour, since readings five minutes apart say the same. Days are brought to
    one level first: they cover different hours, and entropy changes with age."""
    days = table.groupby(["bird", "syllable", "date"])[["hour", "entropy"]].transform("mean")
    level = days.groupby([table["bird"], table["syllable"]]).transform("mean")
    table[["hour", "y"]] = table[["hour", "entropy"]] - days + level
    keys = ["bird", "group", "syllable", table["hour"].round().rename("whole")]
    return table.groupby(keys)[["hour", "y"]].mean().reset_index().eval("hour = hour - 12")


def _overnight(table: pd.DataFrame) -> pd.DataFrame:
    age, percentile = table["age"] - table["age"].mean(), table["percentile"] / 100 - 0.5
    terms = {"age": age, "percentile": percentile, "age:percentile": age * percentile}
    return table.assign(y=table["shift_days"], **terms)


def _treatment(table: pd.DataFrame) -> pd.DataFrame:
    time = (table["hour"] - 12) / 24
    return table.assign(
        y=table["error_days"], time=time, **{"treated:time": table["treated"] * time}
    )


def _effect(measure: str) -> Model:
    def prepare(table: pd.DataFrame) -> pd.DataFrame:
        table = table[(table["measure"] == measure) & (table["syllable"] != ALL)]
        return table.assign(y=table["estimate"])

    return Model(measure, "effects", prepare, ())


MODELS = (
    Model("entropy", "entropy", _entropy, ("hour",), "hour"),
    Model(
        "overnight", "overnight", _overnight, ("percentile", "age", "age:percentile"), "percentile"
    ),
    Model("treatment", "treatment", _treatment, ("time", "treated", "treated:time"), "time"),
    _effect("b2_matched_days"),
    _effect("entropy_change"),
)


def cohort(
    table: Path | str, out: Path | str | None = None, say: Callable[[str], None] = lambda line: None
) -> Results:
    """Analyse the birds that a CSV table lists. With `out`, write the tables and report there."""
    birds = read_birds(Path(table))
    sizes = Counter(bird.group for bird in birds)
    say(f"Birds in each group: {', '.join(f'{group} ({size})' for group, size in sizes.items())}")
    read = {name: _gathered(birds, name) for name in {model.table for model in MODELS}}
    notices = [*_notices(birds)]
    if out is not None:
        new_folder(Path(out))
    parts: dict[str, list[pd.DataFrame]] = {name: [pd.DataFrame()] for name in COLUMNS}

    def note(analysis: str, text: str) -> None:
        parts["notes"].append(pd.DataFrame([{"analysis": analysis, "note": text}]))
        say(f"  {text}")

    for notice in notices:
        note(INPUTS, notice)
    parts["left_out"].append(_gathered([bird for bird in birds if bird.is_current], "left_out"))
    for model in MODELS:
        say(f"{model.title}...")
        data = model.prepare(read[model.table]) if len(read[model.table]) else pd.DataFrame()
        own = own_coefficients(data, model)
        # Predicted age lags true age more each day, so the later day is lower, treated or not.
        own = own[own["term"] != "treated"]
        if lacking := [bird.name for bird in birds if bird.name not in set(own["bird"])]:
            note(
                model.name,
                f"No data from {', '.join(lacking) if len(own) else 'any bird'}, which leaves out "
                f"{len(lacking)} of {len(birds)} birds. Each one's notes.csv says why.",
            )
        if len(own):
            groups = [*dict.fromkeys(b.group for b in birds if b.group in set(own["group"]))]
            tests = pd.DataFrame(between_birds(own, groups))
            with threadpool_limits(1):
                tests = tests.join(_mixed(data, model, groups), on=["term", "group"])
            parts["cohort"].append(tests.assign(model=model.name))
            parts["birds"].append(own.assign(model=model.name))
    results = Results(
        {
            name: pd.concat(parts[name], ignore_index=True).reindex(columns=columns.split())
            for name, columns in COLUMNS.items()
        }
    )
    if out is not None:
        results.write_tables(Path(out))
        _write_report(results, birds, Path(out))
    return results


def own_coefficients(data: pd.DataFrame, model: Model) -> pd.DataFrame:
    """Each bird's coefficients: the mean of his syllables' least-squares fits."""
    rows = []
    for (bird, group, _), part in data.groupby(["bird", "group", "syllable"]) if len(data) else ():
        # One night has a slope on percentile, though none on age.
        for terms in (model.terms, model.terms[:1]):
            design = np.column_stack([np.ones(len(part)), part[list(terms)]]).astype(float)
            values, _, rank, _ = np.linalg.lstsq(design, part["y"].to_numpy(float))
            if rank == design.shape[1]:
                named = zip(_names(model), values, strict=False)
                rows += [(term, bird, group, value) for term, value in named]
                break
    table = pd.DataFrame(rows, columns=["term", "bird", "group", "estimate"])
    return table.groupby(["term", "bird", "group"], sort=False, as_index=False).mean()


def between_birds(own: pd.DataFrame, groups: Sequence[str]) -> Iterator[dict[str, object]]:
    """Each group's mean against zero, and each against the first group's by Welch's test."""
    for term, rows in own.groupby("term", sort=False):
        each = rows.groupby("group")["estimate"].agg(["mean", "sem", "size"])
        for group in (group for group in groups if group in each.index):
            value, error, count = each.loc[group]
            tests = [(group, count, value, error, count - 1)]
            if group != groups[0] and groups[0] in each.index:
                pair = each.loc[[groups[0], group]]
                variance = (pair["sem"] ** 2).sum(skipna=False)
                freedom = variance**2 / (pair["sem"] ** 4 / (pair["size"] - 1)).sum(skipna=False)
                name, difference = f"{group} less {groups[0]}", pair["mean"].diff().iloc[1]
                tests.append((name, pair["size"].sum(), difference, variance**0.5, freedom))
            for name, count, value, error, freedom in tests:
                row = {"term": term, "group": name, "birds": int(count), "freedom": freedom}
                yield row | t_test(value, error, freedom)


def _mixed(data: pd.DataFrame, model: Model, groups: Sequence[str]) -> pd.DataFrame:
    """y ~ terms * group + (1 + slope | bird) + (1 + slope || syllable), by REML."""
    names = _names(model)
    data = data[data["group"].isin(groups)].assign(**{names[0]: 1.0})
    fixed = {(term, g): data[term] * (data["group"] == g) for term in names for g in groups}
    data = data.assign(**{f"x{n}": column for n, column in enumerate(fixed.values())})
    slope = model.random_slope
    within = {"level": "0 + C(syllable)", "slope": f"0 + C(syllable):{slope}"} if slope else None
    rows = {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of variances near zero, which are usual with few birds
        try:
            formula = "y ~ 0 + " + " + ".join(f"x{n}" for n in range(len(fixed)))
            mixed = MixedLM.from_formula(formula, data, slope or "1", within, groups="bird")
            fit = mixed.fit(method=["lbfgs", "powell"])
        except (np.linalg.LinAlgError, ValueError):
            fit = None
        if fit and fit.converged:
            covariance = fit.cov_params().to_numpy()[: len(fixed), : len(fixed)]
            picks = dict(zip(fixed, np.eye(len(fixed)), strict=True))
            for term, group in [key for key in fixed if key[1] != groups[0]]:
                picks[term, f"{group} less {groups[0]}"] = (
                    picks[term, group] - picks[term, groups[0]]
                )
            rows = {k: (v @ fit.fe_params, np.sqrt(v @ covariance @ v)) for k, v in picks.items()}
    index = pd.MultiIndex.from_tuples(rows, names=["term", "group"])
    return pd.DataFrame([*rows.values()], index, ["mixed_estimate", "mixed_error"], float)


def _names(model: Model) -> list[str]:
    return ["intercept", *model.terms] if model.terms else [model.name]


def _gathered(birds: Sequence[Bird], name: str) -> pd.DataFrame:
    tables = []
    for bird in birds:
        path = bird.folder / f"{name}.csv"
        try:
            table = pd.read_csv(path, converters={"syllable": str})[BIRDS_COLUMNS[name].split()]
        except (ValueError, KeyError) as error:
            raise SongrigError(f"{path}: is not as `songrig analyze` wrote it") from error
        if len(table):
            tables.append(table.assign(bird=bird.name, group=bird.group))
    return pd.concat([pd.DataFrame(), *tables], ignore_index=True)


def _notices(birds: Sequence[Bird]) -> Iterator[str]:
    """What each bird's analysis said about its inputs. Virtual birds stay apart from real ones."""
    if old := [bird.name for bird in birds if not bird.is_current]:
        yield (
            f"Run `songrig analyze` again for {', '.join(old)}. Release 0.2.0 made these results, "
            "and counted the light of dry runs and rehearsals as given."
        )
    birds = [bird for bird in birds if bird.is_current]
    inputs = _gathered(birds, "inputs").reindex(columns=["bird", "group", "kind"])
    for group, rows in inputs.groupby("group"):
        virtual = rows["kind"] == "simulation"
        if (real := set(rows["bird"]) - set(rows["bird"][virtual])) and virtual.any():
            raise SongrigError(
                f"the group {group} has a simulated bird, {rows['bird'][virtual].iloc[0]}, and a "
                f"real one, {min(real)}; give the simulated birds a group of their own"
            )
    for row in _gathered(birds, "notes").itertuples():
        if row.analysis == INPUTS:
            yield f"{row.bird}: {row.note}"


def _write_report(results: Results, birds: Sequence[Bird], out: Path) -> None:
    page = Page(f"Across birds: {out.resolve().name}")
    page.text(
        f"{len(birds)} birds. Estimates, 95% intervals and p-values are from t tests on each "
        "bird's own coefficient. Intercepts are at noon, at the median, and at the mean age."
    )
    for note in results["notes"]["note"][results["notes"]["analysis"] == INPUTS]:
        page.warning(note)
    if results["birds"]["term"].isin(TERMS).any():
        with rc_context(figures.STYLE):
            figure = figures.birds(results["birds"], TERMS)
            show(page, figure, "A dot for each bird, and the mean.", out / "figures" / "birds")
    for model in MODELS:
        page.heading(model.title)
        for note in results["notes"]["note"][results["notes"]["analysis"] == model.name]:
            page.warning(note)
        if len(tests := results["cohort"][results["cohort"]["model"] == model.name]):
            page.table(
                ["Term", "Group", "Birds", "Estimate (95% interval)", "Mixed model", "Its error"],
                [
                    (t.term, t.group, t.birds, interval(t), t.mixed_estimate, t.mixed_error)
                    for t in tests.itertuples()
                ],
            )
    if len(left_out := results["left_out"]):
        page.heading("What each bird's analysis left out")
        page.table(["Bird", "Analysis", "What", "Left out", "Of", "Why"], left_out.to_numpy())
    page.write(out / "report.html")
