from json import dumps
from math import isnan
from pathlib import Path

from rig.cli.screen import say
from rig.newfile import refuse_existing


def syntax(
    labels_a: Path,
    labels_b: Path,
    /,
    *,
    json: bool = False,
    out: Path | None = None,
    pause_ms: float = 1000,
) -> None:
    """Compare the order of syllables in two sets of song.

    Args:
        labels_a: A label file or folder, a table from `score` or `export`, or a session.
        labels_b: The same for the other set.
        json: Print one JSON object instead of tables.
        out: A new picture of the transitions: .png, .pdf or .svg.
        pause_ms: A silence this long ends a bout.
    """
    from rig.models.sequences import read_syntax
    from rig.models.syntax import Comparison

    if out:
        refuse_existing(out)
    comparison = Comparison(read_syntax(labels_a, pause_ms), read_syntax(labels_b, pause_ms))
    if out:
        from rig.models.syntax_picture import draw_syntax

        draw_syntax(comparison, out)
    if json:
        say(dumps(comparison.summary(), allow_nan=False))
        return
    names = comparison.syllables
    width = max(7, *(len(name) + 1 for name in names))
    sides = zip("AB", (labels_a, labels_b), (comparison.a, comparison.b), strict=True)
    for n, (letter, path, side) in enumerate(sides):
        entropy = comparison.entropies[n]
        order = f"entropy {entropy:.4f}, stereotypy {1 - entropy:.4f}"
        say(f"{letter}: {path}")
        say(
            f"{side.renditions.total():,} renditions, {side.transitions.total():,} transitions; "
            + ("entropy unknown" if isnan(entropy) else order)
        )
        if side.covered:
            say(
                f"The rig's own noise covered {side.covered:,} stretches of song, and the "
                f"{side.left_out:,} transitions into and out of them are left out. The percentages "
                "are estimated from where no noise came, as after catches."
            )
        if unknown := comparison.unknown[n]:
            say(
                f"Unknown (?), as noise hid too much: what follows {', '.join(sorted(unknown))}. "
                "Entropies and scores leave these rows out on both sides."
            )
        rows = [["% then", *names]]
        for name, shares in zip(names, comparison.probabilities[n], strict=True):
            cells = ("?" if isnan(s) else f"{100 * s:.1f}" if s else "." for s in shares)
            rows.append([name, *cells])
        say("".join("".join(cell.rjust(width) for cell in row) + "\n" for row in rows))
    for name, score in comparison.scores.items():
        say(f"{name:24}{'undefined' if score is None else f'{score:.5f}'}")
