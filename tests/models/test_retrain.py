"""Going on from a bundle, with one new day's session."""

from dataclasses import replace
from datetime import date
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
import soundfile
from scipy.stats import spearmanr

from rig.control.experiment import Experiment
from rig.control.plan import Plan
from rig.control.run import run
from rig.ear.ear import Ear
from rig.errors import SongrigError
from rig.inputs import open_inputs
from rig.models.corpus import gather
from rig.models.naming import rename
from rig.models.past import Past
from rig.models.progress import Progress
from rig.models.train import train
from rig.session import tables
from rig.session.reader import Session
from rig.virtual import demo
from tests.models.trainees import BIRD, FINAL_ONLY, TOKEN, day
from tests.played import LIVE
from tests.support import protocol_text, write

NOISE = {"on": "early", "at_ms": 20, "syllables": ["b"], "probability": 0.3, "output": "speaker"}
LIGHT = {"probability": 0.3, "draw": "bout", "duration_ms": 400, "refractory_ms": 3000}


@pytest.fixture(scope="module")
def old(trained, tmp_path_factory):
    out = tmp_path_factory.mktemp("old") / "old.bundle"
    return rename(trained.bundle, out, [("a", "intro")], [("c", "d")], ["e"])


@pytest.fixture(scope="module")
def session(old, tmp_path_factory):
    folder = tmp_path_factory.mktemp("session")
    BIRD.write(folder / "song", [77], 40)
    experiment = Experiment.load(
        write(folder / "p.toml", protocol_text(NOISE, LIGHT)), old.path, None
    )
    # A virtual speaker makes no sound, so these bring the masks that a real one would leave.
    fields = ("path", "rate", "duration_s", "started", "blocks")
    sources = [
        SimpleNamespace(masks_s=[(1.0, 1.1)], **{name: getattr(source, name) for name in fields})
        for source in open_inputs([folder / "song"])
    ]
    usual = Plan.header  # only a live session's stimuli reach the bird
    with patch.object(Plan, "header", lambda plan, rate: replace(usual(plan, rate), **LIVE)):
        run(experiment, folder / "day", sources, fast=True, seed=1)
    return Session(folder / "day")


@pytest.fixture(scope="module")
def retrained(old, session):
    return train(
        [session.path], old.path.with_name("new"), start=old.path, recipe=FINAL_ONLY, card=False
    )


@pytest.fixture(scope="module")
def next_day(old, retrained):
    return day(old, 78), day(retrained.bundle, 78)


def test_only_a_sessions_clean_renditions_are_learnt_from(old, session, monkeypatch):
    masks, mask = [], Ear.mask
    monkeypatch.setattr(Ear, "mask", lambda *given: (masks.append(given[1:]), mask(*given)))
    sources, rng = open_inputs([session.path]), np.random.default_rng(0)
    arguments = old.rate, old.segmenter, old.hatch, 10_000, rng, Progress(len)
    sounds = gather(sources, [None] * len(sources), *arguments).sounds
    middles = [sources[s.source].start + s.onset + len(s.samples) // 2 for s in sounds]
    logged = tables.sounds(session)
    learnt = np.searchsorted(middles, logged["onset"]) < np.searchsorted(middles, logged["offset"])
    table = tables.renditions(session)
    lit, noisy = table["lit"] > 0, table["noise"]
    assert min(lit.sum(), noisy.sum()) > 10
    assert not learnt[lit | noisy].any()
    assert learnt.sum() > 0.95 * np.sum(~(lit | noisy))
    assert len(masks) == len(session.table("masks")["start"]) > 10


def test_the_new_bundle_is_of_the_same_bird(old, retrained, next_day):
    new = retrained.bundle
    assert new.syllables == ("intro", "b", "c", "f")
    assert (new.rate, new.hatch) == (old.rate, old.hatch)
    np.testing.assert_array_equal(new.segmenter, old.segmenter)
    assert np.mean(next_day[0][2] == next_day[1][2]) > 0.99


def test_one_new_day_keeps_age_in_days_and_ranks_as_well(retrained, next_day):
    (_, maturity, _, before), (*_, after) = next_day
    rows = np.isfinite(before + after)
    maturity, before, after = maturity[rows], before[rows], after[rows]
    assert spearmanr(maturity, after).statistic > spearmanr(maturity, before).statistic - 0.005
    assert np.polyfit(maturity, after, 1)[0] == pytest.approx(1, abs=0.15)
    assert abs(np.mean(after - maturity)) < 0.7
    assert not retrained.bundle.age_failures


def test_old_and_new_are_compared_on_the_held_out_song(old, retrained):
    was, now = retrained.comparison.evaluation, retrained.evaluation
    assert retrained.bundle.manifest.training["from"]["bundle"] == old.id
    assert was.held_out == now.held_out
    assert retrained.comparison.age_spearman > 0.9


def test_the_past_stays_bounded_and_spans_every_day(old, retrained):
    was, now = Past.of(old), Past.of(retrained.bundle)
    assert np.bincount(now.kinds).max() == FINAL_ONLY.most_remembered
    assert {int(sound.age) for sound in now.sounds} == {*range(60, 75), 77}
    kept = {sound.age: sound.samples for sound in was.sounds}
    same = [np.array_equal(kept[s.age], s.samples) for s in now.sounds if s.age in kept]
    assert np.mean(same) > 0.99


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hatch": date(2024, 1, 2)}, "hatched on 2024-01-01"),
        ({"recipe": "thesis"}, "has the networks of the quick recipe"),
        ({"start": demo.BUNDLE}, "no earlier song"),
    ],
)
def test_a_start_that_does_not_fit_is_refused_at_once(old, session, tmp_path, options, message):
    with pytest.raises(SongrigError, match=message):
        train([session.path], tmp_path / "new", say=pytest.fail, **{"start": old.path} | options)


def test_a_day_without_his_song_is_refused(old, tmp_path):
    calls = np.concatenate([BIRD.calls(77 + n / 30).samples for n in range(20)])
    soundfile.write(tmp_path / "calls.wav", calls, BIRD.rate)
    with pytest.raises(SongrigError, match="knows only"):
        train([tmp_path], tmp_path / "new", start=old.path, recipe=TOKEN)
