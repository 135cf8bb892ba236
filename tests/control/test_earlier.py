"""A restart beside a session that was told a new model, or is damaged."""

import json
import shutil
from pathlib import Path

import pytest

from rig.control.earlier import Earlier
from rig.control.experiment import Experiment
from rig.control.plan import Plan
from rig.control.run import run
from rig.control.standing import with_told_model
from rig.ear.bundle import Bundle, pack
from rig.inputs import open_inputs
from rig.session import tables, trial_read
from rig.session.events import Request
from rig.session.reader import Session
from rig.virtual.demo import BUNDLE
from tests.monitor.scribe import Scribe
from tests.support import protocol_text, write


def retrained(path: Path) -> Bundle:
    old = Bundle.open(BUNDLE)
    parts = {name: part for name, part in old.parts.items() if name != "manifest.json"}
    path.write_bytes(pack(old.manifest.model_copy(update={"training": {"as": path.name}}), parts))
    return Bundle.open(path)


@pytest.fixture
def restart(tmp_path, day_75):
    def start(name, bout, model=BUNDLE):
        said = []
        experiment = Experiment.load(write(tmp_path / "p.toml", protocol_text()), model)
        run(
            experiment,
            tmp_path / name,
            open_inputs([day_75[1][bout][0]]),
            fast=True,
            say=said.append,
        )
        return Session(tmp_path / name), "\n".join(said)

    return start


def test_a_told_model_outlasts_restarts_until_another_is_named(restart, tmp_path, day_75):
    told, other = retrained(tmp_path / "told"), retrained(tmp_path / "other")
    header = {"live": False, "dry": True, "box_name": "virtual", "bundle": Bundle.open(BUNDLE).id}
    crashed = Scribe(tmp_path / "a", "2000-01-01T12:00:00", **header)
    crashed.listen(1)
    crashed.log(Request(0, 1, "model", json.dumps({"bundle": told.id, "windows": {}})))
    crashed.die()
    shutil.copy(told.path, crashed.folder / f"{told.id}.bundle")

    session, said = restart("b", 0)
    assert set(session.table("renditions")["bundle"]) == {told.id}
    assert f"Using model {told.id}" in said
    for named, used in ((BUNDLE, told), (other.path, other)):
        plan = Plan(Experiment.load(tmp_path / "p.toml", named), [None], True, True)
        assert with_told_model(plan, Earlier(tmp_path / "c", (), print)).bundle.id == used.id


def test_a_damaged_session_does_not_stop_the_next_run_which_says_what_it_lost(restart, tmp_path):
    restart("a", 0)
    header, hour = tmp_path / "a/session.json", tmp_path / "a/00000.h5"
    header.write_bytes(b"\xff" + header.read_bytes()[1:])
    content = hour.read_bytes()
    hour.write_bytes(content[: len(content) // 2])
    session, said = restart("b", 1)
    assert f"Nothing is carried over from {tmp_path / 'a'}" in said
    assert session.length and not session.header.previous

    hour = tmp_path / "b/00000.h5"
    hour.write_bytes(hour.read_bytes().replace(b'"protocol": "name =', b'"protocol": "name ?'))
    session, said = restart("c", 2)
    assert "not carried over, and begin anew" in said
    assert "restart" in tables.faults(session)["source"]
    assert session.length and not session.header.previous


def test_a_byte_that_makes_hdf5_loop_for_ever_is_only_a_loss(tmp_path, monkeypatch):
    monkeypatch.setattr(trial_read, "HUNG_S", 0.5)
    stored = Path(__file__).parents[1] / "session/stored/format_1"
    content = bytearray((stored / "00000.h5").read_bytes())
    content[content.index(b"GCOL") + 9] ^= 0xFF  # the size of the heap that holds the header
    (shutil.copytree(stored, tmp_path / "a") / "00000.h5").write_bytes(content)
    earlier = Earlier(tmp_path / "b", (), print)
    assert earlier.requests(tmp_path / "a") == ([], False)
    assert "00000.h5 is damaged: reading it hangs" in earlier.losses[0]
