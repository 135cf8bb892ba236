"""Sessions that earlier versions wrote keep opening. Never write the files in stored/ again.

`format_1` is a second of the virtual bird, as a crash leaves it: a sealed hour and a journal.
Its bundle is left out, for its size. `old_ear` is two seconds that release 0.2.0 ran, with the
bundle in tests/models/stored.
"""

import shutil
import zlib
from dataclasses import dataclass, fields
from pathlib import Path

import h5py
import numpy as np
import pytest

from rig.cli.export import export
from rig.outputs.stimulus import Sync
from rig.session import events
from rig.session.reader import Session
from rig.session.writer import recover
from tests.support import read_csv, songrig

SAMPLES, CRC = 30_848, 0x27CC9248
ROWS = {
    "anchors": 1,
    "dropouts": 2,
    "masks": 2,
    "omitted": 0,
    "song": 1,
    "early": 7,
    "renditions": 6,
    "decisions": 7,
    "stimuli": 7,
    "sync": 2,
    "faults": 4,
    "timing": 13,
    "requests": 2,
    "end": 0,
}


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Path(__file__).with_name("stored") / "format_1", tmp_path / "session")


def assert_whole(session, rows):
    session.verify()
    assert (session.length, zlib.crc32(session.audio().tobytes())) == (SAMPLES, CRC)
    assert {name: len(next(iter(session.table(name).values()))) for name in rows} == rows
    renditions = session.table("renditions")
    assert "".join(renditions["syllable"]) == "aaabcd"
    assert renditions["latent"].sum() == pytest.approx(3.979, abs=1e-3)
    assert {decision.rule for decision in session.events("decisions")} == {"règle"}
    assert (session.header.bird, session.rate) == ("G1", 32_000)


def test_it_opens_with_every_column_that_it_was_given(folder):
    session = Session(folder)
    assert_whole(session, ROWS)
    with h5py.File(folder / "00000.h5") as file:
        for name in ROWS:
            assert set(file[name]) <= set(session.table(name))


def test_it_recovers_and_exports(folder, tmp_path):
    assert recover(folder)
    session = Session(folder)
    assert_whole(session, ROWS | {"faults": ROWS["faults"] + 1, "end": 1})
    export(folder, to="csv", out=tmp_path / "csv")
    for name in ("renditions", "decisions", "stimuli", "sync", "requests"):
        assert len(read_csv(tmp_path / f"csv/{name}.csv")) == ROWS[name]


def test_a_later_table_is_empty_and_a_later_column_has_its_default(folder, monkeypatch):
    @dataclass(frozen=True)
    class Later(Sync):
        pin: str = "D8"

    for name in ("sync", "later"):
        monkeypatch.setitem(events.KINDS, name, Later)
        monkeypatch.setitem(events._COLUMNS, name, {field.name: field for field in fields(Later)})
    for _ in ("before recovery", "after"):
        session = Session(folder)
        assert np.array_equal(session.table("sync")["pin"], ["D8"] * ROWS["sync"])
        assert not list(session.events("later"))
        recover(folder)


def test_the_old_ears_session_replays_from_its_log_and_a_wrong_decision_is_found(tmp_path):
    stored = Path(__file__).with_name("stored")
    folder = shutil.copytree(stored / "old_ear", tmp_path / "session")
    bundle = folder / f"{Session(folder).header.bundle}.bundle"
    shutil.copy(stored.parents[1] / "models/stored/format_1.bundle", bundle)
    assert {"hit", "escape"} <= set(Session(folder).table("decisions")["outcome"])
    assert "from its logged renditions" in songrig("replay", folder)
    with h5py.File(folder / "00000.h5", "r+") as file:
        file["renditions/offset"][2] -= 800
    assert "does not replay. decisions" in songrig("replay", folder, ok=False)
