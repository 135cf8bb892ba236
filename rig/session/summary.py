"""A session in a few lines."""

from collections import Counter
from collections.abc import Iterator
from datetime import timedelta

import numpy as np

from rig.outputs.stimulus import GIVEN
from rig.session import tables
from rig.session.events import Table, select
from rig.session.header import KIND_NOTICES
from rig.session.reader import Session

DOSE_COLUMNS = ("id", "output", "status", "light", "duration_ms", "pulses")


def summary(session: Session) -> Iterator[str]:
    songs = len(np.unique(session.table("song", "bout")["bout"]))
    yield (
        f"{session.path}: {timedelta(seconds=round(session.duration_s))} of audio, "
        f"{how_many(songs, 'song')}, "
        f"{how_many(len(session.table('renditions', 'at')['at']), 'sound')}, "
        f"{how_many(len(tables.faults(session)['source']), 'fault')}"
    )
    decisions = session.table("decisions", "rule", "outcome")
    stimuli = tables.last_word(session.table("stimuli", *DOSE_COLUMNS))
    for rule in np.unique(decisions["rule"]):
        yield f"  rule {rule}: {outcomes(select(decisions, decisions['rule'] == rule))}"
    for output in np.unique(stimuli["output"]):
        yield f"  {output}: {dose(select(stimuli, stimuli['output'] == output))}"
    if len(stimuli["output"]) and not session.header.reached_bird:
        yield f"  {KIND_NOTICES[session.header.kind]}"


def how_many(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def outcomes(decisions: Table) -> str:
    counts = Counter(decisions["outcome"].tolist())
    if not counts:
        return "no decisions"
    listed = ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common())
    if counts["warmup"] > counts.total() / 2:
        listed += "; mostly still warming up (a rule's `warmup` counts each syllable by itself)"
    return listed if (rate := hit_rate(counts)) is None else f"{listed}; hit rate {rate:.1%}"


def hit_rate(outcomes: Counter[str]) -> float | None:
    """Among the decisions that could have been hits, but for the song or the draw."""
    judged = outcomes.total() - outcomes["warmup"] - outcomes["off"]
    return outcomes["hit"] / judged if judged else None


def dose(stimuli: Table, power_mw: float | None = None) -> str:
    if not len(stimuli["status"]):
        return "no stimuli"
    given = np.isin(stimuli["status"], GIVEN)
    seconds = (stimuli["duration_ms"] * stimuli["pulses"])[given].sum() / 1000
    kind = "light" if stimuli["light"].any() or power_mw else "sound"
    energy = f" ({seconds * power_mw:.0f} mJ)" if power_mw else ""
    dropped = "".join(f"; {n} {s}" for s, n in Counter(stimuli["status"][~given].tolist()).items())
    return f"{given.sum()} stimuli, {seconds:.1f} s of {kind}{energy}{dropped}"
