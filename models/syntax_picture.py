"""Two transition tables and their difference, as a picture."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from rig.errors import SongrigError
from rig.newfile import new_file

from .song_picture import INK
from .syntax import Comparison

FORMATS = (".png", ".pdf", ".svg")

_MOST_PRINTED = 20  # syllables; with more, the cells are too small for numbers


def draw_syntax(comparison: Comparison, path: Path) -> None:
    if path.suffix.lower() not in FORMATS:
        raise SongrigError(f"{path}: a picture's name must end in {', '.join(FORMATS)}")
    names = comparison.syllables
    a, b = (100 * table for table in comparison.probabilities)
    both = a.any(axis=1, keepdims=True) & b.any(axis=1, keepdims=True)
    entropies = comparison.entropies
    panels = (
        (f"A: entropy {entropies[0]:.3f}", a, "Greys", 0),
        (f"B: entropy {entropies[1]:.3f}", b, "Greys", 0),
        ("B less A", (b - a) * both, "RdBu_r", -100),
    )
    inches = min(max(3.6, 0.33 * len(names)), 8)
    figure = Figure(figsize=(3 * inches, inches + 0.6), dpi=130, layout="constrained")
    ticks = {"ticks": range(len(names)), "labels": [name[:12] for name in names]}
    for axes, (title, table, colours, least) in zip(figure.subplots(1, 3), panels, strict=True):
        axes.imshow(table, colours, vmin=least, vmax=100)
        axes.set_xticks(**ticks, parse_math=False, rotation=90 * (max(map(len, names)) > 2))
        axes.set_yticks(**ticks, parse_math=False)
        axes.set(title=title, xlabel="Following syllable", ylabel="Leading syllable")
        for row in np.flatnonzero(np.isnan(table[:, 0])):
            axes.axhspan(row - 0.5, row + 0.5, color="#f6e8c3", lw=0)
            middle = (len(names) - 1) / 2
            axes.text(middle, row, "covered by noise", ha="center", va="center", color=INK, size=8)
        for row, column in np.argwhere((np.abs(table) > 0.5) & (len(names) <= _MOST_PRINTED)):
            share = table[row, column]
            ink = "white" if abs(share) > 55 else INK
            axes.text(column, row, f"{share:.0f}", ha="center", va="center", color=ink, size=8)
    score = comparison.scores["weighted_unpenalized"]
    similarity = "undefined" if score is None else f"{score:.4f}"
    figure.suptitle(f"Transitions (%). Weighted, unpenalized similarity: {similarity}")
    with new_file(path) as draft:
        figure.savefig(draft, format=path.suffix[1:].lower())
