"""The faults of an experiment that is not happening as planned, though nothing has broken.

It reads no clock and no file, so a live run and a stored day are judged alike. These faults stop
no stimulus. docs/protocol.md lists them.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields
from datetime import date
from typing import Any

from rig.audio.feed import Anchor, Dropout
from rig.ear.heard import Early, Rendition, Song
from rig.outputs.stimulus import GIVEN, Stimulus
from rig.protocol.calendar import Calendar
from rig.protocol.decision import Decision
from rig.protocol.schema import Protocol
from rig.session.audit.excess import Excess
from rig.session.audit.rule import BOUT_S, RuleAudit
from rig.session.events import KINDS, Fault, Table, rows_of

TABLES = ("anchors", "faults", "dropouts", "early", "song", "renditions", "decisions", "stimuli")
"""What is judged. Events of one sample are taken in this order."""
_ORDER = {KINDS[name]: order for order, name in enumerate(TABLES)}

PAUSE_S = 0.3  # a longer gap between two syllables is not counted as song
CALM_S = 600  # without a dropout, after which their fault is over even if he has not sung
BUDGET = "daily_light_s"


class Audit:
    def __init__(self, protocol: Protocol, rate: int, hatch: date | None) -> None:
        self._rate = rate
        self._calendar = Calendar(protocol.phases, hatch)
        self._rules = {rule.name: RuleAudit(rule) for rule in protocol.rules}
        self._in_force: dict[str, RuleAudit] = {}
        self._not_given = {
            rule.name: {output: Excess(0.25, 5) for output in rule.output}
            for rule in protocol.rules
        }
        self._spent: dict[str, date | None] = {}  # for each light that has none left, on which day
        self._damaged = Excess(0.2, 10, BOUT_S)
        self._today: date | None = None

        self._anchor = Anchor(0, "", "", broken=True)
        self._early: set[tuple[float, str]] = set()  # the answers for the sound under way
        self._song_bout = self._last_offset = -1
        self._dropouts: deque[int] = deque(maxlen=64)
        self._counted: deque[int] = deque(maxlen=256)  # stimuli are logged more than once
        self._other_faults: set[str] = set()
        self._standing: dict[str, str] = {}

    def look(self, events: Iterable[object], at: int) -> list[Fault]:
        """Take in the events up to sample `at`, and return the faults that begin or end."""
        judged = sorted((event for event in events if type(event) in _ORDER), key=_place)
        if not judged:
            return []
        self._follow_time(at, [event for event in judged if isinstance(event, Anchor)])
        for event in judged:
            self._see(event)
        before, self._standing = self._standing, dict(self._troubles())
        return [
            Fault(at, source, self._standing.get(source, ""))
            for source in before | self._standing
            if before.get(source) != self._standing.get(source)
        ]

    def _troubles(self) -> Iterator[tuple[str, str]]:
        for name, rule in self._in_force.items():
            if trouble := rule.trouble:
                yield f"rule {name}", trouble
            if dropped := [each.trouble for each in self._not_given[name].values() if each.trouble]:
                yield f"stimuli of {name}", dropped[0]
        for output in self._spent:
            yield f"budget of {output}", f"the day's light (`{BUDGET}`) is spent: hits get none"
        if self._damaged.trouble:
            yield "dropouts", self._damaged.trouble

    def _follow_time(self, at: int, anchors: list[Anchor]) -> None:
        """End the troubles that time alone ends. A live run has an anchor every minute."""
        self._anchor = anchors[-1] if anchors else self._anchor
        when = self._anchor.time_at(at, self._rate)
        for name, each in self._rules.items():
            if self._calendar.holds(each.rule.phases, when):
                self._in_force[name] = each
            elif self._in_force.pop(name, None):
                each.rest()
                for not_given in self._not_given[name].values():
                    not_given.clear()
        self._today = when.date() if when else None
        self._spent = {output: day for output, day in self._spent.items() if day == self._today}
        if self._dropouts and at - self._dropouts[-1] > CALM_S * self._rate:
            self._damaged.clear()

    def _see(self, event: object) -> None:
        match event:
            case Fault(source=source, message=message):
                (self._other_faults.add if message else self._other_faults.discard)(source)
            case Dropout():
                self._dropouts.append(event.at)
            case Early():
                self._early.add((event.at_ms, event.syllable))
            case Song():
                self._song_bout = event.bout
            case Rendition():
                self._see_rendition(event)
            case Decision() if event.rule in self._in_force and event.outcome != "off":
                self._in_force[event.rule].decided(event.at / self._rate, event)
            case Stimulus() if event.status != "sent" and event.id not in self._counted:
                self._counted.append(event.id)
                self._see_stimulus(event)

    def _see_rendition(self, heard: Rendition) -> None:
        now_s, is_song = heard.at / self._rate, heard.bout == self._song_bout
        gap_s = (heard.onset - self._last_offset) / self._rate
        song_s = (heard.offset - heard.onset) / self._rate + (gap_s if gap_s < PAUSE_S else 0)
        for rule in self._in_force.values() if is_song else ():
            rule.sung(song_s)
            # Our own sound spoils the final name, and the early one is then the only one.
            for syllable in {name for _, name in self._early} if heard.masked else [heard.syllable]:
                rule.ended(now_s, syllable, self._early)
        if is_song:
            damaged = any(heard.onset <= at <= heard.offset for at in self._dropouts)
            words = "syllables were damaged by dropouts: the sound card is losing samples"
            self._damaged.add(now_s, words if damaged else None)
        self._early.clear()
        self._last_offset = heard.offset

    def _see_stimulus(self, stimulus: Stimulus) -> None:
        output, status = stimulus.output, stimulus.status
        if (status, stimulus.reason) == ("limit", BUDGET):
            self._spent[output] = self._today
        elif status != "fault" or not self._other_faults:  # Another fault explains a drop.
            lost = f"stimuli were not given by `{output}` ({status}: {stimulus.reason})"
            now_s = stimulus.due / self._rate
            self._not_given[stimulus.rule][output].add(now_s, None if status in GIVEN else lost)


def audit_stored(
    protocol: Protocol, rate: int, hatch: date | None, table: Callable[[str], Table]
) -> list[Fault]:
    """The faults that a run of today would have logged, for any stretch of one stored session.

    `table` gives the logged table of a name, such as `Session.table` does.
    """
    audit = Audit(protocol, rate, hatch)
    events = sorted((each for name in TABLES for each in _events(name, table(name))), key=_place)
    return [fault for event in events for fault in audit.look([event], _place(event)[0])]


def is_audited(source: str) -> bool:
    """Whether a fault of this source comes from here."""
    return source == "dropouts" or source.startswith(("rule ", "stimuli of ", "budget of "))


def _events(name: str, table: Table) -> Iterator[object]:
    """Sounds and latents are left out, and so are an audit's own faults."""
    known = [field.name for field in fields(KINDS[name])]
    absent = {key: None for key in known if key in ("sound", "latent")}
    for row in rows_of({key: table[key] for key in known if key not in absent}):
        if name != "faults" or not is_audited(row["source"]):
            yield KINDS[name](**row, **absent)


def _place(event: Any) -> tuple[int, int]:
    return event.due if isinstance(event, Stimulus) else event.at, _ORDER[type(event)]
