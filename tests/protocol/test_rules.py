import math
from collections import Counter
from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from rig.audio.feed import Anchor
from rig.ear.heard import Early, Rendition
from rig.protocol.judge import Judge, Memory
from rig.protocol.rules import Rules
from rig.protocol.schema import Protocol
from rig.protocol.scores import scorer
from rig.protocol.yoke import Yoke
from tests.support import protocol_text

RATE = 1000  # so that a sample is a millisecond
LOWEST_30 = {"on": "end", "score": "predicted_age", "below_percentile": 30}


def rules_of(*rules, more="", seed=1, rate=RATE, **options):
    protocol = Protocol.parse(protocol_text(*rules, more=more), "p")
    scorers = {r.name: scorer(r, rate) for r in protocol.rules if r.score and not r.has_own_score}
    return Rules(protocol, rate, seed, **{"scorers": scorers} | options)


def sung(at, syllable="a", age=70.0, bout=0, **more):
    sound, latent = np.zeros(80, np.int16), np.arange(4, dtype=np.float32)
    plain = Rendition(at, at - 80, at, bout, syllable, age, -30, False, False, "", latent, sound)
    return replace(plain, **more)


def song(ages, syllable="a"):
    return [sung(200 * n, syllable, age) for n, age in enumerate(ages, 1)]


def outcomes(rules, events):
    return [decision.outcome for decision in rules.decide(events, 0)]


@pytest.mark.parametrize("drift_days", [0, 15, -15, 40])
@pytest.mark.parametrize(
    ("key", "percentile"), [("below_percentile", 30), ("above_percentile", 70)]
)
def test_a_percentile_matches_its_share_while_the_song_drifts(drift_days, key, percentile):
    ages = np.random.default_rng(0).normal(60, 3, 1200) + np.linspace(0, drift_days, 1200)
    rules = rules_of({"on": "end", "score": "predicted_age", key: percentile})
    decisions = rules.decide(song(ages), 0)
    assert [decision.outcome for decision in decisions[:50]] == ["warmup"] * 50
    hits = [decision.outcome == "hit" for decision in decisions[50:]]
    assert np.mean(hits) == pytest.approx(0.3, abs=0.03)
    low = key == "below_percentile"
    assert hits == [(d.score < d.threshold) == low for d in decisions[50:]]


def test_each_syllable_has_a_window_of_its_own():
    rng = np.random.default_rng(0)
    events = [sung(200 * n, "ab"[n % 2], rng.normal(60 + 20 * (n % 2))) for n in range(1000)]
    decisions = rules_of(LOWEST_30).decide(events, 0)
    hits = Counter(decision.syllable for decision in decisions if decision.outcome == "hit")
    assert [hits["a"] / 450, hits["b"] / 450] == pytest.approx([0.3, 0.3], abs=0.03)


def test_a_restart_from_the_log_changes_no_decision():
    rule = LOWEST_30 | {"probability": 0.5, "refractory_ms": 300}
    events = song(np.random.default_rng(0).normal(60, 3, 600))
    whole = rules_of(rule).decide(events, 0)
    judge = Judge(rules_of(rule).judges["rule0"].rule, RATE, 1, Memory())
    for decision in whole[:333]:
        judge.recall(decision)
    assert (
        rules_of(rule, memories={"rule0": judge.memory(0)}).decide(events[333:], 0) == whole[333:]
    )


def test_the_refractory_period_counts_from_the_end_of_a_delayed_train():
    train = {"pulses": 3, "period_ms": 100, "delay_ms": 40, "refractory_ms": 500}
    events = [sung(1000), sung(1749), sung(1750)]
    assert outcomes(rules_of({"on": "end", **train}), events) == ["hit", "refractory", "hit"]


def test_a_share_of_bouts_is_lit_and_the_rest_are_catches_at_the_same_moments():
    rule = {"probability": 0.15, "draw": "bout", "duration_ms": 2000, "refractory_ms": 3000}
    events = [
        sung(20_000 * bout + at, bout=bout, song_score=0.5)
        for bout in range(2000)
        for at in range(0, 7000, 1000)
    ]
    decisions = rules_of(rule).decide(events, 0)
    assert [decision.at % 20_000 for decision in decisions] == [0, 5000] * 2000
    firsts = [decision.outcome for decision in decisions[::2]]
    assert firsts == [decision.outcome for decision in decisions[1::2]]
    assert firsts.count("hit") == 2000 - firsts.count("catch") == pytest.approx(300, abs=45)


@pytest.mark.parametrize(("sensitivity", "first"), [(1, 1), (0.75, 2), (None, 3), (0, 5)])
def test_a_more_sensitive_rule_takes_less_for_song(sensitivity, first):
    scores = [-1, 0, 0.3, 0.5, 0.9, 1]
    events = [sung(1000 * n, song_score=score) for n, score in enumerate(scores)]
    decisions = rules_of({"sensitivity": sensitivity}).decide(events, 0)
    assert [decision.at // 1000 for decision in decisions] == [*range(first, 6)]


def test_draws_follow_the_seed_and_not_the_other_rules():
    rule, events = {"name": "x", "on": "end", "probability": 0.5}, song([70] * 50)
    alone = outcomes(rules_of(rule), events)
    assert alone == outcomes(rules_of(rule | {"name": "y"}, rule), events)[1::2]
    assert alone != outcomes(rules_of(rule, seed=2), events)


def test_jitter_spreads_the_delay_evenly():
    rules = rules_of({"on": "end", "delay_ms": 10, "jitter_ms": 20})
    delays = [decision.due - decision.at for decision in rules.decide(song([70] * 500), 0)]
    assert (min(delays), max(delays)) == (10, 30)
    assert np.mean(delays) == pytest.approx(20, abs=1)


def test_only_whole_unmasked_song_syllables_with_a_score_can_hit():
    events = [
        sung(100, "other"),
        sung(300, cut=True),
        sung(500, masked=True),
        sung(700, age=math.nan),
    ]
    rules = rules_of({"on": "end", "score": "predicted_age", "below": 99})
    assert outcomes(rules, [*events, sung(900)]) == ["masked", "unscored", "hit"]


def test_an_early_rule_hears_only_its_own_moment():
    def early(at_ms):
        return Early(100 + at_ms, 100, 0, at_ms, "a", 70, False, np.zeros(at_ms, np.int16))

    rules = rules_of({"on": "early", "at_ms": 30})
    assert [d.at for d in rules.decide([early(14), early(30), sung(180)], 0)] == [130]


@pytest.mark.parametrize(
    ("after", "names", "hits"),
    [
        ("ab", "a b c b c a other b c", [2]),
        ("a+b|x", "a a b c x c", [3, 5]),
        ("^i*", "i i c c", [2]),
        ("2", "12 c 2 c", [3]),
    ],
)
def test_a_sequence_rule_looks_at_the_syllables_just_before(after, names, hits):
    known = [name for name in names.split() if name != "other"]
    rules = rules_of({"on": "end", "syllables": "c", "after": after}, syllables=known)
    events = [sung(200 * n, name) for n, name in enumerate(names.split())]
    assert [decision.at // 200 for decision in rules.decide(events, 0)] == hits


def test_a_sequence_does_not_reach_into_the_bout_before():
    rules = rules_of({"on": "end", "syllables": "b", "after": "a"})
    assert outcomes(rules, [sung(100), sung(9000, "b", bout=1)]) == []


def test_outside_its_phase_a_rule_gives_nothing_but_keeps_its_window_warm():
    calendar = '[[phase]]\nname = "on"\nfrom_age = 61'
    rules = rules_of(LOWEST_30 | {"phases": "on"}, more=calendar, hatch=date(2024, 1, 1))
    day_60 = Anchor(0, "2024-03-01T23:59:00", "", True)
    seen = outcomes(rules, [day_60, *song(np.random.default_rng(0).normal(60, 3, 400))])
    assert set(seen[:299]) == {"off"}
    assert set(seen[299:]) == {"hit", "escape"}


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"score": "duration_ms"}, 100),
        ({"score": "latent", "latent": 3}, 3),
        ({"score": "latent", "direction": [0, 3, 4, 0]}, 2.2),
        ({"score": "pitch_hz", "span_ms": [60, 80]}, 900),
        ({"score": "pitch_hz", "span_ms": [90, 110]}, math.nan),
        ({"score": "loudness_db", "span_ms": [0, 40]}, -9.03),
    ],
)
def test_scores_measure_what_they_say(keys, expected):
    pitch = np.repeat([600, 900], 1600)
    sound = (16384 * np.sin(2 * np.pi * np.cumsum(pitch) / 32_000)).astype(np.int16)
    rules = rules_of({"on": "end", "above": 0, **keys}, rate=32_000)
    [decision] = rules.decide([sung(9000, sound=sound)], 0)
    assert decision.score == pytest.approx(expected, rel=0.005, nan_ok=True)


def test_a_yoke_by_the_clock_skips_what_fell_due_while_nobody_listened():
    yoke = Yoke([3599, 3601, 3700, 7200.5], "2024-03-01T00:00:00")
    rules = rules_of({"on": "yoked", "session": "s"}, yokes={"rule0": yoke})
    decisions = rules.decide([Anchor(0, "2024-03-01T01:00:00", "", True)], 0)
    decisions += rules.decide([], 5000)
    decisions += rules.decide([Anchor(5000, "2024-03-01T02:00:00", "", True)], 5000)
    decisions += rules.decide([], 6000)
    decisions += rules.decide([Anchor(6000, "2024-03-01T01:00:00", "", False)], 9000)  # set back
    assert [decision.at for decision in decisions] == [1000, 5500]
