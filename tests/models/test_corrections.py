"""A person's corrections outrank the labels that an export wrote."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import soundfile
from scipy.io import savemat

from rig.audio.recording import Recording
from rig.cli.export import export
from rig.control.experiment import Experiment
from rig.control.run import run
from rig.inputs import open_inputs
from rig.models.labels import Annotation, Label, LabelFinder, labels_beside
from rig.models.labels.corrections import outranked
from rig.models.train import _labels
from rig.virtual.demo import BIRD, BUNDLE
from tests.support import protocol_text, write


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    folder = tmp_path_factory.mktemp("to_correct")
    for n in range(3):
        samples = BIRD.bout(75.3 + n / 100).samples
        soundfile.write(folder / f"G1_2024-03-16_08-0{n}-00.wav", samples, BIRD.rate)
    protocol = write(folder / "protocol.toml", protocol_text({}))
    experiment = Experiment.load(protocol, BUNDLE, None, None)
    run(experiment, folder / "session", open_inputs([folder]), fast=True, seed=1, fresh=True)
    return folder / "session"


def evsonganaly(wav, labels):
    times = {
        key: [getattr(x, f"{key[:-1]}_s") * 1000 for x in labels] for key in ("onsets", "offsets")
    }
    savemat(f"{wav}.not.mat", times | {"labels": "".join(x.name or "-" for x in labels)})


def audacity(wav, labels, ending=".txt"):
    rows = (f"{x.onset_s:.6f}\t{x.offset_s:.6f}\t{x.name}\r\n" for x in labels)
    write(wav.with_suffix(ending), "".join(rows))


def raven(wav, labels):
    rows = (
        f"{n}\t{view} 1\t1\t{x.onset_s:.3f}\t{x.offset_s:.3f}\t{x.name}\n"
        for n, x in enumerate(labels, 1)
        for view in ("Waveform", "Spectrogram")
    )
    header = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tAnnotation\n"
    write(wav.with_suffix(".Table.1.selections.txt"), header + "".join(rows))


def renamed(labels):
    return [replace(label, name=label.name.replace("b", "z")) for label in labels]


@pytest.mark.parametrize(
    ("kind", "save"), [("notmat", evsonganaly), ("audacity", audacity), ("raven", raven)]
)
def test_files_that_nobody_corrected_do_not_outvote_one_that_was(session, tmp_path, kind, save):
    export(session, to=kind, out=tmp_path / "out")
    (tmp_path / "copy").mkdir()
    for file in (tmp_path / "out").iterdir():
        shutil.copyfile(file, tmp_path / "copy" / file.name)
    wavs = sorted((tmp_path / "copy").glob("*.wav"))
    first, second, *_ = [wav for wav in wavs if len(labels_beside(wav)) > 5]

    def taught():
        found = _labels([tmp_path / "copy"], [Recording.open(wav) for wav in wavs], print)
        return {label.name for each in found if each for label in each.labels}

    save(second, labels_beside(second))  # opened and saved, with nothing changed
    assert all(LabelFinder().of(wav).by_model for wav in wavs)
    assert "b" in taught()
    save(first, renamed(labels_beside(first)))
    assert [wav for wav in wavs if not LabelFinder().of(wav).by_model] == [first]
    assert "z" in taught() and "b" not in taught()


def test_corrections_saved_under_another_name_replace_ours(session, tmp_path):
    export(session, to="audacity", out=tmp_path)
    wav = max(tmp_path.glob("*.wav"), key=lambda wav: len(labels_beside(wav)))
    audacity(wav, corrected := renamed(labels_beside(wav)), ".labels.txt")
    assert labels_beside(wav) == corrected


def annotation(now, exported):
    def labels(names):
        return [Label(n, n + 0.5, name) for n, name in enumerate(names)]

    return Annotation(Path("a.txt"), labels(now), exported=exported and labels(exported))


def test_a_type_that_the_corrected_files_hardly_have_is_still_learnt_from_ours():
    corrected = annotation("a" * 10 + "bzzcd", exported="a" * 10 + "bbbcc")
    theirs, ours = outranked([corrected, annotation("abcr", exported="abcr")], print)
    assert theirs == corrected
    assert [ours.name_of(n, n + 0.5) for n in range(4)] == [None, None, "c", "r"]


def test_labels_made_from_scratch_leave_none_of_ours():
    theirs, ours = annotation("ab", exported=None), annotation("abc", exported="abc")
    assert outranked([theirs, ours, None], print) == [theirs, None, None]
