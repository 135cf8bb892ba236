"""What becomes of an age that failed its test, from training to the refusal of a rule."""

from dataclasses import replace

import pytest

from rig.control.experiment import Experiment
from rig.errors import SongrigError
from rig.models.naming import rename
from rig.models.train import train
from tests.models.trainees import BIRD, TOKEN
from tests.support import protocol_text, write

RULE = {"on": "end", "score": "predicted_age", "below_percentile": 30}


def load(bundle, folder, **keys):
    return Experiment.load(write(folder / "p.toml", protocol_text(RULE | keys)), bundle.path)


def test_an_adults_age_fails_on_the_screen_and_the_card_and_a_rule_on_it_is_refused(tmp_path):
    replace(BIRD, lead_days=lambda age: 90 - age).write(tmp_path / "song", range(60, 75, 2), 4)
    said = []
    options = {"hatch": BIRD.hatch, "recipe": TOKEN, "say": said.append}
    bundle = train([tmp_path / "song"], tmp_path / "b", **options).bundle
    assert tuple(bundle.age_failures) == bundle.syllables
    assert sum("FAILED" in line for line in said) == len(bundle.syllables)
    assert "say nothing about maturity" in next(tmp_path.glob("*.html")).read_text("utf-8")
    with pytest.raises(SongrigError, match="predicted_age of `a` failed its test"):
        load(bundle, tmp_path)
    load(bundle, tmp_path, score="duration_ms")


def test_a_juveniles_age_passes(trained, tmp_path):
    assert [verdict.failure for verdict in trained.verdicts] == [""] * len(BIRD.syllables)
    assert not trained.bundle.age_warnings()
    load(trained.bundle, tmp_path)


def test_a_failure_follows_its_syllable_through_a_merge_and_spares_the_others(trained, tmp_path):
    manifest = trained.bundle.manifest.model_copy(update={"age_failures": {"c": "it is a test"}})
    failed = trained.bundle.with_manifest(manifest, tmp_path / "failed")
    merged = rename(failed, tmp_path / "merged", merges=[("b", "c")])
    for keys in ({}, {"syllables": ["a", "b"]}, {"on": "early", "at_ms": 20}):
        with pytest.raises(SongrigError, match=r"`b` failed .*it is a test.* passed: a d e f"):
            load(merged, tmp_path, **keys)
    load(merged, tmp_path, syllables=["a", "d"])
    load(rename(failed, tmp_path / "ignored", ignores=["c"]), tmp_path)
