"""Files that are too large, or too deep, get one short message."""

from datetime import date, datetime, timedelta

import numpy as np
import pytest
import soundfile

from rig.audio.recording import Recording
from rig.control.bird import Bird
from rig.control.experiment import Experiment
from rig.control.explain import explain
from rig.control.study import Study
from rig.errors import SongrigError
from rig.outputs.box import Box
from rig.protocol.calendar import Calendar, Phase
from rig.protocol.schema import Protocol
from tests.support import protocol_text, write

EXCESSES = {
    "digits": ("name = " + "9" * 5000, "thousands of digits"),
    "hexadecimal": ("name = 0x" + "f" * 5000, "name: the number is too large"),
    "lists": ("name = " + "[" * 5000 + "]" * 5000, "nested over 20 deep"),
    "tables": ("name = " + "{a=" * 100 + "1" + "}" * 100, "nested over 20 deep"),
    "dotted key": ("a." * 400_000 + "a = 1", "nested over 20 deep"),
    "quoted key": ("[" + '"a b" . ' * 100_000 + "a]", "nested over 20 deep"),
    "items": ("[[rule]]\n" * 100_000, "over 5,000 items"),
    "text": (f'name = "{"a" * 20_000}"', "over 10,000 characters"),
    "key": ("a" * 9000 + " = 1", "unknown key"),
    "nul": ('name = "a\\u0000"', "NUL"),
    "size": ("#" * 1_000_001, "over 1 MB"),
}


@pytest.mark.parametrize("kind", [Protocol, Box, Bird, Study])
@pytest.mark.parametrize("excess", EXCESSES)
def test_every_kind_of_file_has_the_same_limits(tmp_path, kind, excess):
    text, words = EXCESSES[excess]
    with pytest.raises(SongrigError, match=words) as refusal:
        kind.read(write(tmp_path / "big.toml", text))
    assert len(str(refusal.value)) < 600


@pytest.mark.parametrize("day", ["9999-12-01", "0024-01-01"])
def test_an_absurd_year_is_refused(day):
    with pytest.raises(SongrigError, match="hatch: the year must be from 1900 to 2200"):
        Bird.parse(f'name = "b"\nhatch = {day}', "bird.toml")
    with pytest.raises(SongrigError, match="from_date: the year must be"):
        Phase.parse(f'name = "p"\nfrom_date = {day}', "p.toml")


def test_a_huge_sound_is_refused_unread(tmp_path):
    with (tmp_path / "huge.wav").open("wb") as file:
        file.truncate(100_000_001)
    rule = {"output": "speaker", "sound": "huge.wav"}
    with pytest.raises(SongrigError, match=r"huge\.wav, which takes .* over 100 MB"):
        Experiment.load(write(tmp_path / "p.toml", protocol_text(rule)))


def test_only_the_played_part_of_a_sound_is_read(tmp_path, monkeypatch):
    soundfile.write(tmp_path / "long.wav", np.tile(np.int16([900, -900]), 1_000_000), 44_100)
    blocks, read = Recording.blocks, []

    def counted(*arguments):
        for block in blocks(*arguments):
            read.append(len(block))
            yield block

    monkeypatch.setattr(Recording, "blocks", counted)
    rule = {"output": "speaker", "sound": "long.wav"}
    Experiment.load(write(tmp_path / "p.toml", protocol_text(rule)))
    assert 0 < sum(read) < 200_000


def test_the_largest_calendar_is_gone_through_once(tmp_path, monkeypatch):
    names = [str(n) for n in range(1000)]
    phases = "".join(
        f'[[phase]]\nname = "{n}"\nfrom_age = {n}\nuntil_age = {n}\nhours = "7:00-8:00"\n'
        for n in names
    )
    text = protocol_text(*[{"phases": names}] * 100, more=phases)
    day_of, looks = Phase._day_of, []
    monkeypatch.setattr(Phase, "_day_of", lambda *given: looks.append(1) or day_of(*given))
    experiment = Experiment.load(write(tmp_path / "p.toml", text))
    assert "The most light" in "\n".join(explain(experiment))
    calendar, dawn = Calendar(experiment.protocol.phases, date(2024, 1, 1)), datetime(2024, 6, 1, 7)
    for n, rule in enumerate(experiment.protocol.rules):
        assert calendar.holds(rule.phases, dawn + timedelta(seconds=n / 2))
    assert len(looks) == 1000
    assert not calendar.holds(names, dawn + timedelta(hours=1))


def test_a_line_that_is_not_toml_is_shown_with_its_hidden_characters():
    with pytest.raises(SongrigError, match=r"line 2, .*'hatch =\\xa02024-01-01'"):
        Bird.parse('name = "b"\nhatch =\xa02024-01-01\n', "bird.toml")
