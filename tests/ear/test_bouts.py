import pytest

from rig.audio.recording import Recording
from rig.ear.ear import Ear
from rig.ear.heard import Song
from rig.virtual.juvenile import Juvenile


def sung(samples, rate=32000):
    return [event.at / rate for event in Ear(rate).hear(samples) if isinstance(event, Song)]


@pytest.mark.parametrize("rate", [16000, 44100, 96000])
def test_song_is_known_at_its_third_syllable_and_at_each_one_after(Room, rate):
    room = Room(rate).motifs()
    offsets_s = [offset / 1000 for _, offset in room.edges_ms[2:]]
    assert sung(room.samples(), rate) == pytest.approx(offsets_s, abs=0.01)


@pytest.mark.parametrize(
    "sound",
    [
        lambda room: room.note(70, room.rng.uniform(80, 140)),
        lambda room: room.note(*room.rng.uniform((50, 130, 500), (250, 300, 1200))),
        lambda room: room.knock(30),
        lambda room: room.hiss(room.rng.uniform(25, 120), 30),
        lambda room: room.hiss(room.rng.uniform(25, 120), 30, band_hz=(1500, 4500)),
        lambda room: room.note(70, 60).knock(100),
    ],
    ids=["run of calls", "varied calls", "knocks", "noise", "narrow noise", "calls and knocks"],
)
def test_other_sounds_are_not_song(Room, sound):
    room = Room()
    for _ in range(30):
        sound(room)
    assert sung(room.samples()) == []


@pytest.mark.parametrize("age_days", [45, 60, 90])
def test_the_virtual_juvenile_sings_only_when_he_does(age_days):
    bird = Juvenile(seed=age_days)
    bout = bird.bout(age_days)
    song = [sound for sound in bout.sounds if sound.is_song]
    times_s = sung(bout.samples)
    assert song[0].offset_s < times_s[0] < song[8].onset_s
    assert times_s[-1] < song[-1].offset_s + 0.032
    assert sung(bird.calls(age_days).samples) == []


@pytest.mark.parametrize(
    ("pattern", "is_song"),
    [
        ("zebra/untyped/*6_3?_*.wav", True),
        ("bengalese/test/*0814*.cbin", True),
        ("juvenile/R3406_40911*.wav", True),  # subsong at 35 days
        ("juvenile/R3406_40921*.wav", False),  # calls and cage noise
        ("juvenile/R3277*11_17_16.wav", False),
    ],
)
def test_real_song_is_told_from_real_cage_noise(data, pattern, is_song):
    recordings = map(Recording.open, data.glob(pattern))
    assert {bool(sung(each.read(each.rate), each.rate)) for each in recordings} == {is_song}
