"""Through the real command: an experiment that goes wrong says so, and goes on recording."""

import sys

import numpy as np
import soundfile

from rig.control.differences import discrepancies
from rig.control.replay import replay
from rig.session import tables
from rig.session.audit.experiment import audit_stored
from rig.session.reader import Session
from rig.virtual.demo import BUNDLE
from tests.live.bench import Peer, box_text
from tests.support import protocol_text, songrig, until, write

MINE = """
import os, time
calls = 0

def nothing(sound):
    return float("nan")

def hangs(sound):
    time.sleep(999)

def slow_then_dies(sound):
    global calls
    calls += 1
    if calls == 1 and not os.path.exists(__file__ + ".died"):
        time.sleep(0.2)
    if calls == 3 and not os.path.exists(__file__ + ".died"):
        open(__file__ + ".died", "w").close()
        os._exit(1)
    return len(sound.samples)
"""
LOGGED = {"on": "end", "probability": 0}


def test_a_rehearsal_shows_each_rule_that_is_not_working_and_no_other(day_75, tmp_path):
    write(tmp_path / "mine.py", MINE)
    age = {"on": "end", "score": "predicted_age"}
    text = protocol_text(
        age | {"name": "sound", "below_percentile": 30, "warmup": 10, "duration_ms": 10},
        age | {"name": "years", "below": 0.2},
        LOGGED | {"name": "never", "syllables": "a", "after": "fedcb"},
        LOGGED | {"name": "empty", "score": "mine.py:nothing", "above": 0},
        LOGGED | {"name": "frail", "score": "mine.py:slow_then_dies", "above": 0},
        more="[limits.laser]\ndaily_light_s = 0.2\n",
    )
    protocol, out = write(tmp_path / "p.toml", text), tmp_path / "out"
    said = songrig("run", protocol, "--model", BUNDLE, "--input", day_75[0], "--fast", "--out", out)
    session = Session(out)
    faults = tables.faults(session)
    standing = {"rule years", "rule never", "rule empty", "budget of laser"}
    assert set(faults["source"][np.isnan(faults["end_s"])]) == standing
    assert set(faults["source"]) - {"loop"} == standing | {"score of frail"}
    assert all(f"FAULT ({source})" in said for source in standing)
    experiment = replay(session).experiment
    stored = audit_stored(experiment.protocol, session.rate, session.hatch, session.table)
    assert {fault.source for fault in stored} == standing

    decisions = tables.decisions(session)
    frail = decisions["outcome"][decisions["rule"] == "frail"]
    assert np.flatnonzero(frail == "unscored").tolist() == [2]
    (tmp_path / "mine.py").unlink()
    assert not list(discrepancies(session, replay(session)))


def test_in_real_time_a_hung_score_and_late_light_ring_the_alarm_and_lose_no_audio(
    day_75, tmp_path
):
    write(tmp_path / "mine.py", MINE)
    samples = np.concatenate([bout.samples for _, bout in day_75[1]])[: 6 * 32_000]
    soundfile.write(song := tmp_path / "song.wav", samples, 32_000)
    text = protocol_text(
        {"name": "tardy", "on": "end", "output": "remote", "deadline_ms": 0.001},
        LOGGED | {"name": "hung", "score": "mine.py:hangs", "above": 0, "output": "remote"},
    )
    alarms, peer, out = write(tmp_path / "alarms", ""), Peer(), tmp_path / "out"
    alarm = [sys.executable, "-c", "import sys; open(sys.argv[1], 'a').write(input())", str(alarms)]
    box = write(tmp_path / "box.toml", box_text(address=peer.address, alarm=alarm))
    protocol = write(tmp_path / "p.toml", text)
    songrig(
        "run", protocol, "--model", BUNDLE, "--box", box, "--input", song, "--real", "--out", out
    )
    session = Session(out)
    assert np.array_equal(session.audio(), samples)
    decisions = tables.decisions(session)
    assert set(decisions["outcome"][decisions["rule"] == "hung"]) == {"unscored"}
    until(lambda: "score of hung: mine.py:hangs took longer than 50 ms" in alarms.read_text())
    until(lambda: "not given by `remote` (late: deadline_ms)" in alarms.read_text())
