import re

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
import torch
from scipy import signal

from rig.cli.compare import compare as command
from rig.errors import SongrigError
from rig.inputs import open_inputs
from rig.models.comparison import latents, maps
from rig.models.comparison.bouts import sample_bouts
from rig.models.comparison.compare import compare
from rig.models.comparison.mmd import kernel_width
from rig.models.comparison.tables import common_types, type_mmd
from rig.models.progress import Progress
from rig.virtual.juvenile import Juvenile
from rig.virtual.pupil import Pupil

TUTORS = {"pupil0": "tutor0", "pupil1": "tutor1"}
ODD = "=<b>$x"


@pytest.fixture(scope="module")
def birds(tmp_path_factory):
    """Each pupil shares his rate, gain and noise with the wrong tutor. `again` is tutor0 in the
    other room."""
    folder, rng = tmp_path_factory.mktemp("birds"), np.random.default_rng(0)
    cast = {  # the bird, his age, and whether he is in the noisy room
        "tutor0": (Juvenile(1), 95, False),
        "tutor1": (Juvenile(2), 95, True),
        "pupil0": (Pupil(3, tutor=Juvenile(1)), 88, True),
        "pupil1": (Pupil(4, tutor=Juvenile(2)), 88, False),
        "again": (Juvenile(1), 95.01, True),
        ODD: (Juvenile(5), 95, False),
    }
    paths = {name: folder / str(n) for n, name in enumerate(cast)}
    for name, (bird, age, noisy) in cast.items():
        paths[name].mkdir()
        for n in range(1 if name == ODD else 4):
            rate = 22_050 if noisy else bird.rate
            wave = soxr.resample(bird.bout(age + n / 20).samples / 2**15, bird.rate, rate)
            if noisy:
                wave = (wave + signal.lfilter([1], [1, -0.5], rng.normal(0, 0.003, len(wave)))) / 8
            soundfile.write(paths[name] / f"{n}.wav", wave, rate, "PCM_16")
    return paths


@pytest.fixture(scope="module")
def compared(birds, tmp_path_factory):
    out = tmp_path_factory.mktemp("compared")
    with pytest.MonkeyPatch.context() as patch:  # UMAP itself has a test of its own
        patch.setattr(maps, "embed", lambda points, follows, seed: points[:, :2])
        return compare(birds, out, tutors=TUTORS, steps=20), out


def test_each_pupil_is_nearest_his_own_tutor_and_not_his_room_mate(compared):
    distances = compared[0]["bird_mmd"].set_index(["view", "bird", "other"])["mmd"]["both"]
    assert distances["pupil0", "tutor0"] < distances["pupil0", "tutor1"]
    assert distances["pupil1", "tutor1"] < distances["pupil1", "tutor0"]


@pytest.mark.parametrize("view", ["syllable", "shotgun"])
def test_a_bird_at_another_rate_and_gain_in_another_room_is_the_same_bird(compared, view):
    distances = compared[0]["bird_mmd"].set_index(["view", "bird", "other"])["mmd"][view]
    assert distances["tutor0", "again"] < distances["tutor0", "tutor1"] / 3


def test_what_lacks_data_says_so_and_the_rest_is_written(compared):
    tables, out = compared
    notes = " ".join(tables["notes"]["note"])
    assert f"{ODD} is left out" in notes
    assert "no typed labels" in notes
    assert "Too few birds" in notes
    for name, table in tables.items():
        assert pd.read_csv(out / f"{name}.csv").shape == table.shape
        assert len(table) or name == "type_mmd"


def test_it_says_how_much_of_each_birds_audio_it_used(birds, compared):
    row = compared[0]["birds"].set_index("bird").loc["tutor0"]
    given_s = sum(source.duration_s for source in open_inputs([birds["tutor0"]]))
    assert (row["audio_s"], row["spoiled_s"]) == (pytest.approx(given_s), 0)
    assert given_s / 4 < row["sampled_s"] <= given_s


def test_a_birds_name_stays_text_and_the_report_needs_no_other_file(compared):
    page = (compared[1] / "report.html").read_text("utf-8")
    assert "<b>" not in page
    assert re.findall(r'src="(.{10})', page) == ["data:image"] * 4
    assert f"'{ODD}" in (compared[1] / "birds.csv").read_text("utf-8")


def test_each_real_syllable_type_is_nearest_to_itself_on_the_day_before(data):
    rng, progress = np.random.default_rng(0), Progress(print)
    torch.manual_seed(0)
    days = {
        day: sample_bouts(day, open_inputs([data / "bengalese" / day]), 32_000, 5, rng, progress)
        for day in ("train", "test")
    }
    cut = latents.encode_syllables(latents.prepare(days, 32_000, rng), 20, rng, progress)
    typed, _ = common_types(cut[cut.rows["syllable"] != ""])
    types = type_mmd(typed, kernel_width(cut.latents, rng), rng)
    found = types.query("bird == 'test' and other == 'train' and nearest")
    assert "".join(found["syllable"]) == "".join(found["other_syllable"]) == "abcdefghijk"


@pytest.mark.parametrize(
    ("folders", "tutor", "message"),
    [
        ("0", [], "takes 2 to 100 birds"),
        ("00", [], "given twice"),
        ("0.", [], "is given for both"),
        ("05", [], "too little song.*5 has 1"),
        ("01", ["0=9"], "no bird 9; the birds are 0, 1"),
        ("01", ["0=0"], "his own tutor"),
        ("01", ["0"], "PUPIL=TUTOR"),
        ("012", ["0=1", "0=2"], "has a tutor already"),
    ],
)
def test_a_mistake_is_named(birds, tmp_path, folders, tutor, message):
    with pytest.raises(SongrigError, match=message):
        command([birds["tutor0"].parent / name for name in folders], out=tmp_path, tutor=tutor)
