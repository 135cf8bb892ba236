"""What a session is, whose song it holds, and who may follow it."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from rig.control.experiment import Experiment
from rig.control.timetable import timetables
from rig.errors import SongrigError
from rig.inputs import bird_of, open_inputs
from rig.models.sequences import read_syntax
from rig.protocol.schema import Protocol
from rig.session import series
from rig.session.header import Header
from tests.live.bench import Peer, box_text
from tests.monitor.scribe import Scribe
from tests.played import DRY, LIVE, played
from tests.support import protocol_text, songrig, write

MORNING = "2024-03-16T09:00:00"
SAP = "{}_45367.32400000_3_16_9_0_0.wav"
YOKE = {"on": "yoked", "session": "leader", "duration_ms": 500}


def recording(path):
    soundfile.write(path, np.zeros(8000, np.int16), 32_000)
    return path


def session(folder, songs=1, started=MORNING, **header):
    scribe = Scribe(folder, started, **header)
    for _ in range(songs):
        scribe.sing("hit")
    scribe.stop()
    return folder


@pytest.mark.parametrize(
    ("stored", "kind", "reached"),
    [
        (LIVE, "live", True),
        (DRY, "dry", False),
        ({"live": False, "dry": True, "bird": "or41"}, "rehearsal", False),
        ({"live": False, "dry": False}, "rehearsal", False),
        ({"live": False, "dry": True, "bird": "learner7", "seed": 7}, "simulation", True),
        ({"live": False, "bird": "learner7", "seed": 7, "simulated": False}, "rehearsal", False),
    ],
)
def test_a_header_tells_its_kind_even_from_release_0_2_0(stored, kind, reached):
    header = Header.parse(json.dumps({"format": 1, "rate": 1} | stored), Path())
    assert (header.kind, header.reached_bird) == (kind, reached)


@pytest.mark.parametrize(
    ("names", "bird"),
    [
        ([SAP.format("R34"), SAP.format("r34_directed")], "r34_directed"),
        (["gy6or6_baseline_250312_0826.5.wav", "gy6or6_noise_260312_0826.5.wav"], "gy6or6"),
        (["take1_2024-03-16_09-00-00.wav", "take2_2024-03-16_09-10-00.wav", "song.wav"], ""),
    ],
)
def test_one_birds_files_give_his_name(tmp_path, names, bird):
    assert bird_of(open_inputs([recording(tmp_path / name) for name in names])) == bird


def test_two_birds_are_told_apart_by_name_or_by_being_in_two_boxes_at_once(tmp_path):
    named = [session(tmp_path / "a"), recording(tmp_path / SAP.format("or42"))]
    with pytest.raises(SongrigError, match=r"is of or4., and .* of or4."):
        bird_of(open_inputs(named))
    assert bird_of(open_inputs(named), "or42", names=["or41", "or42"]) == "or41"
    nameless = [session(tmp_path / box, bird="", box_name=box) for box in ("box1", "box2")]
    with pytest.raises(SongrigError, match="at the same time"):
        bird_of(open_inputs(nameless))
    moved = session(tmp_path / "later", started="2024-03-17T09:00:00", bird="", box_name="box2")
    assert bird_of(open_inputs([nameless[0], moved])) == ""


def test_syntax_does_not_pool_the_birds_of_a_study(tmp_path):
    for name in ("or41", "or42"):
        session(tmp_path / name, bird=name)
    with pytest.raises(SongrigError, match=r"is of or4., and .* of or4."):
        read_syntax(tmp_path)


def test_of_a_session_and_its_copy_from_mid_run_the_longer_counts(tmp_path):
    scribe = Scribe(tmp_path / "b_whole", MORNING)
    scribe.sing()
    shutil.copytree(scribe.folder, tmp_path / "a_copy")
    scribe.sing()
    scribe.stop()
    (tmp_path / "a_copy/newer").touch()
    skipped = []
    [source] = open_inputs([tmp_path], skip=skipped.append)
    assert (source.path.name, source.duration_s) == ("b_whole", 2)
    assert "a_copy: a second copy" in skipped[0]


def test_a_recording_wins_over_its_rehearsal_even_without_a_date(tmp_path):
    files = [recording(tmp_path / name) for name in (SAP.format("or41"), "song.wav")]
    played(tmp_path / "rehearsal", files)
    assert [source.path for source in open_inputs([tmp_path])] == files


def test_a_session_whose_only_hour_was_moved_away_is_named(tmp_path):
    (session(tmp_path / "a") / "00000.h5").unlink()
    skipped = []
    open_inputs([tmp_path / "a", recording(tmp_path / "song.wav")], skip=skipped.append)
    assert "a: holds no audio" in skipped[0]


@pytest.mark.parametrize(
    ("leader", "follower", "allowed"),
    [
        (LIVE, LIVE, True),
        (DRY, LIVE, False),
        ({"live": False, "dry": False}, LIVE, False),
        ({"live": False, "dry": True, "simulated": True}, LIVE, False),
        ({"live": False, "dry": True}, {"live": False, "dry": True}, True),
        (DRY, DRY, True),
    ],
)
def test_a_bird_is_yoked_only_to_stimuli_that_a_bird_got(tmp_path, leader, follower, allowed):
    session(tmp_path / "leader", 2, **leader)
    experiment = Experiment.load(write(tmp_path / "p.toml", protocol_text(YOKE)))
    header = Header(rate=1, **follower)
    if allowed:
        assert len(timetables(experiment, MORNING, {}, header)["rule0"].times_s) == 2
    else:
        with pytest.raises(SongrigError, match="reached no real bird"):
            timetables(experiment, MORNING, {}, header)


def test_the_command_gives_no_real_pulse_for_a_dry_leader(tmp_path):
    session(tmp_path / "leader", **DRY)
    peer = Peer()
    protocol = write(tmp_path / "p.toml", protocol_text(YOKE | {"output": "remote"}))
    options = ["--box", write(tmp_path / "box.toml", box_text(address=peer.address)), "--real"]
    options += ["--input", recording(tmp_path / "song.wav"), "--out", tmp_path / "out"]
    assert "leader is a dry run" in songrig("run", protocol, *options, ok=False)
    assert not peer.messages()


def test_a_score_is_defined_by_its_keys_its_code_and_its_bundle(tmp_path):
    def defined(bundle="A", code="", **keys):
        (tmp_path / "files").mkdir(exist_ok=True)
        (tmp_path / "files/0_mine.py").write_bytes(code.encode())
        text = protocol_text({"on": "end", "score": "pitch_hz", "above": 1} | keys)
        return series.definition(Protocol.parse(text, tmp_path).rules[0], tmp_path, bundle)

    own = {"score": "code/mine.py:score"}
    assert defined() == defined("B", above=2, probability=0.5, syllables="a")
    assert defined(code="a\nb", **own) == defined("B", code="a\r\nb", **own)
    different = [
        defined(),
        defined(span_ms=[5, 20]),
        defined(range_hz=[400, 900]),
        defined(after="a"),
        *(defined(on="early", at_ms=ms) for ms in (20, 30)),
        *(defined(bundle, score="predicted_age") for bundle in "AB"),
        *(defined(bundle, score="latent", latent=n) for bundle in "AB" for n in (0, 1)),
        *(defined(code=code, **own) for code in "12"),
        *(defined(bundle, code="sound.latent[0]", **own) for bundle in "AB"),
    ]
    assert len(set(series.labels(different).values())) == len(different)
