"""Noise through PortAudio, with the speaker mixed back into the microphone."""

import numpy as np
import pytest

from rig.control.differences import discrepancies
from rig.control.experiment import Experiment
from rig.control.replay import replay
from rig.control.run import run
from rig.ear.bundle import Bundle
from rig.inputs import open_inputs
from rig.models.voice.voice import voice
from rig.scoring import score
from rig.session import tables
from rig.session.events import joined, select
from rig.session.reader import Session
from rig.virtual.demo import BIRD, BUNDLE
from tests.live.bench import Run, box_text, needs_parts
from tests.support import find, protocol_text, read_csv
from tools.room import Room

pytestmark = needs_parts
RULE = {"on": "early", "at_ms": 20, "output": "speaker", "duration_ms": 40, "deadline_ms": 40}


@pytest.fixture(scope="module")
def noisy(tmp_path_factory):
    """A session with noise on every syllable, and the true edges of song and noise in it."""
    bouts = [BIRD.bout(75.5 + n / 10) for n in range(3)]
    song = np.concatenate([bout.samples for bout in bouts])
    folder = tmp_path_factory.mktemp("speaker")
    with (
        Room(BIRD.rate, period=128, echo=1) as room,
        Run(folder, protocol_text(RULE), box_text(), "--model", BUNDLE, room=room) as rig,
    ):
        room.play(song)
        room.wait()
        session, played = rig.stop(), np.flatnonzero(room.speaker())
    first = find(song[:8000], session.audio())
    starts = first + np.cumsum([0] + [len(bout.samples) for bout in bouts])
    sung = [
        (start + sound.onset_s * BIRD.rate, start + sound.offset_s * BIRD.rate)
        for start, bout in zip(starts, bouts, strict=False)
        for sound in bout.sounds
        if sound.is_song
    ]
    bursts = np.split(first + played, np.flatnonzero(np.diff(played) > 50) + 1)
    return session, np.array(sung), np.array([(burst[0], burst[-1]) for burst in bursts]), rig


def test_noise_starts_inside_syllables_never_triggers_itself_and_blinds_the_ear_to_few(noisy):
    session, sung, noise, _ = noisy
    inside = (noise[:, :1] > sung[:, 0]) & (noise[:, :1] < sung[:, 1])
    decisions, stimuli = tables.decisions(session), tables.stimuli(session)
    onsets = decisions["onset_s"][decisions["outcome"] == "hit"] * BIRD.rate
    assert np.abs(onsets[:, None] - sung[:, 0]).min(axis=1).max() < 0.005 * BIRD.rate
    assert inside.sum(axis=0).max() == 1
    assert inside.sum() >= 0.8 * len(sung)
    starts = stimuli["start_s"][stimuli["status"] == "delivered"] * BIRD.rate
    assert len(starts) == len(noise)
    assert np.median(np.abs(starts - noise[:, 0])) < 0.001 * BIRD.rate


def test_every_rendition_that_the_noise_touched_is_flagged_and_the_session_replays(noisy):
    session, _, noise, _ = noisy
    sounds = session.table("renditions")
    touched = ((sounds["offset"] > noise[:, :1]) & (sounds["onset"] < noise[:, 1:])).any(axis=0)
    assert touched.sum() >= len(noise)
    assert sounds["masked"][touched].all()
    assert discrepancies(session, replay(session)) == []


def test_its_noise_is_not_song_when_the_session_is_played_again(noisy, tmp_path):
    session, _, _, rig = noisy
    experiment = Experiment.load(rig.protocol, BUNDLE)
    run(experiment, tmp_path / "again", open_inputs([session.path]), fast=True)
    again = Session(tmp_path / "again").table("decisions")
    assert np.array_equal(again["outcome"], session.table("decisions")["outcome"])
    [counted] = open_inputs([tmp_path / "again", session.path])
    assert (counted.path, counted.session.header.kind) == (session.path, "live")


def test_tables_name_each_hit_and_show_what_the_noise_covered_as_unknown(noisy):
    session, _, noise, _ = noisy
    decisions = tables.decisions(session)
    hits = select(decisions, decisions["outcome"] == "hit")
    scored = joined(list(score(Bundle.open(BUNDLE), open_inputs([session.path]))))
    for table in (tables.renditions(session), scored):
        rows = np.searchsorted(table["onset_s"], hits["onset_s"] - 1e-6)
        under = table["noise"][rows]
        assert under.mean() > 0.8
        assert np.array_equal(table["syllable"][rows][under], hits["syllable"][under])
        assert np.isnan(table["predicted_age"][rows][under]).all()
        unknown = select(table, table["syllable"] == "unknown")
        middles_s = noise.mean(axis=1, keepdims=True) / BIRD.rate
        inside = (unknown["onset_s"] < middles_s) & (middles_s < unknown["offset_s"])
        assert inside.any(axis=1).all()


def test_voice_gives_what_the_noise_covered_no_cluster_and_no_features(noisy, tmp_path):
    session, _, noise, _ = noisy
    BIRD.write(tmp_path / "clean", [75], 2)
    voice([tmp_path / "clean"], tmp_path / "out", later=[session.path])
    unknown = [row for row in read_csv(tmp_path / "out/later.csv") if row["syllable"] == "unknown"]
    assert len(unknown) >= len(noise)
    assert {(row["nearest"], row["pitch_hz"], row["whole"]) for row in unknown} == {("", "", "0")}
