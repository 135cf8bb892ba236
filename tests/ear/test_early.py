"""The ear's early answers, with the demo's bundle on the virtual bird's unseen day."""

from dataclasses import fields

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import spearmanr

from rig.ear.bundle import Bundle, pack
from rig.ear.ear import Ear
from rig.ear.early import DEFAULT_EARLY_MS, EARLY_MODEL, Guess
from rig.ear.heard import OTHER, Early, Rendition
from rig.errors import SongrigError
from rig.virtual.demo import BIRD, BUNDLE, DEMO_DAY

RATE = BIRD.rate
MS = RATE // 1000


@pytest.fixture(scope="module")
def bundle():
    return Bundle.open(BUNDLE)


@pytest.fixture(scope="module")
def bouts():
    return [BIRD.bout(DEMO_DAY + part) for part in np.linspace(0.3, 0.85, 20)]


@pytest.fixture
def credulous(monkeypatch):
    """A bundle whose early model takes anything for a syllable."""
    monkeypatch.setattr(Bundle, "guess", lambda self, *question: Guess("a", 70.0))
    return Bundle.open(BUNDLE)


def hear(bundle, samples, early_ms=(DEFAULT_EARLY_MS,), masks=(), rate=RATE):
    ear = Ear(rate, bundle, early_ms=early_ms)
    for mask in masks:
        ear.mask(*mask)
    heard = ear.hear(samples) + ear.cut()
    return tuple([e for e in heard if isinstance(e, kind)] for kind in (Early, Rendition))


def told(events):
    """All that they say, in a form in which NaN equals NaN."""
    return [[str(getattr(e, field.name)) for field in fields(e) if field.compare] for e in events]


def song(bout):
    return [(round(s.onset_s * RATE), round(s.offset_s * RATE)) for s in bout.sounds if s.is_song]


def at(onset, events):
    (event,) = (each for each in events if abs(each.onset - onset) <= 3 * MS)
    return event


def test_a_syllable_has_its_final_name_within_16_ms_of_its_true_onset(bundle, bouts):
    same = []
    for bout in bouts:
        earlies, renditions = hear(bundle, bout.samples)
        for onset, _ in song(bout):
            assert at(onset, earlies).at - onset <= 16 * MS
            same.append(at(onset, earlies).syllable == at(onset, renditions).syllable != OTHER)
    assert np.mean(same) > 0.98


def test_the_early_age_ranks_hidden_maturity_and_waiting_does_not_harm_it(bundle, bouts):
    times_ms, rows = (10, 30, 42), []
    for bout in bouts:
        earlies, _ = hear(bundle, bout.samples, times_ms)
        for s in (s for s in bout.sounds if s.is_song and s.offset_s - s.onset_s > 0.044):
            answers = (at(s.onset_s * RATE, [e for e in earlies if e.at_ms == t]) for t in times_ms)
            rows.append([s.maturity_days, *(answer.predicted_age for answer in answers)])
    soon, usual, late = spearmanr(rows, nan_policy="omit").statistic[0, 1:]
    assert usual > max(soon, 0.88)
    assert late > usual - 0.01


def test_calls_and_knocks_are_other_and_have_no_age(bundle):
    recordings = (BIRD.calls(DEMO_DAY + part).samples for part in np.linspace(0.3, 0.8, 25))
    earlies = [early for samples in recordings for early in hear(bundle, samples)[0]]
    assert np.mean([early.syllable != OTHER for early in earlies]) < 0.06
    assert all(np.isnan(early.predicted_age) == (early.syllable == OTHER) for early in earlies)


def test_gain_changes_no_name_and_no_age(bundle):
    quiet, loud = (hear(bundle, BIRD.bout(DEMO_DAY + 0.5, db).samples)[0] for db in (-10, 5))
    assert [each.syllable for each in quiet] == [each.syllable for each in loud]
    ages = [[each.predicted_age for each in earlies] for earlies in (quiet, loud)]
    np.testing.assert_allclose(*ages, atol=0.2)


def test_a_syllable_out_of_place_keeps_its_own_name_and_age(bundle, bouts):
    pairs, rng = [], np.random.default_rng(0)
    for bout in bouts[:10]:
        spans, earlies = rng.permutation(song(bout)), hear(bundle, bout.samples)[0]
        clips = [bout.samples[onset - 18 * MS : offset + 18 * MS] for onset, offset in spans]
        shuffled = hear(bundle, np.concatenate([bout.samples[: 300 * MS], *clips]))[0]
        moved = np.cumsum([318 * MS, *map(len, clips[:-1])])
        pairs += [
            (at(a, earlies), at(b, shuffled)) for a, b in zip(spans[:, 0], moved, strict=True)
        ]
    assert np.mean([a.syllable == b.syllable for a, b in pairs]) > 0.97
    assert np.nanmedian([abs(a.predicted_age - b.predicted_age) for a, b in pairs]) < 0.3


@pytest.mark.parametrize("from_ms", [20, None], ids=["on the syllable", "in the gap"])
@pytest.mark.parametrize("played", ["noise", "his own song"])
def test_what_we_play_is_never_a_syllable_and_does_not_hide_the_next(
    bundle, bouts, from_ms, played
):
    same, rng = [], np.random.default_rng(0)
    for bout in bouts[:8]:
        spans, mix, masks = song(bout), bout.samples.astype(float), []
        for (onset, offset), (following, _) in zip(spans[::2], spans[1::2], strict=False):
            start, stop = onset + from_ms * MS if from_ms else offset + 6 * MS, following - 14 * MS
            own = np.resize(bout.samples[onset:offset], stop - start)
            wave = rng.normal(size=len(own)) if played == "noise" else own / own.std()
            mix[start:stop] += 6000 * wave
            masks.append((start, stop + 5 * MS))
        earlies, renditions = hear(bundle, mix.clip(-32768, 32767).astype(np.int16), masks=masks)
        assert all(each.syllable == OTHER for each in earlies if each.masked)
        assert sum(each.early_syllable not in ("", OTHER) for each in renditions) <= len(
            bout.sounds
        )
        clean = hear(bundle, bout.samples)[0]
        for onset, _ in spans:
            names = [each.syllable for each in earlies if abs(each.onset - onset) <= 3 * MS]
            same.append(names == [at(onset, clean).syllable])
    assert np.mean(same) > 0.97


def test_noise_that_nobody_announced_is_other_too(bundle, Room):
    room = Room()
    for gap_ms in (30, 50, 400) * 6:
        room.hiss(50, gap_ms, band_hz=(0, 16000), rms=5000)
    assert {each.syllable for each in hear(bundle, room.samples())[0]} == {OTHER}


def test_under_our_sound_only_a_name_from_before_it_holds(credulous, Room):
    room = Room().note(80, 100).note(80)
    first, second = (int(edges[0]) * MS for edges in room.edges_ms)
    masks = [(first + 20 * MS, first + 70 * MS), (second + 10 * MS, second + 70 * MS)]
    earlies, renditions = hear(credulous, room.samples(), (14, 30), masks)
    assert [(e.syllable, e.masked, e.predicted_age == 70) for e in earlies] == [
        ("a", False, True),
        ("a", True, False),
        *[(OTHER, True, False)] * 2,
    ]
    assert [each.early_syllable for each in renditions] == ["a", OTHER]


def test_the_times_of_early_answers_move_no_cut(bundle, bouts):
    for bout in bouts[:5]:
        usual, *others = (
            [(r.onset, r.offset, r.at, r.syllable) for r in hear(bundle, bout.samples, times_ms)[1]]
            for times_ms in ((), (5,), (7, 30, 60))
        )
        assert others == [usual] * 2


@settings(max_examples=15)
@given(st.integers(20, 3000), st.lists(st.floats(5, 120), min_size=1, max_size=4))
def test_each_time_comes_once_and_when_due_at_any_block_size(bundle, size, times_ms):
    samples = BIRD.bout(DEMO_DAY).samples[:60_000]
    ear, heard = Ear(RATE, bundle, early_ms=times_ms), []
    for start in range(0, len(samples), size):
        events = ear.hear(samples[start : start + size])
        assert all(start < event.at <= ear.count for event in events)
        heard += events
    assert told(heard) == told(Ear(RATE, bundle, early_ms=times_ms).hear(samples))
    earlies, renditions = hear(bundle, samples, times_ms)
    for rendition in (each for each in renditions if each.syllable != OTHER and not each.cut):
        own = [e for e in earlies if rendition.onset < e.at <= rendition.at]
        assert [e.at_ms for e in own] == sorted(set(times_ms))[: len(own)]
        assert len(own) >= sum(ms + 1 < len(rendition.sound) / MS for ms in set(times_ms))
        assert {e.bout for e in own} <= {rendition.bout}
        assert rendition.early_at == (own[0].at if own else -1)


@pytest.mark.parametrize("rate", [24414, 44100])
def test_an_early_sound_is_at_least_as_long_as_its_time(Room, rate):
    times_ms = [5, 14.0, 30, 30.01, 500]
    earlies, _ = hear(None, Room(rate).note(600).samples(), times_ms, rate=rate)
    assert [each.at_ms for each in earlies[:5]] == times_ms
    assert all(0 <= len(each.sound) * 1000 / rate - each.at_ms < 0.1 for each in earlies[1:5])


def test_with_no_times_the_rendition_has_the_default_answer(bundle, bouts):
    earlies, renditions = hear(bundle, bouts[0].samples, ())
    assert not earlies
    assert told(renditions) == told(hear(bundle, bouts[0].samples)[1])


@pytest.mark.parametrize("times_ms", [[4.9], [30, 501], [float("nan")], range(5, 105)])
def test_times_that_cannot_be_served_are_refused(bundle, times_ms):
    with pytest.raises(SongrigError, match="early"):
        Ear(RATE, bundle, early_ms=times_ms)


def test_a_bundle_with_no_early_model_is_refused_only_for_early_times(bundle, bouts):
    parts = {name: part for name, part in bundle.parts.items() if name != EARLY_MODEL}
    bare = Bundle(pack(bundle.manifest, parts), bundle.path)
    assert {each.early_at for each in hear(bare, bouts[0].samples, ())[1]} == {-1}
    with pytest.raises(SongrigError, match="no early model"):
        Ear(RATE, bare, early_ms=[30])


@pytest.mark.parametrize("lead_ms", [0, 10, 25])
@pytest.mark.parametrize("heard_ms", [50, 600], ids=["broken off", "whole"])
def test_a_syllable_that_opens_the_audio_is_answered_in_time(credulous, Room, lead_ms, heard_ms):
    samples = Room(lead_ms=lead_ms).note(80, ramp_ms=8).motifs(1).samples()[: heard_ms * MS]
    earlies, (first, *_) = hear(credulous, samples, (14, 20))
    assert first.onset / MS == pytest.approx(lead_ms, abs=1)
    assert first.offset / MS == pytest.approx(min(lead_ms + 80, heard_ms), abs=4)
    assert [e.at - first.onset for e in earlies if e.at <= first.at] == [14 * MS, 20 * MS]
    assert first.early_at == earlies[0].at


def test_audio_that_opens_in_the_room_or_within_a_syllable_gets_no_answer_there(credulous, Room):
    for room in (Room(), Room(lead_ms=0).note(80, 300)):
        assert not hear(credulous, room.samples())[0]
