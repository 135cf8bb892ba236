"""WAV files and their labels, read back by `score`, by `train`'s reader and by crowsetta."""

import pickle
from functools import partial
from types import SimpleNamespace

import crowsetta
import numpy as np
import pytest
import soundfile
from scipy.io import loadmat

from rig.audio.names import read_name
from rig.ear.bundle import Bundle
from rig.errors import SongrigError
from rig.inputs import open_inputs
from rig.models.labels import labels_beside
from rig.models.notmat import characters, to_notmat
from rig.scoring import score
from rig.session import tables
from rig.session.events import joined
from rig.session.export import clips, labels
from rig.session.export.wav import to_wav
from rig.virtual.demo import BUNDLE

WRITERS = {
    "audacity": partial(to_wav, annotate=labels.audacity),
    "raven": partial(to_wav, annotate=labels.raven),
    "notmat": to_notmat,
}


def scored(folder):
    return joined(list(score(Bundle.open(BUNDLE), open_inputs([folder]))))


def assert_same_sounds(again, live):
    assert np.array_equal(again["syllable"], live["syllable"])
    assert np.array_equal(again["early_syllable"], live["early_syllable"])
    for column in ("predicted_age", "early_age", "loudness_db"):
        assert np.allclose(again[column], live[column], rtol=0, atol=1e-4, equal_nan=True)


def test_each_bout_is_a_file_that_scores_as_it_did_live(lit, tmp_path):
    to_wav(lit, tmp_path / "wav")
    again, live = scored(tmp_path / "wav"), tables.renditions(lit)
    assert len(set(again["file"])) == len(set(live["bout"])) >= 4
    assert all(name.startswith("G1_45367.") for name in again["file"])
    assert_same_sounds(again, live)
    assert np.abs(again["time"] - live["time"]).max() < np.timedelta64(1, "ms")


def test_a_noisy_cage_scores_as_it_did_live_though_the_ear_forgets_the_bird(data, play, tmp_path):
    sources = open_inputs([data / "juvenile"])
    samples = np.concatenate([block for source in sources for block in source.blocks(32_000)])
    soundfile.write(tmp_path / "b_2024-03-16_08-00-00.wav", samples[: 60 * 32_000], 32_000)
    session = play(tmp_path, [tmp_path], model=BUNDLE)
    to_wav(session, tmp_path / "wav")
    assert_same_sounds(scored(tmp_path / "wav"), tables.renditions(session))


def test_the_files_are_the_same_whichever_process_tries_a_bout(lit, tmp_path, monkeypatch):
    def each_elsewhere(work, batches, most, advance):
        for batch in list(batches):
            theirs, given = pickle.loads(pickle.dumps((work, batch)))
            yield theirs(given, advance)

    to_wav(lit, tmp_path / "here")
    monkeypatch.setattr(clips, "_BOUTS_AT_ONCE", 1)
    monkeypatch.setattr(clips, "spread", each_elsewhere)
    to_wav(lit, tmp_path / "apart")
    here, apart = (
        {file.name: file.read_bytes() for file in (tmp_path / name).iterdir()}
        for name in ("here", "apart")
    )
    assert here == apart and len(here) >= 4


def test_an_unknown_time_stays_unknown_and_a_name_cannot_leave_the_folder(bare, tmp_path):
    to_wav(bare, tmp_path / "deep" / "er" / "wav")
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert {path.parent.name for path in files} == {"wav"}
    assert all(path.name.startswith("b_1_bout") for path in files)
    assert not any(read_name(path.stem).started for path in files)


def read_back(kind, wav):
    if kind == "raven":
        table = wav.with_suffix(".Table.1.selections.txt")
        return [(b.onset, b.label) for b in crowsetta.formats.bbox.Raven.from_file(table).to_bbox()]
    if kind == "audacity":
        file = crowsetta.formats.seq.AudSeq.from_file(wav.with_suffix(".txt"))
    else:
        file = crowsetta.formats.seq.NotMat.from_file(f"{wav}.not.mat")
    sequence = file.to_seq(round_times=False)
    return list(zip(sequence.onsets_s, sequence.labels, strict=True))


@pytest.mark.parametrize("kind", WRITERS)
def test_crowsetta_and_training_find_the_labels_where_the_sounds_are(lit, tmp_path, kind):
    WRITERS[kind](lit, tmp_path)
    sounds, wavs = scored(tmp_path), [source.path for source in open_inputs([tmp_path])]
    onsets_s, names = zip(*(pair for wav in wavs for pair in read_back(kind, wav)), strict=True)
    beside = [label for wav in wavs for label in labels_beside(wav)]
    other = {"notmat": ("-", "")}.get(kind, ("other", "other"))
    assert "other" in sounds["syllable"]
    assert list(names) == [name.replace("other", other[0]) for name in sounds["syllable"]]
    assert [each.name for each in beside] == [
        n.replace("other", other[1]) for n in sounds["syllable"]
    ]
    assert np.allclose(onsets_s, sounds["onset_s"], atol=1e-6)
    assert np.allclose([each.offset_s for each in beside], sounds["offset_s"], atol=1e-6)
    if kind == "notmat":
        full = [loadmat(f"{wav}.not.mat")["syllables"].ravel() for wav in wavs]
        assert [cell[0] for cell in np.concatenate(full)] == sounds["syllable"].tolist()


def test_long_and_reserved_names_get_characters_of_their_own():
    key = characters(["a", "aa", "intro", "i", "x", "0", "other", "é", "unknown"])
    assert (key["a"], key["i"], key["other"]) == ("a", "i", "-")
    assert key["unknown"] == "?"
    assert len(set(key.values())) == 9
    assert all(len(char) == 1 and char not in "x0" for char in key.values())


def test_a_name_is_no_formula_in_a_raven_table(lit, tmp_path):
    sounds = {key: values[:2] for key, values in tables.renditions(lit).items()}
    sounds |= {"syllable": np.array(["=1+1", "a\tb\n"])}
    labels.raven(tmp_path / "a.wav", SimpleNamespace(rate=32_000, sounds=sounds))
    assert [name for _, name in read_back("raven", tmp_path / "a.wav")] == ["'=1+1", "a b"]


@pytest.mark.parametrize("exists", [False, True])
def test_a_failed_export_leaves_nothing(lit, tmp_path, exists):
    def fail(wav, excerpt):
        raise OSError("the disk is full")

    with pytest.raises(OSError, match="full"):
        to_wav(lit, tmp_path if exists else tmp_path / "out", annotate=fail)
    assert list(tmp_path.iterdir()) == []


def test_a_folder_with_files_is_refused(lit):
    with pytest.raises(SongrigError, match="overwrites nothing"):
        to_wav(lit, lit.path)
