import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from rig.audio.find import find_recordings
from rig.errors import SongrigError
from rig.models.labels import Label, labels_beside, read_labels

TYPED = [Label(0.125, 0.25, "a"), Label(0.5, 1.75, "b")]
UNTYPED = [Label(0.125, 0.25, ""), Label(0.5, 1.75, "")]
AUDACITY = "0.125\t0.25\ta\n0.5\t1.75\tb\n"
RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tAnnotation"
VIEWS = "".join(
    f"\n{number}\t{view} 1\t1\t{label.onset_s}\t{label.offset_s}\t500\t{label.name}"
    for number, label in enumerate(TYPED, 1)
    for view in ("Waveform", "Spectrogram")
)


@pytest.fixture
def song(tmp_path):
    soundfile.write(tmp_path / "b_0811.5.wav", np.zeros(16000), 8000)
    return tmp_path / "b_0811.5.wav"


def put(song, ending, text):
    path = song.with_name(song.stem + ending)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def put_mat(song, onsets=(125, 500), offsets=(250, 1750), labels="ab"):
    path = song.with_name(song.name + ".not.mat")
    savemat(path, {"onsets": onsets, "offsets": offsets, "labels": labels})
    return path


@pytest.mark.parametrize(
    ("ending", "text", "labels"),
    [
        (".txt", AUDACITY, TYPED),
        (".txt", AUDACITY.encode("utf-16"), TYPED),
        (".audacity.txt", "0,125\t0,25\ta\r\n\\\t500,0\t900,0\r\n0,5\t1,75\tb\r\n", TYPED),
        (".txt", "0\t0.125\tSIL\n0.3\t0.3\tlook here\n" + AUDACITY, TYPED),
        (".txt", AUDACITY + "0.625\t2\tTotal\n", TYPED),
        (".audacity.txt", "", []),
        (".Table.1.selections.txt", RAVEN + VIEWS, TYPED),
        (".Table.1.selections.txt", RAVEN, []),
        (".wav.csv", "onset_s,offset_s,label\n0.125,0.25,a\n0.5,1.75,b\n", TYPED),
        (".CSV", "\ufeffBird 7;;\r\nLabel;Start;END\r\nb;0,5;1,75\r\n;;\r\n a ;0,125;0,25", TYPED),
        (".csv", ",Onset (ms),duration_ms,syllable\n0,125,125,a\n1,5e2,1250,b\n", TYPED),
        (".csv", "onset,offset\n0.125,0.25\n0.5,1.75\n", UNTYPED),
        (".csv", "onset,offset,label\n0.125,0.25,-\n0.5,1.75\n", UNTYPED),
        (".csv", "onset,offset,cluster\n0.125,0.25,0\n", [Label(0.125, 0.25, "0")]),
        (".csv", "onset,offset\n", []),
        (".txt", "# Onsets/offsets for b.wav\n0.125 0.25\n0.125 0.25\n0.5 1.75\n", UNTYPED),
        (".txt", "# Onsets/offsets for b.wav\n", []),
    ],
)
def test_tables_are_found_and_read_as_people_save_them(song, ending, text, labels):
    put(song, ending, text)
    assert labels_beside(song) == labels


@pytest.mark.parametrize(
    ("ending", "text"),
    [
        (".txt", ""),
        (".txt", "Sang from start to end of the session.\nMoved the microphone 3 cm.\n"),
        (".txt", b"Ger\xe4usch um 9 Uhr\n"),
        (".txt", "3 4 motifs\n"),
        (".csv", "time,temperature\n0.5,21.5\n1.5,21.6\n"),
        (".csv", "file,onset_s,offset_s,syllable,decided_s\nb.wav,0.125,0.25,a,0.254\n"),
    ],
)
def test_notes_and_scores_are_not_taken_for_labels(song, ending, text):
    put(song, ending, text)
    assert labels_beside(song) is None
    put_mat(song)
    assert labels_beside(song) == TYPED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("onset,offset\n0.1,0.2\n\n0.5,0.4\n", "line 4.*ends before it starts"),
        ("onset,offset\n-0.5,0.2\n", "line 2.*not within"),
        ("onset,offset\n#DIV/0!,0.2\n0.3,0.4\n", "line 2.*#DIV/0!"),
        ("0.1\tabout 0.2\ta\n0.3\t0.4\tb\n", "line 1.*about"),
        ("onset,offset\n0,1,0,2\n", "line 2.*4 cells"),
        ("onset_ms;offset_ms\n950;1,250\n", "line 2.*ambiguous"),
        ("onset,offset\n125,250\n", "line 2.*onset_ms"),
        ("onset_sample,offset_sample,label\n4000,8000,a\n", "seconds or milliseconds"),
        ("t0,t1,label\n0.1,0.2,a\n", "needs columns for onset"),
        ("onset,offset,label\n0.1,0.2,a\n0.1,0.2,b\n", "line 3.*line 2"),
        ('onset,offset,label\n0.1,0.2,"a\n0.3,0.4,b\n', "quote"),
        ("file,onset,offset\nb.wav,0.1,0.2\nc.wav,0.3,0.4\n,0.5,0.6\n", "line 4.*no recording"),
        ("onset,offset\n3.5,3.6\n", "first label is at 3.5 s"),
        ("onset,offset,label\n,0.2,a\n", "line 2.*should be a time"),
        (b"onset,offset,label\n0.1,0.2,\xe4\n", "line 2.*UTF-8"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_place(song, text, cause):
    put(song, ".csv", text)
    with pytest.raises(SongrigError, match=rf"5\.csv.*{cause}"):
        labels_beside(song)


@given(st.lists(st.sampled_from([*'\t\n\r,; "#\\a', "0.5", "1,5", "2", "1e999", "onset,offset\n"])))
def test_any_text_gives_sound_labels_or_a_message(tmp_path_factory, pieces):
    path = put(tmp_path_factory.getbasetemp() / "any.wav", ".txt", "".join(pieces))
    try:
        assert all(0 <= label.onset_s < label.offset_s < np.inf for label in read_labels(path))
    except SongrigError as error:
        assert "any.txt" in str(error)


def test_two_label_files_must_agree_and_the_typed_one_is_used(song):
    put_mat(song)
    put(song, ".txt", "0.12501 0.25\n0.5 1.75\n")
    assert labels_beside(song) == TYPED
    put(song, ".txt", AUDACITY.replace("b", "c"))
    with pytest.raises(SongrigError, match=r"txt \(line 2\).*not\.mat \(sound 2\) disagree"):
        labels_beside(song)


@pytest.mark.parametrize("labels", ["ab", np.array(["a", "b"], object), [97.0, 98.0]])
def test_a_not_mat_may_hold_text_cells_or_codes(song, labels):
    assert read_labels(put_mat(song, labels=labels)) == TYPED


def test_a_not_mat_may_hold_one_sound_none_or_untyped_ones(song):
    assert read_labels(put_mat(song, 125, 250, "a")) == TYPED[:1]
    assert read_labels(put_mat(song, [], [], "")) == []
    path = put_mat(song, [1, 3, 5, 7], [2, 4, 6, 8], "-0xX")
    assert [label.name for label in read_labels(path)] == ["", "", "", "X"]


def test_a_broken_not_mat_is_refused(song):
    with pytest.raises(SongrigError, match="2 offsets and 3 labels"):
        read_labels(put_mat(song, labels="abc"))
    with pytest.raises(SongrigError, match=r"sound 2.*ends before"):
        read_labels(put_mat(song, offsets=(250, 400)))
    path = put_mat(song)
    path.write_bytes(path.read_bytes()[:150])
    with pytest.raises(SongrigError, match="damaged"):
        read_labels(path)


def test_a_rare_reversed_sound_in_a_not_mat_is_named_and_left_out(song, caplog):
    onsets = np.arange(1, 31) * 50
    offsets = onsets + np.where(np.arange(30) == 6, -30, 30)
    assert len(read_labels(put_mat(song, onsets, offsets, "a" * 30))) == 29
    assert "sound 7" in caplog.text


@pytest.mark.parametrize(
    ("folder", "count"), [("bengalese/test", 665), ("zebra/train", 418), ("formats", 55)]
)
def test_real_sets_have_their_published_counts(data, folder, count):
    found = [labels_beside(path) or [] for path in find_recordings(data / folder)]
    assert sum(bool(label.name) for labels in found for label in labels) == count


def test_real_audacity_and_raven_tables_are_read(data):
    tables = sorted((data / "formats").glob("*.txt"))
    assert [len(read_labels(path)) for path in tables] == [36, 0, 6, 18]
    assert read_labels(tables[2])[0] == Label(154.387792767, 154.911598217, "EATO")
