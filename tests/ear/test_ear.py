from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rig.ear.bundle import Score
from rig.ear.ear import Ear
from rig.ear.heard import OTHER, Rendition, Song
from rig.ear.segmenter.network import shipped_weights
from rig.errors import SongrigError
from rig.virtual.juvenile import Juvenile


class Ruler:
    """Stands in for a bundle, and scores a sound by its length."""

    has_early, manifest = False, SimpleNamespace(song=None, names=())

    def __init__(self, id="ruler", rate=32000, segmenter=None):
        self.id, self.rate = id, rate
        self.segmenter = shipped_weights() if segmenter is None else segmenter

    def warm(self):
        pass

    def score(self, sound):
        return Score(np.zeros(2, np.float32), "a", float(len(sound)), 1.0, 2.0)


def renditions(heard):
    return [event for event in heard if isinstance(event, Rendition)]


@pytest.fixture(scope="module")
def bout():
    samples = Juvenile().bout(60).samples[20_000:70_000]
    samples.flags.writeable = False
    return samples


@given(st.lists(st.integers(0, 3000), min_size=1, max_size=5).filter(lambda s: sum(s) > 20))
def test_block_size_changes_nothing_and_each_event_comes_when_due(bout, sizes):
    whole, ear, heard = Ear(32000, Ruler()), Ear(32000, Ruler()), []
    whole.mask(30_001, 31_003)
    while ear.count < len(bout):
        for size in sizes:
            before = ear.count
            if before <= 30_001 < before + size:
                ear.mask(30_001, 31_003)
            events = ear.hear(bout[before : before + size])
            assert all(before < event.at <= ear.count for event in events)
            heard += events
    assert heard + ear.cut() == whole.hear(bout) + whole.cut()
    assert len(heard) > 8


def test_single_samples_and_strided_blocks_are_heard_alike(bout):
    ear, stereo = Ear(32000, Ruler()), np.stack([bout, -bout], axis=1)
    heard = [event for i in range(len(bout)) for event in ear.hear(bout[i : i + 1])]
    assert heard == Ear(32000, Ruler()).hear(stereo[:, 0])


def test_without_a_bundle_a_rendition_is_other_and_holds_its_sound(Room):
    samples = Room().motifs(10, rms=3277).samples()
    heard = renditions(Ear(32000).hear(samples))
    assert len(heard) == 40
    for each in heard:
        assert (each.syllable, each.bundle, len(each.latent)) == (OTHER, "", 0)
        assert each.loudness_db == pytest.approx(-20, abs=0.5)
        np.testing.assert_array_equal(each.sound, samples[each.onset : each.offset])


def test_after_a_cut_the_ear_is_as_new_but_for_its_counts(Room, bout):
    ear = Ear(32000, Ruler())
    ear.hear(Room(noise=200).note(rms=9000).note(gap_ms=0).samples()[:-7])
    *_, broken = ear.cut()
    assert broken.cut and broken.at == ear.count and not ear.in_bout
    start = ear.count

    def moved(event):
        times = ("at", "onset", "offset") if isinstance(event, Rendition) else ("at",)
        return replace(event, bout=event.bout + 1, **{t: getattr(event, t) + start for t in times})

    assert ear.hear(bout) == [moved(event) for event in Ear(32000, Ruler()).hear(bout)]


def test_a_silence_ends_the_bout(Room):
    room = Room().note(gap_ms=500).note(gap_ms=1500).note(gap_ms=100)
    ear = Ear(32000)
    assert [event.bout for event in ear.hear(room.samples())] == [0, 0, 1]
    assert ear.in_bout
    ear.hear(Room(lead_ms=1000).samples())
    assert not ear.in_bout


@pytest.mark.parametrize("noise_ms", [10, 50, 3500])
def test_our_noise_is_flagged_and_neither_ends_song_nor_hides_the_next_syllable(Room, noise_ms):
    room, ear = Room().motifs(), Ear(32000)
    start = room.now
    stop = room.hiss(noise_ms, 0, rms=8000).now
    room.pause(20).note(rms=300, ramp_ms=3).motifs(1)
    ear.mask(start, stop)
    heard = ear.hear(room.samples())
    for each in renditions(heard):
        assert each.masked == (each.onset < stop and each.offset > start)
    after = [event for event in heard if event.at > stop + 500]
    assert [type(event) for event in after] == [Song, Rendition] * 5
    assert after[1].onset == pytest.approx(stop + 20 * 32, abs=10 * 32)
    assert {event.bout for event in heard} == {0}


@pytest.mark.parametrize("lead_ms", [0, 300])
def test_song_that_we_play_is_not_song(Room, lead_ms):
    room, ear = Room(lead_ms=lead_ms).motifs(6), Ear(32000)
    stop = room.now
    ear.mask(0, stop)
    heard = ear.hear(room.pause(100).note().samples())
    assert heard == renditions(heard)
    assert [each.masked for each in heard] == [True] * (len(heard) - 1) + [False]


def test_another_bundle_brings_its_name_and_segmenter_but_not_another_rate(Room):
    ear, samples = Ear(32000, Ruler()), Room().note(30).note(90, 1100).samples()
    assert [each.bundle for each in ear.hear(samples)] == ["ruler"] * 2
    ear.use(Ruler("new"))
    assert [each.bundle for each in ear.hear(samples)] == ["new"] * 2
    ear.use(Ruler("deaf", segmenter=0 * shipped_weights()))
    assert ear.hear(samples) == []
    with pytest.raises(SongrigError, match="44100 Hz"):
        ear.use(Ruler(rate=44100))
