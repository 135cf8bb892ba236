"""A bout of a session as a picture: its spectrogram, with syllables, scores and stimuli marked."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rig.ear.heard import OTHER
from rig.newfile import new_file
from rig.protocol.pattern import UNKNOWN
from rig.session import tables
from rig.session.events import Table, select
from rig.session.reader import Session
from rig.units import Samples

LIGHT, SOUND, INK = "#1b9e77", "#d95f02", "#33373d"
MARGIN_S = 0.15
RANGE_DB = 45
TOP_HZ = 10_000
MARKERS = {
    "escape": {"color": INK},
    "hit": {"color": SOUND},
    "catch": {"facecolor": "white", "edgecolor": SOUND},
}


def draw_demo(session: Session, path: Path) -> None:
    """The bout with the most stimuli, among those that were lit."""
    decisions = tables.decisions(session)
    hits = select(decisions, decisions["outcome"] == "hit")
    lit = hits["bout"][np.isnan(hits["score"])]
    bout = max(lit, key=lambda bout: (hits["bout"] == bout).sum())
    sounds = tables.renditions(session)
    sung = select(sounds, (sounds["bout"] == bout) & ~np.isin(sounds["syllable"], (OTHER, UNKNOWN)))
    start_s, stop_s = max(0, sung["onset_s"][0] - MARGIN_S), sung["offset_s"][-1] + MARGIN_S

    figure = Figure(figsize=(11, 4.6), dpi=130, layout="constrained")
    song, scores = figure.subplots(2, sharex=True, height_ratios=[3, 2])
    samples = session.audio(round(start_s * session.rate), round(stop_s * session.rate))
    draw_song(song, samples, session.rate, start_s, sounds, tables.stimuli(session))
    _draw_scores(scores, select(decisions, decisions["bout"] == bout), sung, start_s)
    figure.legend(loc="outside lower center", ncols=6, frameon=False)
    with new_file(path) as draft:
        figure.savefig(draft, format="png")


def draw_song(
    axes: Axes, samples: Samples, rate: int, start_s: float, sounds: Table, stimuli: Table
) -> None:
    """The samples begin at `start_s` of the session whose tables these are, whole or in part."""
    stop_s = start_s + len(samples) / rate
    draw_spectrogram(axes, samples, rate)
    above = axes.get_xaxis_transform()
    sounds = select(sounds, (sounds["onset_s"] > start_s) & (sounds["offset_s"] < stop_s))
    spans = np.column_stack([sounds["onset_s"], sounds["offset_s"]]) - start_s
    for span, name in zip(spans, sounds["syllable"], strict=True):
        if name not in (OTHER, UNKNOWN):
            axes.plot(span, [1.03, 1.03], color=INK, lw=2, transform=above, clip_on=False)
            axes.text(span.mean(), 1.06, name, ha="center", transform=above, parse_math=False)
    during = (stimuli["end_s"] > np.maximum(start_s, stimuli["start_s"])) & (
        stimuli["start_s"] < stop_s
    )
    for light, color, label, height in ((True, LIGHT, "light", 0.92), (False, SOUND, "noise", 0.0)):
        given = select(stimuli, during & (stimuli["light"] == light))
        bars = list(zip(given["start_s"] - start_s, given["end_s"] - given["start_s"], strict=True))
        style = {"color": color, "alpha": 0.85 if light else 0.4, "lw": 0, "transform": above}
        axes.broken_barh(bars, (height, 1 - height), label=label, **style)  # type: ignore[arg-type]


def draw_spectrogram(axes: Axes, samples: Samples, rate: int) -> None:
    width = round(rate * 0.01)
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples, width // 2), width)
    spectra = np.abs(np.fft.rfft(frames[:: rate // 1000] * np.hanning(width), 2 * width))
    level_db = 20 * np.log10(spectra.T + 1e-3)
    top_db = np.percentile(level_db, 99.9)
    extent = (0, len(samples) / rate, 0, rate / 2000)
    axes.imshow(
        level_db,
        "gray_r",
        vmin=top_db - RANGE_DB,
        vmax=top_db,
        aspect="auto",
        origin="lower",
        extent=extent,
    )
    axes.set(xlim=extent[:2], ylim=(0.3, min(TOP_HZ, rate / 2) / 1000), ylabel="Frequency (kHz)")
    axes.spines[["top", "right"]].set_visible(False)


def _draw_scores(axes: Axes, decisions: Table, sung: Table, start_s: float) -> None:
    scored = select(decisions, np.isin(decisions["onset_s"], sung["onset_s"]))
    offsets_s = sung["offset_s"][np.searchsorted(sung["onset_s"], scored["onset_s"])]
    spans = (scored["onset_s"] - start_s, offsets_s - start_s)
    axes.hlines(scored["threshold"], *spans, color="#9aa0a8", label="that syllable's threshold")
    for outcome, style in MARKERS.items():
        rows = scored["outcome"] == outcome
        at_s = scored["time_s"][rows] - start_s
        axes.scatter(at_s, scored["score"][rows], 28, label=outcome, zorder=3, **style)  # type: ignore[arg-type]
    axes.set(xlabel="Time (s)", ylabel="Predicted age (days)")
    axes.spines[["top", "right"]].set_visible(False)
