import sys
from contextlib import closing

import pytest

from rig.session import alarm, status
from rig.session.events import Fault
from rig.session.header import Header
from tests.monitor.scribe import Scribe
from tests.support import toml, until, write


def test_a_lasting_fault_after_a_brief_one_gets_its_alarm_once(tmp_path, monkeypatch):
    alarms = write(tmp_path / "alarms", "")
    command = [
        sys.executable,
        "-c",
        "import sys; print(input(), file=open(sys.argv[1], 'a'))",
        alarms,
    ]
    screen = status.Status(Header(rate=1, box_name="b"), command)
    for message in ("a blip", "", "unplugged"):
        screen.fault("audio", message)
    assert until(alarms.read_text) == "songrig, box b: audio: a blip\n"
    monkeypatch.setattr(alarm, "REST_S", 0)
    screen.ring()
    screen.ring()
    screen.close()
    until(lambda: "unplugged" in alarms.read_text())
    assert len(alarms.read_text().splitlines()) == 2


def test_an_alarm_whose_command_fails_is_tried_again_until_it_goes_out(monkeypatch):
    monkeypatch.setattr(alarm, "RETRY_S", 0.001)
    tries = []
    monkeypatch.setattr(alarm.Alarm, "run", lambda self, text: tries.append(text) or len(tries) > 2)
    bell = alarm.Alarm(["mail"], "b", pytest.fail)
    bell.ring({"audio": "unplugged"})
    until(lambda: bell.ring({"audio": ""}) or len(tries) > 2)
    alarm.time.sleep(0.05)
    bell.ring({"audio": ""})
    assert tries == ["audio: unplugged"] * 3


@pytest.mark.parametrize("live", [True, False])
def test_all_is_well_only_while_the_box_records_and_no_fault_stands(monkeypatch, live):
    told = []
    monkeypatch.setattr(alarm.AllWell, "tick", lambda self, well: told.append(well))
    with closing(status.Status(Header(rate=1, live=live), ())) as screen:
        for count, fault in [(0, ""), (1, ""), (1, ""), (2, "never decides"), (3, "")]:
            screen.count = count
            screen.fault("rule", fault)
            screen.ring()
    assert told == [False, live, False, False, live]


def finish(command):
    until(lambda: command.tick(well=False) or not command.is_running)


def test_the_all_well_command_runs_once_a_period_and_through_no_shell(tmp_path, monkeypatch):
    pings = tmp_path / "$HOME; pings"
    words = [
        sys.executable,
        "-S",
        "-c",
        "import sys; open(sys.argv[1], 'a').write('x')",
        str(pings),
    ]
    command = alarm.AllWell(toml(All_Well=words, all_well_every_s=200), pytest.fail)
    now_s = alarm.time.monotonic
    for ahead_s, expected in [(0, "x"), (150, "x"), (201, "xx")]:
        monkeypatch.setattr(alarm.time, "monotonic", lambda ahead_s=ahead_s: now_s() + ahead_s)
        command.tick(well=True)
        finish(command)
        assert pings.read_text() == expected


@pytest.mark.parametrize(
    ("words", "why"),
    [
        (["no-such-command"], "no-such-command"),
        ([sys.executable, "-S", "-c", "raise SystemExit(3)"], "status was 3"),
        ([sys.executable, "-S", "-c", "import time; time.sleep(999)"], "had not ended"),
    ],
)
def test_an_all_well_command_that_fails_or_hangs_is_only_reported(words, why, monkeypatch):
    monkeypatch.setattr(alarm, "TIMEOUT_S", 0.1 if "ended" in why else 60)
    said = []
    command = alarm.AllWell(toml(all_well=words), said.append)
    command.tick(well=True)
    finish(command)
    assert len(said) == 1 and why in said[0]


def test_a_new_writer_shows_the_faults_that_stood_before_it_and_what_kind_the_run_is(tmp_path):
    scribe = Scribe(tmp_path / "s", "2024-03-16T12:00:00", dry=True)
    scribe.log(Fault(0, "operator", "disarmed"), Fault(0, "laser", "open"), Fault(0, "laser", ""))
    with closing(status.Status(Header.read(scribe.folder), ())) as screen:
        screen.resume(scribe.folder)
        assert "FAULT (DISARMED) (dry run) |" in screen.line()
