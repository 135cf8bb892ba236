"""Which renditions count as damaged follows from a field of a fault, and not from its words."""

import numpy as np
import soundfile

from rig.control.experiment import Experiment
from rig.control.run import run
from rig.inputs import open_inputs
from rig.session import tables
from rig.session.events import as_table, completed
from rig.session.reader import Session
from tests.support import PROTOCOLS


def test_clipping_is_logged_as_damage_and_a_dead_microphone_is_not(tmp_path):
    rate, random = 32_000, np.random.default_rng(0)
    room = random.integers(-30, 30, 3 * rate, np.int16)
    clipped = np.tile(np.repeat(np.int16([32767, -32768]), 16), rate // 32)
    sound = np.concatenate([room, clipped, room, np.zeros(7 * rate, np.int16), room])
    soundfile.write(tmp_path / "in.wav", sound, rate)
    experiment = Experiment.load(PROTOCOLS / "record.toml")
    run(experiment, tmp_path / "out", open_inputs([tmp_path / "in.wav"]), fast=True)
    session = Session(tmp_path / "out")
    faults = tables.faults(session)
    assert faults["damages"][faults["source"] == "microphone"].tolist() == [True, False]
    [(start_s, stop_s)] = tables.damage(session) / rate
    assert 3 <= start_s < 3.5 and 4 <= stop_s < 5.5


def test_the_faults_that_release_0_2_stored_are_told_apart_on_reading():
    said = [
        ("microphone", "the microphone is clipping: turn its gain down"),
        ("microphone", "the microphone is silent: check its cable, power and channel"),
        ("score of clip", "the microphone is clipping: turn its gain down"),
    ]
    rows = [{"at": 0, "source": source, "message": message} for source, message in said]
    journal = as_table("faults", rows)
    sealed = completed("faults", {key: journal[key] for key in rows[0]})
    assert journal["damages"].tolist() == sealed["damages"].tolist() == [True, False, False]
    assert not as_table("faults", [rows[0] | {"damages": False}])["damages"].any()
