import pytest

from rig.control.study_file import Study
from rig.doctor.starter import start_study
from rig.errors import SongrigError
from tests.support import PROTOCOLS, write


@pytest.mark.parametrize("boxes", [1, 8])
def test_a_new_study_loads_and_its_boxes_share_nothing_but_the_card(tmp_path, boxes):
    start_study(tmp_path, boxes)
    entries = Study.read(tmp_path / "study.toml").boxes
    loaded = [entry.load(tmp_path) for entry in entries]
    assert len({each.box.audio.channel for each in loaded}) == boxes
    assert len({each.box.outputs["speaker"].channel for each in loaded}) == boxes
    for each in loaded:
        assert each.hatch is None
        assert not each.protocol.rules
    for name in (lambda e: e.bird, lambda e: e.box.name, lambda e: e.box.trigger_box.port):
        assert len(set(map(name, loaded))) == boxes
    assert (tmp_path / "area_x.toml").read_text() == (PROTOCOLS / "area_x.toml").read_text()


def test_one_file_in_the_way_stops_all_of_them(tmp_path):
    mine = write(tmp_path / "study.toml", "mine")
    with pytest.raises(SongrigError, match="overwrites nothing"):
        start_study(tmp_path, 2)
    assert list(tmp_path.iterdir()) == [mine]
    assert mine.read_text() == "mine"
