"""The command, between a JACK room and a simulated trigger box."""

import re
import sys

import pytest

from rig.cli.doctor import doctor
from rig.doctor import sound, wires
from rig.doctor.examine import examine
from rig.errors import SongrigError
from rig.outputs.ledger import Ledger
from tests.live.bench import Peer, box_text, needs_parts
from tests.support import songrig, toml, write
from tools.room import Room
from tools.simbox import SimBox

pytestmark = needs_parts


def verdicts(screen):
    return {check: verdict for verdict, check in re.findall(r"(?m)^(ok|FAIL) +(.+?)  ", screen)}


@pytest.fixture
def plug_in(monkeypatch):
    monkeypatch.setattr(sound, "LISTEN_S", 1.0)
    monkeypatch.setattr(sound, "SETTLE_S", 0.1)
    return lambda room: [monkeypatch.setenv(*pair) for pair in room.environment.items()]


@pytest.fixture
def peer():
    peer = Peer()
    yield peer
    peer.go()


def test_a_sound_box_passes_with_the_card_that_devices_names_and_nothing_lights(
    tmp_path, peer, plug_in, capfd
):
    alarm = [sys.executable, "-c", "import sys; print('mailed', sys.stdin.read())"]
    with Room(32_000, period=256, echo=1) as room, SimBox() as chip:
        plug_in(room)
        assert f'device = "{room.device}"  # JACK' in songrig("devices")
        all_well = toml(all_well=[sys.executable, "-S", "-c", ""])
        text = all_well + box_text(chip.port, peer.address, alarm=alarm)
        box = write(tmp_path / "box.toml", text)
        doctor(box, days=0.01)
    screen = capfd.readouterr().out
    checks = ["level", "hum", "clipping", "round trip", "firmware", "interlock", "receiver", "disk"]
    assert {verdicts(screen)[check] for check in [*checks, "all_well"]} == {"ok"}
    assert float(re.search(r"([\d.]+) ms from", screen)[1]) == 8  # one period of 256 samples
    assert "pulses up to 5000 ms" in screen
    assert "mailed songrig" in screen
    assert not any(chip.edges(channel) for channel in (1, 2, 3, 4))
    assert peer.messages() == []


def test_every_fault_is_reported_in_one_go(tmp_path, peer, plug_in, capfd, monkeypatch):
    monkeypatch.setattr(sound, "TRIES", 1)
    monkeypatch.setattr(wires, "PATIENCE_S", 0.5)
    peer.go()
    with Room(32_000, period=256) as room, SimBox() as chip:
        chip.open_interlock()
        text = box_text(chip.port, peer.address, alarm=[str(tmp_path / "no-mailer")])
        box = write(tmp_path / "box.toml", toml(all_well=["no-pinger"]) + text)
        plug_in(room)
        with pytest.raises(SongrigError, match="is not ready"):
            doctor(box, days=1e6)
    screen = capfd.readouterr().out
    failed = {check for check, verdict in verdicts(screen).items() if verdict == "FAIL"}
    assert failed == {"round trip", "interlock", "receiver", "alarm", "all_well", "disk"}
    assert "join D2 to GND" in screen


def test_a_running_box_is_left_alone_and_the_disk_is_shared_with_its_study(tmp_path):
    box = write(tmp_path / "box.toml", box_text(str(tmp_path / "port"), name="busy"))
    entries = (f'[[box]]\nbox = "box{n}.toml"\nprotocol = "p"\n' for n in range(8))
    write(tmp_path / "study.toml", "".join(entries))
    with Ledger.claim("busy"):
        refusal, disk = examine(box, 1, None, print)
    assert (refusal.check, refusal.verdict) == ("box", "FAIL")
    assert "from 8 boxes" in disk.text
