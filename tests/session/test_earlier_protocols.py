"""A session of release 0.2.0 may have run a protocol that would now be refused."""

from rig.cli.report import report
from rig.control.differences import discrepancies
from rig.control.replay import replay
from rig.ear.bundle import Bundle
from rig.models.analysis.load import load
from rig.session.reader import Session
from rig.virtual.demo import BUNDLE
from tests.played import played
from tests.support import protocol_text

RULE = {"on": "end", "score": "duration_ms", "above": 0, "duration_ms": 5}
FOR_EVER = '[[phase]]\nname = "on"\nfrom_age = 0\nuntil_date = 9999-12-31\n'


def test_it_replays_and_is_reported_and_analysed(day_75, tmp_path):
    then = protocol_text(RULE | {"after": "REPEAT", "phases": "on"}, more=FOR_EVER)
    then = then.replace("REPEAT", r"([ab])\1")
    song = [path for path, _ in day_75[1][:3]]
    header = {"protocol": then, "versions": {"songrig": "0.2.0"}}
    session = Session(played(tmp_path / "s", song, RULE | {"after": "aa|bb"}, **header))
    assert discrepancies(session, replay(session)) == []
    assert len(load(Bundle.open(BUNDLE), [session.path]).decisions) > 2
    report(session.path, out=tmp_path / "out")
    [page] = (tmp_path / "out").iterdir()
    assert "rule0" in page.read_text(encoding="utf-8")
