"""Labels in text, under the names that their programs and `songrig train` look for."""

import csv
import math
from collections.abc import Iterable, Sequence
from pathlib import Path

from rig.csvfile import FORMULA_STARTS
from rig.ear.segmenter.bands import RANGE_HZ
from rig.protocol.pattern import UNKNOWN
from rig.session.events import rows_of
from rig.session.export.excerpts import Excerpt

_RAVEN_COLUMNS = (
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)"),
    *("High Freq (Hz)", "Begin File", "Annotation", "Predicted Age", "Lit", "Noise", "Damaged"),
)


def audacity(wav: Path, excerpt: Excerpt) -> list[str]:
    sounds = list(rows_of(excerpt.sounds))
    names = [_label(sound["syllable"]) for sound in sounds]
    rows = ([*_times(sound), name] for sound, name in zip(sounds, names, strict=True))
    _write(wav.with_suffix(".txt"), rows)
    return names


def raven(wav: Path, excerpt: Excerpt) -> list[str]:
    """The boxes span the band that the ear listens to: they are no measure of the sound."""
    band = (RANGE_HZ[0], min(RANGE_HZ[1], excerpt.rate / 2))
    rows: list[Sequence[object]] = [_RAVEN_COLUMNS]
    names = []
    for number, sound in enumerate(rows_of(excerpt.sounds), 1):
        name = _label(sound["syllable"])
        if len(name) > 1 and name.startswith(FORMULA_STARTS):  # These tables end up in Excel.
            name = f"'{name}"
        names.append(name)
        place = (number, "Spectrogram 1", 1, *_times(sound), *band, wav.name)
        age, lit = (
            "" if math.isnan(sound[key]) else round(sound[key], 3)
            for key in ("predicted_age", "lit")
        )
        rows.append((*place, name, age, lit, int(sound["noise"]), int(sound["damaged"])))
    _write(wav.with_suffix(".Table.1.selections.txt"), rows)
    return names


def _times(sound: dict[str, float]) -> tuple[str, str]:
    return f"{sound['onset_s']:.6f}", f"{sound['offset_s']:.6f}"


def _label(name: str) -> str:
    return "?" if name == UNKNOWN else " ".join(name.split())


def _write(path: Path, rows: Iterable[Sequence[object]]) -> None:
    with path.open("x", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter="\t", lineterminator="\n").writerows(rows)
