"""Whole trainings, by the quick recipe, judged through the ear on song that they have not heard."""

from collections import Counter
from datetime import date

import numpy as np
import pytest
import soundfile
import soxr
from scipy.stats import spearmanr
from sklearn.linear_model import RidgeCV
from sklearn.metrics import v_measure_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rig.audio.find import find_recordings
from rig.audio.recording import Recording
from rig.ear.bundle import Bundle
from rig.ear.ear import Ear
from rig.ear.heard import Rendition
from rig.errors import SongrigError
from rig.models import learning as training
from rig.models.labels import labels_beside
from rig.models.naming import rename
from rig.models.train import train
from rig.virtual import juvenile
from tests.models.trainees import BIRD, FINAL_ONLY, TOKEN, answers, day


def named(bundle, folder, early=False):
    """People's labels, and the bundle's names for the same sounds."""
    rows = []
    for path in find_recordings(folder):
        labels = [label for label in labels_beside(path) if label.name]
        got = answers(bundle, Recording.open(path).read(bundle.rate), labels, early)
        rows += [(label.name, name) for label, (name, _) in zip(labels, got, strict=True)]
    return tuple(map(np.array, zip(*rows, strict=True)))


@pytest.fixture(scope="module")
def bundle(trained):
    return Bundle.open(trained.bundle.path)


@pytest.fixture(scope="module")
def tomorrow(bundle):
    return day(bundle, 75)


def test_the_next_days_syllables_are_found_and_typed(bundle, tomorrow):
    kinds, _, names, _ = tomorrow
    pairs = Counter(zip(kinds, names, strict=True)).most_common(len(BIRD.syllables))
    assert sorted(name for (_, name), _ in pairs) == list(bundle.syllables)
    assert len({kind for (kind, _), _ in pairs}) == len(BIRD.syllables)
    assert sum(count for _, count in pairs) >= 0.99 * len(kinds)


def test_predicted_age_ranks_the_next_days_hidden_maturity(tomorrow):
    _, maturity, _, ages = tomorrow
    assert spearmanr(maturity, ages, nan_policy="omit").statistic >= 0.92


def test_the_next_days_predicted_age_is_in_true_days(tomorrow):
    _, maturity, _, ages = (column[np.isfinite(tomorrow[3])] for column in tomorrow)
    assert abs(np.mean(ages - maturity)) < 0.7
    assert np.polyfit(maturity, ages, 1)[0] == pytest.approx(1, abs=0.15)


def test_a_ridge_on_the_latent_alone_ranks_maturity_nearly_as_well(bundle):
    def scored(ages):
        rows = [
            (score.syllable, age, sound.maturity_days, score.predicted_age, score.latent)
            for age, bout in ((age, BIRD.bout(age)) for age in ages)
            for sound in bout.sounds
            for span in [(round(t * BIRD.rate) for t in (sound.onset_s, sound.offset_s))]
            if sound.is_song and (score := bundle.score(bout.samples[slice(*span)]))
        ]
        return tuple(map(np.array, zip(*rows, strict=True)))

    names, ages, maturity, full, latents = scored(np.r_[60.5:75:0.2, 75.3:75.9:0.03])
    losses = []
    for name in bundle.syllables:
        learnt, later = (names == name) & (ages < 75), (names == name) & (ages > 75)
        ridge = make_pipeline(StandardScaler(), RidgeCV()).fit(latents[learnt], ages[learnt])
        answers = full[later], ridge.predict(latents[later])
        losses.append(np.subtract(*(spearmanr(maturity[later], x).statistic for x in answers)))
    assert np.mean(losses) < 0.05


def test_the_final_answer_teaches_the_early_one_and_their_agreement_is_kept(bundle, tomorrow):
    _, maturity, names, ages = day(bundle, 75, early=True)
    assert np.mean(names == tomorrow[2]) > 0.95
    assert spearmanr(maturity, ages, nan_policy="omit").statistic >= 0.8
    record = {row["at_ms"]: row for row in bundle.manifest.training["early"]}
    assert record[30]["same_name"] > 0.95
    assert record[30]["age_spread_days"] < record[7]["age_spread_days"]


def test_loudness_is_not_age(bundle, tomorrow, monkeypatch):
    assert abs(np.nanmean(day(bundle, 75, gain_db=6)[3] - tomorrow[3])) < 0.05
    monkeypatch.setattr(juvenile, "_SONG_RMS", juvenile._SONG_RMS / 2)
    assert abs(np.nanmean(day(bundle, 75)[3] - tomorrow[3])) < 0.25


def test_another_sample_rate_gives_the_same_ages(bundle):
    def by_48_khz(samples):
        return soxr.resample(soxr.resample(samples, BIRD.rate, 48000), 48000, BIRD.rate)

    direct, resampled = day(bundle, 75, 5), day(bundle, 75, 5, through=by_48_khz)
    np.testing.assert_allclose(resampled[3], direct[3], atol=0.3)


def test_a_syllable_keeps_its_name_and_ages_on_a_week_later(bundle, tomorrow):
    kinds, _, names, ages = day(bundle, 81, 8)
    usual = dict(
        pair for pair, _ in Counter(zip(tomorrow[0], tomorrow[2], strict=True)).most_common()[::-1]
    )
    assert np.mean([usual[kind] == name for kind, name in zip(kinds, names, strict=True)]) > 0.95
    assert np.nanmean(ages) > np.nanmean(tomorrow[3]) + 4


def test_calls_knocks_and_noise_are_other(bundle):
    names = []
    for part in np.linspace(0.3, 0.8, 12):
        bout = BIRD.calls(75 + part)
        names += [name for name, _ in answers(bundle, bout.samples, bout.sounds)]
    assert np.isin(names, bundle.syllables).mean() < 0.03
    noise = np.random.default_rng(0).normal(0, 2000, 8000).astype(np.int16)
    assert {bundle.score(noise[:count]).syllable for count in range(800, 8000, 400)} == {"other"}


def test_the_evaluation_is_on_the_last_day(trained):
    assert 0.03 < trained.evaluation.held_out / trained.bundle.manifest.training["sounds"] < 0.1
    assert abs(np.mean([result.age_bias_days for result in trained.evaluation.types])) < 1


def test_distance_is_one_at_the_edge_of_his_song_and_grows_as_he_leaves_it(bundle):
    def distances(bird, age):
        bouts = (bird.bout(age + part) for part in np.linspace(0.3, 0.85, 12))
        heard = (e for bout in bouts for e in Ear(bundle.rate, bundle).hear(bout.samples))
        return np.array([e.distance for e in heard if isinstance(e, Rendition)])

    soon, late, stranger = (
        distances(BIRD, 75),
        distances(BIRD, 90),
        distances(juvenile.Juvenile(seed=4), 75),
    )
    assert 0.75 < np.mean(soon < 1) < 0.99
    assert np.median(late) > 1.2 * np.median(soon)
    assert np.median(stranger) > 1.2


def test_labels_name_real_song_through_retraining_and_one_mornings_ages_fail(data, tmp_path):
    inputs = [data / "zebra/train", data / "zebra/untyped"]
    bundle = train(
        inputs, tmp_path / "b", hatch=date(2018, 6, 1), recipe="quick", card=False
    ).bundle
    assert bundle.syllables == tuple("abcdefgi")
    labels, names = named(bundle, data / "zebra/test")
    assert np.mean(labels == names) > 0.96
    assert np.mean(labels == named(bundle, data / "zebra/test", early=True)[1]) > 0.9
    assert np.isin(named(bundle, data / "bengalese/test")[1], bundle.syllables).mean() < 0.1

    path = find_recordings(data / "zebra/test")[0]
    scored = answers(bundle, Recording.open(path).read(bundle.rate), labels_beside(path))
    ages = [age for name, age in scored if name == "i"]
    assert np.isfinite(ages).all()
    assert len(set(ages)) > 2
    assert tuple(bundle.age_failures) == bundle.syllables

    renamed = rename(bundle, tmp_path / "renamed", [("i", "intro")]).path
    again = train(
        [data / "zebra/test"], tmp_path / "c", start=renamed, recipe=FINAL_ONLY, card=False
    )
    assert again.bundle.syllables == (*"abcdefg", "intro")
    labels, names = named(again.bundle, data / "zebra/train")
    assert np.mean(np.where(labels == "i", "intro", labels) == names) > 0.96


@pytest.mark.parametrize("bird", ["zebra", "bengalese"])
def test_types_found_in_real_song_are_the_ones_that_people_found(bird, data, tmp_path):
    inputs = [data / bird / "train"]
    bundle = train(inputs, tmp_path / "b", labels=False, recipe=FINAL_ONLY, card=False).bundle
    assert not bundle.has_age
    assert v_measure_score(*named(bundle, data / bird / "test")) >= 0.9


@pytest.fixture
def song(tmp_path):
    BIRD.write(tmp_path / "song", [60], 5)
    return tmp_path / "song"


def test_a_seed_gives_one_bundle_and_a_bad_file_is_named_and_skipped(song, tmp_path, monkeypatch):
    said = []
    first = train([song], tmp_path / "first", recipe=TOKEN, card=False)
    resumed = train([song], tmp_path / "resumed", recipe=TOKEN, card=False, say=said.append)
    assert sum("resuming" in line.lower() for line in said) == 1
    monkeypatch.setenv("SONGRIG_CACHE_GB", "0")
    (song / "broken.wav").write_bytes(b"RIFF")
    second = train([song], tmp_path / "second", recipe=TOKEN, card=False, say=said.append)
    assert first.bundle.content == resumed.bundle.content == second.bundle.content
    assert sum("broken.wav" in line for line in said) == 1


def test_an_export_that_differs_from_torch_is_not_written(song, tmp_path, monkeypatch):
    def export_then_drift(scorer, example, export=training.export):
        parts = export(scorer, example)
        scorer.offsets += 0.1
        return parts

    monkeypatch.setattr(training, "export", export_then_drift)
    with pytest.raises(SongrigError, match="disagree"):
        train([song], tmp_path / "bundle", recipe=TOKEN)
    assert list(tmp_path.iterdir()) == [song]


def test_nor_is_an_early_model_that_differs(song, tmp_path, monkeypatch):
    def export_then_drift(taught, export=training.export_early):
        parts = export(taught)
        taught.model.hints[:, 0] += 100
        return parts

    monkeypatch.setattr(training, "export_early", export_then_drift)
    with pytest.raises(SongrigError, match="disagree"):
        train([song], tmp_path / "bundle", recipe=TOKEN)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hatch": date(2024, 6, 1)}, r"\.wav: recorded on 2024-03-01, before --hatch 2024-06-01"),
        ({"recipe": "fast"}, "no such recipe; there are compact, quick, thesis"),
        ({"seed": -1}, "--seed"),
    ],
)
def test_bad_options_are_refused_before_any_work(song, tmp_path, options, message):
    with pytest.raises(SongrigError, match=message):
        train([song], tmp_path / "bundle", say=pytest.fail, **options)


def test_an_existing_bundle_is_kept(song, tmp_path):
    (tmp_path / "bundle").write_bytes(b"mine")
    with pytest.raises(SongrigError, match="exists"):
        train([song], tmp_path / "bundle", say=pytest.fail)
    assert (tmp_path / "bundle").read_bytes() == b"mine"


def test_too_little_song_and_no_dates_each_get_a_message(tmp_path):
    soundfile.write(tmp_path / "one.wav", BIRD.bout(60.5).samples, BIRD.rate)
    with pytest.raises(SongrigError, match=r"needs dated recordings.*one\.wav"):
        train([tmp_path], tmp_path / "bundle", hatch=BIRD.hatch)
    with pytest.raises(SongrigError, match="too little song"):
        train([tmp_path], tmp_path / "bundle")


def test_calls_alone_are_not_song(tmp_path):
    calls = np.concatenate([BIRD.calls(60 + n / 30).samples for n in range(25)])
    soundfile.write(tmp_path / "calls.wav", calls, BIRD.rate)
    with pytest.raises(SongrigError, match="no song"):
        train([tmp_path], tmp_path / "bundle", recipe=TOKEN)
