"""Boxes that share one sound card."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

import numpy as np
import psutil
import pytest

from rig.cli.tell import tell
from rig.control import box_process, saves, study_box
from rig.control.study import Supervisor
from rig.ear.bundle import Bundle
from rig.session.inbox import is_running
from rig.session.reader import Session
from rig.session.writer import is_unfinished
from rig.virtual.demo import BUNDLE
from rig.virtual.juvenile import Juvenile
from tests.live.bench import Peer, Run, box_text, needs_parts
from tests.support import SONGRIG, find, protocol_text, toml, until, write
from tools.room import LEAD, Room

pytestmark = needs_parts

APPEND = "import sys; print(sys.stdin.read() or 'well', file=open(sys.argv[1], 'a'))"


def loop_of(study_pid, folder):
    def holds(child):
        with suppress(psutil.Error):
            return any(file.path == str(folder / ".run.lock") for file in child.open_files())

    [loop] = filter(holds, psutil.Process(study_pid).children())
    return loop


def test_boxes_hear_their_own_channels_and_start_stop_and_fail_alone(tmp_path):
    write(tmp_path / "record.toml", protocol_text())
    for channel, name in enumerate("ab"):
        write(
            tmp_path / f"{name}.toml",
            f"{toml(name=name)}[audio]\n{toml(device='room', channel=channel)}",
        )

    def set_study(**b):
        entries = [{"box": "a.toml"}, {"box": "b.toml", **b}, {"box": "absent.toml"}]
        text = "".join(f"[[box]]\n{toml(**{'protocol': 'record.toml'} | each)}" for each in entries)
        write(tmp_path / "draft", text).replace(tmp_path / "study.toml")

    def running(name):
        folders = [each for each in tmp_path.glob(f"sessions/{name}_*") if is_running(each)]
        return folders[0] if folders and Session(folders[0]).length else None

    set_study()
    song, screen = Juvenile().bout(70).samples, tmp_path / "screen"
    with Room(32_000, period=512, boxes=2) as room, screen.open("w") as output:
        options = {"env": os.environ | room.environment, "stdout": output, "stderr": output}
        study = subprocess.Popen([*SONGRIG, "study", tmp_path / "study.toml"], **options)
        try:
            a, b = until(lambda: running("a"), 120), until(lambda: running("b"))
            room.play(song)
            room.wait()
            until(lambda: min(Session(each).length for each in (a, b)) > len(song) + 32_000)

            set_study(protocol="mistyped.toml")
            until(lambda: "b.toml goes on as it was" in screen.read_text())
            assert running("b") == b
            loop_of(study.pid, b).kill()
            until(lambda: running("b") not in (None, b))
            set_study(enabled=False)
            until(lambda: not running("b"))
            assert running("a") == a
        finally:
            study.send_signal(signal.SIGTERM)
            assert study.wait(60) == 0

    assert "Stopping b.toml" in screen.read_text()
    assert "absent.toml" in screen.read_text() and "Traceback" not in screen.read_text()
    find(song, Session(a).audio())
    find(song[LEAD:], Session(b).audio())
    assert len(Session(a).stretches()) == 1
    assert Session(a).table("end")["orderly"].all()


@pytest.fixture
def room(monkeypatch):
    with Room(32_000, period=512, exact=False) as room:
        song = Juvenile().bout(70).samples
        pause = np.tile(song[:3200], 5)  # of his quiet box, so that each bout ends
        room.play(np.concatenate([song, pause]), again=True)
        for pair in room.environment.items():
            monkeypatch.setenv(*pair)
        yield room


def test_a_box_follows_its_files_and_comes_back_from_any_end(tmp_path, room, monkeypatch):
    monkeypatch.setattr(saves, "SETTLE_S", 0.2)
    monkeypatch.setattr(study_box, "FIRST_RETRY_S", 0.1)
    alarms, pings, peer = write(tmp_path / "alarms", ""), write(tmp_path / "pings", ""), Peer()
    alarm, ping = ([sys.executable, "-S", "-c", APPEND, str(file)] for file in (alarms, pings))

    def set_box(**limits):
        text = box_text(address=peer.address, name="b", alarm=alarm, **limits)
        write(tmp_path / "box.toml", toml(all_well=ping) + text)

    def after(*earlier):
        def listening():
            new = [each for each in tmp_path.glob("sessions/*") if each not in earlier]
            return new and is_running(new[0]) and Session(new[0]).length and new[0]

        return until(listening, 120)

    def faults(folder, source):
        table = Session(folder).table("faults")
        return table["message"][table["source"] == source].tolist()

    set_box()
    write(tmp_path / "p.toml", protocol_text({"output": "remote", "deadline_ms": 5000}))
    said = []
    file = write(tmp_path / "study.toml", '[[box]]\nbox = "box.toml"\nprotocol = "p.toml"')
    study = Supervisor(file, False, said.append)
    thread = threading.Thread(target=study.run)
    thread.start()
    try:
        first = after()
        until(lambda: peer.messages() and pings.read_text())

        set_box(daily_light_s=0.001)  # too little for one pulse, so the protocol is refused
        until(lambda: faults(first, "files"))
        pulses = len(peer.messages())
        until(lambda: "daily_light_s" in alarms.read_text())
        until(lambda: "gives no stimuli" in "".join(Session(first).table("stimuli")["reason"]))
        assert is_running(first) and len(peer.messages()) == pulses

        set_box(daily_light_s=0.05)  # which the first session has used
        second = after(first)
        assert any("Restarting box.toml, since box.toml has changed" in line for line in said)
        assert Session(first).table("end")["reason"].tolist() == ["box.toml changed"]
        until(lambda: "limit" in Session(second).table("stimuli")["status"])
        assert "delivered" not in Session(second).table("stimuli")["status"]

        tell(second, model=BUNDLE)
        loop_of(os.getpid(), second).terminate()
        third = after(first, second)
        assert Session(third).header.bundle == Bundle.open(BUNDLE).id
        until(lambda: "not running: it was ended by SIGTERM" in alarms.read_text())
        assert not Session(second).table("end")["orderly"].any()

        loop_of(os.getpid(), third).suspend()
        until(lambda: "the loop has frozen" in alarms.read_text())
        with monkeypatch.context() as patch:
            patch.setattr(box_process, "FROZEN_S", 1)
            until(lambda: any("it had frozen" in line for line in said))
        fourth = after(first, second, third)
        until(lambda: not is_unfinished(third))
    finally:
        study.stop("SIGINT")
        thread.join()
        peer.go()
    assert Session(fourth).table("end")["orderly"].all()


def test_a_plain_run_is_not_silent_about_a_saved_file_or_a_closed_terminal(tmp_path, room):
    with Run(tmp_path, protocol_text(), box_text(name="c"), room=room) as run:
        write(run.box, box_text(name="d"))
        until(lambda: "FAULT (files): box.toml changed" in run.screen)
        run.process.send_signal(signal.SIGHUP)
        run.process.wait(60)
    assert run.faults("loop")[-1] == "stopped, as its terminal was closed"
