import pytest

from rig.cli.check import check
from rig.cli.doctor import doctor
from rig.errors import SongrigError
from rig.outputs.box import Box
from rig.outputs.wiring import wires_of
from tests.live.bench import LIMITS, box_text
from tests.support import PROTOCOLS, toml, write

RECORD = PROTOCOLS / "record.toml"


def same_wire(output, one, other):
    wires = [set(wires_of(Box.parse(box_text(**each), "box"))[output]) for each in (one, other)]
    return bool(wires[0] & wires[1])


@pytest.mark.parametrize(
    ("address", "same"),
    [
        ("tcp://LocalHost:5555", True),
        ("tcp://127.0.0.1:05555", True),
        ("tcp://127.0.0.1:55", False),
    ],
)
def test_an_address_is_one_wire_however_it_is_spelled(address, same):
    assert same_wire("remote", {"address": "tcp://127.0.0.1:5555"}, {"address": address}) == same


def test_a_port_is_one_wire_under_any_link_to_it(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "port")
    port, link, other = ({"port": str(tmp_path / name)} for name in ("port", "link", "other"))
    assert same_wire("laser", port, link)
    assert not same_wire("laser", port, other)


@pytest.mark.parametrize("command", [lambda box: check(RECORD, box=box), doctor])
def test_two_outputs_on_two_spellings_of_one_address_are_refused(command, tmp_path):
    text = box_text(address="tcp://127.0.0.1:5555")
    text += f"[outputs.twin]\n{toml(kind='zmq', address='tcp://localhost:5555', **LIMITS)}"
    with pytest.raises(SongrigError, match="`remote` and `twin` are both on"):
        command(write(tmp_path / "box.toml", text))
