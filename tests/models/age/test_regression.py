import numpy as np
import pytest

from rig.models.age.regression import fit_age


def latents(maturity, rng):
    """One noisy sign of maturity, as it is and bent six ways, among 25 numbers that say nothing."""
    sign = rng.normal(maturity, 0.6)
    bent = 4 * np.tanh((sign[:, None] - np.linspace(60, 75, 6)) / 4)
    return np.c_[sign, bent, rng.normal(size=(len(sign), 25))]


def test_renditions_beyond_the_last_training_day_are_ranked_and_read_in_true_days():
    rng = np.random.default_rng(0)
    ages = rng.uniform(60, 75, 1500)
    model = fit_age(latents(rng.normal(ages, 3), rng), ages)
    later = rng.normal(75.5, 3, 500)
    said = model(latents(later, rng))
    assert np.corrcoef(later, said)[0, 1] > 0.95
    assert abs(np.mean(said - later)) < 0.7
    assert np.polyfit(later, said, 1)[0] == pytest.approx(1, abs=0.2)


def test_a_fit_to_few_noisy_renditions_still_moves_a_day_for_a_day():
    """Scaled on the renditions that it had learnt from, it would move about 0.7."""
    rng, slopes = np.random.default_rng(0), []
    for _ in range(20):
        ages, pattern = rng.uniform(60, 75, 120), rng.normal(0, 0.05, 32)
        model = fit_age(np.outer(ages, pattern) + rng.normal(size=(120, 32)), ages)
        slopes.append(model.weights @ pattern)
    assert np.mean(slopes) == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize("ages", [np.full(40, 60.5), np.linspace(60.3, 60.4, 40)])
def test_song_without_a_contrast_of_age_gives_finite_numbers(ages):
    heard = np.random.default_rng(0).normal(size=(40, 32))
    assert np.isfinite(fit_age(heard, ages)(heard)).all()


def test_too_few_renditions_give_no_age():
    assert np.isnan(fit_age(np.eye(3), np.arange(3.0)).bias)
