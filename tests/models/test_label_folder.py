"""The labels of other programs, files that label many recordings, and files that serve none."""

import json
import os
import shutil

import numpy as np
import pytest
import soundfile

from rig.audio.find import find_recordings
from rig.errors import SongrigError
from rig.models.labels import Label, LabelFinder, labels_beside, read_annotations
from rig.models.labels import folder as label_folder
from tests.support import write

CASES = (
    *("das_name", "das_nan_row", "json", "notmat_v73", "notmat_vak241", "praat_table_gaps"),
    *("raven_common_name", "raven_file_offset", "raven_two_channels", "textgrid", "vak_annot_csv"),
)
RAVEN = (
    "Selection\tChannel\tBegin Time (s)\tEnd Time (s)\tBegin File\tFile Offset (s)\tAnnotation\n"
)
VAK = "label,onset_s,offset_s,notated_path,annot_path,sequence,annotation\n"


@pytest.fixture
def corpus(data):
    if not (data.parent / "corpus").is_dir():
        pytest.skip("the corpus is not beside the real recordings")
    return data.parent / "corpus"


def wav(path, channels=1):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.zeros((16000, channels)), 8000)
    return path


def names(labels):
    return None if labels is None else "".join(label.name or "-" for label in labels)


@pytest.mark.parametrize("case", CASES)
def test_each_program_s_file_gives_its_five_sounds_with_or_without_audio(corpus, tmp_path, case):
    labels = labels_beside(corpus / "labels" / case / "song.wav")
    assert names(labels) == "ababc"
    assert [label.onset_s for label in labels] == pytest.approx([0.5, 0.7, 0.95, 1.2, 1.5])
    assert [label.offset_s for label in labels] == pytest.approx([0.58, 0.8, 1.03, 1.3, 1.62])
    shutil.copytree(corpus / "labels" / case, tmp_path / case, ignore=lambda *_: ["song.wav"])
    finder = LabelFinder([tmp_path])
    assert [each.labels for each in finder.in_folder(tmp_path / case)] == [labels]
    assert finder.unused() == []


@pytest.mark.parametrize(
    ("bird", "count"), [("g17y2", 63), ("g19o10", 45), ("canary", 463), ("das", 473)]
)
def test_real_birds_have_their_published_counts(corpus, bird, count):
    finder = LabelFinder([folder := corpus / "birds" / bird])
    assert sum(len(finder.of(path).labels) for path in find_recordings(folder)) == count
    assert finder.unused() == []


def test_what_lies_outside_a_labelled_stretch_is_unlabelled(corpus):
    annotation = LabelFinder().of(corpus / "birds" / "koumura" / "Wave" / "0.wav")
    assert annotation.labels[0] == Label(34240 / 32000, 36928 / 32000, "0")
    assert annotation.stretches_s[0][0] == 1.0
    assert annotation.name_of(1.07, 1.15) == "0"
    assert annotation.name_of(1.17, 1.22) == ""
    assert annotation.name_of(0.5, 0.6) is None


def test_a_file_that_states_no_stretches_is_sure_only_of_its_runs_of_labels(tmp_path):
    (tmp_path / "a.txt").write_text("0.1\t0.2\ta\n0.22\t0.3\tb\n1\t1.1\ta\n")
    assert LabelFinder().of(wav(tmp_path / "a.wav")).stretches_s == [(0.1, 0.3), (1.0, 1.1)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_short_text_grid_gives_its_tier_of_syllables(tmp_path, encoding):
    words = (
        'File type = "ooTextFile"|Object class = "TextGrid"||0|2|<exists>|2|'
        '"IntervalTier"|"motifs"|0|2|1|0|2|"m"|'
        '"IntervalTier"|"sounds"|0|2|4|0|5e-05|""|5e-05|0.5|"é"|0.5|1|" "|1|2|"b"|'
    )
    (tmp_path / "a.TextGrid").write_text(words.replace("|", "\n"), encoding)
    assert labels_beside(wav(tmp_path / "a.wav")) == [Label(5e-5, 0.5, "é"), Label(1, 2, "b")]


def test_json_may_hold_an_object_for_each_sound_and_settings_are_no_labels(tmp_path):
    song = wav(tmp_path / "a.wav")
    (tmp_path / "a.json").write_text(json.dumps({"gain": [1, 2], "start": "09:00"}))
    assert labels_beside(song) is None
    (tmp_path / "a.json").write_text(json.dumps([{"onset": 0.5, "offset": 1, "label": 3}]))
    assert labels_beside(song) == [Label(0.5, 1, "3")]
    (tmp_path / "a.json").write_text(json.dumps({"onset": [0.5, 1.5], "offset": [1]}))
    with pytest.raises(SongrigError, match="differ in length"):
        labels_beside(song)


def test_a_raven_sequence_labels_each_of_its_files_and_channels(tmp_path):
    rows = "1\t1\t0.5\t0.75\ta.wav\t0.5\tp\n2\t1\t2.5\t2.75\tb.wav\t0.5\tq\n"
    (tmp_path / "a.Table.1.selections.txt").write_text(RAVEN + rows + "3\t2\t3\t3.5\tb.wav\t1\tr\n")
    a, b = wav(tmp_path / "a.wav", 2), wav(tmp_path / "b.wav", 2)
    assert labels_beside(a, 0) == [Label(0.5, 0.75, "p")]
    assert labels_beside(b, 0) == [Label(0.5, 0.75, "q")]
    assert labels_beside(b, 1) == [Label(1, 1.5, "r")]
    finder = LabelFinder()
    assert finder.of(a, 1) is None
    assert "--channel 0" in finder.unused()[0]


def test_a_table_finds_recordings_that_were_moved_and_guesses_at_none(tmp_path):
    paths = [wav(tmp_path / "song" / day / name) for day in "12" for name in ("a.wav", "b.wav")]
    paths.append(wav(tmp_path / "song" / "2" / "silent.wav"))
    rows = ["p,0.1,0.2,D:\\old\\1\\a.wav", "q,0.1,0.2,/old/2/a.wav", "r,0.1,0.2,b.wav"]
    (tmp_path / "annot.csv").write_text(VAK + "\n".join([*rows, ",,,silent.wav"]))
    finder = LabelFinder([tmp_path])
    found = [each and names(each.labels) for each in map(finder.of, paths)]
    assert found == ["p", None, "q", None, ""]
    [line] = finder.unused()
    assert "annot.csv: 'b.wav' could be" in line
    assert len(read_annotations(tmp_path / "annot.csv")) == 4


def test_the_labels_of_an_absent_recording_do_not_go_to_its_namesake(tmp_path):
    wav(tmp_path / "one" / "0.wav")
    (tmp_path / "annot.csv").write_text(VAK + "p,0.1,0.2,one/0.wav\nq,0.1,0.2,one/1.wav\n")
    assert labels_beside(wav(tmp_path / "two" / "1.wav")) is None


def test_files_that_look_like_labels_and_are_not_used_are_named(tmp_path):
    song, rows = wav(tmp_path / "a.wav"), "onset,offset,label\n0.1,0.2,a\n"
    wav(tmp_path / "not_given.wav")
    (tmp_path / "labels").mkdir()
    unused = {"a_v2.csv": rows, "labels/a.csv": rows, "a.eaf": "", "gone.wav.not.mat": "damaged"}
    unused["annot.csv"] = VAK + "a,0.1,0.2,x.wav\na,0.1,0.2,y.wav\n"
    others = {"notes.txt": "He sang well.", "a.rec": "Chans = 1", "not_given.csv": rows}
    others["stimuli.csv"] = "output,start_s,end_s,due_s\nlaser,0.1,0.2,0.1\n"
    for name, text in (unused | others).items():
        (tmp_path / name).write_text(text)
    finder = LabelFinder([tmp_path])
    assert finder.of(song) is None
    named = [line.removeprefix("Did not use ").split(": ")[0] for line in finder.unused()]
    assert sorted(named) == sorted(str(tmp_path / name) for name in unused)


def test_a_table_of_many_recordings_is_read_once_and_again_when_it_changes(tmp_path, monkeypatch):
    reads, read = [], label_folder.read_entries
    monkeypatch.setattr(
        label_folder, "read_entries", lambda path, **how: reads.append(path) or read(path, **how)
    )
    paths = [wav(tmp_path / "bird" / f"{number}.wav") for number in range(20)]
    table = tmp_path / "bird" / "annot.csv"
    table.write_text(VAK + "".join(f"a,0.1,0.2,{path.name}\n" for path in paths))
    for path in (table, table.parent):
        os.utime(path, (1e9, 1e9))
    assert [names(labels_beside(path)) for path in paths] == ["a"] * 20
    assert reads.count(table) == 1
    table.write_text(table.read_text().replace("a,0.1", "b,0.1"))
    assert names(labels_beside(paths[0])) == "b"


@pytest.mark.parametrize(
    ("column", "cells", "expected"),
    [
        ("element", "abab", "abab"),
        ("syllable_id", "1212", "1212"),
        ("quality", "1212", "----"),
        ("bird", "xxxx", "----"),
    ],
)
def test_names_are_found_under_any_heading(tmp_path, column, cells, expected):
    rows = "".join(f"{n / 4},{n / 4 + 0.1},{cell}\n" for n, cell in enumerate(cells))
    write(tmp_path / "song.csv", f"onset,offset,{column}\n{rows}")
    assert names(labels_beside(wav(tmp_path / "song.wav"))) == expected


def test_json_rows_under_a_key_are_read_and_a_workbook_is_named(tmp_path):
    write(tmp_path / "a.json", '{"rate": 1, "sounds": [{"onset": 0.5, "offset": 1, "label": "a"}]}')
    write(tmp_path / "a.xlsx", "")
    finder = LabelFinder([tmp_path])
    assert finder.of(wav(tmp_path / "a.wav")).labels == [Label(0.5, 1, "a")]
    [line] = finder.unused()
    assert "a.xlsx: songrig does not read this format" in line
