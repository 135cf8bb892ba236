"""What the rules' own scores show: their course over the days, and hits against catches.

Both read the logged decisions. A decision's score was taken before its stimulus, so it is whole
even where our noise has spoilt the rendition's final answer, and it needs no age model.
"""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from .intervals import LEAST_BOUTS, Estimate, Levels, mean, slope
from .results import UNDATED, Findings, dates
from .study import Study, TooLittle

DAYS_AS_UNITS = 6  # from this many on, the scatter between days is known well enough to count


def score_course(study: Study, found: Findings, rng: np.random.Generator) -> None:
    series = [*_rules(study)]
    for rule, count in Counter(rule for rule, _, _ in series).items():
        if count > 1:
            found.note(f"{rule}: its score was defined in {count} ways, each a series of its own.")
    for rule, kind, made in series:
        dated = made["age"].notna().any()
        undated = {UNDATED: made["age"].isna() & dated}
        made = found.without(made, f"decisions of {rule}: {kind}", _unusable(made) | undated)
        if not dated:
            found.note(f"{rule}: these sessions have no dates, so each counts as a day.")
        made = made.assign(day=made["age" if dated else "session"].astype(int))
        for (syllable, day), rows in made.groupby(["syllable", "day"]):
            row = mean(rows["score"], rows["bout"]).summary()
            table = pd.DataFrame([row | {"mean": row["estimate"], "age": day if dated else np.nan}])
            table["date"] = dates(study, table["age"]) if dated else f"session {day + 1}"
            found.add(
                "scores", table, rule=rule, score=kind, syllable=syllable, renditions=len(rows)
            )
        found.effect("score_per_day", made, _trend, f"{rule}: {kind}")


def hits_against_catches(study: Study, found: Findings, rng: np.random.Generator) -> None:
    """Hits as they were drawn, given or not: which ones fail is not a matter of chance."""
    compared = False
    for rule, kind, made in _rules(study):
        made = made.assign(
            next_score=made[~made["repeat"]].groupby(["bout", "syllable"])["score"].shift(-1),
            hit=made["outcome"] == "hit",
        )
        drawn = made[made["outcome"].isin(["hit", "catch"])]
        if not drawn["hit"].any():
            continue
        reasons = {
            "no stimulus was reaching the bird, as in a dry run, a rehearsal or a disarmed box": (
                ~drawn["armed"]
            ),
            "its bundle was trained on that song": drawn["seen"],
        }
        what = f"hits and catches of {rule}: {kind}"
        drawn = found.without(drawn, what, reasons | _unusable(drawn))
        if failed := (drawn["hit"] & ~drawn["given"]).sum():
            found.note(
                f"{rule}: the stimulus of {failed:,} of {drawn['hit'].sum():,} hits was dropped. "
                "They count as hits, which brings the effect nearer to zero."
            )
        if drawn["hit"].nunique() == 2:
            compared, basis = True, f"{rule}: {kind}"
            found.effect("own_score", drawn, lambda rows: _against_catches(rows, "score"), basis)
            found.effect("next_score", drawn, lambda r: _against_catches(r, "next_score"), basis)
    if not compared:
        raise TooLittle("no rule with a score had both catches and hits that reached the bird")


def _rules(study: Study) -> Iterator[tuple[str, str, pd.DataFrame]]:
    if study.decisions.empty:
        raise TooLittle("no session has decisions of a rule with a score")
    for (rule, kind), made in study.decisions.groupby(["rule", "kind"]):
        yield rule, kind, made


def _unusable(made: pd.DataFrame) -> dict[str, pd.Series]:
    return {
        "a dropout or clipping damaged the rendition": made["damaged"],
        "our own sound covered the rendition": (made["outcome"] == "masked") & made["score"].isna(),
        "the score could not be measured": made["score"].isna(),
        "it was a repeat that noise on the rendition before would have covered": made["repeat"],
    }


def _trend(made: pd.DataFrame) -> Estimate:
    days = made["day"].nunique()
    if days < 2:
        raise TooLittle("it needs two days")
    # Pitch has a daily rhythm, so days are compared at the same hours, if they share any.
    hours = (made["age"].fillna(0) % 1 * 8).astype(int)
    others = [Levels(hours)] if made.groupby(hours)["day"].nunique().max() > 1 else []
    units = ["bout", "day"] if days >= DAYS_AS_UNITS else ["bout"]
    trends = [slope(made["score"], made["day"], made[unit], *others) for unit in units]
    return max(trends, key=lambda trend: trend.error)


def _against_catches(drawn: pd.DataFrame, column: str) -> Estimate:
    drawn = drawn.dropna(subset=column)
    if min(drawn["bout"][drawn["hit"] == hit].nunique() for hit in (True, False)) < LEAST_BOUTS:
        raise TooLittle(f"it needs hits in {LEAST_BOUTS} bouts, and catches in as many")
    others = [Levels(drawn["age"].fillna(drawn["session"]).astype(int))]
    if column != "score":
        others.append((drawn["score"] - drawn["score"].mean()) / (drawn["score"].std() or 1))
    return slope(drawn[column], drawn["hit"], drawn["bout"], *others)
