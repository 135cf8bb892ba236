"""The day's count, as the keeper writes it and the next run reads it."""

import json
from dataclasses import replace

import pytest

from rig.outputs.daily_light import Count
from rig.outputs.dose import DAY_S
from rig.outputs.ledger import Ledger
from rig.outputs.stimulus import Stimulus
from rig.session.events import as_row
from rig.session.tally import Tally

DAY = 20_000
NOON_S = (DAY + 0.5) * DAY_S
PULSE = Stimulus(0, "rule", "red", True, 0, 0, 1, 500.0, 1, 0.0, "sent", "", NOON_S - 60)
ONE, TWO = ["COM3 channel 1"], ["COM3 channel 2"]


def ledger(root, name="box", **wires):
    return Ledger(name, wires, list(wires), root)


def counted(of, older=None, now_s=NOON_S):
    count = Count(of, now_s)
    count.read(older or {})
    count.begin(of.wires)
    if count.damaged:
        return "in doubt"
    return {name: sum(dose.light_s for dose in count.doses(name)) for name in of.wires}


@pytest.fixture
def root(tmp_path):
    Tally(ledger(tmp_path, red=ONE, blue=TWO)).add([as_row(PULSE)])
    return tmp_path


@pytest.mark.parametrize(
    ("name", "wires", "light_s"),
    [
        ("box", {"new": ONE, "blue": TWO}, {"new": 0.5, "blue": 0}),
        ("renamed", {"new": ONE}, {"new": 0.5}),
        ("box", {"red": TWO, "blue": ONE}, {"red": 0, "blue": 0.5}),
        ("box", {"red": ["COM4 channel 1"]}, {"red": 0.5}),
        ("neighbour", {"red": ["COM4 channel 1"]}, {"red": 0}),
    ],
)
def test_light_follows_its_wire_or_else_its_name(root, name, wires, light_s):
    assert counted(ledger(root, name, **wires)) == light_s


def test_an_unanswered_pulse_is_charged_once(tmp_path):
    box = ledger(tmp_path, red=ONE)
    Tally(box).add(map(as_row, [PULSE, replace(PULSE, reason="it does not answer")]))
    assert counted(box) == {"red": 0.5}


def test_any_damaged_byte_puts_the_day_in_doubt(root):
    box = ledger(root, red=ONE)
    pages = {page: page.read_bytes() for page in root.rglob("light_*")}
    page, whole = next(iter(pages.items()))
    flipped = [whole[:n] + bytes([whole[n] ^ 1]) + whole[n + 1 :] for n in range(len(whole))]
    for content in (*flipped, bytes(len(whole)), whole[:-9], b""):
        for each, before in pages.items():
            each.write_bytes(content if each == page else before)
        assert counted(box) == "in doubt", content
    assert counted(ledger(root, "renamed", new=ONE)) == "in doubt"


def test_light_that_could_not_be_counted_is_counted_once_it_can(tmp_path):
    box = ledger(state := tmp_path / "state", red=ONE)
    state.touch()
    (tally := Tally(box)).add([as_row(PULSE)])
    assert "cannot be counted" in tally.trouble
    state.unlink()
    tally.add([])
    assert (tally.trouble, counted(box)) == (None, {"red": 0.5})


def test_the_light_of_release_0_2_0_moves_to_its_wire(tmp_path):
    (old := tmp_path / "box").mkdir()
    line = "\n" + json.dumps(["red", NOON_S - 60, 500.0, 1, 0.0])
    (old / f"light_{DAY}.jsonl").write_text(line * 2)  # as it charged an unanswered pulse
    upgraded = ledger(tmp_path, new=ONE, blue=TWO)
    assert counted(upgraded, {old: {"red": ONE, "blue": TWO}}) == {"new": 0.5, "blue": 0}
    assert counted(upgraded) == {"new": 0.5, "blue": 0}
    assert counted(ledger(tmp_path, "renamed", newer=ONE)) == {"newer": 0.5}
