"""What a study does about each kind of save and failure. The boxes' processes are stand-ins here,
and real in tests/live/test_study.py."""

from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from rig.control import box_process, cards, saves, study_box
from rig.control.experiment import Experiment
from rig.control.study import Supervisor
from rig.control.study_file import Study
from rig.errors import SongrigError
from rig.monitor.news import Desk
from rig.session.alarm import Alarm
from rig.virtual.demo import BUNDLE
from tests.live.bench import box_text
from tests.support import protocol_text, toml, until, write

ALARM = ["echo", "a"]
BOX = box_text(name="a", alarm=ALARM)
NOISE = {"output": "speaker", "sound": "s.wav"}
OWN = {"on": "end", "score": "own.py:f", "below": 1, "output": "speaker"}
STUDY = f"[[box]]\n{toml(box='a.toml', protocol='p.toml', bird='bird.toml')}"


class Process:
    def __init__(self, job, experiment, out=None, *_):
        self.experiment, self.out = experiment, out
        self.listened, self.was_told_to_stop, self.died = True, False, False
        self.failure = self.trouble = ""
        self.age_s, self.is_slow_to_start = 0, False

    def report(self, trouble, dark):
        self.trouble, self.dark = trouble, dark

    def stop(self, reason):
        self.was_told_to_stop = True

    def has_ended(self):
        return self.was_told_to_stop or self.died


class Card:
    def __init__(self, name, rates, block, lines):
        if any(line.channel > 3 for line in lines):
            raise SongrigError("it has no such channel")
        self.identity = {"rate": 32_000, "channels": [4, 4]}

    start = close = revive = lambda self: None


class Lab:
    def __init__(self, folder):
        self.folder, self.said, self.alarms, self.study = folder, [], [], None

    def save(self, name, text):
        write(self.folder / name, text)
        self.look()

    def sound(self, level):
        wave = level * np.sign(np.sin(np.arange(3200) * level))
        soundfile.write(self.folder / "s.wav", wave, 32_000)
        self.look()

    def start(self):
        self.study = Supervisor(self.folder / "study.toml", False, self.said.append)
        self.study._follow(Study.read(self.folder / "study.toml"))
        self.look()
        return self.process()

    def look(self):
        for _ in range(6 if self.study else 0):
            self.study._look()

    def process(self, name="a.toml"):
        return self.study._boxes[name].process


@pytest.fixture
def lab(tmp_path, monkeypatch):
    def ring(alarm, text):
        lab.alarms.append((*alarm.command, text))
        return True

    lab = Lab(tmp_path)
    monkeypatch.setattr(saves, "SETTLE_S", 0)
    monkeypatch.setattr(study_box, "FIRST_RETRY_S", 0)
    monkeypatch.setattr(study_box, "BoxProcess", Process)
    monkeypatch.setattr(cards, "Card", Card)
    line = SimpleNamespace(written=0)
    monkeypatch.setattr(cards, "Line", lambda n, _: SimpleNamespace(channel=n, state=line))
    monkeypatch.setattr(Alarm, "run", ring)
    for name, text in (("a", BOX), ("p", protocol_text(NOISE)), ("bird", 'name = "or41"')):
        lab.save(f"{name}.toml", text)
    lab.save("study.toml", STUDY)
    lab.sound(0.5)
    return lab


def test_a_save_of_any_file_restarts_the_box_under_it_and_is_announced(lab):
    before = lab.start()
    lab.save("p.toml", protocol_text(NOISE))
    assert lab.process() is before, "nothing in it has changed"
    lab.save("p.toml", protocol_text(NOISE | {"probability": 0}))
    lab.save("bird.toml", 'name = "or42"')
    lab.sound(0.4)
    lab.save("a.toml", BOX.replace('"room"', '"room"\nchannel = 2'))
    lab.save("study.toml", f'sessions = "elsewhere"\n{STUDY}')
    now = lab.process().experiment
    assert (now.protocol.rules[0].probability, now.bird, now.box.audio.channel) == (0, "or42", 2)
    assert lab.process().out.parent.name == "elsewhere"
    names = [line.split("since ")[1].split()[0] for line in lab.said]
    assert names == ["p.toml", "bird.toml", "s.wav", "a.toml", "study.toml"]
    assert not lab.alarms


def test_a_file_that_is_still_being_written_is_not_taken_up(lab, monkeypatch):
    before = lab.start()
    monkeypatch.setattr(saves, "SETTLE_S", 60)
    lab.save("p.toml", protocol_text())
    assert lab.process() is before and not lab.said


@pytest.mark.parametrize(
    ("name", "text", "why"),
    [
        ("a.toml", BOX[:-20], "a.toml"),
        ("a.toml", BOX.replace('"room"', '"room"\nchannel = 9'), "its card lacks"),
        ("a.toml", BOX.replace("echo", "ehco"), "ehco"),
        ("p.toml", "", "name is missing"),
        ("p.toml", protocol_text({"on": "yoked", "session": "gone", "output": "speaker"}), "gone"),
        ("s.wav", "RIFF", "s.wav"),
        ("study.toml", "[[box]", "not valid TOML"),
        ("study.toml", STUDY * 2, "twice"),
        ("study.toml", STUDY.replace("a.toml", "A1.toml"), "A1.toml"),
    ],
)
def test_a_wrong_file_leaves_the_box_as_it_was_with_a_fault_until_it_is_mended(
    lab, name, text, why
):
    before, right = lab.start(), (lab.folder / name).read_bytes()
    lab.save(name, text)
    assert why in before.trouble and why in lab.said[-1]
    (lab.folder / name).write_bytes(right)
    lab.look()
    assert lab.process() is before and not before.was_told_to_stop and not before.trouble


@pytest.mark.parametrize(
    ("name", "text", "dark"),
    [
        ("a.toml", BOX.replace("max_level_db = -20", "max_level_db = -30"), True),
        ("a.toml", BOX + "max_duration_ms = 1\n", True),
        ("p.toml", protocol_text(NOISE | {"probabilty": 0}), True),
        ("p.toml", protocol_text(NOISE | {"probability": 0}) + "[[", True),
        ("p.toml", protocol_text(NOISE) + "[[  # no limit", False),
        ("a.toml", BOX.replace("name", "nmae"), False),
    ],
)
def test_a_limit_that_cannot_be_taken_up_stops_stimuli_until_the_file_is_mended(
    lab, name, text, dark
):
    before, right = lab.start(), (lab.folder / name).read_text()
    lab.save(name, text)
    assert before.trouble and before.dark == dark == ("no stimuli" in before.trouble)
    before.died = True
    lab.look()
    assert lab.process() is not before and lab.process().dark == dark
    before = lab.process()
    lab.save(name, right + "# mended")
    assert before.dark == dark and not lab.process().dark


def test_a_box_that_dies_while_a_file_is_wrong_comes_back_as_it_was(lab):
    before = lab.start()
    lab.save("p.toml", "name = ")
    before.died = True
    lab.look()
    assert lab.process() is not before and lab.process().experiment is before.experiment
    assert "p.toml" in lab.process().trouble
    assert "ended unasked" in until(lambda: lab.alarms)[0][-1]


def test_a_mistake_that_shows_only_at_the_start_brings_back_the_files_before_it(lab, monkeypatch):
    def start(job, experiment, *more):
        process = Process(job, experiment, *more)
        if experiment.bird == "bad":
            process.listened, process.died, process.failure = False, True, "no such port"
        return process

    monkeypatch.setattr(study_box, "BoxProcess", start)
    lab.start()
    lab.save("bird.toml", 'name = "bad"')
    assert lab.process().experiment.bird == "or41"
    assert "no such port" in lab.process().trouble


def test_a_scores_code_is_tried_elsewhere_before_the_box_is_restarted(lab, monkeypatch):
    lab.save("own.py", "f = len")
    lab.save("p.toml", protocol_text(OWN))
    lab.save("study.toml", STUDY + toml(model=str(BUNDLE)))
    before = lab.start()

    def start(job, experiment, *more):
        process = Process(job, experiment, *more)
        if job is box_process.try_scores:
            process.died = True
            try:
                job(SimpleNamespace(allow=lambda seconds: None), experiment)
            except SongrigError as error:
                process.failure = str(error)
        return process

    monkeypatch.setattr(study_box, "BoxProcess", start)
    lab.save("own.py", "import sys; sys.exit()")
    assert lab.process() is before and "SystemExit" in before.trouble

    lab.save("own.py", "f = abs")
    assert lab.process() is not before and "own.py has changed" in lab.said[-1]


@pytest.mark.parametrize(
    ("name", "text", "rung"),
    [
        ("p.toml", "nmae = 1", "a"),
        ("bird.toml", "name = or41", "a"),
        ("a.toml", BOX.replace("level_db", "level"), "a"),
        ("a.toml", 'name = a\nalarm = [\n"echo",\n"a"]\n[audio', "a"),
        ("a.toml", BOX.replace("alarm", "alram"), "b"),
    ],
)
def test_a_typo_at_the_start_rings_an_alarm_that_can_be_read_and_shows_on_the_monitor(
    lab, name, text, rung
):
    lab.save("b.toml", box_text(name="b", alarm=["echo", "b"]).replace("room", "hall"))
    lab.save("study.toml", f"{STUDY}[[box]]\n{toml(box='b.toml', protocol='b.p.toml')}")
    lab.save("b.p.toml", protocol_text())
    right = (lab.folder / name).read_text()
    lab.save(name, text)
    assert not lab.start() and lab.process("b.toml")
    [(_, whose, message)] = until(lambda: lab.alarms)
    assert whose == rung and name in message
    desk = Desk([lab.folder / "sessions"])
    assert name in desk.overview()["down"][0]
    lab.save(name, right)
    assert lab.process() and not desk.overview()["down"]


def test_a_typo_in_the_study_file_at_the_start_rings_once_however_often_it_is_tried(lab):
    lab.save("study.toml", STUDY.replace("[[box]]", "[[box]"))
    for _ in range(2):
        with pytest.raises(SongrigError, match="not valid TOML"):
            Supervisor(lab.folder / "study.toml", False, print).run()
    [(_, whose, message)] = lab.alarms
    assert whose == "a" and "no box is running" in message


def test_one_boxs_impossible_channel_does_not_keep_the_card_from_another(lab):
    lab.save("b.toml", 'name = "b"\n[audio]\ndevice = "room"\nchannel = 9')
    lab.save("b.p.toml", protocol_text())
    lab.save("study.toml", f"{STUDY}[[box]]\n{toml(box='b.toml', protocol='b.p.toml')}")
    assert lab.start() and not lab.process("b.toml")
    lab.save("b.toml", 'name = "b"\n[audio]\ndevice = "room"\nchannel = 1')
    assert lab.process("b.toml")


def test_under_plain_run_a_saved_change_is_a_fault_until_it_is_undone(lab, monkeypatch):
    monkeypatch.setattr(saves, "LOOK_S", 0.01)
    protocol, box = lab.folder / "p.toml", lab.folder / "a.toml"
    watcher = saves.FileWatcher(protocol, None, box)
    ear = Experiment.load(protocol, None, box).ear(32_000)
    with watcher.watching(SimpleNamespace(ear=ear)):
        lab.sound(0.4)
        lab.save("a.toml", BOX.replace("-26", "-30"))
        until(lambda: (watcher.trouble or "").startswith("a.toml, s.wav changed"))
        lab.sound(0.5)
        lab.save("a.toml", BOX)
        until(lambda: not watcher.trouble)


def test_a_box_cannot_move_onto_the_microphone_of_another(lab):
    lab.save("b.toml", 'name = "b"\n[audio]\ndevice = "room"\nchannel = 1')
    lab.save("b.p.toml", protocol_text())
    lab.save("study.toml", f"{STUDY}[[box]]\n{toml(box='b.toml', protocol='b.p.toml')}")
    lab.start()
    lab.save("b.toml", 'name = "b"\n[audio]\ndevice = "room"')
    assert lab.process("b.toml").experiment.box.audio.channel == 1
    assert "same `channel`" in lab.process("b.toml").trouble
