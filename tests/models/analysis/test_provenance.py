"""An analysis counts only what reached the bird, counts it once, and says what it left out."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from rig.cli import app
from rig.ear.bundle import Bundle, pack
from rig.errors import SongrigError
from rig.inputs import open_inputs, spoiled
from rig.models.analysis.analyze import analyze, analyze_study
from rig.models.analysis.cohort import cohort
from rig.models.analysis.decisions import read_decisions
from rig.models.analysis.load import load
from rig.models.comparison.flock import open_flock
from rig.session import tables
from rig.session.events import Fault
from rig.session.reader import Session
from rig.virtual.demo import BIRD, BUNDLE
from tests.monitor.scribe import Scribe
from tests.played import DRY, LIVE, played
from tests.support import protocol_text, write

LIGHT = {"duration_ms": 600, "probability": 0.5, "draw": "bout"}
PITCH = {"name": "pitch", "on": "end", "score": "pitch_hz", "above": 0, "duration_ms": 1}
MODEL = Bundle.open(BUNDLE)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Recordings, a live session of that song, and beside it a rehearsal that lights it all."""
    folder = tmp_path_factory.mktemp("provenance")
    BIRD.write(folder / "song", [75], 5)
    live = played(folder / "sessions/live", [folder / "song"], LIGHT, **LIVE)
    played(folder / "sessions/rehearsal", [live], {"duration_ms": 900})
    return folder


@pytest.fixture(scope="module")
def truth(folder):
    study = load(MODEL, [folder / "sessions/live"])
    assert (study.renditions["light"] == "on").any()
    assert study.renditions["catch"].any()
    return study


def marks(study):
    return study.renditions[["syllable", "light", "catch"]].to_numpy().tolist()


@pytest.mark.parametrize(
    ("header", "words"),
    [(DRY, "A dry run"), ({"dry": False}, "A rehearsal")],
    ids=["dry", "rehearsal with real outputs"],
)
def test_light_that_did_not_reach_the_bird_is_not_on(folder, tmp_path, header, words):
    hits = PITCH | {"output": "speaker", "probability": 0.5}
    session = played(tmp_path / "s", [folder / "song"], LIGHT, hits, **header)
    assert (tables.stimuli(Session(session))["status"] == "delivered").sum() > 5
    said = []
    study = load(MODEL, [session], say=said.append)
    assert set(study.renditions["light"]) == {"off"}
    assert not study.renditions["catch"].any()
    assert any(words in line for line in said)
    assert not any(map(spoiled, open_inputs([session])))  # so training learns from all of it
    results = analyze_study(study, only=["light", "hits against catches"])
    assert results["light"].empty
    assert results["notes"]["note"].str.contains(words).any()
    [left] = results["left_out"].query("analysis == 'hits against catches'").to_dict("records")
    assert left["count"] == left["of"] > 5


def test_a_real_session_wins_over_its_rehearsal_and_its_copy(folder, truth, tmp_path):
    shutil.copytree(folder / "sessions/live", tmp_path / "copy")
    inputs = [folder / "sessions", folder / "song", tmp_path / "copy"]
    study = load(MODEL, inputs)
    assert marks(study) == marks(truth)
    assert study.inputs["kind"].tolist() == ["live"]
    assert sum("second copy" in notice for notice in study.notices) == 2
    assert {source.path.name for source in open_inputs([folder / "sessions"])} == {"live"}


def test_a_rehearsals_song_was_sung_under_the_originals_light(folder, truth):
    assert marks(load(MODEL, [folder / "sessions/rehearsal"])) == marks(truth)
    live, rehearsal = (Session(folder / "sessions" / name) for name in ("live", "rehearsal"))
    assert np.array_equal(tables.renditions(rehearsal)["lit"], tables.renditions(live)["lit"])


def test_a_rehearsal_whose_original_is_gone_is_not_taken_for_dark(folder, tmp_path):
    original = shutil.copytree(folder / "sessions/live", tmp_path / "original")
    rehearsal = played(tmp_path / "rehearsal", [original])
    shutil.rmtree(original)
    study = load(MODEL, [rehearsal])
    assert study.renditions.empty
    assert [left.count == left.of > 0 for left in study.left_out if left.count] == [True]
    assert any("original, which is not found" in notice for notice in study.notices)


def test_exported_bouts_are_neither_counted_again_nor_taken_for_dark(folder, truth, tmp_path):
    live = folder / "sessions/live"
    export = ["export", str(live), "--to", "wav", "--out", str(tmp_path / "wav")]
    app(export, result_action="return_value")
    assert marks(load(MODEL, [live, tmp_path / "wav"])) == marks(truth)
    dark = (truth.renditions["light"] == "off").sum()
    alone = load(MODEL, [tmp_path / "wav"])
    assert 0 < len(alone.renditions) <= dark
    shutil.copytree(tmp_path / "wav", tmp_path / "backup")
    assert marks(load(MODEL, [tmp_path / "wav", tmp_path / "backup"])) == marks(alone)
    assert marks(load(MODEL, [played(tmp_path / "rehearsal", [tmp_path / "wav"])])) == marks(alone)


def test_a_simulations_light_counts_and_cohort_keeps_him_apart(folder, truth, tmp_path):
    as_in_0_2_0 = {"bird": "learner2", "simulated": None}
    virtual = played(tmp_path / "s", [folder / "song"], LIGHT, **as_in_0_2_0)
    results = analyze(BUNDLE, [virtual], tmp_path / "virtual")
    assert results["light"]["on"].sum() == (truth.renditions["light"] == "on").sum()
    assert "A simulation" in (tmp_path / "virtual/report.html").read_text(encoding="utf-8")
    analyze_study(truth, only=["light"]).write_tables(tmp_path / "real")
    rows = "bird,group,folder\na,x,real\nb,{},virtual\n"
    with pytest.raises(SongrigError, match="simulated bird, b, and a real one, a"):
        cohort(write(tmp_path / "birds.csv", rows.format("x")))
    across = cohort(write(tmp_path / "birds.csv", rows.format("y")))
    assert across["notes"]["note"].str.contains("b: A simulation").any()
    assert set(across["left_out"]["bird"]) == {"a", "b"}


def test_every_sound_is_analysed_or_counted_as_left_out(truth, folder):
    sounds = pd.DataFrame(tables.renditions(Session(folder / "sessions/live")))
    assert len(truth.renditions) + sum(left.count for left in truth.left_out) == len(sounds)
    left = analyze_study(truth, only=["overnight"])["left_out"].query("analysis == 'overnight'")
    lit = (truth.renditions["light"] != "off").sum()
    assert left[["count", "why"]].to_numpy().tolist() == [[lit, "they were under light"]]


def test_a_score_that_was_defined_anew_has_no_trend_across_the_change(tmp_path):
    for day, span_ms in ((74, [5, 20]), (75, [20, 35])):
        BIRD.write(tmp_path / str(day), [day], 2)
        rule = PITCH | {"span_ms": span_ms, "probability": 0}
        played(tmp_path / f"sessions/{day}", [tmp_path / str(day)], rule)
    results = analyze_study(load(MODEL, [tmp_path]), only=["scores"])
    assert results["effects"].empty
    assert set(results["scores"][["score", "age"]].itertuples(index=False, name=None)) == {
        ("pitch_hz (span_ms = [5, 20])", 74),
        ("pitch_hz (span_ms = [20, 35])", 75),
    }


def test_hits_and_catches_of_a_disarmed_box_are_not_compared(tmp_path):
    scribe = Scribe(
        tmp_path / "s", "2024-03-16T09:00:00", protocol=protocol_text(PITCH | {"name": "rule0"})
    )
    for disarmed in ("", "disarmed by hand", ""):
        scribe.log(Fault(scribe.count, "operator", disarmed))
        scribe.sing("hit")
        scribe.sing("catch")
    scribe.stop()
    decisions = read_decisions(open_inputs([scribe.folder]), BIRD.hatch, print)
    assert decisions["armed"].tolist() == [True, True, False, False, True, True]


def test_another_birds_bundle_is_refused(folder, tmp_path):
    parts = {name: part for name, part in MODEL.parts.items() if name != "manifest.json"}
    other = tmp_path / "other.bundle"
    other.write_bytes(pack(MODEL.manifest.model_copy(update={"bird": "or41"}), parts))
    for song in ("song", "sessions/live", "sessions/rehearsal"):
        with pytest.raises(SongrigError, match=f"trained on or41, but .* is of {BIRD.name}"):
            analyze(other, [folder / song])


def test_one_bird_is_picked_from_a_study(folder, truth, tmp_path):
    replace(BIRD, seed=9).write(tmp_path, [75], 1)
    inputs = [folder / "sessions/live", tmp_path]
    with pytest.raises(SongrigError, match="--bird NAME"):
        load(MODEL, inputs)
    assert marks(load(MODEL, inputs, names=[BIRD.name])) == marks(truth)


def test_compare_takes_each_birds_song_once_and_says_so(folder, tmp_path):
    replace(BIRD, seed=9).write(tmp_path / "other", [75], 1)
    flock = open_flock([folder / "sessions", tmp_path / "other"], {}, 0)
    assert {source.path.name for source in flock.sources["sessions"]} == {"live"}
    assert "second copy" in flock.notes[0]
