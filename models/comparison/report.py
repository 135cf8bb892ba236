"""A comparison's folder: its tables, its page, and each figure as a PDF."""

from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure

from rig import __version__
from rig.csvfile import write_csv

from ..analysis.figures import STYLE
from ..analysis.report import show
from ..page import Page
from . import figures
from .figures import Tables

_HEADINGS = {
    "rate_hz": "Rate (Hz)",
    "song_over_noise_db": "Song over noise (dB)",
    "audio_s": "Audio given (s)",
    "spoiled_s": "Lit, covered or damaged (s)",
    "sampled_s": "Sampled (s)",
    "tutor_mmd": "MMD to tutor",
    "nearest_mmd": "MMD to nearest",
    "own_mmd": "MMD to own tutor",
    "chance_mmd": "By chance",
    "p_bouts": "p, by bout",
    "p": "p",
}


def headlines(tables: Tables) -> Iterator[str]:
    for row in tables["nearest"].query("view == 'both'").itertuples():
        line = f"{row.bird} is nearest to {row.nearest}"
        if row.nearest == row.tutor:
            line += ", his own tutor" + " and the only candidate" * (row.candidates == 1)
        elif pd.notna(row.tutor):
            line += f"; his tutor {row.tutor} is number {row.rank} of {row.candidates}"
        yield f"{line}."
    for row in tables["tutoring"].query("view == 'both' and pairings > 1").itertuples():
        yield (
            f"Across birds, pupils are {row.own_mmd:.3f} from their own tutors, against "
            f"{row.chance_mmd:.3f} by chance (p = {row.p:.2g})."
        )


def write_report(tables: Tables, out: Path) -> None:
    for name, table in tables.items():
        columns = {key: _column(table[key]).to_numpy() for key in table}
        write_csv(out / f"{name}.csv", [columns])
    page = Page("Who sings like whom")

    def add(draw: Callable[[Tables], Figure], caption: str) -> None:
        with rc_context(STYLE):
            show(page, draw(tables), caption, out / draw.__name__)

    for line in headlines(tables):
        page.text(line)
    for note in tables["notes"]["note"]:
        page.warning(note)
    if len(tables["tutoring"]):
        page.heading("Pupils and tutors")
        add(figures.own_tutor, "Each pupil's MMD from every bird who might have tutored him.")
        page.text(
            "The test of tutoring: the true pairing against the other ways to pair pupils with "
            "tutors. A tutor's pupils are one unit. Quote the row for both views."
        )
        _table(page, tables["tutoring"])
        page.text(
            "For one pupil, a small p says that more bouts would leave his tutor nearest. It does "
            "not show tutoring, since any bird is nearest to someone."
        )
        _table(page, tables["nearest"].query("view == 'both'").drop(columns="view"))
    page.heading("Birds")
    add(figures.birds, "MMD between whole songs. Darker is more alike.")
    _table(page, tables["birds"])
    if len(tables["motif_mmd"]):
        page.heading("Motifs")
        add(
            figures.motifs,
            "Each moment of one motif against each of another; time runs down and to the right. A "
            "red diagonal is a shared stretch. A motif may start anywhere, so it may wrap round.",
        )
    if len(tables["type_mmd"]):
        page.heading("Syllable types")
        add(figures.types, "MMD between labelled types. Darker is more alike.")
    if len(tables["syllable_map"]):
        page.heading("Maps")
        add(figures.maps, "UMAP of the latents. A dot is a syllable, and a line is one motif.")
    page.text(f"Made by songrig {__version__}.")
    page.write(out / "report.html")


def _column(values: pd.Series) -> pd.Series:
    if values.name in ("p", "p_bouts"):  # which six decimals would round to nothing
        return values.map("{:.3g}".format, na_action="ignore").astype(object).fillna("")
    return values if pd.api.types.is_numeric_dtype(values) else values.fillna("")


def _table(page: Page, table: pd.DataFrame) -> None:
    page.table([_HEADINGS.get(key, key.capitalize()) for key in table], table.to_numpy().tolist())
