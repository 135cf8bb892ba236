"""The test of a syllable's age, on made-up latents and rooms."""

import numpy as np
import pytest

from rig.models.age.regression import fit_age
from rig.models.age.verdict import judge, together
from rig.models.corpus import Sound

WAVE = np.tile([1000.0, -1000.0], 8)


def unchanged(days):
    return 0 * days


def verdict(
    maturity, days=range(60, 75), hum=unchanged, gain=unchanged, voice=unchanged, each=4, seed=0
):
    """`maturity` is in days, and the other changes are in natural logs. Each is a function of the
    days since the first. A bout has `each` renditions."""
    rng = np.random.default_rng(seed)
    ages = np.repeat([day + part for day in days for part in np.linspace(0.3, 0.8, 6)], each)
    since = ages - ages.min()
    latents = rng.normal(size=(len(ages), 32))
    latents[:, 0] = rng.normal(maturity(since), 3)
    rooms = np.exp(rng.normal(3, 0.1, (len(ages), 257)) + gain(since)[:, None])
    rooms[:, 30] *= np.exp(hum(since))
    levels = np.exp(gain(since) + voice(since))
    sounds = [
        Sound((WAVE * level).astype(np.int16), room, 0, 0, 0, True, age, None)
        for age, room, level in zip(ages, rooms, levels, strict=True)
    ]
    return judge("a", sounds, 32000, lambda x: fit_age(latents[x], ages[x])(latents[~x]))


def stuck(at_age, days=range(60, 75), each=4):
    """Of a model that reads all the later days as this age."""
    ages = np.repeat([day + part for day in days for part in np.linspace(0.3, 0.8, 6)], each)
    sounds = [Sound(WAVE.astype(np.int16), np.ones(65), 0, 0, 0, True, age, None) for age in ages]
    rng = np.random.default_rng(0)
    return judge("a", sounds, 32000, lambda learnt: rng.normal(at_age, 4, np.sum(~learnt)))


def growing(days):
    return days


def test_a_syllable_that_matures_passes():
    result = verdict(growing)
    assert not result.failure
    assert result.song.read_days == pytest.approx(result.song.older_days, abs=1.5)
    assert str(result).startswith("passed: unseen days 7.5 days later read +")


@pytest.mark.parametrize("seed", range(5))
def test_an_adults_fails(seed):
    assert "does not follow his age" in verdict(unchanged, seed=seed).failure


@pytest.mark.parametrize("days", [[60], [60, 74], [60, 63, 65]])
def test_too_few_days_fail_however_well_he_grows(days):
    assert "needs song from 4 days, or from 3 that span a week" in verdict(growing, days).failure


@pytest.mark.parametrize("days", [[60, 67, 74], range(60, 65)])
def test_a_few_days_pass_if_they_show_him_growing(days):
    assert not verdict(growing, days, each=40).failure


def test_within_a_week_song_that_stays_where_it_last_was_fails():
    assert "can wander" in stuck(64.2, [60, 63, 64, 65], each=8).failure


def test_one_change_that_then_stops_is_not_growth():
    assert verdict(lambda days: 40.0 * (days > 5)).failure
    assert "stopped rising" in stuck(72, each=20).failure


def test_an_age_that_the_silences_tell_as_well_fails():
    assert "learnt the room" in verdict(growing, hum=lambda days: days / 10).failure


@pytest.mark.parametrize("change", ["gain", "voice"])
def test_a_creeping_gain_or_a_louder_voice_is_no_change_in_the_room(change):
    assert not verdict(growing, **{change: lambda days: days / 10}).failure


def test_where_most_syllables_fail_one_passes_only_if_it_goes_on_rising():
    levelling, rising = stuck(69.8), verdict(growing)
    assert not together([levelling, rising, rising])[0].failure
    judged = together([levelling, rising, *[verdict(unchanged)] * 3])
    assert "may be chance" in judged[0].failure
    assert not judged[1].failure
