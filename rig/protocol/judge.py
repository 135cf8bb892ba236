"""One rule at work: its percentile windows, its draws and its refractory period."""

import hashlib
import math
from dataclasses import dataclass, field

from rig.protocol.decision import Decision, Outcome
from rig.protocol.schema import Rule
from rig.protocol.window import Window
from rig.units import to_samples


@dataclass
class Memory:
    """What a rule carries over a restart. It is plain data, and a session's header holds it."""

    draws: int = 0
    ready_s: float = 0.0  # of the new session: when the refractory period is over
    scores: dict[str, list[float]] = field(default_factory=dict)
    corrections: dict[str, float] = field(default_factory=dict)


class Judge:
    def __init__(self, rule: Rule, rate: int, seed: int, memory: Memory) -> None:
        self.rule = rule
        self._rate = rate
        self._seed = seed
        self._draws = memory.draws
        self._ready = round(memory.ready_s * rate)
        self._span = to_samples(rule.stimulus_ms + rule.refractory_ms, rate)
        self._bout_drawn = (-1, False)
        self.refill(memory)
        # Thresholds from above are thresholds from below on the negated score.
        self._sign = 1 if rule.matches_low else -1

    def decide(
        self,
        at: int,
        bout: int,
        in_force: bool,
        score: float = math.nan,
        syllable: str = "",
        onset: int = -1,
        masked: bool = False,
    ) -> Decision:
        threshold, no_match = (
            self._compare(score, syllable) if self.rule.score else (math.nan, None)
        )
        due = at + self._delay(at)
        outcome: Outcome
        if not in_force:
            outcome = "off"
        elif masked:
            outcome = "masked"
        else:
            outcome = no_match or self._grant(bout, due)
        name = self.rule.name
        return Decision(
            at, name, bout, outcome, score, threshold, syllable, onset, due, self._draws
        )

    def refill(self, memory: Memory) -> None:
        """Take the percentile windows of this memory, and nothing else of it."""
        self._windows: dict[str, Window] = {}
        for syllable, scores in memory.scores.items():
            self._window(syllable, memory.corrections[syllable], scores)

    def skip(self, gap: int) -> None:
        """So many samples' worth of time have passed without audio."""
        self._ready -= gap

    def rested(self, decision: Decision) -> int:
        """When the stimulus of this decision, given or not, and the pause after it are over."""
        return self._ready if decision.outcome == "refractory" else decision.due + self._span

    def recall(self, decision: Decision) -> None:
        """Follow a logged decision, so as to end up as the judge who made it."""
        self._draws = decision.draws
        if decision.outcome == "hit":
            self._ready = decision.due + self._span
        if self.rule.score:
            self._compare(decision.score, decision.syllable)

    def memory(self, now_s: float) -> Memory:
        return Memory(
            self._draws,
            max(0, self._ready / self._rate - now_s),
            {syllable: list(window.scores) for syllable, window in self._windows.items()},
            {syllable: window.correction for syllable, window in self._windows.items()},
        )

    def _compare(self, score: float, syllable: str) -> tuple[float, Outcome | None]:
        """The threshold, and the reason if the score is no match."""
        if not math.isfinite(score):
            return math.nan, "unscored"
        threshold = self.rule.below if self.rule.matches_low else self.rule.above
        if threshold is None:
            window = self._windows.get(syllable) or self._window(syllable, 0.0, [])
            signed = window.threshold
            window.add(self._sign * score)
            if signed is None:
                return math.nan, "warmup"
            threshold = self._sign * signed
        return threshold, None if self._sign * score < self._sign * threshold else "escape"

    def _grant(self, bout: int, due: int) -> Outcome:
        if due < self._ready:
            return "refractory"
        if self.rule.draw == "rendition" or self._bout_drawn[0] != bout:
            self._draws += 1
            self._bout_drawn = (bout, self._random("draw", self._draws) < self.rule.probability)
        if not self._bout_drawn[1]:
            return "catch"
        self._ready = due + self._span
        return "hit"

    def _delay(self, at: int) -> int:
        jitter_ms = self.rule.jitter_ms and self.rule.jitter_ms * self._random("jitter", at)
        return to_samples(self.rule.delay_ms + jitter_ms, self._rate)

    def _random(self, purpose: str, count: int) -> float:
        """Uniform on [0, 1). A hash has no state to lose, and no library update changes it."""
        key = f"{self._seed} {purpose} {count} {self.rule.name}".encode()
        return int.from_bytes(hashlib.blake2b(key, digest_size=6).digest()) / 2**48

    def _window(self, syllable: str, correction: float, scores: list[float]) -> Window:
        rule = self.rule
        assert rule.match_share
        window = Window(rule.window, rule.warmup_count, rule.match_share, correction, scores)
        self._windows[syllable] = window
        return window
