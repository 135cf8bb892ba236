"""Rules, where our own sound has covered some of the song or time has passed without audio."""

import pytest

from rig.audio.feed import Anchor, Mask
from tests.protocol.test_rules import outcomes, rules_of, sung

F_AFTER_EE = {"on": "end", "syllables": "f", "after": "ee"}


def hit(at, name):
    """A syllable that ran on into noise, which spoiled its final name."""
    return sung(at, "other", masked=True, early_syllable=name)


def decided(rule, events):
    return [(d.syllable, d.outcome) for d in rules_of(rule, syllables="defg").decide(events, 0)]


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([sung(100, "e"), sung(200, "e")], [("f", "hit")]),
        ([sung(100, "d"), hit(300, "e")], [("f", "masked")]),
        ([hit(100, "e"), sung(300, "e")], [("f", "masked")]),
        ([hit(100, "e"), sung(300, "g")], []),
        ([hit(100, "d"), sung(200, "e"), sung(300, "e")], [("f", "hit")]),
        ([sung(100, "e"), Mask(110, 200), sung(300, "e")], [("f", "masked")]),
        ([sung(100, "e"), sung(200, "e"), Mask(600, 700)], [("f", "hit")]),
        ([sung(100, "e"), hit(300, "e")], [("unknown", "masked"), ("f", "masked")]),
    ],
)
def test_a_rule_whose_sequence_depends_on_covered_song_says_so_and_gives_nothing(events, expected):
    assert decided(F_AFTER_EE, [*events, sung(500, "f")]) == expected


def test_noise_just_before_a_bout_may_have_covered_its_start_and_older_noise_cannot():
    first = {"on": "end", "after": "^"}
    assert decided(first, [Mask(0, 3000), sung(3500, "d")]) == [("d", "masked")]
    assert decided(first, [Mask(0, 3000), sung(5000, "d")]) == [("d", "hit")]


def test_a_rule_at_the_end_of_a_syllable_knows_it_by_its_name_from_before_the_noise():
    assert decided({"on": "end", "syllables": "e"}, [hit(100, "e")]) == [("e", "masked")]


@pytest.mark.parametrize(
    ("anchor", "outcome"),
    [
        (Anchor(200, "2024-03-01T11:00:00", "", True), "hit"),
        (Anchor(200, "2024-03-01T08:00:04.9", "", True), "refractory"),
        (Anchor(200, "2024-03-01T08:00:05.1", "", True), "hit"),
        (Anchor(200, "2024-03-01T08:00:00.2", "", True, lost_ms=6000), "hit"),
        (Anchor(200, "2024-03-01T09:00:00", "", False), "refractory"),  # the clock was set
        (Anchor(200, "", "", True), "refractory"),
    ],
)
def test_a_refractory_period_runs_on_between_recordings_and_through_lost_audio(anchor, outcome):
    events = [Anchor(0, "2024-03-01T08:00:00", "", True), sung(100), anchor, sung(300)]
    assert outcomes(rules_of({"on": "end", "refractory_ms": 5000}), events) == ["hit", outcome]


def test_a_session_of_release_0_2_is_decided_as_it_was():
    rules = rules_of(F_AFTER_EE | {"refractory_ms": 5000}, syllables="ef")
    rules.as_in_0_2 = True
    first, later = (Anchor(0, f"2024-03-01T0{hour}:00:00", "", True) for hour in (8, 9))
    bout = [hit(100, "e"), Mask(110, 200), sung(300, "e"), sung(500, "f")]
    assert outcomes(rules, [first, *bout, later, *bout]) == ["hit", "refractory"]
