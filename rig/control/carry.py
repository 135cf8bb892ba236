"""What a run takes over from the one before it, so that a restart changes nothing for the bird."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Self

import numpy as np

from rig.audio.feed import Anchor, Gaps
from rig.control.earlier import local_time
from rig.control.experiment import Experiment
from rig.control.operator import model_change
from rig.control.rescore import rescored_windows
from rig.outputs.dose import DAY_S, Dose
from rig.outputs.stimulus import GIVEN
from rig.protocol.decision import Decision
from rig.protocol.judge import Judge, Memory
from rig.protocol.schema import Protocol, Rule
from rig.protocol.scores import Scorer
from rig.protocol.yoke import Yoke
from rig.session import tables
from rig.session.events import rows_of, select
from rig.session.header import Header
from rig.session.reader import Session
from rig.work.bar import Advance, bar

SCORING = (
    "on",
    "at_ms",
    "syllables",
    "after",
    "score",
    "span_ms",
    "range_hz",
    "latent",
    "direction",
)


@dataclass(frozen=True)
class Carry:
    seed: int
    previous: str = ""
    disarmed: bool = False
    memories: dict[str, Memory] = field(default_factory=dict)
    yokes: dict[str, Yoke] = field(default_factory=dict)
    doses: dict[str, list[Dose]] = field(default_factory=dict)

    @classmethod
    def of(cls, header: Header) -> Self:
        """What a session began with."""
        return cls(
            header.seed,
            header.previous,
            header.disarmed,
            {name: Memory(**memory) for name, memory in header.memories.items()},
            {name: Yoke(**yoke) for name, yoke in header.yokes.items()},
            {name: [Dose(**dose) for dose in doses] for name, doses in header.doses.items()},
        )

    def onto(self, header: Header) -> Header:
        return replace(header, **asdict(self))


def carry_from(
    session: Session,
    experiment: Experiment,
    scorers: Mapping[str, Scorer],
    started: str,
    say: Callable[[str], None],
) -> Carry:
    began = Carry.of(session.header)
    with bar("Reading its decisions", session.length, say) as advance:
        judges, bundle = _as_they_ended(session, began, advance)
    ended = session.times(np.array([session.length]))[0].item()
    now_s = session.duration_s + max(0, (local_time(started) - ended).total_seconds())
    same_bundle = bundle == (experiment.bundle.id if experiment.bundle else "")
    memories, rescored = {}, None
    for rule in experiment.protocol.rules:
        judge = judges.get(rule.name)
        memory = judge.memory(now_s) if judge else Memory()
        if rule.match_share and not (judge and same_bundle and same_scores(judge.rule, rule)):
            rescored = rescored or rescored_windows(session, experiment, scorers)
            fresh = rescored[rule.name]
            memory = replace(memory, scores=fresh.scores, corrections=fresh.corrections)
        memories[rule.name] = memory
    yokes = {
        name: replace(yoke, elapsed_s=yoke.elapsed_s + session.duration_s)
        for name, yoke in began.yokes.items()
    }
    # This serves a rehearsal. Whether a real box is disarmed is in its ledger.
    orders = [each.kind for each in session.events("requests") if each.kind in ("arm", "disarm")]
    disarmed = orders[-1] == "disarm" if orders else began.disarmed
    return Carry(began.seed, session.name, disarmed, memories, yokes, _doses(session, began))


def same_scores(one: Rule, other: Rule) -> bool:
    """Whether the one's percentile windows serve the other. A user's code may have changed."""
    keys = (*SCORING, "match_share", "matches_low")
    return not one.has_own_score and all(getattr(one, key) == getattr(other, key) for key in keys)


def _as_they_ended(
    session: Session, began: Carry, advance: Advance
) -> tuple[dict[str, Judge], str]:
    """The session's judges, and the id of its last bundle."""
    judges = {
        rule.name: Judge(rule, session.rate, 0, began.memories.get(rule.name, Memory()))
        for rule in Protocol.parse(session.header.protocol, session.path, stored=True).rules
    }
    bundle, read = session.header.bundle, 0
    gaps = Gaps(session.rate)
    logged = map(session.events, ("decisions", "requests", "anchors"))
    for event in heapq.merge(*logged, key=lambda event: event.at):
        advance(event.at - read)
        read = event.at
        if isinstance(event, Decision):
            judges[event.rule].recall(event)
        elif isinstance(event, Anchor):
            gap = gaps.before(event)
            for judge in judges.values():
                judge.skip(gap)
        elif event.kind == "model":
            bundle, windows = model_change(event)
            for name, judge in judges.items():
                judge.refill(windows[name])
    return judges, bundle


def _doses(session: Session, began: Carry) -> dict[str, list[Dose]]:
    doses = defaultdict(list, began.doses)
    of_dose = [each.name for each in fields(Dose)]
    stimuli = tables.last_word(
        session.table("stimuli", "id", "output", "light", "status", *of_dose)
    )
    for row in rows_of(select(stimuli, stimuli["light"] & np.isin(stimuli["status"], GIVEN))):
        doses[row["output"]].append(Dose(*(row[key] for key in of_dose)))
    return {
        output: [dose for dose in given if dose.clock_s > given[-1].clock_s - DAY_S]
        for output, given in doses.items()
    }
