"""Whether one rule is deciding, and matching, as its protocol planned."""

import math
from collections.abc import Collection, Iterator

from rig.protocol.decision import Decision
from rig.protocol.schema import Rule
from rig.session.audit.excess import Excess

MATCHES = ("hit", "catch", "refractory")
BOUT_S = 10.0  # a trouble in the song must outlast a long bout

FIRST_DECISION_S = 30.0  # of song, for a rule that has not yet decided in this run
NEXT_DECISION_S, USUAL_WAITS = 90.0, 20  # and for one that has: the longer of these two

ONE_SIDED = 150  # renditions, all on one side of a fixed threshold
FAR_RENDITIONS, FAR_SDS = 30, 6.0  # or fewer, if it is further off than birds are trained to move


class RuleAudit:
    """It is told only of what happens while its rule is in force."""

    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self._sung_s = self._undecided_s = 0.0
        self._bouts_decided, self._last_bout = 0, -1
        self._fixed = _FixedThreshold(rule)
        self.rest()

    def rest(self) -> None:
        """The rule is out of force, and no trouble of its own stands."""
        self._undecided_s = 0.0
        self._silent: str | None = None
        # A rule without a score may be meant to hit only the longest renditions.
        share, limit = (0.8, 6) if self.rule.score else (0.95, 2.5)
        self._missed = {name: Excess(share, limit, BOUT_S) for name in self.rule.syllables or ()}
        self._unscored = Excess(0.6, 10, BOUT_S)
        self._masked = Excess(0.98, 2, BOUT_S)
        self._tied = Excess(0.9, 4, BOUT_S)
        self._refractory = Excess(0.8, 8, BOUT_S)
        self._match_rates: dict[str, tuple[Excess, Excess]] = {}
        self._fixed.trouble = None

    @property
    def trouble(self) -> str | None:
        return next(filter(None, self._troubles()), None)

    def _troubles(self) -> Iterator[str | None]:
        """Causes come before their effects."""
        yield from (each.trouble for each in self._missed.values())
        yield self._silent
        for each in (self._unscored, self._masked, self._tied, self._fixed, self._refractory):
            yield each.trouble
        yield from (each.trouble for pair in self._match_rates.values() for each in pair)

    def sung(self, song_s: float) -> None:
        """He has sung for this much longer."""
        if self.rule.on not in ("early", "end"):
            return
        self._sung_s += song_s
        self._undecided_s += song_s
        patience_s = FIRST_DECISION_S
        if self._bouts_decided:  # A rare syllable, or a rare sequence, is waited for longer.
            usual_s = (self._sung_s - self._undecided_s) / self._bouts_decided
            patience_s = max(NEXT_DECISION_S, USUAL_WAITS * usual_s)
        if self._undecided_s > patience_s and not self._silent:
            keys = [
                f"`{key}`" for key in ("syllables", "after", "at_ms") if getattr(self.rule, key)
            ]
            self._silent = (
                f"it has made no decision in {patience_s:.0f} s of song: "
                f"check {''.join(f'{key}, ' for key in keys)}"
                f"{'and ' * bool(keys)}that the model still knows his syllables"
            )

    def ended(self, now_s: float, syllable: str, early: Collection[tuple[float, str]]) -> None:
        """A syllable has ended, after these early answers: each one's `at_ms` and name."""
        at_ms = self.rule.at_ms
        if at_ms and syllable in self._missed:
            missed = (
                f"renditions of `{syllable}` were over, or not yet known, at `at_ms` = {at_ms:g}"
            )
            self._missed[syllable].add(now_s, None if (at_ms, syllable) in early else missed)

    def decided(self, now_s: float, decision: Decision) -> None:
        self._silent, self._undecided_s = None, 0.0
        self._bouts_decided += decision.bout != self._last_bout
        self._last_bout = decision.bout
        outcome = decision.outcome
        measured = outcome in (*MATCHES, "escape", "warmup")
        if not measured and outcome != "unscored":
            self._masked.add(now_s, "renditions could not be judged, for our own sound")
            return
        self._masked.add(now_s, None)
        unscored = f"renditions were unscored: `{self.rule.score}` gave no number"
        self._unscored.add(now_s, None if measured else unscored)
        if outcome in (*MATCHES, "escape") and self.rule.score and self.rule.probability:
            if self.rule.match_share:
                self._judge_percentile(now_s, decision, self.rule.match_share)
            else:
                self._fixed.add(decision)

    def _judge_percentile(self, now_s: float, decision: Decision, share: float) -> None:
        matched, name = decision.outcome in MATCHES, decision.syllable
        tied = "scores were equal to the threshold: a percentile needs scores that vary"
        self._tied.add(now_s, tied if decision.score == decision.threshold else None)
        if matched:
            refractory = (
                "matches came within `refractory_ms`, so the hit rate is far below the plan"
            )
            self._refractory.add(now_s, refractory if decision.outcome == "refractory" else None)
        # Each syllable has a window of its own. The limit lets it catch up with a sudden change.
        if name not in self._match_rates:
            self._match_rates[name] = Excess(1 - share / 3, 12), Excess(1 - (1 - share) / 3, 12)
        too_few, too_many = self._match_rates[name]
        plan = f"where the plan is for {share * 100:g}% to match"
        too_few.add(now_s, None if matched else f"renditions of `{name}` escaped, {plan}")
        too_many.add(now_s, f"renditions of `{name}` matched, {plan}" if matched else None)


class _FixedThreshold:
    """A threshold that has never divided his renditions, as one in the wrong unit does not.

    Once there has been a match and an escape, any hit rate may be what he has learnt.
    """

    def __init__(self, rule: Rule) -> None:
        self.trouble: str | None = None
        self._key = "below" if rule.matches_low else "above"
        self._count = self._matches = 0
        self._mean = self._squares = 0.0

    def add(self, decision: Decision) -> None:
        self._count += 1
        self._matches += decision.outcome in MATCHES
        error = decision.score - self._mean
        self._mean += error / self._count
        self._squares += error * (decision.score - self._mean)
        if 0 < self._matches < self._count:
            self.trouble = None
        elif not self.trouble and self._is_misplaced(decision):
            self.trouble = (
                f"{'all' if self._matches else 'none'} of {self._count} renditions matched: "
                f"`{self._key}` is {decision.threshold:g}, and his scores average {self._mean:.4g}"
            )

    def _is_misplaced(self, decision: Decision) -> bool:
        if self._matches:
            return self._count >= ONE_SIDED
        sd = math.sqrt(abs(self._squares) / self._count)
        if self._count >= FAR_RENDITIONS and abs(self._mean - decision.threshold) > FAR_SDS * sd:
            return True
        # Draws are carried over a restart, so they tell of matches before he learnt to escape.
        return self._count >= ONE_SIDED and not decision.draws
