"""The scores that rules logged. Each was taken before its own stimulus could spoil it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import date

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rig.ear.bundle import Bundle
from rig.outputs.stimulus import GIVEN
from rig.protocol.schema import Protocol
from rig.session import series, tables
from rig.session.events import select
from rig.session.reader import Session
from rig.session.stretch import Stretch

from ..progress import Progress
from .study import ages_at, seen_by

_ECHO_S = 0.03  # a sound that begins this soon after our noise may be taken for part of it
_SAME_ONSET_DAYS = 0.015 / 86_400


def read_decisions(
    stretches: Sequence[Stretch], origin: date, say: Callable[[str], None]
) -> pd.DataFrame:
    """Those that were made in these stretches, as `Study.decisions` describes them."""
    spans: dict[Session, list[tuple[int, int]]] = defaultdict(list)
    for stretch in stretches:
        spans[stretch.session].append((stretch.start, stretch.stop))
    parts = []
    for number, session in enumerate(Progress(say).each("Reading decisions", [*spans])):
        if len(made := _of_session(session, np.array(spans[session]), origin)):
            parts.append(made.assign(session=number))
    if not parts:
        return pd.DataFrame()
    defined = defaultdict(set)
    for made in parts:
        for rule, definition in made[["rule", "kind"]].drop_duplicates().to_numpy():
            defined[rule].add(definition)
    decisions = pd.concat(parts, ignore_index=True)
    for rule, definitions in defined.items():
        rows = decisions["rule"] == rule
        decisions.loc[rows, "kind"] = decisions["kind"][rows].map(series.labels(definitions).get)
    decisions["bout"] = decisions.groupby(["session", "bout"]).ngroup()
    return decisions.assign(repeat=_repeats(decisions))


def with_distinct_names(decisions: pd.DataFrame, renditions: pd.DataFrame) -> pd.DataFrame:
    """Bundles that were trained apart may give one letter to different syllables. Where the
    `renditions`, all named by one bundle, show this, each use of the letter gets its own name."""
    if decisions.empty or decisions["bundle"].nunique() < 2:
        return decisions
    logged, heard = (
        table[[*columns, "age"]].dropna().sort_values("age")
        for table, columns in ((decisions, ["syllable", "bundle"]), (renditions, ["syllable"]))
    )
    pairs = pd.merge_asof(
        logged, heard, "age", suffixes=("", "_now"), tolerance=_SAME_ONSET_DAYS, direction="nearest"
    ).dropna()
    usual = pairs.value_counts(["syllable", "bundle", "syllable_now"]).reset_index()
    meanings = usual.drop_duplicates(["syllable", "bundle"]).groupby("syllable")["syllable_now"]
    names = decisions["syllable"]
    ambiguous = names.map(meanings.nunique()) > 1
    return decisions.assign(
        syllable=names.mask(ambiguous, names + " of bundle " + decisions["bundle"])
    )


def _repeats(decisions: pd.DataFrame) -> NDArray[np.bool_]:
    """The renditions that noise would have covered, had the same syllable just before been hit.

    The two `e`s of `ee` differ. If the second counted only when the first had no noise, hits would
    differ from catches, and days with noise from days without.
    """
    repeats = np.zeros(len(decisions), bool)
    reach_s = decisions.groupby("rule")["noise_s"].transform("max") + _ECHO_S
    noisy = decisions.assign(until_s=decisions["due_s"] + reach_s).dropna(subset="until_s")
    for _, rows in noisy.groupby(["rule", "syllable", "session"]):
        covered_until_s = -np.inf
        for row, onset_s, until_s in rows[["onset_s", "until_s"]].itertuples(name=None):
            if onset_s < covered_until_s:
                repeats[row] = True
            else:
                covered_until_s = until_s
    return repeats


def _of_session(session: Session, spans: tables.Spans, origin: date) -> pd.DataFrame:
    """`kind` holds each score's definition, which is given a name once all are known."""
    protocol = Protocol.parse(session.header.protocol, session.path, stored=True)
    rules = [rule for rule in protocol.rules if rule.score]
    made = pd.DataFrame(tables.decisions(session))
    made = made[made["rule"].isin([rule.name for rule in rules])].dropna(subset="onset_s")
    samples = np.rint(made[["onset_s", "time_s"]].to_numpy() * session.rate).astype(int)
    wanted = _within(samples[:, 0], spans)
    made, samples = made[wanted], samples[wanted]
    if made.empty:
        return made
    times, heard = session.times(samples[:, 0]), session.table("renditions", "onset", "bundle")
    heard = select(heard, heard["bundle"] != "")
    latest = np.searchsorted(heard["onset"], samples[:, 0], "right") - 1
    bundles = np.append(heard["bundle"], session.header.bundle)[latest]
    kinds, seen = np.empty(len(made), object), np.zeros(len(made), bool)
    for name in set(bundles.tolist()):
        for rule in rules:
            rows = (bundles == name) & (made["rule"] == rule.name).to_numpy()
            kinds[rows] = pd.Series([series.definition(rule, session.path, name)]).to_numpy()
            if rule.score == "predicted_age" and rows.any():
                model = Bundle.open(session.path / f"{name}.bundle")
                seen[rows] = seen_by(model, ages_at(times[rows], model.hatch or origin))
    damaged = tables.share_under(samples, tables.damage(session)) > 0
    made = made.assign(
        kind=kinds,
        bundle=bundles,
        noise_s=made["rule"].map(_noise_s(session)).astype(float),
        score=made["score"].mask(damaged),
        damaged=damaged,
        age=ages_at(times, origin),
        seen=seen,
    )
    for column in ("rule", "syllable", "outcome", "bundle"):  # one string for all of its rows
        made[column] = made[column].map({text: text for text in made[column].unique()})
    return made.assign(**_consequences(session, made))


def _noise_s(session: Session) -> pd.Series:
    """For each rule that played a sound, how long after it was due that usually ended."""
    stimuli = pd.DataFrame(tables.stimuli(session))
    sounds = stimuli[~stimuli["light"] & stimuli["status"].isin(GIVEN)]
    return (sounds["end_s"] - sounds["due_s"]).groupby(sounds["rule"]).median()


def _consequences(session: Session, made: pd.DataFrame) -> dict[str, NDArray[np.bool_]]:
    if not session.header.reached_bird:
        return dict.fromkeys(("armed", "given"), np.zeros(len(made), bool))
    stimuli, faults = pd.DataFrame(tables.stimuli(session)), pd.DataFrame(tables.faults(session))
    keys = ["rule", "due_s"]
    given = pd.MultiIndex.from_frame(stimuli.loc[stimuli["status"].isin(GIVEN), keys])
    made = made.assign(given=pd.MultiIndex.from_frame(made[keys]).isin(given))
    # Whole periods are left out, catches and all. Leaving out single hits would bias the rest.
    working = made.groupby(["rule", made["age"].fillna(0) // 1])["given"].transform("any")
    disarmed_s = faults.loc[faults["source"] == "operator", ["start_s", "end_s"]].fillna(np.inf)
    armed = working & ~_within(made["time_s"].to_numpy(), disarmed_s.to_numpy())
    return {"armed": armed.to_numpy(), "given": made["given"].to_numpy()}


def _within(points: NDArray[np.number], spans: NDArray[np.number]) -> NDArray[np.bool_]:
    """The spans do not overlap."""
    return np.asarray(np.searchsorted(np.sort(spans, axis=None), points, "right") % 2 == 1)
