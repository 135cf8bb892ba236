"""A report never gives a part for the whole, or calls a day healthy that was not."""

import html
import re
import shutil

import numpy as np
import pytest

from rig.audio.feed import Anchor
from rig.cli.report import report
from rig.ear.heard import Rendition, Song
from rig.session.events import Fault
from tests.monitor.scribe import RULE, Scribe
from tests.support import protocol_text

MORNING = "2024-03-16T09:00:00"


def reported(folder):
    """The only page's warnings, and all its words."""
    report(folder, out=folder / "out")
    [page] = (folder / "out").iterdir()
    text = page.read_text(encoding="utf-8").partition("</style>")[2]
    warnings = html.unescape(" ".join(re.findall(r'"warning">(.*?)</p>', text)))
    return warnings, " ".join(html.unescape(re.sub(r"<[^>]*>", " ", text)).split())


def hours(folder, starts, **header):
    scribe = Scribe(folder, starts[0], **header)
    for start in starts:
        scribe.log(Anchor(scribe.count, start, "song.wav", True))
        scribe.sing()
        scribe.next_hour()
    scribe.stop()


@pytest.mark.parametrize(("live", "moved"), [(True, 0), (True, 2), (True, 4), (False, 1)])
def test_an_hour_that_was_moved_away_is_named_and_the_rest_is_read(tmp_path, live, moved):
    hours(tmp_path / "s", [f"2024-03-16T1{n}:00:00" for n in range(4)], live=live)
    (tmp_path / f"s/{moved:05}.h5").unlink()
    warnings, words = reported(tmp_path)
    assert re.match(f".*only part of the day.*{moved:05}.h5", warnings)
    assert f"{3 if moved < 4 else 4} songs" in words
    assert "died" not in warnings


def test_archived_hours_of_earlier_days_are_no_worry(tmp_path):
    hours(tmp_path / "s", ["2024-03-15T09:00:00", "2024-03-15T10:00:00", MORNING])
    (tmp_path / "s/00000.h5").unlink()
    assert reported(tmp_path)[0] == ""


def test_a_copy_and_a_rehearsal_give_way_to_the_whole_session(tmp_path):
    scribe = Scribe(tmp_path / "real", MORNING)
    scribe.sing("hit")
    shutil.copytree(scribe.folder, tmp_path / "z_copy")
    scribe.sing()
    scribe.stop()
    rehearsal = Scribe(tmp_path / "rehearsal", MORNING, live=False, dry=True, source="real")
    rehearsal.sing("hit")
    rehearsal.stop()
    warnings, words = reported(tmp_path)
    assert warnings == ""
    assert "2 songs" in words
    assert "rule0 1 0 1" in words


def test_a_rehearsal_with_real_outputs_says_that_they_did_not_reach_him(tmp_path):
    hours(tmp_path / "s", [MORNING], live=False, dry=False)
    assert "no stimulus reached the bird" in reported(tmp_path)[0]


def test_a_day_of_unscored_renditions_is_a_fault_though_none_was_logged(tmp_path):
    phase = '[[phase]]\nname = "now"\nfrom_date = 2024-03-01\n'
    protocol = protocol_text(RULE | {"phases": "now"}, more=phase)
    scribe = Scribe(tmp_path / "s", MORNING, protocol=protocol)
    for _ in range(40):
        scribe.sing("unscored")
    scribe.log(Fault(scribe.count, "budget of laser", "it is spent"))
    scribe.die()
    warnings, words = reported(tmp_path)
    assert re.search(r"Fault at 09:00, rule rule0: .* were unscored", warnings)
    assert "Fault at 09:00, budget of laser: it is spent." in warnings
    assert "no faults" not in words


def test_each_model_has_its_own_row_of_drift_without_what_noise_covered(tmp_path):
    scribe = Scribe(tmp_path / "s", MORNING)
    scribe.sing()
    for age, masked in ((80.0, False), (82.0, False), (20.0, True)):
        at = scribe.count + 500
        scribe.listen(1)
        heard = (at, at - 100, at, 1, "a", age, -20.0, masked, False, "later")
        scribe.log(Song(at, 1), Rendition(*heard, np.zeros(2, np.float32), None, distance=0.9))
    scribe.stop()
    rows = "2024-03-16 1 0.0% 0.50 70.0 model 0 2024-03-16 2 0.0% 0.90 81.0 later 1"
    assert rows in reported(tmp_path)[1]


def test_a_score_that_was_defined_anew_gets_a_row_of_its_own(tmp_path):
    for hour, start_ms in ((10, 5), (11, 9)):
        rule = RULE | {"score": "pitch_hz", "span_ms": [start_ms, 20]}
        hours(tmp_path / str(hour), [f"2024-03-16T{hour}:00:00"], protocol=protocol_text(rule))
    words = reported(tmp_path)[1]
    assert "rule0: pitch_hz (span_ms = [5, 20]) 0 0 1" in words
    assert "rule0: pitch_hz (span_ms = [9, 20]) 0 0 1" in words
