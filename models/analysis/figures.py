"""The report's figures: a panel for each syllable, at the width of a journal's page."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from ..song_picture import INK, LIGHT, SOUND
from .results import ALL, Results

WIDTH_IN = 7.2
BLUE, GREY = "#2166ac", "#9aa0a8"
STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.formatter.useoffset": False,
    "figure.labelsize": 8,
    "legend.frameon": False,
    "lines.linewidth": 1.1,
    "lines.markersize": 3,
    "pdf.fonttype": 42,  # text that an editor can change
    "text.parse_math": False,  # a syllable may be called $
}


def predicted_age(results: Results) -> Figure:
    figure, hours = _figure(), results["predicted_age"]
    labels = "Age (days post hatch)", "Predicted age (days)"
    for axes, days in _panels(figure, results["predicted_age_days"], *labels):
        rows = hours[hours["syllable"] == days["syllable"].iloc[0]]
        axes.plot(rows["age"], rows["predicted_age"], ".", color=GREY, markersize=2, label="Hour")
        middles = rows.groupby(rows["age"].astype(int))["age"].mean()
        _intervals(axes, middles, days, "predicted_age", color=BLUE, label="Day")
        span = rows["age"].min(), rows["age"].max()
        axes.plot(span, span, color=INK, linewidth=0.6, linestyle="--", label="True age")
    return _with_legend(figure)


def overnight(results: Results) -> Figure:
    figure = _figure()
    for axes, rows in _panels(figure, results["overnight"], "Percentile", "Overnight shift (days)"):
        nights = rows.pivot(index="percentile", columns="age", values="shift_days")
        axes.plot(nights, color=GREY, linewidth=0.5, alpha=0.7)[0].set_label("Night")
        axes.plot(nights.mean(axis=1), "o-", color=BLUE, label="Mean")
        _percentile_axes(axes)
    return _with_legend(figure)


def fixed_entropy(results: Results) -> Figure:
    figure, real = _figure(), results["overnight"]
    labels = "Percentile", "Mean overnight shift (days)"
    for axes, rows in _panels(figure, results["fixed_entropy"], *labels):
        sung = real[real["syllable"] == rows["syllable"].iloc[0]]
        axes.plot(sung.groupby("percentile")["shift_days"].mean(), "o", color=GREY, label="Sung")
        for (name, part), colour in zip(rows.groupby("simulation"), (BLUE, SOUND), strict=True):
            means = part.groupby("percentile")["shift_days"].mean()
            axes.plot(means, color=colour, label=f"Simulated, {name}")
        _percentile_axes(axes)
    return _with_legend(figure)


def entropy(results: Results) -> Figure:
    figure, table = _figure(), results["entropy"]
    aged, dates = table["age"].notna().all(), pd.to_datetime(table["date"])
    table = table.assign(
        day=table["age"].astype(int) if aged else (dates - dates.min()).dt.days + 1
    )
    shades = ScalarMappable(
        Normalize(table["day"].min() - 0.5, table["day"].max() + 0.5),
        ListedColormap(colormaps["viridis"](np.linspace(0, 0.9, np.ptp(table["day"]) + 1))),
    )
    for axes, rows in _panels(figure, table, "Time of day (h)", "Entropy (nats)", share=False):
        for day, part in rows.groupby("day"):
            gaps = np.flatnonzero(np.diff(part["hour"]) > 0.1) + 1
            line = (np.insert(part[key].to_numpy(), gaps, np.nan) for key in ("hour", "entropy"))
            axes.plot(*line, color=shades.to_rgba(day))
    label, ticks = "Age (days)" if aged else "Day", MaxNLocator(6, integer=True, min_n_ticks=1)
    figure.colorbar(shades, ax=figure.axes, label=label, ticks=ticks, aspect=30, pad=0.02)
    return figure


def treatment(results: Results) -> Figure:
    figure, labels = _figure(), ("Time of day (h)", "Predicted less true age (days)")
    for axes, rows in _panels(figure, results["treatment"], *labels):
        for treated, part in rows.groupby("treated"):
            colour, name = (SOUND, "Treatment") if treated else (BLUE, "Control")
            axes.plot(part["hour"], part["error_days"], "o", color=colour, alpha=0.6, label=name)
            if len(part) > 1:
                line = np.polyfit(part["hour"], part["error_days"], 1, w=part["renditions"] ** 0.5)
                axes.plot(part["hour"], np.polyval(line, part["hour"]), color=colour)
    return _with_legend(figure)


def scores(results: Results) -> Figure:
    figure, table = _figure(), results["scores"]
    table = table.assign(syllable=table["syllable"] + ": " + table["rule"])
    aged = table["age"].notna().all()
    label = "Age (days post hatch)" if aged else "Day of the experiment"
    dates = pd.to_datetime(table["date"], format="%Y-%m-%d", errors="coerce")
    order = pd.Series(pd.factorize(table["date"])[0], table.index)
    table["day"] = table["age"] if aged else (dates - dates.min()).dt.days.fillna(order) + 1
    # A rule's series get a colour each, and a legend, only if it has several.
    split = table.groupby("rule")["score"].transform("nunique") > 1
    colours = {name: f"C{n + 1}" for n, name in enumerate(table["score"][split].unique())}
    for axes, rows in _panels(figure, table, label, "", share=False):
        for name, part in rows.groupby("score"):
            _intervals(
                axes, part["day"], part, "mean", color=colours.get(name, BLUE), linestyle="-"
            )
        axes.set_ylabel(", ".join(rows["score"].str.split().str[0].unique()))
    if colours:
        keys = [Patch(color=colour, label=name) for name, colour in colours.items()]
        figure.legend(handles=keys, loc="outside upper right", ncols=2)
    return figure


def forest(effects: pd.DataFrame, titles: dict[str, str]) -> Figure:
    """Estimates with their intervals: a panel for each measure, and a row for each syllable."""
    effects = effects[effects["measure"].isin(titles)]
    panels = list(effects.groupby(["measure", "basis"], sort=False))
    names = sorted(effects["syllable"].unique(), key=lambda name: name == ALL)
    across = min(len(panels), 4)
    down = -(-len(panels) // across)
    size = min(WIDTH_IN, 2.8 * across), down * (0.8 + 0.2 * len(names))
    figure = Figure(size, layout="constrained")
    for number, ((measure, basis), rows) in enumerate(panels, 1):
        axes = figure.add_subplot(down, across, number, xlabel=titles[measure])
        axes.axvline(0, color=INK, linewidth=0.6)
        places = rows["syllable"].map(names.index)
        colours = [INK if name == ALL else LIGHT for name in rows["syllable"]]
        axes.hlines(places, rows["low"], rows["high"], colours)
        axes.scatter(rows["estimate"], places, 14, colours, zorder=3)
        axes.set_yticks(range(len(names)), names)
        axes.set_ylim(len(names) - 0.5, -0.5)
        axes.xaxis.set_major_locator(MaxNLocator(4))
        if (effects["measure"] == measure).sum() > len(rows):
            axes.set_title(basis.split(":")[0])
    return figure


def birds(slopes: pd.DataFrame, titles: dict[str, str]) -> Figure:
    """Each bird's own coefficient, by group."""
    figure = _figure()
    table = slopes[slopes["term"].isin(titles)].assign(syllable=slopes["term"].map(titles))
    groups = list(table["group"].unique())
    for axes, rows in _panels(figure, table, "", "", share=False):
        axes.axhline(0, color=INK, linewidth=0.6)
        for group, part in rows.groupby("group"):
            place = groups.index(group)
            spread = np.linspace(-0.2, 0.2, len(part) + 2)[1:-1]
            axes.plot(place + spread, part["estimate"], "o", color=BLUE, alpha=0.7)
            axes.hlines(part["estimate"].mean(), place - 0.3, place + 0.3, INK)
        axes.set_xticks(range(len(groups)), groups)
        axes.set_xlim(-0.6, len(groups) - 0.4)
    return figure


def _figure() -> Figure:
    return Figure(layout="constrained")


def _panels(
    figure: Figure, table: pd.DataFrame, x: str, y: str, share: bool = True
) -> Iterator[tuple[Axes, pd.DataFrame]]:
    groups = list(table.groupby("syllable", observed=True))
    across = min(len(groups), 3 if len(groups) in (5, 6, 9) else 4)
    down = -(-len(groups) // across)
    figure.set_size_inches(min(WIDTH_IN, 1 + 2.4 * across), 0.7 + 1.6 * down)
    figure.supxlabel(x)
    figure.supylabel(y)
    first = None
    for number, (name, rows) in enumerate(groups, 1):
        axes = figure.add_subplot(
            down, across, number, sharex=first, sharey=first if share else None
        )
        axes.set_title(name)
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 3, 4, 5, 10], integer=True))
        first = first or axes
        yield axes, rows


def _intervals(axes: Axes, x: pd.Series, rows: pd.DataFrame, y: str, **style: Any) -> None:
    half = (rows["high"] - rows[y]).fillna(0)
    axes.errorbar(x, rows[y], half, fmt="o", elinewidth=0.8, **style)


def _percentile_axes(axes: Axes) -> None:
    axes.axhline(0, color=INK, linewidth=0.6)
    axes.set_xticks([1, 25, 50, 75, 99])


def _with_legend(figure: Figure) -> Figure:
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=3)
    return figure
