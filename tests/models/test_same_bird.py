"""Whose song `--from` takes, when the files' names do not say."""

from dataclasses import replace

import numpy as np
import pytest

from rig.errors import SongrigError
from rig.inputs import open_inputs
from rig.models.answers import Answers
from rig.models.corpus import gather
from rig.models.past import Past
from rig.models.progress import Progress
from rig.models.same_bird import why_not_his
from rig.models.train import train
from rig.models.views import Pictures
from rig.virtual.juvenile import Juvenile
from tests.models.trainees import BIRD, TOKEN


def write_as_his(bird, folder, day):
    for path, _ in bird.write(folder, [day], 6):
        path.rename(path.with_name(path.name.replace(bird.name, BIRD.name)))
    return folder


def objection(bundle, past, folder):
    sources, rng = open_inputs([folder]), np.random.default_rng(0)
    settings = bundle.rate, bundle.segmenter, bundle.hatch, 1000, rng, Progress(len)
    sounds = gather(sources, [None] * len(sources), *settings).sounds
    heard = Pictures.of((s.samples for s in sounds), len(sounds), bundle.rate, None, bundle.extent)
    types = len(bundle.syllables)
    return why_not_his(past, sounds, Answers.of_bundle(bundle, heard, types), types, bundle.rate)


def test_another_birds_song_under_his_name_is_refused(trained, tmp_path):
    song = write_as_his(Juvenile(seed=1), tmp_path / "song", 75)
    with pytest.raises(SongrigError, match="seems to be another bird"):
        train([song], tmp_path / "new", start=trained.bundle.path, recipe=TOKEN)
    assert not (tmp_path / "new").exists()


def test_the_order_of_syllables_shows_another_bird_where_drift_could_hide_him(trained, tmp_path):
    song = write_as_his(Juvenile(seed=1), tmp_path, 84)
    assert "another order" in objection(trained.bundle, Past.of(trained.bundle), song)


def test_song_in_his_order_is_refused_if_a_day_cannot_have_changed_it_so_much(trained, tmp_path):
    song = write_as_his(replace(BIRD, lead_days=lambda age: 15.0), tmp_path, 75)
    past = Past.of(trained.bundle)
    for kept in (past, replace(past, transitions=Past().transitions)):  # the second as in 0.2.0
        assert "too far" in objection(trained.bundle, kept, song)


@pytest.mark.parametrize("day", [75, 84])
def test_his_own_song_passes_the_next_day_and_after_ten_days_of_drift(trained, tmp_path, day):
    assert not objection(trained.bundle, Past.of(trained.bundle), write_as_his(BIRD, tmp_path, day))
