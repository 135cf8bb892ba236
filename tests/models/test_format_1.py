"""A bundle that release 0.2.0 trained on the tests' bird, less its early model, card and VAE."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import spearmanr

from rig.ear.bundle import Bundle
from rig.models.naming import rename
from rig.models.recipes import QUICK
from rig.models.train import train
from tests.models.trainees import BIRD, FINAL_ONLY, day

STORED = Path(__file__).with_name("stored") / "format_1.bundle"
# What 0.2.0 said of five renditions: name, predicted age, first latent and distance.
SAID = [
    ("c", 72.490, -0.084, 0.611),
    ("e", 75.157, 0.133, 0.875),
    ("f", 73.260, -0.074, 0.673),
    ("b", 72.364, 0.119, 0.459),
    ("c", 75.972, -0.071, 1.246),
]


def test_it_scores_as_it_did_and_has_no_verdict():
    bundle, bout = Bundle.open(STORED), BIRD.bout(75.5)
    song = [sound for sound in bout.sounds if sound.is_song][3:8]
    for sound, said in zip(song, SAID, strict=True):
        onset, offset = (round(time * BIRD.rate) for time in (sound.onset_s, sound.offset_s))
        score = bundle.score(bout.samples[onset:offset])
        got = score.syllable, score.predicted_age, score.latent[0], score.distance
        assert got == pytest.approx(said, abs=0.002)
    assert not bundle.age_failures


def test_one_new_day_carries_it_forward_into_true_days(tmp_path):
    BIRD.write(tmp_path / "song", [75], 8)
    recipe = replace(FINAL_ONLY, segmenter_steps=QUICK.segmenter_steps)
    new = train([tmp_path / "song"], tmp_path / "b", start=STORED, recipe=recipe, card=False)
    assert new.comparison.same_name > 0.95
    assert new.bundle.syllables == Bundle.open(STORED).syllables
    _, maturity, _, ages = day(new.bundle, 76, 12)
    assert spearmanr(maturity, ages, nan_policy="omit").statistic > 0.88
    assert abs(np.nanmean(ages - maturity)) < 1


def test_renaming_a_syllable_changes_no_score(tmp_path):
    old, sound = Bundle.open(STORED), BIRD.bout(75.5).samples[20_000:23_000]
    new = rename(old, tmp_path / "renamed", [("a", "intro")])
    np.testing.assert_array_equal(new.score(sound).latent, old.score(sound).latent)
