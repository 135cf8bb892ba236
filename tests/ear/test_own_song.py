"""Whose song it is, with the demo's bundle and with none."""

import numpy as np
import pytest

from rig.ear.bundle import Bundle
from rig.ear.ear import Ear
from rig.ear.heard import Song
from rig.ear.own_song import song_level_db
from rig.virtual.demo import BIRD, BUNDLE, DEMO_DAY
from rig.virtual.juvenile import Juvenile

PARTS = np.linspace(0.3, 0.8, 6)  # of a day


@pytest.fixture(scope="module")
def bundle():
    return Bundle.open(BUNDLE)


def bouts_sung(ear, bird, down_db=0, day=DEMO_DAY, quiet_room=False):
    """How many of six bouts are taken for song. The room stays as loud, unless it is quiet."""
    count, rng = 0, np.random.default_rng(0)
    for part in PARTS:
        samples = bird.bout(day + part).samples
        room = np.resize(samples[: bird.rate // 4], len(samples))
        share = 10 ** (-down_db / 20)
        more = 0 if quiet_room else np.sqrt(1 - share**2)
        mix = share * samples + more * np.roll(room, rng.integers(1, 999))
        heard = ear.hear(np.rint(mix).astype(np.int16)) + ear.cut()
        count += any(isinstance(event, Song) for event in heard)
    return count


@pytest.mark.parametrize("down_db", [15, 20])
def test_with_a_bundle_a_neighbour_is_never_song_and_his_own_soft_song_is(bundle, down_db):
    ear = Ear(BIRD.rate, bundle)
    assert bouts_sung(ear, Juvenile(seed=1), down_db) == 0
    assert bouts_sung(ear, BIRD, 15) >= 5
    for seed in (2, 3, 4):
        assert bouts_sung(ear, Juvenile(seed=seed), down_db, quiet_room=True) == 0


@pytest.mark.parametrize("day", [45, 110])
def test_song_that_has_drifted_from_the_bundle_is_still_song(bundle, day):
    assert bouts_sung(Ear(BIRD.rate, bundle), BIRD, day=day) == 6


def test_without_a_bundle_his_level_is_learnt_as_he_sings():
    ear, neighbour = Ear(BIRD.rate), Juvenile(seed=1)
    assert bouts_sung(ear, neighbour, 15) == 6
    assert bouts_sung(ear, BIRD) == 6
    assert bouts_sung(ear, neighbour, 15) == 0
    assert bouts_sung(ear, BIRD, 6) == 6


def test_rumble_adds_little_to_a_sounds_level():
    time_s = np.arange(3200) / 32_000
    note, hum = (327.68 * 2**0.5 * np.sin(2 * np.pi * hz * time_s) for hz in (3000, 50))
    levels_db = [song_level_db(wave.astype(np.int16), 32_000) for wave in (note, note + 3 * hum)]
    assert levels_db == pytest.approx([-40, -40], abs=0.5)
