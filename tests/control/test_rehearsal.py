"""A rehearsal hears its own noise, and keeps the time between files."""

from dataclasses import replace

import numpy as np
import pytest

from rig.audio.feed import Anchor
from rig.control.differences import discrepancies, preview
from rig.control.replay import replay
from rig.inputs import open_inputs
from rig.models.sequences import read_syntax
from rig.outputs.clock import AudioClock
from rig.outputs.dispatcher import Dispatcher
from rig.scoring import score
from rig.session import tables
from rig.session.events import Collector, Fault, joined, select
from rig.virtual.demo import BIRD
from tests.control.test_run import play
from tests.outputs.test_dispatcher import OUTPUTS, hit, rule
from tests.support import protocol_text, write

NOISE = {
    "name": "noise",
    "on": "early",
    "at_ms": 40,
    "syllables": "c",
    "output": "speaker",
    "duration_ms": 190,  # over the rest of c, and into d
}
AFTER = {"name": "after", "on": "end", "syllables": "e", "after": "cd", "duration_ms": 5}
ONCE = {"name": "once", "duration_ms": 20_000, "refractory_ms": 60_000, "delay_ms": 30_000}


@pytest.fixture(scope="module")
def song(tmp_path_factory):
    folder = tmp_path_factory.mktemp("song")
    return folder, [bout for _, bout in BIRD.write(folder, [75], 5)]


@pytest.fixture(scope="module")
def plain(song, tmp_path_factory):
    return play(tmp_path_factory.mktemp("plain") / "s", protocol_text(AFTER), song[0])


@pytest.fixture(scope="module")
def noisy(song, tmp_path_factory):
    return play(tmp_path_factory.mktemp("noisy") / "s", protocol_text(NOISE, AFTER), song[0])


def of_rule(session, name):
    decisions = tables.decisions(session)
    return select(decisions, decisions["rule"] == name)


def test_noise_hides_from_a_rule_what_it_would_hide_live(plain, noisy):
    assert of_rule(plain, "after")["outcome"].tolist().count("hit") > 5
    outcomes = of_rule(noisy, "after")["outcome"]
    assert set(outcomes) == {"masked"} and len(outcomes) > 5
    assert discrepancies(noisy, replay(noisy)) == []


def test_a_hit_keeps_its_name_up_to_the_noise_and_what_follows_is_unknown(noisy):
    sounds, hits = tables.renditions(noisy), of_rule(noisy, "noise")
    rows = np.flatnonzero(np.isin(sounds["onset_s"], hits["onset_s"][hits["outcome"] == "hit"]))
    assert len(rows) > 5
    assert (set(sounds["syllable"][rows]), set(sounds["syllable"][rows + 1])) == (
        {"c"},
        {"unknown"},
    )
    assert sounds["offset_s"][rows] - sounds["onset_s"][rows] == pytest.approx(0.045, abs=0.003)
    assert np.array_equal(sounds["offset_s"][rows], sounds["onset_s"][rows + 1])
    for column in (sounds["predicted_age"], tables.latents(noisy)[:, 0]):
        assert np.isnan(column[sounds["noise"]]).all()
    assert "c" in read_syntax(noisy.path).unknown


def test_the_song_that_a_rehearsal_stores_is_clean(song, plain, noisy):
    assert np.array_equal(noisy.audio(), np.concatenate([bout.samples for bout in song[1]]))
    scored = joined(list(score(replay(noisy).experiment.bundle, open_inputs([noisy.path]))))
    assert not scored["noise"].any()
    assert scored["syllable"].tolist() == tables.renditions(plain)["syllable"].tolist()


def test_a_preview_hears_the_noise_of_its_own_protocol_and_not_the_sessions(plain, noisy, tmp_path):
    for session, other in ((plain, noisy), (noisy, plain)):
        [hour] = replay(session, write(tmp_path / "p.toml", other.header.protocol)).hours
        for column in ("at", "outcome"):
            assert np.array_equal(hour.table("decisions")[column], other.table("decisions")[column])


def test_files_that_are_hours_apart_share_no_refractory_period_delay_or_output(song, tmp_path):
    session = play(tmp_path / "s", protocol_text(ONCE), song[0])
    decisions, stimuli = tables.decisions(session), tables.stimuli(session)
    assert set(decisions["outcome"]) == {"hit"} and len(decisions["outcome"]) > 2
    # The last is still waiting when the input ends. The others fall between two files.
    assert set(stimuli["status"][:-1]) == {"delivered"}
    assert np.array_equal(stimuli["start_s"], stimuli["end_s"])
    assert discrepancies(session, replay(session)) == []


def through_gap(gap, *, lights=OUTPUTS, sample_at=None, lost_ms=0.0, **keys):
    """The stimuli of hits at samples 900 and 1100, where the audio breaks at 1000."""
    outputs = Dispatcher([rule(**keys)], lights, 1000, AudioClock(1000), sample_at=sample_at)
    done, delay = Collector(), keys.get("delay_ms", 0)
    outputs.follow(Anchor(0, "2024-03-01T08:00:00", "", True))
    done.add(outputs.deliver([hit(900 + delay)], 1000))
    outputs.follow(Anchor(1000, f"2024-03-01T08:{gap}", "", True, lost_ms))
    done.add(outputs.deliver([], 1000))
    done.add(outputs.deliver([replace(hit(1100 + delay), at=1100)], 9000))
    stimuli = tables.last_word(done.table("stimuli"))
    return list(zip(*(stimuli[key].tolist() for key in ("start", "end", "status")), strict=True))


@pytest.mark.parametrize(
    ("gap", "expected"),
    [
        ("30:00", [(900, 1000, "delivered"), (1100, 1600, "delivered")]),
        ("00:01.1", [(900, 1300, "delivered"), (1100, 1100, "limit")]),
    ],
)
def test_a_stimulus_runs_on_into_the_next_file_only_if_that_follows_soon_enough(gap, expected):
    assert through_gap(gap, duration_ms=500) == expected


@pytest.mark.parametrize(("gap", "status"), [("30:00", "delivered"), ("00:02", "limit")])
def test_a_lights_duty_window_runs_on_between_files(gap, status):
    laser = OUTPUTS["laser"].model_copy(update={"max_duty": 0.01, "min_gap_ms": 0})
    assert through_gap(gap, lights={"laser": laser}, duration_ms=500)[1][2] == status


def test_a_delayed_stimulus_whose_time_passed_while_audio_was_lost_is_late():
    [first, _] = through_gap("00:11", sample_at=lambda ns: 1000, lost_ms=10_000, delay_ms=2000)
    assert first[2] == "late"


def test_a_preview_gives_nothing_while_the_session_was_disarmed(plain, tmp_path, monkeypatch):
    dues = plain.table("decisions")["due"]
    faults = [Fault(dues[2] - 1, "operator", "disarmed"), Fault(dues[4] + 1, "operator", "")]
    events = plain.events
    monkeypatch.setattr(plain, "events", lambda name: faults if name == "faults" else events(name))
    text = "\n".join(
        preview(plain, replay(plain, write(tmp_path / "p.toml", plain.header.protocol)))
    )
    assert f"would be: {len(dues) - 3} stimuli" in text and "3 fault" in text
