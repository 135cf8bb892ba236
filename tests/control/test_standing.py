"""What outlasts a run. Recordings drive a real ZMQ light, through the loop and its keeper."""

import os
import secrets
import shutil
import signal
import time

import numpy as np
import psutil
import pytest
import soundfile

from rig.control.experiment import Experiment
from rig.control.run import run
from rig.errors import SongrigError
from rig.inputs import open_inputs
from rig.outputs import withheld
from rig.outputs.ledger import Ledger
from rig.session import inbox, tables
from rig.session.events import Request
from rig.session.reader import Session
from rig.virtual.demo import BIRD
from tests.live.bench import LIMITS, Peer, Run
from tests.monitor.scribe import Scribe
from tests.support import protocol_text, toml, until, write


class Lab:
    def __init__(self, folder):
        self.folder, self.state, self.peer = folder, folder / "state/songrig", Peer()
        self.song = folder / "song.wav"
        bout = BIRD.bout(75.3)
        onset = int(next(each for each in bout.sounds if each.is_song).onset_s * BIRD.rate)
        self.samples = bout.samples[max(0, onset - BIRD.rate // 4) : onset + BIRD.rate]
        soundfile.write(self.song, self.samples, BIRD.rate)

    def texts(self, name="box", output="laser", host="127.0.0.1", daily_light_s=999):
        address = self.peer.address.replace("127.0.0.1", host)
        light = toml(kind="zmq", address=address, **LIMITS | {"daily_light_s": daily_light_s})
        rule = {"output": output, "duration_ms": 50, "refractory_ms": 200, "deadline_ms": 5000}
        return protocol_text(rule), f"{toml(name=name)}[outputs.{output}]\n{light}"

    def run(self, real=True, **box):
        """Each run has another --out, and --fresh. Returns how many pulses reached the light."""
        protocol, text = self.texts(**box)
        self.box = write(self.folder / "box.toml", text)
        experiment = Experiment.load(write(self.folder / "p.toml", protocol), box=self.box)
        self.out, said = self.folder / secrets.token_hex(4) / "session", []
        before, song = len(self.peer.messages()), open_inputs([self.song])
        run(experiment, self.out, song, real=real, fast=not real, fresh=True, say=said.append)
        self.said, session = "\n".join(said), Session(self.out)
        self.faults = "\n".join(tables.faults(session)["message"])
        self.statuses = set(tables.stimuli(session)["status"])
        assert session.length == len(self.samples) and self.statuses
        return len(self.peer.messages()) - before

    def start(self):
        long = self.folder / "long.wav"
        soundfile.write(long, np.tile(self.samples, 100), BIRD.rate)
        return Run(self.folder, *self.texts(), "--input", long, "--real")


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return Lab(tmp_path)


def test_recordings_drive_real_light_only_if_asked_and_no_new_name_renews_it(lab):
    assert lab.run(real=False) == 0
    assert lab.statuses == {"delivered"} and "--real" in lab.said
    assert lab.run(daily_light_s=0.05) == 1
    assert lab.run(name="other", output="blue", host="localhost", daily_light_s=0.05) == 0
    assert lab.statuses == {"limit"}

    for file in filter(os.path.isfile, lab.state.rglob("*")):
        file.write_bytes(bytes(file.stat().st_size))
    assert lab.run() == 0
    assert lab.statuses == {"fault"}
    assert "in doubt" in lab.faults and "until after midnight" in lab.faults
    assert "last_session is damaged" in lab.said


def test_a_box_stays_disarmed_until_a_person_arms_it(lab):
    with lab.start() as frozen:
        psutil.Process(frozen.process.pid).suspend()
        assert not inbox.tell(frozen.path, "disarm", timeout_s=0)
        os.killpg(frozen.process.pid, signal.SIGKILL)
    shutil.rmtree(frozen.path)
    assert lab.run(name="other", output="blue", host="localhost") == 0
    assert f'To arm it: songrig tell "{lab.out}" --arm' in lab.said
    assert "disarmed" in lab.faults
    assert inbox.tell(lab.out, "arm")
    assert lab.run(name="other") > 0


def test_a_running_rig_is_disarmed_though_no_letter_can_be_left(lab):
    with lab.start() as rig:
        (rig.path / "inbox").rmdir()
        (rig.path / "inbox").touch()
        inbox.tell(rig.path, "disarm")
        until(lambda: "disarm" in rig.session.table("requests")["kind"])
        with pytest.raises(SongrigError, match="could not be stored"):
            inbox.tell(rig.path, "arm")
        with pytest.raises(SongrigError, match="address of `laser` is in use"):
            lab.run(name="other", host="localhost")
    assert Ledger("box").disarmed_ns()


def test_a_box_that_release_0_2_0_left_disarmed_stays_so_under_a_new_name(lab):
    header = {"box_name": "box", "box": lab.texts()[1]}
    old = Scribe(lab.folder / "old", "2024-03-16T12:00:00", **header)
    old.listen(1)
    old.log(Request(0, 1, "disarm", ""))
    old.stop()
    (lab.state / "box").mkdir(parents=True)
    write(lab.state / "box/last_session", str(old.folder))
    assert lab.run(name="other") == 0
    assert "is disarmed" in lab.said


def test_a_state_folder_that_cannot_be_written_keeps_a_box_dark_and_recording(lab):
    lab.state.parent.touch()
    assert lab.run() == 0
    assert "Mend it, and start the run again" in lab.faults
    with pytest.raises(SongrigError, match="could not be stored"):
        inbox.tell(lab.box, "disarm")


def test_doubt_ends_when_its_time_has_passed_and_not_when_the_clock_is_set(monkeypatch):
    device = withheld.Withheld(type("Light", (), {"trouble": None}), "in doubt", 1000)
    for clock, trouble in (("time", "in doubt"), ("monotonic", None)):
        later_s = getattr(time, clock)() + 1001
        monkeypatch.setattr(time, clock, lambda later_s=later_s: later_s)
        assert device.trouble == trouble
