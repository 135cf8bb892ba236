"""Against a REP socket of our own, which answers as the Network Events plug-in does."""

import json
import threading

import numpy as np
import pytest
import soundfile
import zmq

from rig.control.experiment import Experiment
from rig.control.run import run
from rig.inputs import open_inputs
from rig.outputs.box import OpenEphys
from rig.session import openephys, tables
from rig.session.openephys import Labeller
from rig.session.reader import Session
from rig.virtual.demo import BIRD, BUNDLE
from tests.support import PROTOCOLS, toml, until, write


class PlugIn:
    def __init__(self):
        self.heard, self.recording, self.frozen, self.gone = [], False, False, threading.Event()
        self._socket = zmq.Context().socket(zmq.REP)
        self._socket.bind("tcp://127.0.0.1:*")
        self.address = self._socket.last_endpoint.decode()

    def serve(self):
        while not self.gone.wait(0.01 * self.frozen):
            if not self.frozen and self._socket.poll(10):
                self.heard.append(message := self._socket.recv_string())
                if message in ("StartRecord", "StopRecord"):
                    self.recording = message == "StartRecord"
                asked = message in ("IsRecording", "IsAcquiring")
                self._socket.send_string(str(int(self.recording)) if asked else "NotHandled")
        self._socket.context.destroy(linger=0)

    def labels(self, kind):
        start = f"songrig {kind} "
        return [json.loads(m.removeprefix(start)) for m in self.heard if m.startswith(start)]


@pytest.fixture
def plug_in(monkeypatch):
    monkeypatch.setattr(openephys, "LOOK_S", 0.05)
    plug_in = PlugIn()
    thread = threading.Thread(target=plug_in.serve)
    thread.start()
    yield plug_in
    plug_in.gone.set()
    thread.join()


def note(text):
    return "requests", {"at": 500, "kind": "note", "text": text}


def live(folder, address, seconds):
    song = np.resize(BIRD.bout(75.3).samples, seconds * BIRD.rate)
    soundfile.write(folder / "song.wav", song, BIRD.rate)
    box = f'name = "ephys"\n[open_ephys]\n{toml(address=address, record=True)}'
    experiment = Experiment.load(PROTOCOLS / "record.toml", BUNDLE, write(folder / "box.toml", box))
    run(experiment, folder / "session", open_inputs([folder / "song.wav"]), real=True, fresh=True)
    return Session(folder / "session")


def test_a_run_records_and_labels_each_syllable(plug_in, tmp_path):
    sounds = tables.renditions(live(tmp_path, plug_in.address, 2))
    typed = sounds["syllable"] != "other"
    labels = plug_in.labels("rendition")
    assert [each["syllable"] for each in labels] == sounds["syllable"][typed].tolist() != []
    assert [each["time_s"] for each in labels] == pytest.approx(sounds["onset_s"][typed], abs=1e-4)
    assert (plug_in.heard[1], plug_in.heard[-1]) == ("StartRecord", "StopRecord")


def test_a_frozen_open_ephys_is_a_fault_and_the_run_goes_on(plug_in, tmp_path, capfd):
    plug_in.frozen = True
    session = live(tmp_path, plug_in.address, 4)
    assert "open_ephys" in tables.faults(session)["source"]
    assert "FAULT (open_ephys): Open Ephys does not answer" in capfd.readouterr().err
    assert session.length == 4 * BIRD.rate


def test_it_comes_back_after_a_freeze_with_no_stale_label(plug_in, monkeypatch):
    monkeypatch.setattr(openephys, "ANSWER_MS", 300)
    plug_in.frozen = True
    labeller = Labeller(OpenEphys(address=plug_in.address, record=True), "s", 1000)
    labeller.see(*note("stale"))
    until(lambda: labeller.trouble)
    monkeypatch.setattr(openephys, "STALE_S", 0.2)
    plug_in.frozen = False
    until(lambda: not labeller.trouble)
    monkeypatch.setattr(openephys, "STALE_S", 9)
    labeller.see(*note("StopRecord RecordNode=2"))
    until(lambda: plug_in.labels("note"))
    assert plug_in.labels("note") == [{"time_s": 0.5, "text": "StopRecord RecordNode=2"}]
    assert plug_in.recording
    assert not any("=" in message for message in plug_in.heard)
    labeller.close()


def test_a_recording_that_a_person_began_or_ended_is_left_so(plug_in):
    plug_in.recording = True
    labeller = Labeller(OpenEphys(address=plug_in.address, record=True), "s", 1000)
    assert until(lambda: plug_in.labels("session")) == [{"name": "s"}]
    plug_in.recording = False
    until(lambda: "not recording" in labeller.trouble)
    labeller.close()
    assert not {"StartRecord", "StopRecord"} & set(plug_in.heard)
