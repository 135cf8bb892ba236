"""Predicted ages from a model that never trained on the renditions that it is to compare."""

import pandas as pd

from ..age.regression import fit_age
from .results import Findings
from .study import Study, TooLittle, dark

FOLDS = 5
LEAST_DAYS, LEAST_RENDITIONS = 3, 100
BUNDLE = "bundle, on song outside its training days"
CROSS_FITTED = "readout refitted on 80% of the Off bouts, five times over"
OTHER_DAYS = "readout refitted on the other days"


def unseen_by_bundle(song: pd.DataFrame) -> pd.DataFrame:
    return song[~song["seen"] & song["predicted_age"].notna()]


def cross_fitted(study: Study, song: pd.DataFrame, found: Findings) -> pd.DataFrame:
    """Each bout, lit or not, scored by a readout of the Off renditions in four other fifths."""

    def refit(rows: pd.DataFrame) -> pd.DataFrame:
        fifths = (rows["bout"] % FOLDS == fold for fold in range(FOLDS))
        return pd.concat(_read(study, dark(rows[~held]), rows[held]) for held in fifths)

    return pd.concat([song[:0], *found.each("a new readout", song, refit).values()])


def days_held_out(
    study: Study, song: pd.DataFrame, days: list[int], found: Findings
) -> pd.DataFrame:
    """Those days, scored by a readout of all the others."""

    def refit(rows: pd.DataFrame) -> pd.DataFrame:
        held = rows["day"].isin(days)
        return _read(study, rows[~held], rows[held])

    return pd.concat([song[:0], *found.each("a new readout", song, refit).values()])


def _read(study: Study, taught: pd.DataFrame, asked: pd.DataFrame) -> pd.DataFrame:
    """By the age model that a bundle has, fitted anew."""
    if taught["day"].nunique() < LEAST_DAYS or len(taught) < LEAST_RENDITIONS:
        raise TooLittle(f"it needs {LEAST_RENDITIONS} renditions over {LEAST_DAYS} days to learn")
    model = fit_age(study.latents[taught.index], taught["age"].to_numpy())
    return asked.assign(predicted_age=model(study.latents[asked.index]))
