"""Real song, through PortAudio, to the real firmware's pin."""

import numpy as np
import pytest

from rig.audio.recording import Recording
from rig.session import tables
from tests.live.bench import Peer, Run, box_text, needs_parts
from tests.support import find, protocol_text, songrig, until
from tools.room import Room
from tools.simbox import SimBox

pytestmark = needs_parts
RATE = 44_100


@pytest.fixture(scope="module")
def zebra(data, tmp_path_factory):
    bundle = tmp_path_factory.mktemp("zebra") / "zebra.bundle"
    songrig("train", data / "zebra/train", "--out", bundle, "--recipe", "quick")
    return bundle


@pytest.fixture(scope="module")
def song(data):
    files = sorted((data / "zebra/test").glob("*.wav"))[:2]
    return np.concatenate([Recording.open(file).read(RATE) for file in files])


def test_the_pin_and_zmq_fire_for_exactly_the_logged_hits(zebra, song, tmp_path):
    rule = {
        "on": "end",
        "score": "latent",
        "latent": 0,
        "below_percentile": 50,
        "window": 5,
        "probability": 0.8,
        "output": ["laser", "remote"],
        "duration_ms": 10,
        "refractory_ms": 100,
        "deadline_ms": 500,
    }
    peer = Peer()
    with Room(RATE) as room, SimBox() as box:
        hardware = box_text(box.port, peer.address)
        with Run(
            tmp_path, protocol_text(rule), hardware, "--model", zebra, "--seed", 1, room=room
        ) as run:
            room.play(song)
            room.wait()
            until(lambda: song[-8000:].tobytes() in run.session.audio().tobytes())
            session = run.stop()
        pulses = box.pulses(1)

    first = find(song, session.audio())
    decisions, stimuli = tables.decisions(session), tables.stimuli(session)
    hits_s = decisions["time_s"][decisions["outcome"] == "hit"]
    assert len(hits_s) >= 5
    assert {"warmup", "escape"} <= set(decisions["outcome"])
    assert set(stimuli["status"]) == {"delivered"}
    assert len(pulses) == len(peer.messages()) == len(hits_s) == len(stimuli["status"]) / 2
    assert [pulse.duration_ms for pulse in pulses] == pytest.approx([10] * len(pulses), abs=0.1)

    # Each pulse follows its own hit, and the log knows when it came.
    def since_s(times_s):
        in_song = np.rint(times_s * RATE).astype(int) - first
        return (np.array([pulse.rise.ns for pulse in pulses]) - room.sung_ns(in_song)) / 1e9

    assert (since_s(hits_s) > 0).all()
    assert abs(np.median(since_s(stimuli["start_s"][stimuli["output"] == "laser"]))) < 0.005
    assert len(session.table("sync")["at"]) > 3
    assert session.header.devices["trigger_box"]["outputs"]["laser"]["max_pulse_us"] == 5_000_000
    assert "replays identically" in songrig("replay", session.path)


def test_a_card_at_another_rate_hears_the_same_syllables(zebra, data, tmp_path):
    file = sorted((data / "zebra/test").glob("*.wav"))[0]
    with (
        Room(48_000, period=256) as room,
        Run(tmp_path, protocol_text(), box_text(), "--model", zebra, room=room) as run,
    ):
        samples = Recording.open(file).read(48_000)
        room.play(
            np.concatenate([np.tile(samples[:15_000], 7), samples])
        )  # his own cage's noise first
        room.wait()
        session = run.stop()
    songrig("score", zebra, file, "--out", tmp_path / "file.csv")
    from_file = [row.split(",")[3] for row in (tmp_path / "file.csv").read_text().split()[1:]]
    live = tables.renditions(session)["syllable"]
    assert session.rate == RATE
    assert [name for name in live if name != "other"] == [
        name for name in from_file if name != "other"
    ]
