"""Making a session's decisions again from its audio: to check the log, or to preview a change."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from operator import itemgetter
from pathlib import Path

import numpy as np

from rig.audio.convert import resampled
from rig.audio.feed import Anchor, Mask, Piece, VirtualSound
from rig.control.carry import Carry, same_scores
from rig.control.experiment import Experiment
from rig.control.hearing import Hearing, in_steps
from rig.control.logged_ear import LoggedEar
from rig.control.operator import take_up
from rig.control.timetable import timetables
from rig.ear.bundle import Bundle
from rig.ear.heard import Early, Rendition
from rig.outputs.clock import AudioClock
from rig.outputs.dispatcher import Dispatcher
from rig.protocol.schema import Protocol
from rig.protocol.scores import Scorer, scorer
from rig.session.events import Collector, Fault, Request, Table, select
from rig.session.reader import Session
from rig.settings import read_text
from rig.work.bar import bar

TOLERANCE = 1e-3
"""Of a score, between two processors' arithmetic."""

_VITAL = ("audio", "microphone", "log", "operator")
"""A fault of these sources stopped all stimuli. The operator's is being disarmed."""

Note = Anchor | Request | Fault | VirtualSound


@dataclass(frozen=True)
class Replay:
    experiment: Experiment
    rate: int
    hours: Iterator[Collector]
    """The events of each of the session's files, heard when they are asked for, and only once.
    Their sample clock is of `rate`, and their stimuli are virtual."""
    from_log: bool
    """The renditions are the logged ones, since the ear that cut them is gone."""


def replay(
    session: Session,
    protocol: Path | None = None,
    model: Path | None = None,
    say: Callable[[str], None] = lambda line: None,
) -> Replay:
    """With a `model`, that one is used throughout; without, the session's changes are followed."""
    experiment = experiment_of(session, protocol, model)
    rate = experiment.bundle.rate if experiment.bundle else session.rate
    carry = Carry.of(session.header)
    unchanged = _unchanged(session, experiment)
    if protocol or model:
        carry = _fitted(carry, set() if model else unchanged)
    if protocol:
        yokes = timetables(experiment, session.header.started, carry.yokes)
        carry = replace(carry, yokes=yokes)
    # A session may come from anyone, so the code of its scores is run only when the user names it.
    scorers = experiment.scorers(rate) if protocol else _as_logged(session, experiment, rate)
    previewing = bool(protocol or model)
    from_log = session.header.had_old_ear and not previewing
    ear = LoggedEar(session) if from_log else experiment.ear(rate)
    rules = experiment.rules(rate, carry.seed, scorers, carry.memories, carry.yokes)
    dispatcher = Dispatcher(
        experiment.protocol.rules, experiment.outputs, rate, AudioClock(rate), earlier=carry.doses
    )

    rules.as_in_0_2 = from_log
    hearing, troubles = Hearing(ear), dict[str, str]()

    def turn(piece: Piece | Note) -> list[object]:
        if isinstance(piece, Request):
            if piece.kind == "model" and not model:
                take_up(piece, session.path, ear, rules, unchanged if protocol else rules.judges)
            return []
        if isinstance(piece, Fault):
            troubles[piece.source] = piece.message
            dispatcher.hold(next(filter(None, troubles.values()), None))
            return []
        if isinstance(piece, Anchor):
            dispatcher.follow(piece)
        heard = hearing.take_in(piece)
        events = [*heard, *(decisions := rules.decide(heard, ear.count))]
        for done in dispatcher.deliver(decisions, ear.count):
            if not isinstance(done, Mask):
                events.append(done)
            elif previewing:
                hearing.expect(done)
        return events

    def hours() -> Iterator[Collector]:
        # A preview makes virtual sounds of its own, in place of those that were logged.
        pieces = _pieces(session, rate, virtual_sounds=not previewing)
        pieces = in_steps(pieces, dispatcher.longest_block if previewing else None)
        with bar("Replaying", session.duration_s, say) as advance:
            for part in session.parts:
                session.verify(part)
                events = Collector()
                for piece in pieces:
                    events.add(turn(piece))
                    advance(len(piece) / rate if isinstance(piece, np.ndarray) else 0)
                    if (
                        part is not session.parts[-1]
                        and ear.count / rate >= part.stop / session.rate
                    ):
                        break
                yield events

    return Replay(experiment, rate, hours(), from_log)


def experiment_of(
    session: Session, protocol: Path | None = None, model: Path | None = None
) -> Experiment:
    """The session's own experiment, with any of these in place of what it used."""
    header = session.header
    if not model and header.bundle:
        model = session.path / f"{header.bundle}.bundle"
    experiment = Experiment.of(
        protocol or session.path,
        read_text(protocol) if protocol else header.protocol,
        f"the box of {session.path}",
        header.box,
        Bundle.open(model) if model else None,
        header.bird,
        session.hatch,
        stored=not protocol,
    )
    experiment.require_runnable()
    return experiment


def _pieces(session: Session, rate: int, virtual_sounds: bool) -> Iterator[Piece | Note]:
    """The feed that the loop had, in larger blocks, with what happened to it on the way."""
    masks = deque(session.events("masks"))
    told: list[tuple[int, Note]] = [(each.at, each) for each in session.events("requests")]
    told += [(each.at, each) for each in session.events("faults") if each.source in _VITAL]
    if virtual_sounds:
        told += [(each.start, each) for each in session.events("virtual_sounds")]
    untold = deque(sorted(told, key=itemgetter(0)))
    count = 0
    for anchors, stop in session.stretches():
        first, zero = anchors[0].at, count

        def moved(sample: int, first: int = first, zero: int = zero) -> int:
            return zero + (sample - first) * rate // session.rate

        notes: list[tuple[int, Note]] = [(a.at, replace(a, at=moved(a.at))) for a in anchors]
        while untold and untold[0][0] < stop:
            notes.append(untold.popleft())
        waiting = deque((moved(at), note) for at, note in sorted(notes, key=itemgetter(0)))
        while masks and masks[0].start < stop:
            mask = masks.popleft()
            yield Mask(moved(mask.start), moved(mask.stop))
        for block in resampled(session.blocks(first, stop), session.rate, rate):
            while waiting and (before := waiting[0][0] - count) < len(block):
                yield block[:before]
                yield waiting.popleft()[1]
                block, count = block[before:], count + before
            yield block
            count += len(block)
        yield from (note for _, note in waiting)
    if session.parts[-1].table("end")["orderly"].any():
        yield Anchor(count, "", "", broken=True)


def _as_logged(session: Session, experiment: Experiment, rate: int) -> Mapping[str, Scorer]:
    """Scorers that give the logged score wherever their own agrees with it, so that a last digit
    of another processor's cannot tip a decision, and every one after it."""
    decisions = session.table("decisions", "rule", "at", "score")
    rules = decisions.pop("rule")

    def following_log(logged: Table, own: Scorer | None) -> Scorer:
        def score(heard: Early | Rendition) -> float:
            row = np.searchsorted(logged["at"], heard.at)
            found = row < len(logged["at"]) and logged["at"][row] == heard.at
            then = float(logged["score"][row]) if found else math.nan
            now = own(heard) if own else then
            return then if abs(now - then) <= TOLERANCE else now

        return score

    return {
        rule.name: following_log(
            select(decisions, rules == rule.name),
            None if rule.has_own_score else scorer(rule, rate),
        )
        for rule in experiment.protocol.rules
        if rule.score
    }


def _unchanged(session: Session, experiment: Experiment) -> set[str]:
    """The rules whose percentile windows still mean what they did in the session."""
    logged = Protocol.parse(session.header.protocol, session.path, stored=True).rules
    return {
        rule.name
        for rule in experiment.protocol.rules
        if any(old.name == rule.name and same_scores(old, rule) for old in logged)
    }


def _fitted(carry: Carry, keep_windows: set[str]) -> Carry:
    memories = {
        name: memory if name in keep_windows else replace(memory, scores={}, corrections={})
        for name, memory in carry.memories.items()
    }
    return replace(carry, memories=memories)
