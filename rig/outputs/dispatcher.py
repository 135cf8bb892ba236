"""Turning hits into stimuli: on time and within the limits, or not at all."""

import heapq
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from rig.audio.feed import Anchor, Gaps, Mask, VirtualSound
from rig.outputs.box import Light, Output, Speaker
from rig.outputs.clock import Clock
from rig.outputs.device import Began, Device, Ended, Order, Refused, Report, SyncEdge
from rig.outputs.dose import Dose
from rig.outputs.guard import Guard
from rig.outputs.loudspeaker import RING_MS
from rig.outputs.stimulus import Status, Stimulus, Sync
from rig.protocol.decision import Decision
from rig.protocol.schema import Rule
from rig.units import to_samples

Done = Stimulus | Sync | Mask
LAST_WORD_S = 0.1  # for devices to report the end of what `stop` cut short
VIRTUAL_TRIP_MS = 5  # from a virtual speaker's order to its sound at the microphone


class Dispatcher:
    def __init__(
        self,
        rules: Iterable[Rule],
        outputs: Mapping[str, Output],
        rate: int,
        clock: Clock,
        *,
        devices: Mapping[str, Device] = {},
        sample_at: Callable[[int], int] | None = None,
        earlier: Mapping[str, Sequence[Dose]] = {},
    ) -> None:
        """An output without a device is virtual: it is only recorded. Without `sample_at` there
        is no real time, and so nothing is late. `earlier` is the light of former sessions."""
        self._clock = clock
        self._rules = {rule.name: rule for rule in rules}
        self._rate = rate
        self._devices = devices
        self._distinct = list(dict.fromkeys(devices.values()))
        self._sample_at = sample_at
        self._guards = {
            name: Guard(output, earlier.get(name, ()))
            for name, output in outputs.items()
            if isinstance(output, Light)
        }
        self._speakers = {
            name: output
            for name, output in outputs.items()
            if isinstance(output, Speaker) and name not in devices
        }
        self.longest_block = to_samples(VIRTUAL_TRIP_MS, rate) if self._speakers else None
        """The most samples to hear at once, if a virtual sound is to arrive in time."""
        # When it is due, its id, rule and output, and when it was due before any gap in the audio.
        self._waiting: list[tuple[int, int, str, str, int]] = []
        self._gaps = Gaps(rate)
        self._gap = self._resumed = 0  # the latest gap's length, and the sample after it
        self._virtual: dict[str, tuple[Stimulus, int]] = {}  # each output's last, and its true end
        self._news: list[Done] = []
        self._ordered = 0
        self._open: dict[int, Stimulus] = {}
        self._began_ns: dict[int, int] = {}
        self._busy_until = dict.fromkeys(outputs, 0)
        self._held: str | None = None
        self._syncs: deque[Sync] = deque()  # until the audio that they fell in has been heard

    def follow(self, anchor: Anchor) -> None:
        if jump_s := self._clock.follow(anchor):
            for guard in self._guards.values():
                guard.jump(self._clock.seconds(anchor.at), jump_s)
        if anchor.lost_ms:
            self._syncs.clear()  # They fell in audio that never came.
        gap = self._gaps.before(anchor)
        # Real devices do not live through the time between two recordings.
        if gap and (anchor.lost_ms or not self._sample_at):
            self._skip(gap, anchor.at)

    def hold(self, reason: str | None) -> None:
        """End every stimulus and give no more, until this is called with no reason."""
        if reason and not self._held:
            for device in self._distinct:
                device.halt()
        self._held = reason

    def deliver(self, decisions: Iterable[Decision], count: int) -> list[Done]:
        """Give what is due by sample `count`, and send the heartbeat."""
        for decision in decisions:
            if decision.outcome == "hit":
                # What the end of a recording decides comes here only after the next one's anchor.
                before_gap = decision.at <= self._resumed and decision.bout >= 0
                due = decision.due - self._gap * before_gap
                for output in self._rules[decision.rule].output:
                    waiting = (due, self._ordered, decision.rule, output, decision.due)
                    heapq.heappush(self._waiting, waiting)
                    self._ordered += 1
        while self._waiting and self._waiting[0][0] <= count:
            self._news += self._give(*heapq.heappop(self._waiting))
        self.beat()
        done, self._news = self._news, []
        while self._syncs and self._syncs[0].at <= count:
            done.append(self._syncs.popleft())
        return done

    def beat(self) -> None:
        """Send the devices' heartbeat. What they report is returned by the next `deliver`."""
        for device in self._distinct:
            for event in map(self._translate, device.tick()):
                if isinstance(event, Sync):
                    self._syncs.append(event)
                else:
                    self._news.append(event)

    def stop(self, reason: str) -> list[Done]:
        """End everything, and account for every stimulus that was still waiting or on."""
        self.hold(reason)
        done: list[Done] = [each for one in sorted(self._waiting) for each in self._give(*one)]
        self._waiting.clear()
        deadline = time.perf_counter() + LAST_WORD_S
        while self._open and time.perf_counter() < deadline:
            time.sleep(0.002)
            done += self.deliver((), 0)
        return done

    def _skip(self, gap: int, at: int) -> None:
        """Time has passed while the sample clock stood at `at`."""
        self._gap, self._resumed = gap, at
        self._waiting = [(each[0] - gap, *each[1:]) for each in self._waiting]
        self._busy_until = {name: end - gap for name, end in self._busy_until.items()}
        for output, (stimulus, end) in self._virtual.items():
            if end > at:
                stimulus = replace(stimulus, end=max(at, stimulus.start, end - gap))
                self._virtual[output] = stimulus, end - gap
                self._news.append(stimulus)

    def _give(self, due: int, number: int, rule_name: str, output: str, decided: int) -> list[Done]:
        rule = self._rules[rule_name]
        device, guard = self._devices.get(output), self._guards.get(output)
        now = max(due, self._sample_at(time.perf_counter_ns())) if self._sample_at else due
        spare_ms = rule.deadline_ms - (now - due) * 1000 / self._rate
        shape = (rule.duration_ms, rule.pulses, rule.period_ms)
        dose = Dose(self._clock.seconds(now), *shape)
        status: Status
        end = now
        if reason := self._held or (device.trouble if device else None):
            status = "fault"
        elif spare_ms < 0:
            status, reason = "late", "deadline_ms"
        elif now < self._busy_until[output]:
            status, reason = "limit", "the output is still on"
        elif reason := guard.objection(dose) if guard else None:
            status = "limit"
        else:
            if device:
                device.give(Order(number, output, *shape, spare_ms, rule.name))
            if guard:
                guard.charge(dose)
            status = "sent" if device else "delivered"
            end = self._busy_until[output] = now + to_samples(rule.stimulus_ms, self._rate)
        what = (number, rule.name, output, bool(guard))
        # What fell in a gap has no samples of its own, and is logged where the audio resumed.
        times = decided, max(now, self._resumed), max(end, self._resumed)
        stimulus = Stimulus(*what, *times, *shape, status, reason or "", dose.clock_s)
        if status == "sent":
            self._open[number] = stimulus
        elif status == "delivered":
            self._virtual[output] = stimulus, end
            if speaker := self._speakers.get(output):
                trip, ring = (to_samples(ms, self._rate) for ms in (VIRTUAL_TRIP_MS, RING_MS))
                level_db = speaker.level_db if rule.level_db is None else rule.level_db
                return [stimulus, VirtualSound(now + trip, end + trip + ring, level_db)]
        return [stimulus]

    def _translate(self, report: Report) -> Done:
        assert self._sample_at, "real devices run in real time"
        match report:
            case Began(number, ns):
                sent, start = self._open[number], self._sample_at(ns)
                end, self._began_ns[number] = start + sent.end - sent.start, ns
                self._open[number] = replace(sent, start=start, end=end, status="delivered")
                return self._open[number]
            case Ended(number, ns, whole):
                begun, began_ns = self._open.pop(number), self._began_ns.pop(number, ns)
                end = max(begun.start, self._sample_at(ns))
                if whole:
                    return replace(begun, end=end)
                self._busy_until[begun.output] = end
                reason = self._held or self._devices[begun.output].trouble or ""
                lost_ms = max(0, (ns - began_ns) / 1e6 - (end - begun.start) * 1000 / self._rate)
                return replace(begun, end=end, status="cut", reason=reason, lost_ms=lost_ms)
            case Refused(number, status, reason):
                sent = self._open.pop(number)
                self._began_ns.pop(number, None)
                end = sent.end if status == "sent" else sent.start
                return replace(sent, end=end, status=status, reason=reason)
            case SyncEdge(ns):
                return Sync(self._sample_at(ns))
        return report
