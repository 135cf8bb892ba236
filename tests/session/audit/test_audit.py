"""Made-up song goes through the real rules and dispatcher, and the audit judges their events."""

import math
from dataclasses import replace
from datetime import date, datetime, timedelta

import numpy as np
import pytest

from rig.audio.feed import Anchor, Dropout
from rig.ear.heard import Early, Rendition, Song
from rig.outputs.box import VIRTUAL_BOX, Box
from rig.outputs.clock import AudioClock
from rig.outputs.dispatcher import Dispatcher
from rig.outputs.stimulus import Stimulus
from rig.protocol.judge import Memory
from rig.protocol.rules import Rules
from rig.protocol.schema import Protocol
from rig.session.audit.experiment import Audit, audit_stored, is_audited
from rig.session.events import Collector, Fault
from tests.support import protocol_text

RATE = 1000  # so that a sample is a millisecond
HATCH, DAWN = date(2024, 1, 1), datetime(2024, 3, 1, 7)
LASTS_MS = {"a": 43, "b": 120, "c": 90, "d": 100}
AGE = {"on": "end", "score": "predicted_age"}
LOWEST_30 = AGE | {"below_percentile": 30, "probability": 0.9}
NOTHING = np.empty(0, np.int16)


class Rig:
    """A bout is 2 s of song, and is followed by 3 s of silence."""

    def __init__(self, rule, more="", budget_s=86_400, memory=None):
        self.protocol = Protocol.parse(protocol_text({"name": "r"} | rule, more=more), "test")
        self.rules = Rules(
            self.protocol,
            RATE,
            1,
            hatch=HATCH,
            syllables=list(LASTS_MS),
            scorers={"r": lambda heard: heard.predicted_age},
            memories={"r": memory or Memory()},
        )
        box = Box.parse(VIRTUAL_BOX.replace("86400", str(budget_s)), "box")
        self.dispatcher = Dispatcher(self.protocol.rules, box.outputs, RATE, AudioClock(RATE))
        self.audit, self.log = Audit(self.protocol, RATE, HATCH), Collector()
        self.faults, self.at, self.bout = [], 0, 0
        self.random = np.random.default_rng(0)
        self.spoil = lambda stimulus: stimulus
        self.wait()

    @property
    def standing(self):
        last = {fault.source: fault.message for fault in self.faults}
        return {source: message for source, message in last.items() if message}

    def turn(self, *heard):
        decisions = self.rules.decide(heard, self.at)
        given = [self.spoil(each) for each in self.dispatcher.deliver(decisions, self.at)]
        self.log.add(events := [*heard, *decisions, *given])
        self.faults += self.audit.look(events, self.at)

    def wait(self, hours=0):
        self.at += hours * 3_600_000
        when = DAWN + timedelta(milliseconds=self.at)
        self.dispatcher.follow(anchor := Anchor(self.at, when.isoformat(), "card", broken=False))
        self.turn(anchor)

    def sing(self, bouts, song="abc" * 6, mean=70.0, sd=1.0, dropouts=0.0, masked=False):
        for _ in range(bouts):
            for name in song:
                onset, age = self.at, self.random.normal(mean, sd)
                if self.random.random() < dropouts:
                    self.at = onset + 4
                    self.turn(Dropout(self.at))
                for at_ms in self.protocol.early_ms:
                    if at_ms < LASTS_MS[name]:
                        self.at = onset + round(at_ms)
                        self.turn(
                            Early(self.at, onset, self.bout, at_ms, name, age, masked, NOTHING)
                        )
                self.at = (offset := onset + LASTS_MS[name]) + 5
                what = (self.at, onset, offset, self.bout, name, age, -20, masked, False, "model")
                self.turn(Song(self.at, self.bout), Rendition(*what, NOTHING, NOTHING))
                self.at += 22
            self.at, self.bout = self.at + 3000, self.bout + 1
        return self


def late(stimulus):
    return replace(stimulus, status="late", reason="deadline_ms")


@pytest.mark.parametrize(
    ("rule", "song", "words"),
    [
        ({"on": "early", "at_ms": 60, "syllables": "a"}, {}, "`a` were over"),
        ({"on": "early", "at_ms": 60, "syllables": ["a", "b"]}, {}, "`a` were over"),
        ({"on": "early", "at_ms": 200}, {}, "no decision in 30 s of song"),
        ({"on": "end", "syllables": "c", "after": "ba"}, {}, "`after`"),
        ({"on": "end", "syllables": "d"}, {}, "no decision in 30 s of song"),
        (LOWEST_30, {"mean": math.nan}, "were unscored"),
        (LOWEST_30, {"masked": True}, "our own sound"),
        (LOWEST_30 | {"warmup": 10}, {"sd": 0}, "scores that vary"),
        (LOWEST_30 | {"warmup": 10, "refractory_ms": 60_000}, {}, "`refractory_ms`"),
        (AGE | {"below": 7}, {}, "renditions matched: `below` is 7, and his scores average"),
        (AGE | {"below": 66}, {}, "none of 150 renditions matched"),
        (AGE | {"above": 7}, {}, "all of 150 renditions matched"),
    ],
)
def test_a_rule_that_is_not_working_is_a_fault_within_a_minute_of_song(rule, song, words):
    rig = Rig(rule).sing(30, **song)
    assert words in rig.standing["rule r"]
    assert len(rig.faults) == 1


def test_a_rules_fault_ends_when_its_trouble_does():
    rig = Rig({"on": "end", "syllables": "d"}).sing(20)
    assert rig.standing and not rig.sing(1, "abd").standing
    rig = Rig(LOWEST_30).sing(5, mean=math.nan)
    assert rig.standing and not rig.sing(2).standing
    rig = Rig(AGE | {"below": 60}).sing(5)
    assert rig.standing and not rig.sing(1, mean=60).standing


def test_a_rule_that_stops_deciding_is_a_fault():
    rig = Rig({"on": "end", "syllables": "a"}).sing(20).sing(35, "bc" * 8)
    assert not rig.faults
    assert "no decision in 90 s" in rig.sing(15, "bc" * 8).standing["rule r"]


@pytest.mark.parametrize(("step", "words"), [(1, "escaped"), (-1, "matched")])
def test_a_percentile_that_cannot_follow_the_scores_is_a_fault(step, words):
    rig = Rig(LOWEST_30)
    for n in range(200):
        rig.sing(1, "a", mean=step * n, sd=0)
    assert f"`a` {words}, where the plan is for 30% to match" in rig.standing["rule r"]


def test_late_stimuli_are_a_fault_until_they_are_on_time():
    rig = Rig({"on": "end", "syllables": "a"})
    rig.spoil = late
    assert rig.sing(2).standing == {
        "stimuli of r": "7 of the last 7 stimuli were not given by `laser` (late: deadline_ms)"
    }
    rig.spoil = lambda stimulus: stimulus
    assert not rig.sing(4).standing


def test_a_stimulus_counts_once_however_often_it_is_logged():
    audit = Rig({}).audit
    faults = []
    for n in range(30):
        given = Stimulus(n, "r", "laser", True, n, n, n + 50, 50, 1, 0, "delivered", "", 0.0)
        news = [late(given)] if n % 2 else [given, given, given]
        faults += audit.look([replace(given, status="sent"), *news], n)
    assert [fault.source for fault in faults] == ["stimuli of r"]


def test_a_box_that_a_person_disarmed_raises_no_second_fault():
    rig = Rig({"on": "end"})
    rig.turn(Fault(0, "operator", "disarmed by hand"))
    rig.dispatcher.hold("disarmed by hand")
    assert not rig.sing(5).faults


def test_a_spent_budget_is_a_fault_until_midnight():
    rig = Rig({"on": "end", "syllables": "a"}, budget_s=0.5).sing(1)
    assert not rig.faults
    assert list(rig.sing(10).standing) == ["budget of laser"]
    rig.wait(hours=16)
    assert rig.standing
    rig.wait(hours=1)
    assert not rig.standing


@pytest.mark.parametrize("end", [lambda rig: rig.sing(4), lambda rig: rig.wait(hours=1)])
def test_dropouts_in_most_syllables_are_a_fault_until_they_stop(end):
    rig = Rig({"probability": 0}).sing(4, dropouts=0.87)
    assert "syllables were damaged by dropouts" in rig.standing["dropouts"]
    end(rig)
    assert not rig.standing


def test_a_rule_is_judged_only_in_its_phases():
    phase = '[[phase]]\nname = "noon"\nhours = "12:00-13:00"\n'
    rig = Rig({"on": "end", "syllables": "d", "phases": "noon"}, phase).sing(30)
    assert not rig.faults
    rig.wait(hours=5)
    assert list(rig.sing(30).standing) == ["rule r"]
    rig.wait(hours=1)
    assert not rig.standing


@pytest.mark.parametrize("percentile", [5, 30, 70])
def test_warm_up_chance_silence_and_overnight_change_raise_nothing(percentile):
    rig = Rig(LOWEST_30 | {"below_percentile": percentile})
    rig.spoil = lambda stimulus: late(stimulus) if rig.random.random() < 0.03 else stimulus
    for mean in (70, 72, 70.5):
        rig.sing(80, mean=mean, dropouts=0.02).sing(1, mean=math.nan, dropouts=1).wait(hours=12)
    assert not rig.faults


def test_a_rare_syllable_is_waited_for():
    rig = Rig({"on": "end", "syllables": "d"})
    for bouts in (10, 12, 8, 70):
        rig.sing(bouts).sing(1, "abd")
    assert not rig.faults


def test_a_bird_who_learns_to_escape_raises_nothing_even_after_a_restart():
    rig = Rig(AGE | {"below": 70}).sing(5).sing(40, mean=74.5)
    assert not rig.faults
    restarted = Rig(AGE | {"below": 70}, memory=rig.rules.judges["r"].memory(math.inf))
    assert not restarted.sing(40, mean=74.5).faults


def test_a_stored_log_is_judged_as_the_run_was():
    rig = Rig(LOWEST_30 | {"warmup": 10}, budget_s=1).sing(5, mean=math.nan, dropouts=0.9).sing(20)
    rig.log.add(rig.faults)
    assert audit_stored(rig.protocol, RATE, HATCH, rig.log.table) == rig.faults
    assert {fault.source for fault in rig.faults} == {"rule r", "dropouts", "budget of laser"}
    assert all(is_audited(fault.source) for fault in rig.faults)
