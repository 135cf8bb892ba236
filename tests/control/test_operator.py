"""A new model for a running rig."""

import subprocess

import numpy as np
import pytest

from rig.cli.tell import tell
from rig.control.differences import discrepancies
from rig.control.replay import replay
from rig.ear.bundle import Bundle, pack
from rig.errors import SongrigError
from rig.session import tables
from rig.session.reader import Session
from rig.virtual.demo import BUNDLE
from tests.support import SONGRIG, protocol_text, until, write

RULE = {"on": "end", "score": "predicted_age", "below_percentile": 30, "warmup": 5}


def test_a_new_bundle_is_taken_up_between_bouts_with_warm_windows_and_replays(day_75, tmp_path):
    old = Bundle.open(BUNDLE)
    parts = {name: part for name, part in old.parts.items() if name != "manifest.json"}
    (tmp_path / "new").write_bytes(pack(old.manifest.model_copy(update={"training": {}}), parts))
    new, out = Bundle.open(tmp_path / "new"), tmp_path / "session"
    protocol = write(tmp_path / "p.toml", protocol_text(RULE))
    command = [*SONGRIG, "run", protocol, "--model", BUNDLE, "--input", day_75[0], "--out", out]
    with subprocess.Popen(command) as rig:
        try:
            until((out / "00000.journal").exists, 120)
            until(lambda: (Session(out).table("decisions")["outcome"] != "warmup").sum() > 10)
            tell(out, model=new.path)
            until(lambda: (Session(out).table("renditions")["bundle"] == new.id).sum() > 6)
        finally:
            rig.terminate()
    session = Session(out)
    sounds, decisions = tables.renditions(session), session.table("decisions")
    [changed] = session.table("requests")["at"]
    after = sounds["bundle"] == new.id
    assert np.array_equal(after, session.table("renditions")["at"] > changed)
    assert sounds["bout"][~after].max() < sounds["bout"][after].min()
    assert "warmup" not in decisions["outcome"][decisions["at"] > changed]
    assert discrepancies(session, replay(session)) == []
    with pytest.raises(SongrigError, match="not the session of a running rig"):
        tell(out, arm=True)
