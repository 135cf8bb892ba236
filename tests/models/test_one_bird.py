"""Training never pools birds."""

import numpy as np
import pytest
import soundfile

from rig.control.experiment import Experiment
from rig.control.run import run
from rig.errors import SongrigError
from rig.inputs import open_inputs
from rig.models.one_bird import one_bird
from rig.models.train import train
from tests.support import protocol_text, write


@pytest.fixture
def study(tmp_path):
    for name in ("R34", "r34_directed", "G7", "morning"):
        path = tmp_path / f"{name}_43362.23322048_9_19_6_28_42.wav"
        soundfile.write(path, np.zeros(800), 8000)
    soundfile.write(tmp_path / "nameless.wav", np.zeros(800), 8000)
    return tmp_path


def picked(folder, names, old_bird=""):
    kept, name = one_bird(open_inputs([folder]), names, old_bird, print)
    return sorted(source.path.name.split("_4")[0] for source in kept), name


def test_several_birds_are_refused_by_name_before_any_training(study):
    with pytest.raises(SongrigError, match=r"3 birds, G7, morning and r34_directed.*--bird G7"):
        train([study], study / "all.bundle")
    assert not list(study.glob("*.bundle"))


def test_a_study_s_sessions_are_told_apart_by_their_bird_files(tmp_path):
    protocol = write(tmp_path / "protocol.toml", protocol_text({}))
    for name in ("G7", "R34"):
        soundfile.write(song := tmp_path / f"{name}.wav", np.zeros(8000), 32000)
        bird = write(tmp_path / "bird.toml", f'name = "{name}"')
        experiment = Experiment.load(protocol, None, None, bird)
        run(experiment, tmp_path / "sessions" / name, open_inputs([song]), fast=True, fresh=True)
    with pytest.raises(SongrigError, match="2 birds, G7 and R34"):
        train([tmp_path / "sessions"], tmp_path / "both.bundle")
    assert picked(tmp_path / "sessions", ["R34"]) == (["R34"], "R34")


def test_one_bird_is_picked_and_named(study):
    assert picked(study, ["g7"]) == (["G7"], "G7")
    assert picked(study, ["R34"])[0] == ["R34", "r34_directed"]
    with pytest.raises(SongrigError, match="--bird G8: the input holds only G7"):
        picked(study, ["G8"])


def test_a_bird_may_go_by_several_names(study):
    assert picked(study, ["G7", "morning"]) == (["G7", "morning"], "")


def test_song_with_no_name_takes_the_one_that_is_given(study):
    assert picked(study / "nameless.wav", ["G7"]) == (["nameless.wav"], "G7")
    assert picked(study / "nameless.wav", [], old_bird="G7")[1] == "G7"


def test_another_bird_s_bundle_is_refused_unless_both_names_are_his(study):
    with pytest.raises(SongrigError, match="trained on R34, but this is the song of G7"):
        picked(study, ["G7"], old_bird="R34")
    assert picked(next(study.glob("G7*")), ["R34", "G7"], old_bird="R34") == (["G7"], "R34")
