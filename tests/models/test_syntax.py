import json
import shutil
from collections import Counter

import numpy as np
import pytest
import soundfile

from rig.cli import app
from rig.control.experiment import Experiment
from rig.control.run import run as run_rig
from rig.csvfile import write_csv
from rig.errors import SongrigError
from rig.inputs import open_inputs
from rig.models.sequences import read_syntax
from rig.models.syntax import Comparison, Syntax
from rig.session.export.spreadsheets import to_csv
from rig.session.reader import Session
from rig.virtual.demo import BIRD, BUNDLE
from tests.support import PROTOCOLS, protocol_text, read_csv, songrig, write

# Table 2 of Burkett et al. 2015, in tenths of a percent. K is pink.
SHARED = {"GB": 1000, "BO": 1000, "KR": 1000}
VOICE = {"RR": 55, "RP": 945, "PR": 39, "PG": 961, "YR": 974, "YP": 26} | SHARED
VOICE |= {"OR": 114, "OP": 491, "OK": 223, "OY": 173}
MANUAL = {"RR": 54, "RP": 946, "PR": 30, "PG": 970, "YR": 1000} | SHARED
MANUAL |= {"OR": 117, "OP": 484, "OK": 224, "OY": 175}


def audacity(path, song):
    """A letter every 100 ms; a space is two seconds of silence, and ? a sound with no name."""
    onsets_s = np.cumsum([2 if letter == " " else 0.1 for letter in song])
    rows = (
        f"{at:.3f}\t{at + 0.05:.3f}\t{letter.strip('?')}\n"
        for at, letter in zip(onsets_s, song, strict=True)
        if letter != " "
    )
    return write(path, "".join(rows))


def transitions(path, **options):
    return {a + b: n for (a, b), n in read_syntax(path, **options).transitions.items()}


def run(*arguments):
    app(["syntax", *map(str, arguments)], result_action="return_value")


def test_the_papers_table_gives_its_scores_without_the_extras(tmp_path):
    files = [
        audacity(tmp_path / f"{n}.txt", "".join(f"{pair} " * k for pair, k in table.items()))
        for n, table in enumerate((VOICE, MANUAL))
    ]
    for extra in ("scipy", "pandas", "sklearn", "torch"):  # found first, from the working folder
        write(tmp_path / f"{extra}.py", f"raise ModuleNotFoundError(name={extra!r})")
    result = json.loads(songrig("syntax", *files, "--json", cwd=tmp_path))
    assert round(result["unweighted_unpenalized"], 5) == 0.99993
    assert [round(result[side]["entropy"], 4) for side in "ab"] == [0.1272, 0.1165]
    assert result["a"]["stereotypy"] == 1 - result["a"]["entropy"]
    assert 0.99 < result["weighted_unpenalized"] < result["unweighted_unpenalized"]


def test_a_lost_syllable_is_penalized_and_a_change_of_share_is_weighted():
    scores = Comparison(Syntax.of(["aba", "cb"]), Syntax.of(["abab"])).scores
    assert scores == pytest.approx(
        {
            "unweighted_unpenalized": 1,
            "unweighted_penalized": 2 / 3,
            "weighted_unpenalized": 0.9,
            "weighted_penalized": 0.6,
        }
    )


def test_songs_with_nothing_in_common_give_null_and_never_nan(tmp_path, capsys):
    run(audacity(tmp_path / "a.txt", "aaa"), audacity(tmp_path / "b.txt", "bcb"), "--json")
    result = json.loads(capsys.readouterr().out, parse_constant=pytest.fail)
    assert (result["weighted_unpenalized"], result["weighted_penalized"]) == (None, 0)
    assert result["a"]["entropy"] == 0


def test_no_transition_crosses_a_file_a_pause_or_an_untyped_sound(tmp_path):
    audacity(tmp_path / "1.txt", "ab cd?ef")
    audacity(tmp_path / "2.txt", "ab")
    assert transitions(tmp_path) == {"ab": 2, "cd": 1, "ef": 1}
    assert transitions(tmp_path, pause_ms=3000) == {"ab": 2, "bc": 1, "cd": 1, "ef": 1}


def test_a_recording_counts_once_whatever_else_lies_in_its_folder(tmp_path):
    for name in ("bout.1.txt", "bout.1.wav.txt", "bout.1_labels.txt"):
        audacity(tmp_path / name, "ab")
    write(tmp_path / "notes.txt", "He sang well.")
    write(tmp_path / "scores.csv", "file,onset_s,offset_s,syllable\nf,0,.1,x\nf,.2,.3,y\n")
    assert transitions(tmp_path) == {"ab": 1}


def test_labels_are_found_in_upper_case_and_through_links(tmp_path):
    for name in ("here", "elsewhere"):
        (tmp_path / name).mkdir()
    audacity(tmp_path / "here" / "1.WAV.txt", "ab")
    audacity(tmp_path / "elsewhere" / "2.txt", "cd")
    for name in ("here", "elsewhere"):
        (tmp_path / "here" / f"link to {name}").symlink_to(tmp_path / name)
    assert transitions(tmp_path / "here") == {"ab": 1, "cd": 1}


@pytest.mark.parametrize("untyped", ["0.45,NA", "0.45,-", "0.45,", ","])
def test_a_tables_untyped_sound_is_no_syllable(untyped, tmp_path):
    rows = [
        "file,onset_s,offset_s,syllable",
        "f,0,.1,a",
        "f,.2,.3,b",
        f"f,.4,{untyped}",
        "f,.5,.6,a",
    ]
    assert transitions(write(tmp_path / "t.csv", "\n".join(rows))) == {"ab": 1}


def test_a_table_is_split_by_file_and_by_other_in_any_order_of_rows(tmp_path):
    table = {
        "file": np.array([*"1111122"]),
        "onset_s": np.arange(7) / 10,
        "offset_s": np.arange(7) / 10 + 0.05,
        "syllable": np.array(["a", "+", "other", "a", "b", "a", "b"]),
    }
    write_csv(tmp_path / "renditions.csv", [{key: x[::-1] for key, x in table.items()}])
    write(tmp_path / "faults.csv", "start_s,end_s,message\n1.0,,lost\n")
    assert transitions(tmp_path) == transitions(tmp_path / "renditions.csv") == {"a+": 1, "ab": 2}


@pytest.mark.parametrize("separator", [";", "\t", ", "])
def test_a_table_reads_alike_after_a_spreadsheet_has_saved_it(separator, tmp_path):
    rows = ["Scores", "File|Onset_s|Offset_s|Syllable", "1|0.1|0.2|a", " ", "1|0.3|0.4|b"]
    text = "\r\n".join([*rows, "2|0.5|0.6|a", "|||"]).replace("|", separator)
    text = text.replace(".", ",") if separator == ";" else text
    (tmp_path / "t.csv").write_bytes(text.encode("utf-8-sig"))
    assert transitions(tmp_path / "t.csv") == {"ab": 1}


def test_song_that_was_played_into_two_sessions_counts_once(tmp_path):
    songs = [path for path, _ in BIRD.write(tmp_path / "song", [75], 2)]
    experiment = Experiment.load(PROTOCOLS / "record.toml", BUNDLE)
    for name, played in (("both", songs), ("first", songs[:1])):
        run_rig(
            experiment, tmp_path / "sessions" / name, open_inputs(played), fast=True, fresh=True
        )
    assert read_syntax(tmp_path / "sessions") == read_syntax(tmp_path / "sessions" / "both")


def test_a_session_and_its_export_agree_and_keep_the_names_of_hits(tmp_path):
    song = tmp_path / "song.wav"
    soundfile.write(song, BIRD.bout(75.3).samples, BIRD.rate)
    rule = {"on": "early", "at_ms": 30, "output": "speaker", "duration_ms": 15, "probability": 0.6}
    experiment = Experiment.load(
        write(tmp_path / "p.toml", protocol_text(rule)), BUNDLE, None, None
    )
    run_rig(experiment, tmp_path / "session", open_inputs([song]), fast=True, seed=1, fresh=True)
    to_csv(Session(tmp_path / "session"), tmp_path / "csv")
    syntax = read_syntax(tmp_path / "session")
    assert syntax == read_syntax(tmp_path / "csv")
    hit = [row for row in read_csv(tmp_path / "csv/renditions.csv") if row["noise"] == "1"]
    early = Counter(
        row["early_syllable"] for row in hit if row["early_syllable"] not in ("", "other")
    )
    assert early.total() > 2 and syntax.covered > 0
    assert early <= syntax.renditions


def test_real_labels_read_alike_without_their_audio(data, tmp_path):
    for file in (data / "bengalese" / "test").glob("*.not.mat"):
        shutil.copy(file, tmp_path)
    later = read_syntax(tmp_path)
    assert later == read_syntax(data / "bengalese" / "test")
    assert later.renditions.total() == 665


def test_the_picture_is_drawn_and_never_overwritten(tmp_path, capsys):
    song, picture = audacity(tmp_path / "a.txt", "a$ba$b"), tmp_path / "syntax.png"
    run(song, song, "--out", picture)
    assert "weighted_unpenalized    1.00000" in capsys.readouterr().out
    assert picture.read_bytes().startswith(b"\x89PNG")
    with pytest.raises(SongrigError, match="overwrites nothing"):
        run(song, song, "--out", picture)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,onset_s,offset_s,syllable\nf,0,nan,a\n", "line 2"),
        ("file,onset_s,offset_s,syllable\nf,0,1\n", "line 2"),
        ("onset_s,offset_s\n0.1,0.2\n", "no sounds that are named"),
        ("onset_s,offset_s,label\n0.1,0.2,a\n5.1,5.2,b\n", "no syllable follows"),
    ],
)
def test_labels_that_give_no_syntax_are_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(SongrigError, match=rf"bad\.csv.*{cause}"):
        read_syntax(write(tmp_path / "bad.csv", text))
