"""A dry run on the microphone, through the real processes."""

import numpy as np

from rig.control.differences import discrepancies, preview
from rig.control.replay import replay
from rig.session import tables
from rig.virtual.demo import BIRD, BUNDLE
from tests.live.bench import Run, box_text, needs_parts
from tests.support import find, protocol_text, songrig, until
from tools.room import Room

pytestmark = needs_parts
RULE = {"on": "early", "at_ms": 20, "output": "speaker", "duration_ms": 30, "deadline_ms": 1000}


def test_it_hears_its_noise_keeps_clean_song_and_previews_nothing_while_disarmed(tmp_path):
    song = BIRD.bout(75.5).samples
    options = ("--model", BUNDLE, "--dry")
    with (
        Room(BIRD.rate, period=128, echo=1) as room,
        Run(tmp_path, protocol_text(RULE), box_text(), *options, room=room) as rig,
    ):
        room.play(song)
        room.wait()
        songrig("tell", rig.path, "--disarm")
        until(lambda: rig.faults("operator"))
        room.play(song)
        room.wait()
        session = rig.stop()
        assert not room.speaker().any()
    find(song, session.audio())
    assert "unknown" in tables.renditions(session)["syllable"]
    assert discrepancies(session, replay(session)) == []
    assert session.header.kind == "dry"
    assert not tables.stimuli(session)["reached_bird"].any()
    assert not len(tables.given(session, light=False))
    held = np.sum(tables.stimuli(session)["status"] == "fault")
    assert held > 3
    would_be = list(preview(session, replay(session, rig.protocol)))[-1]
    assert f"{held} fault" in would_be
