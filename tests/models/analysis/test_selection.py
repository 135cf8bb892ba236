"""What our own stimuli take from the data must not pass for a change in his song."""

import numpy as np
import pandas as pd
import pytest

from rig.ear.bundle import Bundle
from rig.inputs import open_inputs
from rig.models.analysis.analyze import analyze_study
from rig.models.analysis.decisions import read_decisions, with_distinct_names
from rig.models.analysis.load import load
from rig.models.analysis.study import Study
from rig.outputs.stimulus import Stimulus
from rig.protocol.decision import Decision
from rig.virtual.demo import BIRD, BUNDLE
from tests.monitor.scribe import Scribe
from tests.played import LIVE, played
from tests.support import protocol_text

MODEL = Bundle.open(BUNDLE)
IMMATURE = {"on": "early", "at_ms": 20, "score": "predicted_age", "probability": 0.7}
IMMATURE |= {"below_percentile": 60, "warmup": 5, "duration_ms": 5}


@pytest.fixture(scope="module")
def song(day_75):
    files = [path for path, _ in day_75[1][:16]]
    return files, load(MODEL, files).scored()["predicted_age"]


@pytest.mark.parametrize("output", ["speaker", "laser"])
def test_feedback_on_the_least_mature_does_not_make_him_look_older(song, tmp_path, output):
    files, truth = song
    study = load(MODEL, [played(tmp_path / "s", files, IMMATURE | {"output": output}, **LIVE)])
    ages = study.scored()["predicted_age"]
    assert len(truth) / 5 < len(ages) < len(truth) * 0.6
    assert ages.mean() == pytest.approx(truth.mean(), abs=0.15 * truth.std())


def test_a_simulations_noise_takes_nothing_from_its_stored_song(song, tmp_path):
    files, truth = song
    session = played(tmp_path / "s", files, IMMATURE | {"output": "speaker"}, simulated=True)
    assert load(MODEL, [session]).scored()["predicted_age"].tolist() == truth.tolist()


def test_a_repeat_that_noise_covers_makes_no_trend_and_no_effect_of_hits(tmp_path):
    """He sings `ee` twice in a bout, the second `e` 100 Hz higher, and noise starts on day 2."""
    rule = {"on": "end", "score": "pitch_hz", "below": 1050, "output": "speaker"}
    rng = np.random.default_rng(0)
    for day, hit_share in ((16, 0), (17, 0.5)):
        scribe = Scribe(tmp_path / str(day), f"2024-03-{day}T09:00", protocol=protocol_text(rule))
        for bout in range(40):
            start = scribe.count
            scribe.listen(1)
            for onset in (start + 100, start + 600):
                hit, at = rng.random() < hit_share, onset + 40
                sung = [(0, "hit" if hit else "catch", 1000), *[(60, "escape", 1100)] * (not hit)]
                for later, outcome, pitch_hz in sung:
                    heard = (rng.normal(pitch_hz, 1), 1050.0, "e", onset + later, at + later)
                    scribe.log(Decision(at + later, "rule0", bout, outcome, *heard, 0))
                shape = (at, at, at + 50, 50.0, 1, 0.0, "delivered", "", 0.0)
                scribe.log(*[Stimulus(at, "rule0", "speaker", False, *shape)] * hit)
        scribe.stop()
    decisions = read_decisions(open_inputs([tmp_path]), BIRD.hatch, print)
    study = Study(pd.DataFrame(), np.empty(0), BIRD.hatch, decisions=decisions)
    effects = analyze_study(study, only=["scores", "hits against catches"])["effects"]
    estimates = effects.set_index("measure")["estimate"]
    assert estimates[["score_per_day", "next_score"]].tolist() == pytest.approx([0, 0], abs=1)


def test_a_letter_that_two_bundles_give_to_different_syllables_is_two_series():
    ages = [70.1, 70.2, 71.1, 71.2]
    logged = pd.DataFrame({"age": ages, "syllable": [*"abab"], "bundle": [*"XXYY"]})
    heard = pd.DataFrame({"age": ages, "syllable": pd.Categorical([*"pqpr"])})
    names = with_distinct_names(logged, heard)["syllable"].tolist()
    assert names == ["a", "b of bundle X", "a", "b of bundle Y"]
