"""A user's function in its real process."""

import math
import subprocess
import sys

import numpy as np
import psutil
import pytest

from rig.control.own_score import scorer, worker
from rig.control.own_score.scorer import OwnScore
from rig.ear.heard import Early
from rig.errors import SongrigError
from tests.support import until, write

CODE = """
import ctypes, os, re, sys, time

def score(sound):
    exec(sound.syllable)
    return sound.samples[0] + sound.predicted_age + sound.rate
"""


def heard(doing="", age=70.0):
    """The function does what the syllable's name says."""
    return Early(0, 0, 0, 30, doing, age, False, np.int16([16384]))


def started(folder, code=CODE, real_time=False):
    own = OwnScore(write(folder / "mine.py", code), "score", 1000, real_time)
    own.join_loop(lambda: None)
    return own


@pytest.fixture
def own(tmp_path):
    yield (own := started(tmp_path))
    own.close()


def test_errors_and_exits_leave_one_rendition_unscored(own):
    for doing, words in [
        ("1 / 0", "raised ZeroDivisionError"),
        ("sys.exit(3)", "raised SystemExit(3)"),
        ("input()", "raised EOFError"),
        ("os._exit(4)", "ended its process, with status 4"),
    ]:
        assert math.isnan(own(heard(doing)))
        assert f"mine.py:score {words}" in own.trouble
        assert (own(heard()), own.trouble) == (1070.5, None)


@pytest.mark.parametrize(
    ("doing", "words"),
    [
        ("ctypes.string_at(0)", "ended its process"),
        ("re.match('(a*)*b', 'a' * 99)", "did not finish in"),
        ("kept = b'x' * 2**28; time.sleep(99)", "took over 0.2 GB of memory"),
    ],
)
def test_a_lost_process_is_replaced_with_the_same_code(own, tmp_path, monkeypatch, doing, words):
    write(tmp_path / "mine.py", "edited meanwhile")
    with monkeypatch.context() as patch:
        patch.setattr(worker, "MOST_GB", 0.2)
        if "finish" in words:
            patch.setattr(scorer, "PATIENT_S", 0.1)
        assert math.isnan(own(heard(doing)))
    assert words in own.trouble
    assert own(heard()) == 1070.5


def test_what_it_prints_is_shown_up_to_a_limit(tmp_path, capfd):
    own = started(tmp_path)
    assert own(heard("os.write(1, b'1.0\\n'); [print('hello') for _ in range(10**5)]")) == 1070.5
    own.close()
    out, err = capfd.readouterr()
    assert not out and err.startswith("hello\n") and len(err) < 11_000


def test_a_rehearsal_waits_for_a_slow_score_and_a_live_loop_does_not(own, tmp_path):
    assert own(heard("time.sleep(0.2)")) == 1070.5
    live, gate = started(tmp_path, real_time=True), tmp_path / "gate"
    assert math.isnan(live(heard(f"while not os.path.exists({str(gate)!r}): time.sleep(0.01)", 1)))
    assert live.trouble == "mine.py:score took longer than 50 ms"
    assert math.isnan(live(heard()))
    gate.touch()
    assert until(lambda: not math.isnan(score := live(heard())) and score) == 1070.5
    assert live.trouble is None
    live.close()


def test_a_live_loop_sends_its_heartbeat_during_the_wait_for_a_score(tmp_path):
    live, beats = started(tmp_path, real_time=True), []
    live.join_loop(lambda: beats.append(1))
    assert math.isnan(live(heard("time.sleep(99)"))) and beats == [1]
    live.close()


def test_a_live_loop_ends_a_hung_function_and_gets_its_scores_back(tmp_path, monkeypatch):
    live = started(tmp_path, real_time=True)
    with monkeypatch.context() as patch:
        patch.setattr(scorer, "HUNG_S", 0.1)
        assert math.isnan(live(heard("time.sleep(99)")))
    until(lambda: math.isnan(live(heard())) and "did not finish in 0.1 s" in live.trouble)
    until(lambda: live(heard()) == 1070.5)
    live.close()


def test_a_rehearsal_gives_a_function_that_always_dies_ever_fewer_tries(own, tmp_path):
    tries = tmp_path / "tries"
    dying = heard(f"open({str(tries)!r}, 'ab', 0).write(b'x'); os._exit(1)")
    assert all(math.isnan(own(dying)) for _ in range(400))
    assert tries.read_text() == "xxx"


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("import sys; sys.exit()", "cannot be run: SystemExit"),
        ("score = 3", "has no function `score`"),
        ("while True: pass", "did not finish in"),
    ],
)
def test_a_file_that_does_not_load_is_refused(tmp_path, monkeypatch, code, words):
    if "finish" in words:
        monkeypatch.setattr(worker, "LOADING_S", 0.1)
    with pytest.raises(SongrigError, match=f"mine.py {words}"):
        started(tmp_path, code)


def test_a_live_run_begins_without_a_file_that_hangs_as_it_loads(tmp_path, monkeypatch):
    monkeypatch.setattr(scorer, "START_S", 0.1)
    gate = tmp_path / "gate"
    waiting = f"while not os.path.exists({str(gate)!r}): time.sleep(0.01)"
    live = started(tmp_path, CODE + waiting, real_time=True)
    assert math.isnan(live(heard())) and "has not finished loading" in live.trouble
    gate.touch()
    until(lambda: live(heard()) == 1070.5)
    live.close()


def test_its_process_ends_with_a_run_that_is_killed(tmp_path):
    file = write(tmp_path / "mine.py", CODE)
    code = (
        "import time; from rig.control.own_score.worker import Worker\n"
        f"worker = Worker('mine.py', open({str(file)!r}, 'rb').read(), 'score')\n"
        "print(worker.first_load.get(), flush=True); time.sleep(99)"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as run:
        run.stdout.readline()
        [child] = psutil.Process(run.pid).children()
        run.kill()

    def ended():
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    until(ended)
