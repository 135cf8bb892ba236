"""Exports of a session with feedback: hits keep their names, and our stimuli can be found."""

import shutil
import wave

import h5py
import numpy as np
import pytest
from scipy.io import wavfile

from rig.audio.evtaf import Rec
from rig.audio.export_note import ExportNote
from rig.cli.export import export
from rig.control.experiment import Experiment
from rig.control.simulate import simulate
from rig.ear.bundle import Bundle
from rig.inputs import open_inputs
from rig.models.labels import labels_beside
from rig.models.listening import listen
from rig.models.sequences import read_syntax
from rig.session import tables
from rig.session.events import select
from rig.session.reader import Session
from rig.virtual.demo import BUNDLE
from tests.support import protocol_text, write

NOISE = {"on": "early", "at_ms": 32, "syllables": ["a"], "output": "speaker", "probability": 0.6}
LIGHT = {"on": "end", "syllables": ["c"], "duration_ms": 200, "probability": 0.6}


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    """A simulation, whose stimuli reach its bird."""
    folder = tmp_path_factory.mktemp("feedback")
    protocol = write(folder / "protocol.toml", protocol_text(NOISE, LIGHT))
    experiment = Experiment.load(protocol, BUNDLE, None, None)
    [day] = simulate(experiment, folder / "sessions", 1, 4, seed=1, say=lambda line: None)
    return Session(day)


@pytest.fixture(scope="module")
def exported(session, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    for kind in ("notmat", "audacity", "raven"):
        export(session.path, to=kind, out=folder / kind)
    return folder


def triggers(wav):
    """As EvTAF's own readers take them."""
    lines = wav.with_suffix(".rec").read_text().partition("Feedback information:")[2].split("\n")
    pairs = (line.split(" msec: ") for line in lines if line.strip())
    return [(float(ms) / 1000, kind) for ms, kind in pairs]


def decided(session):
    decisions = tables.decisions(session)
    return select(decisions, np.isin(decisions["outcome"], ["hit", "catch"]))


def place(session, recording):
    """Where an exported file begins in its session, in seconds."""
    samples = recording.read(recording.rate).tobytes()
    return session.audio().tobytes().find(samples) / 2 / session.rate


@pytest.mark.parametrize("kind", ["notmat", "audacity", "raven"])
def test_a_hit_keeps_its_name_and_what_noise_covered_is_unknown(session, exported, kind):
    labels = {
        round(place(session, recording) + label.onset_s, 4): label
        for recording in open_inputs([exported / kind])
        for label in labels_beside(recording.path)
    }
    decisions, onsets_s = decided(session), np.array(list(labels))
    names = [
        labels[onsets_s[np.abs(onsets_s - at_s).argmin()]].name for at_s in decisions["onset_s"]
    ]
    assert names == decisions["syllable"].tolist()
    noises = len(tables.given(session, light=False))
    assert sum(label.covered for label in labels.values()) == noises >= 3
    assert read_syntax(exported / kind) == read_syntax(session.path)


def test_the_rec_has_each_hit_and_catch_at_its_time(session, exported):
    recordings, decisions = open_inputs([exported / "notmat"]), decided(session)
    found = [(place(session, r) + s, kind) for r in recordings for s, kind in triggers(r.path)]
    assert [s for s, _ in found] == pytest.approx(decisions["due_s"], abs=1e-5)
    assert [kind for _, kind in found] == [o.replace("hit", "FB") for o in decisions["outcome"]]
    assert {kind for _, kind in found} == {"FB", "catch"}
    rec, first = Rec.of(recordings[0].path), recordings[0]
    assert (rec.rate, rec.channels, rec.entries["catch"]) == (first.rate, 1, "0")
    assert int(rec.entries["samples"]) == first.frames
    assert rec.created == first.started.replace(microsecond=0)


def test_training_hears_no_sound_that_was_under_a_stimulus(session, exported):
    segmenter = Bundle.open(BUNDLE).segmenter
    stimuli = np.vstack([tables.given(session, light=light) for light in (True, False)])
    for recording in open_inputs([exported / "audacity"]):
        heard = listen(session.rate, segmenter, 1000, recording, lambda seconds: None)
        onsets = heard["onset"] + round(place(session, recording) * session.rate)
        spans = np.column_stack([onsets, onsets + heard["length"]])
        assert len(spans) and not tables.share_under(spans, stimuli).any()


def test_a_rehearsal_s_stimuli_are_not_exported_as_given(lit, tmp_path, capsys):
    export(lit.path, to="notmat", out=tmp_path / "notmat")
    wavs = sorted((tmp_path / "notmat").glob("*.wav"))
    assert {kind for wav in wavs for _, kind in triggers(wav)} == {"virtual hit"}
    assert {Rec.of(wav).entries["catch"] for wav in wavs} == {"1"}
    assert not any(ExportNote.of(wav).spoiled_s for wav in wavs)
    assert "no stimulus reached the bird" in " ".join(capsys.readouterr().out.split())


def test_a_hit_that_came_too_late_is_no_feedback(session, tmp_path):
    shutil.copytree(session.path, tmp_path / "late")
    with h5py.File(tmp_path / "late" / "00000.h5", "r+") as file:
        file["stimuli/status"][:] = "late"
    export(tmp_path / "late", to="notmat", out=tmp_path / "out")
    kinds = {kind for wav in (tmp_path / "out").glob("*.wav") for _, kind in triggers(wav)}
    assert kinds == {"catch", "catch # a hit that was not given"}


@pytest.mark.filterwarnings("error")
def test_other_programs_read_past_a_long_note(exported, tmp_path):
    [recording, *_] = open_inputs([exported / "raven"])
    samples = recording.read(recording.rate)
    wavfile.write(path := tmp_path / "long.wav", recording.rate, samples)
    note = ExportNote(((0.5, 0.75),), (), tuple((n / 8, n / 7, "é") for n in range(20_001)))
    note.append_to(path)
    assert ExportNote.of(path) == note
    assert np.array_equal(wavfile.read(path)[1], samples)
    assert np.array_equal(open_inputs([path])[0].read(recording.rate), samples)
    with wave.open(str(path)) as file:
        assert file.getnframes() == len(samples)
