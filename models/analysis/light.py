"""What light does to maturity and to variability (Brudner 2021, appendix B.2).

Light comes only once song is under way, and perhaps only in some hours, so lit renditions differ
from dark ones even if light does nothing. They are therefore compared with the renditions under
catches, at the same places in the bout, in the same hours and on the same days.
"""

import numpy as np
import pandas as pd

from . import readout
from .entropy import Fitted
from .forward import LEAST_RENDITIONS
from .intervals import LEAST_BOUTS, Estimate, Levels, slope
from .results import ALL, UNDATED, Findings
from .study import Study, TooLittle, dark

_PLACES_S = np.r_[np.arange(0.25, 4, 0.25), 4, 5, 6, 8, 12]
_STRATA = ("day", "whole_hour", "place")
_LEAST_CAUGHT = 0.25  # of the number of lit bouts


def light(study: Study, found: Findings, rng: np.random.Generator) -> None:
    everything = study.renditions
    if (everything["light"] == "off").all():
        unreached = {"dry", "rehearsal"} & set(study.inputs.get("kind", ()))
        why = "; the light of a dry run or a rehearsal does not reach the bird" * bool(unreached)
        raise TooLittle(f"no song was under light{why}")
    marks = {name: everything["light"] == name for name in ("on", "partial", "off")}
    counts = pd.DataFrame(marks | {"catch": marks["off"] & everything["catch"]})
    found.add("light", counts.groupby(everything["syllable"], observed=True).sum().reset_index())
    if not marks["on"].any():
        raise TooLittle("no rendition was wholly lit")
    song = study.dated()
    reasons = {UNDATED: everything["age"].isna(), "they were only partly lit": marks["partial"]}
    found.without(everything[[]], "renditions", reasons)
    song = song[song["light"] != "partial"]
    song = song.assign(
        lit=song["light"] == "on",
        whole_hour=song["hour"].astype(int),
        place=np.searchsorted(_PLACES_S, song["place_s"]),
    )
    song["light_day"] = song["day"].isin(song["day"][song["lit"]].unique())
    lit_bouts, caught = (song["bout"][song[key]].nunique() for key in ("lit", "catch"))
    by_catches = caught >= max(LEAST_BOUTS, _LEAST_CAUGHT * lit_bouts)
    song["compared"] = song["light_day"] & (song["lit"] | song["catch"] | (not by_catches))
    control = "against catches" if by_catches else "against Off"
    if not by_catches:
        found.note("There were too few catches, so On is compared with Off at the same places.")

    unmatched = {
        "no song was lit on their day": ~song["light_day"],
        "they were dark, but not under a catch": ~song["compared"],
        "their day, hour or place in the bout had only light, or only dark": _unmatched(song),
    }
    found.without(song[[]], "On and Off renditions, from the matched measures", unmatched)

    def entropy_change(rows: pd.DataFrame) -> Estimate:
        fitted = Fitted.of(_matched(rows), study).song
        if fitted["lit"].sum() < LEAST_RENDITIONS:
            raise TooLittle(f"fewer than {LEAST_RENDITIONS} lit renditions on well-sung days")
        return _contrast(fitted, "surprise")

    found.effect("entropy_change", song[song["compared"]], entropy_change, control)
    with found.attempt("No effect on predicted age"):
        study.aged()
        _maturity(*_honestly_scored(study, song, found), control, found)


def _honestly_scored(study: Study, song: pd.DataFrame, found: Findings) -> tuple[pd.DataFrame, str]:
    unseen = readout.unseen_by_bundle(song)
    if unseen["light_day"].sum() < song["light_day"].sum():
        refitted = readout.cross_fitted(study, song, found)
        if refitted["lit"].any():
            return refitted, readout.CROSS_FITTED
    if not unseen["lit"].any():
        raise TooLittle("the bundle was trained on this song; add more days, for a new readout")
    return unseen, readout.BUNDLE


def _maturity(song: pd.DataFrame, model: str, control: str, found: Findings) -> None:
    def thesis(rows: pd.DataFrame) -> Estimate:
        _need_both(rows)
        return slope(
            rows["predicted_age"], rows["lit"], rows["bout"], rows["age"] - rows["age"].min()
        )

    found.effect("b2_days", song[song["light_day"]], thesis, f"against all Off; {model}")
    matched = found.effect(
        "b2_matched_days",
        song[song["compared"]],
        lambda rows: _contrast(_matched(rows), "predicted_age"),
        f"{control}; {model}",
    )
    # A predicted age may move less than a day for each day that he grows, and shrink effects alike.
    off, in_growth = dark(song), {}
    for syllable in [name for name in matched if name != ALL]:
        rows = off[off["syllable"] == syllable]
        if rows["day"].nunique() >= readout.LEAST_DAYS:
            b1 = slope(rows["predicted_age"], rows["age"], rows["bout"])
            if b1.value > 5 * b1.error:
                in_growth[syllable] = matched[syllable].over(b1)
    found.record("b2_over_b1_days", in_growth, f"{control}; {model}")


def _matched(song: pd.DataFrame) -> pd.DataFrame:
    _need_both(song := _with_both(song))
    return song


def _with_both(song: pd.DataFrame) -> pd.DataFrame:
    """Without the days, hours and places that had only light, or only dark."""
    for stratum in _STRATA:
        song = song[song.groupby(stratum)["lit"].transform("nunique") == 2]
    return song


def _unmatched(song: pd.DataFrame) -> pd.Series:
    unmatched = pd.Series(True, song.index)
    for _, rows in song[song["compared"]].groupby("syllable", observed=True):
        unmatched[_with_both(rows).index] = False
    return unmatched


def _contrast(song: pd.DataFrame, column: str) -> Estimate:
    _need_both(song)
    return slope(song[column], song["lit"], song["bout"], *(Levels(song[key]) for key in _STRATA))


def _need_both(song: pd.DataFrame) -> None:
    if min(song["bout"][song["lit"] == lit].nunique() for lit in (True, False)) < LEAST_BOUTS:
        raise TooLittle(f"it needs {LEAST_BOUTS} lit bouts and {LEAST_BOUTS} comparable dark ones")
