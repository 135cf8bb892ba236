"""A comparison's tables, from latents."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from .latents import Points
from .mmd import Matrix, kernel_means, less_rank_one, mmd
from .pictures import STEP_S
from .tutoring import candidates

COLUMNS = {
    "birds": "bird tutor rate_hz song_over_noise_db bouts syllables windows "
    "audio_s spoiled_s sampled_s",
    "bird_mmd": "view bird other mmd corrected",
    "nearest": "view bird tutor nearest tutor_mmd nearest_mmd rank candidates p_bouts",
    "tutoring": "view pupils tutors own_mmd chance_mmd pairings p",
    "type_mmd": "bird syllable other other_syllable mmd nearest",
    "motif_mmd": "bird position_ms other other_position_ms mmd corrected",
    "syllable_map": "bird file onset_s offset_s x y",
    "shotgun_map": "bird file onset_s strand position_ms x y",
    "notes": "note",
}
LEAST_RENDITIONS = 5  # of a type, from two bouts or more

_LEAST_TO_CORRECT = 5  # birds; the fit has a number for each, and would explain fewer away
_MOST_POINTS, _MOST_POSITIONS = 30_000, 1000
_POOLED = 3  # successive windows that count as one position


def bird_mmd(distances: pd.DataFrame, correct: bool) -> pd.DataFrame:
    birds = pd.DataFrame({"bird": distances.index})
    table = _pairs(birds, birds, distances.to_numpy())
    if correct and len(birds) >= _LEAST_TO_CORRECT:
        apart = np.where(np.eye(len(birds)), np.nan, distances)
        table["corrected"] = less_rank_one(apart).ravel()
    return table


def common_types(typed: Points) -> tuple[Points, list[str]]:
    """The renditions of types that have enough of them, and the names of the other types."""
    bouts = typed.rows.groupby(["bird", "syllable"])["bout"]
    enough = (bouts.transform("size") >= LEAST_RENDITIONS) & (bouts.transform("nunique") > 1)
    rare = typed.rows[~enough].groupby("bird", sort=False)["syllable"].unique()
    return typed[enough], [f"{', '.join(sorted(own))} of {bird}" for bird, own in rare.items()]


def type_mmd(typed: Points, width: float, rng: np.random.Generator) -> pd.DataFrame:
    """`nearest` marks, for each type, the nearest of each bird's."""
    types, distances = _collections(typed, "syllable", width, rng)
    table = _pairs(types, types, distances)
    least = table.groupby(["bird", "syllable", "other"])["mmd"].transform("min")
    return table.assign(nearest=table["mmd"] == least)


def motif_mmd(
    motifs: Points, tutors: Mapping[str, str], width: float, rng: np.random.Generator
) -> pd.DataFrame:
    """Each moment of the pupils' motifs against each of the tutors', or of all against all."""
    steps = len(motifs.rows.groupby(["bird", "position_ms"]))
    pool_ms = max(_POOLED, math.ceil(steps / _MOST_POSITIONS)) * round(STEP_S * 1000)
    pooled = motifs.rows.assign(position_ms=motifs.rows["position_ms"] // pool_ms * pool_ms)
    places, distances = _collections(Points(pooled, motifs.latents), "position_ms", width, rng)
    birds = [*places["bird"].unique()]
    tutors = {pupil: tutor for pupil, tutor in tutors.items() if {pupil, tutor} <= {*birds}}
    possible = candidates(birds, tutors)
    pupils = sorted(tutors, key=lambda pupil: possible.index(tutors[pupil]))
    down, across = _of(places, pupils or birds), _of(places, possible)
    distances = distances[np.ix_(down.index, across.index)]
    return _pairs(down, across, distances).assign(corrected=less_rank_one(distances).ravel())


def _of(places: pd.DataFrame, birds: Sequence[str]) -> pd.DataFrame:
    return pd.concat([places[places["bird"] == bird] for bird in birds])


def _collections(
    points: Points, key: str, width: float, rng: np.random.Generator
) -> tuple[pd.DataFrame, Matrix]:
    """Each bird's collections of points that share `key`, and the MMD between each two."""
    by = ["bird", key]
    names = _of(points.rows[by].drop_duplicates().sort_values(key), points.rows["bird"].unique())
    points = points.at_most(min(max(_MOST_POINTS // len(names), 20), 200), by, rng)
    groups = pd.MultiIndex.from_frame(names).get_indexer(pd.MultiIndex.from_frame(points.rows[by]))
    means = kernel_means(points.latents, groups, points.rows["bout"].to_numpy(), width)
    return names.reset_index(drop=True), mmd(means)


def _pairs(down: pd.DataFrame, across: pd.DataFrame, distances: Matrix) -> pd.DataFrame:
    across = across.add_prefix("other_").rename(columns={"other_bird": "other"})
    return down.merge(across, how="cross").assign(mmd=distances.ravel())
