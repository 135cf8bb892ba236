"""The commands as a user types them."""

import os
import shutil
import subprocess
import sys
import tomllib
from collections import Counter

import numpy as np
import pytest
import soundfile
import soxr

from rig.virtual.demo import BUNDLE
from tests.support import PROTOCOLS, read_csv, songrig, write

RENDITIONS = ["file", "onset_s", "offset_s", "syllable", "predicted_age", "age", "decided_s"]
RENDITIONS += ["early_s", "early_syllable", "early_age"]
WITHOUT_THE_OFFLINE_HALF = """
import sys
sys.modules.update(dict.fromkeys(["torch", "pandas", "scipy", "sklearn", "onnx", "sounddevice"]))
from rig.cli import main
main()
"""


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    out = tmp_path_factory.mktemp("demo") / "out"
    subprocess.run(
        [sys.executable, "-c", WITHOUT_THE_OFFLINE_HALF, "demo", "--out", out], check=True
    )
    return out


def test_the_demo_needs_neither_torch_nor_portaudio_and_leaves_a_picture(demo):
    assert (demo / "song.png").read_bytes().startswith(b"\x89PNG")
    assert "replays identically" in songrig("replay", demo / "session")
    assert "needs no recovery" in songrig("recover", demo / "session")


def test_export_writes_a_stimulus_for_each_hit(demo, tmp_path):
    songrig("export", demo / "session", "--to", "csv", "--out", tmp_path / "csv")
    renditions, decisions, stimuli = (
        read_csv(tmp_path / f"csv/{name}.csv") for name in ("renditions", "decisions", "stimuli")
    )
    assert list(renditions[0])[:10] == RENDITIONS
    assert list(decisions[0])[:6] == ["time_s", "rule", "bout", "outcome", "score", "threshold"]
    assert list(stimuli[0])[:4] == ["output", "start_s", "duration_ms", "status"]
    hits = [row["time_s"] for row in decisions if row["outcome"] == "hit"]
    assert len(hits) > 50
    assert sorted(hits) == sorted(row["start_s"] for row in stimuli)


def test_an_install_holds_every_package():
    top = PROTOCOLS.parent
    listed = tomllib.loads((top / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = (file.parent for half in ("rig", "models") for file in (top / half).rglob("*.py"))
    names = {".".join(folder.relative_to(top).parts) for folder in found}
    assert {name if name.startswith("rig") else f"rig.{name}" for name in names} <= set(listed)


def test_nothing_is_overwritten(demo, tmp_path):
    def contents():
        files = (demo / "session").rglob("*")
        return {file: file.is_file() and file.read_bytes() for file in files}

    before = contents()
    song, precious = next((demo / "song").iterdir()), write(tmp_path / "mine", "precious")
    for command in (
        ("run", PROTOCOLS / "record.toml", "--input", song, "--fast", "--out", demo / "session"),
        ("export", demo / "session", "--to", "csv", "--out", demo / "session"),
        ("score", BUNDLE, song, "--out", precious),
        ("demo", "--out", demo),
    ):
        assert "overwrites nothing" in songrig(*command, ok=False)
    assert precious.read_text() == "precious"
    assert before == contents()


def test_one_bout_scores_the_same_however_it_was_saved(day_75, tmp_path):
    path, bout = day_75[1][1]
    wave, rate = bout.samples / 32768, 32_000
    forms = {
        "24.wav": (wave, rate, "PCM_24"),
        "float.wav": (wave, rate, "FLOAT"),
        "loud_float.wav": (wave * 40, rate, "FLOAT"),
        "lossless.flac": (wave, rate, "PCM_16"),
        "stereo.wav": (np.column_stack([wave, wave[::-1]]), rate, "PCM_16"),
        "48k.wav": (soxr.resample(wave, rate, 48_000), 48_000, "PCM_16"),
    }
    for name, form in forms.items():
        soundfile.write(tmp_path / name, *form)
    shutil.copy(path, tmp_path)
    (tmp_path / "broken.wav").write_bytes(b"RIFF and no more")
    screen = songrig("score", BUNDLE, tmp_path, "--out", tmp_path / "scores.csv")
    assert "broken.wav" in screen
    rows = read_csv(tmp_path / "scores.csv")
    clean = [row for row in rows if row["file"] == path.name]
    assert sum(row["syllable"] != "other" for row in clean) == sum(s.is_song for s in bout.sounds)
    for name in forms:
        saved = [row for row in rows if row["file"] == name]
        assert [row["syllable"] for row in saved] == [row["syllable"] for row in clean]
        assert {row["age"] for row in saved} == {""}  # These names tell no time.
        for one, other in zip(saved, clean, strict=True):
            assert float(one["onset_s"]) == pytest.approx(float(other["onset_s"]), abs=0.002)
            ages = float(one["predicted_age"] or 0), float(other["predicted_age"] or 0)
            assert ages[0] == pytest.approx(ages[1], abs=0.3)


def test_eight_bits_leading_zeros_and_an_old_name_cost_no_syllable(day_75, tmp_path):
    bout = day_75[1][1][1]
    soundfile.write(tmp_path / "8.wav", np.rint(bout.samples / 256) / 128, 32_000, "PCM_U8")
    soundfile.write(tmp_path / "0.wav", np.r_[np.zeros(320, np.int16), bout.samples], 32_000)
    soundfile.write(os.fsencode(tmp_path) + b"/\xe9.wav", bout.samples, 32_000)
    songrig("score", BUNDLE, tmp_path, "--out", tmp_path / "scores.csv")
    rows = read_csv(tmp_path / "scores.csv")
    named = Counter(row["file"] for row in rows if row["syllable"] != "other")
    assert list(named.values()) == [sum(sound.is_song for sound in bout.sounds)] * 3


def test_song_on_another_channel_is_suggested_when_none_is_heard(day_75, tmp_path):
    song = day_75[1][1][1].samples
    soundfile.write(tmp_path / "right.wav", np.column_stack([0 * song, song]), 32_000)
    assert "--channel" in songrig("score", BUNDLE, tmp_path, "--out", tmp_path / "scores.csv")


def test_check_says_what_will_happen_and_the_most_light():
    files = ("--box", PROTOCOLS / "box.toml", "--bird", PROTOCOLS / "bird.toml")
    text = songrig("check", PROTOCOLS / "area_x.toml", *files)
    assert "one day in 2 from day 60 (2024-03-01) through day 80" in text
    assert "15% of bouts" in text
    assert "1200 s (18 J at 15 mW), by `daily_light_s`" in text
    assert "will give nothing: its last day was 2024-03-21" in text
    alone = songrig("check", PROTOCOLS / "area_x.toml")
    assert "34560 s" in alone and "give nothing" not in alone  # 2 s in every 5


def test_bad_input_gets_one_line_that_names_it(day_75, tmp_path):
    (tmp_path / "cut.bundle").write_bytes(BUNDLE.read_bytes()[:9999])
    for name, command in {
        "cut.bundle": ("score", tmp_path / "cut.bundle", day_75[0], "--out", tmp_path / "o.csv"),
        "absent.toml": ("run", tmp_path / "absent.toml"),
        tmp_path.name: ("replay", tmp_path),
    }.items():
        [line] = songrig(*command, ok=False).splitlines()
        assert name in line
