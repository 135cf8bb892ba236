"""From synthetic audio, through sessions, to the tables and the report."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import soundfile

from rig.cli import app
from rig.control.experiment import Experiment
from rig.control.run import run
from rig.ear.bundle import Bundle, pack
from rig.errors import SongrigError
from rig.inputs import open_inputs
from rig.models.analysis.analyze import analyze
from rig.models.analysis.load import load
from rig.models.analysis.results import COLUMNS
from rig.session import tables
from rig.session.reader import Session
from rig.virtual.demo import BIRD, BUNDLE
from tests.played import LIVE, played
from tests.support import protocol_text, write
from tools.planted_audio import blocked_on, daylight, lit_session, settling


def session_of(folder, bundle, days, bouts, *rules):
    BIRD.write(folder / "song", days, bouts)
    experiment = Experiment.load(write(folder / "p.toml", protocol_text(*rules)), bundle)
    run(experiment, folder / "session", open_inputs([folder / "song"]), fast=True, seed=1)
    return folder / "session"


def test_the_command_recovers_four_effects_planted_in_one_session(tmp_path):
    bird = replace(BIRD, variability=settling, lead_days=blocked_on(76, 6))
    session = lit_session(bird, tmp_path, daylight([75, 76], 48), cost_days=4)
    arguments = BUNDLE, session, "--out", tmp_path / "out", "--treatment-day", "2024-03-17"
    app(["analyze", *map(str, arguments)], result_action="return_value")
    read = {name: pd.read_csv(tmp_path / "out" / f"{name}.csv") for name in COLUMNS}
    assert np.polyfit(read["entropy"]["hour"], read["entropy"]["entropy"], 1)[0] < -0.1
    shifts = read["overnight"].groupby("percentile")["shift_days"].mean()
    assert shifts[95] - shifts[5] > 2
    effects = read["effects"].query("syllable == '(all)'").set_index("measure")
    assert effects.loc["b2_matched_days", "high"] < -1
    assert effects.loc["b2_matched_days", "basis"].startswith("against catches; bundle")
    assert effects.loc["growth_change_days_per_day", "high"] < -1
    assert (tmp_path / "out" / "report.html").read_text(encoding="utf-8").count("<img") == 6


def test_light_is_judged_30_ms_earlier_and_noise_leaves_a_rendition_out(tmp_path):
    light = {"duration_ms": 600, "refractory_ms": 300}
    noise = {"on": "end", "output": "speaker", "duration_ms": 100, "probability": 0.1}
    BIRD.write(tmp_path / "song", [75], 4)
    session = Session(played(tmp_path / "session", [tmp_path / "song"], light, noise, **LIVE))
    song = load(Bundle.open(BUNDLE), [tmp_path]).renditions  # which holds the recordings too
    logged = pd.DataFrame(tables.renditions(session)).query("syllable != 'other'")
    clean = logged[~logged["noise"] & ~logged["cut"]]
    assert len(song) == len(clean) < len(logged)
    starts, stops = (tables.given(session, light=True) / session.rate + 0.03).T
    onsets, offsets = (clean[[key]].to_numpy() for key in ("onset_s", "offset_s"))
    on = ((onsets >= starts) & (offsets <= stops)).any(axis=1)
    touched = ((offsets > starts) & (onsets < stops)).any(axis=1)
    assert list(song["light"]) == list(np.select([on, touched], ["on", "partial"], "off"))
    assert song["light"].nunique() == 3


def test_a_pitch_course_needs_no_age_model_and_no_stimulus(tmp_path):
    model = Bundle.open(BUNDLE)
    parts = {name: part for name, part in model.parts.items() if name != "manifest.json"}
    adult = tmp_path / "adult.bundle"
    adult.write_bytes(
        pack(model.manifest.model_copy(update={"hatch": None, "has_age": False}), parts)
    )
    rule = {"on": "end", "score": "pitch_hz", "below_percentile": 50, "probability": 0}
    results = analyze(adult, [session_of(tmp_path, adult, [60, 74], 6, rule)], tmp_path / "out")
    assert set(results["scores"]["date"]) == {"2024-03-01", "2024-03-15"}
    trends = results["effects"].query("measure == 'score_per_day'")
    assert (trends["p"] < 0.01).sum() >= 3
    assert "no hatch date" in results["notes"].set_index("analysis")["note"]["overnight"]


def test_undated_recordings_give_empty_tables_and_the_reason(tmp_path):
    soundfile.write(tmp_path / "song.wav", BIRD.bout(70.5).samples, BIRD.rate)
    said = []
    analyze(BUNDLE, [tmp_path / "song.wav"], tmp_path / "out", say=said.append)
    report = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "known date" in report
    assert any("known date" in line for line in said)
    entropy = pd.read_csv(tmp_path / "out" / "entropy.csv")
    assert (len(entropy), *entropy.columns[:4]) == (0, "syllable", "age", "hour", "entropy")


def test_a_recording_with_no_song_still_gets_a_report(tmp_path):
    soundfile.write(tmp_path / "quiet.wav", np.zeros(BIRD.rate, np.int16), BIRD.rate)
    results = analyze(BUNDLE, [tmp_path / "quiet.wav"], tmp_path / "out")
    assert results["effects"].empty
    assert "0 renditions" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_the_draft_of_a_killed_analysis_does_not_stop_the_next(tmp_path):
    soundfile.write(tmp_path / "quiet.wav", np.zeros(BIRD.rate, np.int16), BIRD.rate)
    (tmp_path / "out" / ".killed.draft").mkdir(parents=True)
    analyze(BUNDLE, [tmp_path / "quiet.wav"], tmp_path / "out")
    assert (tmp_path / "out" / "report.html").exists()


def test_two_birds_of_one_clutch_are_never_pooled(day_75, tmp_path):
    experiment = Experiment.load(write(tmp_path / "p.toml", protocol_text()), BUNDLE)
    (tmp_path / "sessions").mkdir()
    for name, (song, _) in zip(("G1", "G2"), day_75[1], strict=False):
        run(replace(experiment, bird=name), tmp_path / name, open_inputs([song]), fast=True)
        (tmp_path / "sessions" / name).symlink_to(tmp_path / name)
    with pytest.raises(SongrigError, match=r"of G1, and .* of G2; analyse one bird"):
        analyze(BUNDLE, [tmp_path / "sessions"])


def test_an_interrupted_report_leaves_the_folder_empty(day_75, tmp_path, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("rig.models.analysis.analyze.write_report", interrupt)
    with pytest.raises(KeyboardInterrupt):
        analyze(BUNDLE, [day_75[1][0][0]], tmp_path)
    assert not any(tmp_path.iterdir())
