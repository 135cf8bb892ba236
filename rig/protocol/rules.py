"""A protocol at work: what was heard goes in, and decisions come out.

Nothing here reads a clock, a file or a device. The same events give the same decisions, which is
what lets a session replay.
"""

import heapq
import math
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date

from rig.audio.feed import Anchor, Gaps, Mask
from rig.ear.bouts import SILENCE_MS
from rig.ear.heard import OTHER, Early, Rendition
from rig.protocol.calendar import Calendar
from rig.protocol.decision import Decision
from rig.protocol.judge import Judge, Memory
from rig.protocol.pattern import UNKNOWN, UNTYPED, matcher
from rig.protocol.schema import Protocol, Rule
from rig.protocol.scores import Scorer
from rig.protocol.yoke import Follower, Yoke
from rig.units import to_samples

HISTORY = 64  # syllables that `after` can see


class Rules:
    def __init__(
        self,
        protocol: Protocol,
        rate: int,
        seed: int,
        *,
        hatch: date | None = None,
        syllables: Sequence[str] = (),
        scorers: Mapping[str, Scorer] = {},
        memories: Mapping[str, Memory] = {},
        yokes: Mapping[str, Yoke] = {},
    ) -> None:
        """`syllables` are the bundle's. The mappings are by the names of the rules."""
        self.as_in_0_2 = False
        """For replaying that release, which knew of no covered song and no time between files."""
        self._rate = rate
        self._calendar = Calendar(protocol.phases, hatch)
        self._scorers = scorers
        self._patterns = {
            rule.name: matcher(rule.after, syllables)
            for rule in protocol.rules
            if rule.after is not None
        }
        self.judges = {
            rule.name: Judge(rule, rate, seed, memories.get(rule.name, Memory()))
            for rule in protocol.rules
        }
        self.yokes = {name: Follower(yoke, rate) for name, yoke in yokes.items()}
        self._anchor = Anchor(0, "", "", broken=True)
        self._bout = -1
        self._gaps = Gaps(rate)
        self._masks: list[tuple[int, int]] = []  # a heap, of those that no sound has followed yet
        self._sung: deque[str | None] = deque(maxlen=HISTORY)  # None for a covered stretch
        self._last_onset: dict[str, int] = {}  # that each rule decided on
        self._song_rested: dict[str, int] = {}

    def decide(self, events: Iterable[object], count: int) -> list[Decision]:
        """Decide on these events, and on time having passed up to sample `count`."""
        decisions: list[Decision] = []
        for event in events:
            if isinstance(event, Anchor):
                self._follow(event)
            elif isinstance(event, Mask):
                heapq.heappush(self._masks, (event.start, event.stop))
            elif isinstance(event, Early | Rendition):
                if event.bout != self._bout:
                    self._bout = event.bout
                    self._sung.clear()
                    self._song_rested.clear()
                if isinstance(event, Rendition):
                    decisions += self._on_song(event)
                decisions += self._on(event)
        for name, follower in self.yokes.items():
            judge = self.judges[name]
            for at in follower.due(self._anchor, count):
                decisions.append(judge.decide(at, -1, self._in_force(judge.rule, at)))
            follower.watch(count, self._in_force(judge.rule, count))
        return decisions

    def _on_song(self, heard: Rendition) -> Iterator[Decision]:
        """A rule decides once for each stimulus that the bout has room for, so that catches fall
        at the same moments of a bout as hits do."""
        for name, judge in self.judges.items():
            rule, rested = judge.rule, heard.at >= self._song_rested.get(name, 0)
            if rule.on == "song" and rested and heard.song_score >= 1 - rule.sensitivity:
                decision = judge.decide(heard.at, heard.bout, self._in_force(rule, heard.at))
                self._song_rested[name] = judge.rested(decision)
                yield decision

    def _follow(self, anchor: Anchor) -> None:
        self._anchor = anchor
        if (gap := self._gaps.before(anchor)) and not self.as_in_0_2:
            for judge in self.judges.values():
                judge.skip(gap)
            self._masks_before(anchor.at)

    def _on(self, heard: Early | Rendition) -> Iterator[Decision]:
        # The ear may report no sound at all under a mask, and may even end the bout there.
        since = -math.inf if self._sung else heard.onset - to_samples(SILENCE_MS, self._rate)
        if any(stop > since for stop in self._masks_before(heard.onset)):
            self._cover()
        at_ms = heard.at_ms if isinstance(heard, Early) else None
        broken_off = isinstance(heard, Rendition) and heard.cut
        heard_as = name = heard.syllable
        if isinstance(heard, Rendition) and heard.masked and not self.as_in_0_2:
            named = heard.best_name != OTHER
            heard_as, name = (heard.best_name,) * 2 if named else (heard_as, UNKNOWN)
        for judge in self.judges.values():
            rule = judge.rule
            its_moment = rule.on in ("early", "end") and rule.at_ms == at_ms and not broken_off
            its_syllable = heard_as in rule.syllables if rule.syllables else heard_as != OTHER
            if its_moment and its_syllable and (follows := self._follows(rule)) is not False:
                yield self._decide(judge, heard, name, heard.masked or follows is None)
        if isinstance(heard, Rendition):
            yield from self._remember(heard)

    def _decide(self, judge: Judge, heard: Early | Rendition, name: str, masked: bool) -> Decision:
        rule = judge.rule
        self._last_onset[rule.name] = heard.onset
        score = self._scorers[rule.name](heard) if rule.score and not masked else math.nan
        in_force = self._in_force(rule, heard.at)
        return judge.decide(heard.at, heard.bout, in_force, score, name, heard.onset, masked)

    def _remember(self, heard: Rendition) -> Iterator[Decision]:
        """A rule whose syllable was due next, and may have been covered, logs that as `masked`."""
        covers = heard.masked and not self.as_in_0_2
        if heard.best_name != OTHER:
            self._sung.append(heard.best_name)
        elif not covers:
            self._sung.append(UNTYPED)
        if covers:
            for name in self._patterns:
                judge = self.judges[name]
                if self._last_onset.get(name) != heard.onset and self._follows(judge.rule):
                    in_force = self._in_force(judge.rule, heard.at)
                    yield judge.decide(
                        heard.at, heard.bout, in_force, syllable=UNKNOWN, masked=True
                    )
            self._cover()

    def _cover(self) -> None:
        if not self.as_in_0_2 and not (self._sung and self._sung[-1] is None):
            self._sung.append(None)

    def _masks_before(self, sample: int) -> list[int]:
        """Forgets the masks that began before this sample, and gives their stops."""
        stops = []
        while self._masks and self._masks[0][0] < sample:
            stops.append(heapq.heappop(self._masks)[1])
        return stops

    def _follows(self, rule: Rule) -> bool | None:
        """Whether the rule's `after` matches; None if that depends on what our sound covered."""
        return rule.after is None or self._patterns[rule.name].matches(self._sung)

    def _in_force(self, rule: Rule, at: int) -> bool:
        return not rule.phases or self._calendar.holds(
            rule.phases, self._anchor.time_at(at, self._rate)
        )
