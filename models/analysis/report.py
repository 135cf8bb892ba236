"""One bird's results as a page, with each figure as a PDF beside it."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure

from rig import __version__
from rig.ear.bundle import Bundle
from rig.newfile import new_file
from rig.session.header import KIND_NOTICES

from ..page import Page
from . import figures
from .results import ALL, INPUTS, Results
from .study import LeftOut, Study

MEASURES = {
    "predicted_age_per_hour": "Predicted age over the day (days an hour)",
    "median_shift_days": "Overnight shift of the median (days)",
    "shift_by_percentile_days": "Overnight shift, slope on percentile (days)",
    "entropy_per_hour": "Entropy over the day (nats an hour)",
    "shift_by_percentile_days_as_fitted": "That slope, simulated (days)",
    "shift_by_percentile_days_fixed_entropy": "That slope, simulated with fixed entropy (days)",
    "b2_days": "Light: b2, unmatched (days)",
    "b2_matched_days": "Light: b2, matched (days)",
    "b2_over_b1_days": "Light: b2/b1 (days of growth)",
    "entropy_change": "Light: change in entropy (nats)",
    "own_score": "Hit less catch: own score",
    "next_score": "Hit less catch: next score",
    "score_per_day": "Change in the score, each day",
    "growth_change_days_per_day": "Treatment: growth within the day (days a day)",
}
_SECTIONS = {  # each analysis's figures: the table that one needs, how it is drawn, its caption
    "predicted age": [
        ("predicted_age", figures.predicted_age, "Mean predicted age, with 95% intervals by bout.")
    ],
    "overnight": [
        ("overnight", figures.overnight, "Each percentile of predicted age: morning less evening.")
    ],
    "entropy": [
        ("entropy", figures.entropy, "Entropy of the forward model, a line for each day."),
        (
            "fixed_entropy",
            figures.fixed_entropy,
            "Shifts of samples from the forward model, and with each covariance scaled to its "
            "day's smallest determinant.",
        ),
    ],
    "light": [],
    "hits against catches": [],
    "scores": [("scores", figures.scores, "Each day's logged score, with 95% intervals by bout.")],
    "treatment": [("treatment", figures.treatment, "Hourly means, on the day and the day before.")],
}
_FORESTS = {
    "light": "Lit less dark, with 95% intervals by bout. The unmatched b2 is the thesis's, and "
    "includes any difference that comes of a rendition's place in the bout or the day.",
    "hits against catches": "Hits less catches, with 95% intervals by bout. A hit's own score came "
    "before its stimulus, and should not differ. The next is that syllable's next in the bout.",
}
_SHUFFLES = {
    "predicted age": ("predicted age", "Mean squared error (days²)"),
    "entropy": ("forward", "Negative log-likelihood (nats)"),
}


def headlines(results: Results) -> Iterator[str]:
    if (results["inputs"]["kind"] == "simulation").any():
        yield KIND_NOTICES["simulation"]  # again, beside the figures that someone may quote
    for row in _overall(results["effects"]).itertuples():
        yield f"{_title(row)}: {interval(row)}"


def interval(row: pd.Series) -> str:
    if pd.isna(row.p):
        return f"{row.estimate:+.3g} (no interval)"
    return f"{row.estimate:+.3g} ({row.low:+.3g} to {row.high:+.3g}), p = {row.p:.2g}"


def write_report(results: Results, study: Study, bundle: Bundle, out: Path) -> None:
    page, song = Page(f"Song analysis: {out.resolve().name}"), study.renditions
    page.text(
        f"{len(song):,} renditions of {song['syllable'].nunique()} syllables in "
        f"{song['bout'].nunique():,} bouts, scored by {bundle.path.name} (bundle {bundle.id}) with "
        f"songrig {__version__}. Intervals are 95%, for this bird alone, and not corrected for the "
        "number of tests."
    )
    _notes(page, results, INPUTS)
    if len(overall := _overall(results["effects"])):
        page.heading("Summary, as the mean over syllables")
        rows = [(MEASURES[row.measure], interval(row), row.basis) for row in overall.itertuples()]
        page.table(["Measure", "Estimate (95% interval)", "Basis"], rows)
    with rc_context(figures.STYLE):
        for analysis in _SECTIONS:
            _section(page, results, analysis, out)
    page.write(out / "report.html")


def show(page: Page, figure: Figure, caption: str, path: Path) -> None:
    page.figure(figure, caption)
    with new_file(path.with_suffix(".pdf")) as draft:
        figure.savefig(draft, format="pdf", metadata={"CreationDate": None})  # the same bytes


def _notes(page: Page, results: Results, analysis: str) -> None:
    notes, left_out = (
        table[table["analysis"] == analysis] for table in (results["notes"], results["left_out"])
    )
    for note in notes["note"]:
        page.warning(note)
    for row in left_out.drop(columns="analysis").to_dict("records"):
        page.text(str(LeftOut(**row)))


def _section(page: Page, results: Results, analysis: str, out: Path) -> None:
    page.heading(analysis.capitalize())
    _notes(page, results, analysis)
    effects = results["effects"][results["effects"]["analysis"] == analysis]
    for name, draw, caption in _SECTIONS[analysis]:
        if len(results[name]):
            show(page, draw(results), caption, out / "figures" / name)
    if analysis in _FORESTS and len(effects):
        path = out / "figures" / analysis.replace(" ", "_")
        titles = {key: title.removeprefix("Light: ") for key, title in MEASURES.items()}
        show(page, figures.forest(effects, titles), _FORESTS[analysis], path)
    if analysis == "light" and len(counts := results["light"]):
        page.table(["Syllable", "On", "Partial", "Off", "Off, under a catch"], counts.to_numpy())
    if len(effects := effects[effects["measure"].isin(MEASURES)]):
        cells = effects.assign(
            title=[_title(row) for row in effects.itertuples()],
            text=[interval(row) for row in effects.itertuples()],
        ).pivot(index="syllable", columns="title", values="text")
        cells = cells.sort_index(key=lambda names: names == ALL, kind="stable").fillna("")
        page.table(["Syllable", *cells], cells.itertuples())
    model, loss = _SHUFFLES.get(analysis, ("", ""))
    if len(shuffles := results["shuffles"][results["shuffles"]["model"] == model]):
        page.text(f"{loss}, and its mean when bouts trade ages, overall and within each day:")
        columns = ["Syllable", "Song", "Renditions", "Real", "Overall", "p", "Within days", "p"]
        page.table(columns, shuffles.drop(columns="model").to_numpy())


def _title(row: pd.Series) -> str:
    of_a_rule = row.analysis in ("scores", "hits against catches")
    return MEASURES[row.measure] + f" [{row.basis}]" * of_a_rule


def _overall(effects: pd.DataFrame) -> pd.DataFrame:
    """The mean over syllables comes last, and a single syllable stands for itself.

    The unmatched b2 is no headline: it finds an effect in a third of birds that have none.
    """
    wanted = effects["measure"].isin(MEASURES.keys() - {"b2_days"})
    return effects[wanted].drop_duplicates(["measure", "basis"], keep="last")
