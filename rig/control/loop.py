"""The loop: hear each syllable, score it, answer it, and log it all."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from time import perf_counter_ns

import numpy as np

from rig.audio.feed import Anchor, Feed, Mask, Piece
from rig.audio.health import Health
from rig.control.hearing import Hearing, in_steps
from rig.control.operator import Operator
from rig.control.own_score.scorer import OwnScore
from rig.control.watch import Part, Watch
from rig.ear.ear import Ear
from rig.outputs.dispatcher import Dispatcher
from rig.outputs.stimulus import Stimulus
from rig.protocol.rules import Rules
from rig.session.audit.experiment import Audit
from rig.session.events import Timing
from rig.session.log import Log
from rig.session.thinning import STRETCH_S


@dataclass
class Loop:
    feed: Feed
    ear: Ear
    rules: Rules
    dispatcher: Dispatcher
    log: Log
    operator: Operator
    parts: Mapping[str, Part]
    """Whatever else can be in trouble, by name."""
    thin: bool = False
    """Break the audio now and then in silence, so that empty stretches need not be kept."""
    witness: Callable[[Stimulus], None] | None = None
    """Is told the news of each stimulus, inside the loop, so it must be quick."""
    audit: Audit | None = None
    """Raises a fault when the experiment is not happening as planned."""
    stop_reason: str = ""
    """Set this, from a signal handler for one, to end the run."""

    def __post_init__(self) -> None:
        self._anchor = Anchor(0, "", "", broken=True)
        self._hearing = Hearing(self.ear)
        self._health = Health(self.feed.rate)
        vital: dict[str, Part] = {"audio": self.feed, "microphone": self._health}
        self._watch = Watch(vital | {"log": self.log, "operator": self.operator}, self.parts)

    def run(self) -> None:
        with ExitStack() as stack:
            for part in self.parts.values():
                if isinstance(part, OwnScore):
                    part.join_loop(self._show_life)
                    stack.callback(part.close)
            self._run()

    def _run(self) -> None:
        for piece in in_steps(self.feed, self.dispatcher.longest_block):
            self._turn(piece)
            if self.thin and (fresh_start := self._fresh_start()):
                self._turn(fresh_start)
            if self.log.requests:
                self.log.add(self.operator.obey(self.log.requests, self.ear, self.rules))
            while self.log.is_full and not self.stop_reason:
                self.log.wait(0.1)
            if self.stop_reason:
                break
        heard = self.ear.cut()
        self.dispatcher.hold(self.stop_reason or "the input ended")
        decisions = self.rules.decide(heard, self.ear.count)
        self.log.add([*heard, *decisions, *self.dispatcher.deliver(decisions, self.ear.count)])

    def _turn(self, piece: Piece) -> None:
        began = perf_counter_ns()
        heard = self._hearing.take_in(piece)
        understood, count = perf_counter_ns(), self.ear.count
        decisions = self.rules.decide(heard, count)
        decided = perf_counter_ns()
        if isinstance(piece, np.ndarray):
            self.log.add_audio(piece)
            self._health.hear(piece)
        elif isinstance(piece, Anchor):
            self._anchor = piece
            self.dispatcher.follow(piece)
        self.log.add(events := [*heard, *decisions, *self._watch.look(count)])
        self.dispatcher.hold(self._watch.danger)
        for done in (given := self.dispatcher.deliver(decisions, count)):
            if isinstance(done, Mask):
                self._hearing.expect(done)  # which has it among a later turn's events
            else:
                self.log.add([done])
            if self.witness and isinstance(done, Stimulus):
                self.witness(done)
        if decisions or (heard and isinstance(piece, np.ndarray)):
            self.log.add([self._timing(began, understood, decided, perf_counter_ns())])
        if self.audit and (events or given):
            self.log.add(self.audit.look([*events, *given], count))
        self.log.send(at_once=bool(given))

    def _show_life(self) -> None:
        """So that neither the trigger box nor the log takes a wait for scores for a freeze."""
        self.dispatcher.beat()
        self.log.send()

    def _fresh_start(self) -> Anchor | None:
        count, anchor = self.ear.count, self._anchor
        if count - anchor.at < STRETCH_S * self.feed.rate or self.ear.in_bout:
            return None
        when = anchor.time_at(count, self.feed.rate)
        return Anchor(count, when.isoformat() if when else "", anchor.source, broken=True)

    def _timing(self, began: int, understood: int, decided: int, given: int) -> Timing:
        count = self.ear.count
        behind_ms = max(0, self.feed.sample_at(given) - count) * 1000 / self.feed.rate
        ear_ns, rules_ns, outputs_ns = understood - began, decided - understood, given - decided
        return Timing(count, ear_ns / 1000, rules_ns / 1000, outputs_ns / 1000, behind_ms)
