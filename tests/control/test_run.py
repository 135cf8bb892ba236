"""Files through the whole loop, with its real keeper, to a session and back."""

import shutil

import h5py
import numpy as np
import pytest
import soundfile

from rig.control.differences import discrepancies, preview
from rig.control.experiment import Experiment
from rig.control.replay import replay
from rig.control.run import run
from rig.errors import SongrigError
from rig.inputs import open_inputs, spoiled
from rig.scoring import score
from rig.session import tables
from rig.session.audit.experiment import is_audited
from rig.session.events import joined
from rig.session.reader import Session
from rig.virtual.demo import BIRD, BUNDLE
from tests.support import PROTOCOLS, protocol_text, write

IMMATURE = {
    "on": "end",
    "score": "predicted_age",
    "below_percentile": 30,
    "warmup": 10,
    "probability": 0.8,
    "output": "speaker",
    "duration_ms": 10,
}
LIGHT = {"name": "light", "duration_ms": 500, "refractory_ms": 1000}


def play(out, protocol, *inputs, model=BUNDLE, box=None, **options):
    if isinstance(protocol, str):
        protocol = write(out.with_suffix(".toml"), protocol)
    experiment = Experiment.load(protocol, model, box)
    run(experiment, out, open_inputs(inputs), **{"fast": True, "seed": 1} | options)
    return Session(out)


def halves(day_75):
    files = [path for path, _ in day_75[1]]
    return files[:12], files[12:]


@pytest.fixture(scope="module")
def session(day_75, tmp_path_factory):
    return play(tmp_path_factory.mktemp("run") / "day", protocol_text(IMMATURE, LIGHT), day_75[0])


@pytest.fixture(scope="module")
def silent(day_75, tmp_path_factory):
    """With no noise of ours for the ear to hear."""
    return play(tmp_path_factory.mktemp("silent") / "day", protocol_text(LIGHT), day_75[0])


def test_a_session_holds_every_sample_on_its_own_date(session, day_75):
    bouts = [bout for _, bout in day_75[1]]
    assert np.array_equal(session.audio(), np.concatenate([bout.samples for bout in bouts]))
    starts = np.cumsum([0] + [len(bout.samples) for bout in bouts[:-1]])
    errors = session.times(starts) - np.array([bout.started for bout in bouts], "datetime64[us]")
    assert np.abs(errors).max() <= np.timedelta64(1, "us")
    assert (tables.renditions(session)["age"] // 1 == 75).all()
    assert tables.latents(session).shape == (len(tables.renditions(session)["age"]), 32)
    assert session.table("timing")["ear_us"].min() > 0


@pytest.mark.parametrize("of_session", [False, True])
def test_scoring_hears_what_the_loop_heard(silent, day_75, of_session):
    session = silent
    sources = open_inputs([session.path if of_session else day_75[0]])
    scored, live = (
        joined(list(score(replay(session).experiment.bundle, sources))),
        tables.renditions(session),
    )
    for column in ("syllable", "predicted_age", "early_syllable", "early_age", "time"):
        if column == "time":
            assert np.abs(scored[column] - live[column]).max() <= np.timedelta64(2, "us")
        else:
            np.testing.assert_array_equal(scored[column], live[column])


def test_light_comes_only_in_song_and_a_rehearsals_touches_none_of_it(session, day_75):
    stimuli, sounds = tables.stimuli(session), tables.renditions(session)
    starts_s = stimuli["start_s"][stimuli["output"] == "laser"]
    bouts = [bout for _, bout in day_75[1]]
    ends_s = np.cumsum([len(bout.samples) for bout in bouts]) / session.rate
    with_song = {n for n, bout in enumerate(bouts) if any(each.is_song for each in bout.sounds)}
    assert set(np.searchsorted(ends_s, starts_s).tolist()) == with_song
    assert not sounds["lit"].any()
    assert not any(spoiled(source) for source in open_inputs([session.path]))


def test_a_session_replays_and_a_changed_log_does_not(session, tmp_path):
    assert discrepancies(session, replay(session)) == []
    shutil.copytree(session.path, tmp_path / "copy")
    with h5py.File(tmp_path / "copy/00000.h5", "r+") as file:
        file["decisions/outcome"][np.flatnonzero(file["decisions/outcome"][()] == b"hit")[3]] = (
            b"catch"
        )
    changed = Session(tmp_path / "copy")
    [found] = discrepancies(changed, replay(changed))
    assert "`outcome` was catch and replays as hit" in found


def test_a_preview_shows_what_another_protocol_would_have_done(session, tmp_path):
    other = write(tmp_path / "p.toml", protocol_text(IMMATURE, LIGHT | {"probability": 0}))
    text = "\n".join(preview(session, replay(session, other)))
    lit = (tables.stimuli(session)["output"] == "laser").sum()
    assert f"{lit} hits would go, and 0 be new" in text
    assert "  0 hits would go, and 0 be new" in text
    assert f"logged:   {lit} stimuli, {lit / 2:.1f} s of light" in text
    assert "would be: no stimuli" in text


def test_a_restart_changes_no_decision(session, day_75, tmp_path):
    protocol, (morning, evening) = protocol_text(IMMATURE, LIGHT), halves(day_75)
    parts = [
        play(tmp_path / "a", protocol, *morning),
        play(tmp_path / "b", protocol, *evening, seed=None),
    ]
    both, whole = joined([tables.decisions(part) for part in parts]), tables.decisions(session)
    for column in ("outcome", "threshold"):
        np.testing.assert_array_equal(
            both[column][both["rule"] == "rule0"], whole[column][whole["rule"] == "rule0"]
        )
    assert discrepancies(parts[1], replay(parts[1])) == []
    again = play(tmp_path / "c", protocol, *morning)
    assert again.header.previous == ""
    np.testing.assert_array_equal(
        again.table("decisions")["outcome"], parts[0].table("decisions")["outcome"]
    )


def test_a_changed_score_refills_its_windows_from_the_last_sessions_audio(day_75, tmp_path):
    morning, evening = halves(day_75)
    play(tmp_path / "a", protocol_text(IMMATURE), *morning)
    after = tables.decisions(
        play(tmp_path / "b", protocol_text(IMMATURE | {"score": "duration_ms"}), *evening)
    )
    assert "warmup" not in after["outcome"]
    assert np.median(np.abs(after["threshold"] / after["score"] - 1)) < 0.15


def test_a_dry_run_keeps_the_boxs_budget_across_a_restart(day_75, tmp_path):
    text = (PROTOCOLS / "box.toml").read_text().replace("daily_light_s = 1200", "daily_light_s = 2")
    options = {"box": write(tmp_path / "box.toml", text), "dry": True}
    statuses = [
        tables.stimuli(play(tmp_path / name, protocol_text(LIGHT), *files, **options))["status"]
        for name, files in zip("ab", halves(day_75), strict=True)
    ]
    assert statuses[0].tolist().count("delivered") == 4
    assert set(statuses[1]) == {"limit"}


def test_a_users_own_score_decides_and_is_not_run_by_a_plain_replay(day_75, tmp_path):
    code = write(
        tmp_path / "mine.py", "def long(sound):\n    return len(sound.samples) / sound.rate\n"
    )
    rule = {"on": "end", "score": "mine.py:long", "above": 0.1}
    session = play(tmp_path / "s", protocol_text(rule), *halves(day_75)[0][:2])
    decisions = tables.decisions(session)
    assert set(decisions["outcome"][decisions["score"] > 0.1]) == {"hit"}
    assert set(decisions["outcome"][decisions["score"] <= 0.1]) == {"escape"}
    assert (session.path / "files/0_mine.py").read_text() == code.read_text()
    code.unlink()
    assert discrepancies(session, replay(session)) == []


@pytest.fixture(scope="module")
def day_76(tmp_path_factory):
    BIRD.write(folder := tmp_path_factory.mktemp("day_76"), [76], 40)
    return folder


@pytest.mark.parametrize(
    "name", ["age_feedback", "early_age_feedback", "pitch_feedback", "sequence_feedback", "area_x"]
)
def test_each_ready_protocol_gives_stimuli_with_no_fault_and_replays(name, day_76, tmp_path):
    session = play(tmp_path / "s", PROTOCOLS / f"{name}.toml", day_76)
    assert not list(filter(is_audited, tables.faults(session)["source"]))
    assert {"hit", "catch"} <= set(tables.decisions(session)["outcome"])
    assert set(tables.stimuli(session)["status"]) == {"delivered"}
    assert discrepancies(session, replay(session)) == []


def test_the_ready_yoked_control_gives_the_leaders_stimuli_to_a_silent_bird(day_75, tmp_path):
    (tmp_path / "sessions").mkdir()
    leading = protocol_text(IMMATURE | {"duration_ms": 50})
    leader = play(tmp_path / "sessions/leader", leading, *halves(day_75)[0])
    hiss = np.random.default_rng(0).normal(0, 1e-3, round(leader.duration_s * 44_100))
    soundfile.write(tmp_path / "quiet.wav", hiss, 44_100)
    protocol = shutil.copy(PROTOCOLS / "yoked_control.toml", tmp_path / "yoked.toml")
    yoked = play(tmp_path / "yoked", protocol, tmp_path / "quiet.wav", model=None)
    expected = tables.stimuli(leader)["start_s"]
    assert len(expected) > 10
    assert tables.stimuli(yoked)["start_s"] == pytest.approx(expected, abs=1e-4)
    assert not any(source.startswith("yoke") for source in tables.faults(yoked)["source"])
    shutil.rmtree(leader.path)
    assert discrepancies(yoked, replay(yoked)) == []


@pytest.mark.parametrize(
    ("rule", "options", "words"),
    [
        (IMMATURE, {"model": None}, "give --model"),
        (IMMATURE | {"syllables": ["z"]}, {}, "has no `z`"),
        (IMMATURE | {"after": "a{2}[a-z]Q"}, {}, "has no `Q`"),
        (IMMATURE | {"score": "latent", "latent": 32}, {}, "0 to 31"),
        (IMMATURE | {"score": "absent.py:f"}, {}, "absent.py, which does not exist"),
        (LIGHT, {"box": PROTOCOLS / "box.toml", "real": True}, "cannot keep up with --fast"),
        (
            IMMATURE,
            {"box": PROTOCOLS / "box.toml", "fast": False, "real": True},
            "needs the live microphone",
        ),
        (LIGHT, {"real": True}, "--real needs --box"),
        (LIGHT, {"real": True, "dry": True}, "contradict"),
        ({"on": "yoked", "session": "nowhere"}, {}, "nowhere does not exist"),
    ],
)
def test_a_run_that_cannot_work_is_refused_and_leaves_nothing(
    rule, options, words, day_75, tmp_path
):
    with pytest.raises(SongrigError, match=words):
        play(tmp_path / "s", protocol_text(rule), day_75[0], **options)
    assert not (tmp_path / "s").exists()


def test_a_yoke_goes_on_after_a_restart_and_is_refused_once_spent(session, day_75, tmp_path):
    rule = {"on": "yoked", "session": str(session.path), "follow": "light", "duration_ms": 500}
    protocol, (morning, evening) = protocol_text(rule), halves(day_75)
    first, second = (
        play(tmp_path / "a", protocol, *morning),
        play(tmp_path / "b", protocol, *evening),
    )
    starts_s = [
        *tables.stimuli(first)["start_s"],
        *tables.stimuli(second)["start_s"] + first.duration_s,
    ]
    led = tables.stimuli(session)
    assert starts_s == pytest.approx(led["start_s"][led["rule"] == "light"], abs=1e-4)
    BIRD.write(tmp_path / "later", [76], 1)
    with pytest.raises(SongrigError, match="to its end"):
        play(tmp_path / "c", protocol, tmp_path / "later")


@pytest.mark.parametrize("align", ["start", "clock"])
def test_a_yoke_that_outlasts_its_leader_is_a_fault(align, day_75, tmp_path):
    files = halves(day_75)[0]
    leader = play(tmp_path / "leader", protocol_text(LIGHT), files[0], model=None)
    rule = {"name": "control", "on": "yoked", "session": "leader", "align": align}
    yoked = play(tmp_path / "s", protocol_text(rule | {"duration_ms": 500}), *files, model=None)
    faults = tables.faults(yoked)
    [began_s] = faults["start_s"][faults["source"] == "yoke of control"]
    # By the clock, the time between the first two recordings counts too.
    assert began_s == pytest.approx(leader.duration_s + 10 * (align == "start"), abs=1)


def test_a_live_microphone_never_gets_virtual_outputs_unasked(tmp_path):
    with pytest.raises(SongrigError, match="--box"):
        run(Experiment.load(write(tmp_path / "p.toml", protocol_text(LIGHT))), tmp_path / "s")


def test_a_calendar_is_refused_without_a_hatch_date_or_a_recording_time(day_75, tmp_path):
    with pytest.raises(SongrigError, match="hatch date is not known"):
        play(tmp_path / "s", PROTOCOLS / "area_x.toml", day_75[0], model=None)
    undated = shutil.copy(day_75[1][0][0], tmp_path / "song.wav")
    with pytest.raises(SongrigError, match=r"song\.wav has no known date"):
        play(tmp_path / "s", PROTOCOLS / "area_x.toml", undated)


def test_a_box_that_keeps_only_sounds_stores_far_less_and_still_replays(tmp_path):
    rng, parts = np.random.default_rng(0), []
    for n in range(6):
        song = BIRD.bout(75.5 + n / 50).samples
        parts += [
            np.resize(rng.permutation(song[:8000].reshape(-1, 400)), rng.integers(5, 8) * 200_000),
            song,
        ]
    soundfile.write(tmp_path / "day.wav", np.concatenate(parts), BIRD.rate)
    text = (PROTOCOLS / "box.toml").read_text().replace("[audio]", '[audio]\nkeep = "sounds"')
    options = {"box": write(tmp_path / "box.toml", text), "dry": True}
    whole = play(tmp_path / "whole", protocol_text(IMMATURE), tmp_path / "day.wav")
    thin = play(tmp_path / "thin", protocol_text(IMMATURE), tmp_path / "day.wav", **options)

    assert discrepancies(thin, replay(thin)) == []
    sounds, audio = thin.table("renditions"), thin.audio()
    assert sounds["syllable"].tolist() == whole.table("renditions")["syllable"].tolist()
    assert np.mean(audio == 0) > 0.55
    assert np.array_equal(audio[audio != 0], whole.audio()[audio != 0])
    scored = joined(list(score(replay(thin).experiment.bundle, open_inputs([thin.path]))))
    # The stored audio is free of the virtual noise, which the run heard between the syllables.
    ages = (table["predicted_age"][table["syllable"] != "other"] for table in (scored, sounds))
    np.testing.assert_allclose(*ages, rtol=0, atol=1)


def test_song_that_was_rehearsed_twice_is_learnt_and_analysed_once(session, day_75, tmp_path):
    again = play(tmp_path / "again", protocol_text(), *halves(day_75)[0])
    sources = open_inputs([session.path, again.path])
    assert [source.path for source in sources] == [again.path] * 12 + [session.path] * 12
