"""The shipped segmenter, on plain synthetic notes and on real song."""

from itertools import pairwise

import numpy as np
import pytest

from rig.ear.segmenter.network import shipped_weights
from rig.ear.segmenter.stream import Offset, Onset, Segmenter
from rig.errors import SongrigError
from rig.virtual.juvenile import Juvenile

WITHIN_MS = 6  # people differ by more


def sounds(samples, rate):
    """Pairs of onset and offset."""
    edges = Segmenter(rate, shipped_weights()).hear(samples)
    return [pair for pair in pairwise(edges) if isinstance(pair[1], Offset)]


def edges_ms(room, samples=None, after_ms=0):
    found = sounds(room.samples() if samples is None else samples, room.rate)
    edges = np.reshape([(on.time, off.time) for on, off in found], (-1, 2)) * 1000 / room.rate
    return edges[edges[:, 0] >= after_ms]


def assert_true_edges(room, samples=None, skip=0):
    truth = np.array(room.edges_ms[skip:])
    found = edges_ms(room, samples, truth[0, 0] - 5 if skip else 0)
    np.testing.assert_allclose(found, truth, rtol=0, atol=WITHIN_MS)


@pytest.mark.parametrize("rate", [16000, 24414, 44100, 192000])
@pytest.mark.parametrize("ramp_ms", [0.01, 5])
def test_edges_are_true_and_known_within_10_ms(Room, rate, ramp_ms):
    room = Room(rate).motifs(ramp_ms=ramp_ms)
    assert_true_edges(room)
    at_ms = np.array([offset.at for _, offset in sounds(room.samples(), rate)]) * 1000 / rate
    assert (at_ms - np.array(room.edges_ms)[:, 1]).max() <= 10


@pytest.mark.parametrize("gain_db", [-20, -6, 6, 20])
def test_gain_moves_no_edge_by_over_a_millisecond(Room, gain_db):
    room = Room(noise=40).motifs(ramp_ms=8)
    np.testing.assert_allclose(edges_ms(room, room.samples(gain_db)), edges_ms(room), 0, 1)


@pytest.mark.parametrize(("rms", "noise"), [(150, 20), (5000, 1), (1000, 0)])
def test_faint_song_and_very_clean_song_keep_their_edges(Room, rms, noise):
    assert_true_edges(Room(noise=noise).motifs(rms=rms, ramp_ms=3))


def test_hum_rumble_and_dc_do_not_matter(Room):
    room = Room().motifs()
    time_s = np.arange(room.now) / room.rate
    hum = sum(
        size * np.sin(2 * np.pi * hz * time_s) for hz, size in [(11, 8e3), (60, 3e3), (180, 300)]
    )
    assert_true_edges(room, room.samples(over=hum + 5000))


def test_noise_and_silence_hold_no_sound(Room):
    for noise in (0, 0.4, 300):
        assert len(edges_ms(Room(noise=noise, lead_ms=20_000))) == 0


@pytest.mark.parametrize("zeros_ms", [(0, 300), (1500, 1700)])
def test_digital_silence_does_not_spoil_the_floor(Room, zeros_ms):
    room = Room(lead_ms=zeros_ms[1] + 600).motifs()
    samples = room.samples()
    samples[zeros_ms[0] * 32 : zeros_ms[1] * 32] = 0
    np.testing.assert_allclose(
        edges_ms(room, samples, zeros_ms[1] + 100), room.edges_ms, rtol=0, atol=WITHIN_MS
    )


@pytest.mark.parametrize("zeros_ms", [5, 100, 2000])
@pytest.mark.parametrize("room_ms", [40, 300, 700])
def test_song_is_heard_as_usual_just_after_digital_silence(Room, zeros_ms, room_ms):
    """As when a sound card starts, or an editor joins clips."""
    room = Room(lead_ms=room_ms).motifs(3, rms=300)
    clip = np.r_[np.zeros(zeros_ms * 32, np.int16), room.samples()]
    found, truth = edges_ms(room, np.r_[clip, clip]), np.add(room.edges_ms, zeros_ms)
    # The room's own noise, as it begins, may be taken for a sound that a noise gate let through.
    found = found[found[:, 1] % (len(clip) / 32) > truth[0, 0] + 10]
    np.testing.assert_allclose(found, np.r_[truth, truth + len(clip) / 32], rtol=0, atol=10)


@pytest.mark.parametrize("fan", [30, 60, 200])
def test_a_fan_becomes_the_floor_within_about_two_seconds(Room, fan):
    room = Room(lead_ms=4300).motifs(rms=3000)
    noise = room.rng.normal(0, fan, room.now) * (np.arange(room.now) > 2 * room.rate)
    found = edges_ms(room, room.samples(over=noise), room.edges_ms[0][0] - 200)
    np.testing.assert_allclose(found, room.edges_ms, rtol=0, atol=WITHIN_MS)


def test_no_sound_lasts_over_a_second_and_song_is_heard_after_one_that_would(Room):
    room = Room().note(5000, gap_ms=100).motifs(1)
    assert np.diff(edges_ms(room)).max() == pytest.approx(1000, abs=2)
    assert_true_edges(room, skip=1)


def test_long_dense_song_keeps_its_edges(Room):
    assert_true_edges(Room().motifs(40, gap_ms=12))


def test_brief_dips_do_not_split_a_syllable_and_clicks_are_no_sounds(Room):
    room = Room().hiss(2, 300).note(50, 2).note(50, 0).note(20, 0, rms=400).note(50, 100)
    whole = [[room.edges_ms[1][0], room.edges_ms[-1][1]]]
    np.testing.assert_allclose(edges_ms(room), whole, rtol=0, atol=WITHIN_MS)


def test_an_echo_does_not_join_syllables(Room):
    room = Room(noise=1).motifs(gap_ms=30, rms=4000, ramp_ms=3)
    time_s = room.time_s(100)
    walls = room.rng.normal(size=len(time_s)) * 0.02 * np.exp(-time_s / 0.008)
    echo = np.convolve(room.wave, walls)[: room.now]
    onsets_ms = edges_ms(room.pause(50), room.samples(over=np.append(echo, 0 * room.time_s(50))))
    np.testing.assert_allclose(
        onsets_ms[:, 0], np.array(room.edges_ms)[:, 0], rtol=0, atol=WITHIN_MS
    )


def test_each_onset_has_one_ending_and_most_edges_are_announced_within_7_ms():
    bird = Juvenile()
    edges = Segmenter(bird.rate, shipped_weights()).hear(bird.bout(50).samples)
    assert [isinstance(edge, Onset) for edge in edges] == [True, False] * (len(edges) // 2)
    lags_ms = [(e.at - e.time) * 1000 / bird.rate for e in edges if isinstance(e, Onset | Offset)]
    assert len(lags_ms) > 20
    assert 0 <= min(lags_ms) <= np.median(lags_ms) <= 7


def test_a_trill_of_8_ms_notes_is_cut_note_by_note(Room):
    room = Room()
    for _ in range(33):
        room.note(8, 15, hz=1500, ramp_ms=1.5)
    assert_true_edges(room)


def test_a_rate_too_low_for_song_is_refused():
    with pytest.raises(SongrigError, match="8000 Hz"):
        Segmenter(8000, shipped_weights())
