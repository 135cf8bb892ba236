import numpy as np
import torch

from rig.ear.picture import Painter
from rig.models.age.regression import fit_age
from rig.models.vae.conditional import fit_encoder
from rig.models.vae.features import Cosines


def song(rng, count=400):
    ages = rng.uniform(60, 75, count)
    return ages, rng.normal(size=(count, Cosines.size + 6))


def test_a_sign_of_age_that_faintness_also_moves_is_passed_over():
    ages, heard = song(np.random.default_rng(0))
    heard[:, [1, 2]] += ages[:, None]
    faint = heard + 4 * np.eye(heard.shape[1])[1]
    encode = fit_encoder(heard, faint, ages)
    model = fit_age(encode(heard), ages)
    assert np.corrcoef(ages, model(encode(heard)))[0, 1] > 0.9
    assert abs(np.mean(model(encode(faint)) - model(encode(heard)))) < 0.2


def test_the_latent_does_not_remember_the_ages_that_it_was_trained_with():
    """Analyses refit age on the latents of those very renditions, and must find none in noise."""
    ages, heard = song(np.random.default_rng(0))
    latents = fit_encoder(heard, heard, ages)(heard)
    said = fit_age(latents[:200], ages[:200])(latents[200:])
    assert abs(np.corrcoef(ages[200:], said)[0, 1]) < 0.2


def test_the_vae_sees_a_change_far_under_the_floor_of_the_spectrogram():
    rng, time = np.random.default_rng(0), np.arange(3200) / 32000
    tone, hiss = 10_000 * np.sin(2 * np.pi * 3000 * time), rng.normal(0, 50, len(time))
    pixels = torch.tensor(np.array([Painter(32000)(tone + x * hiss).pixels for x in (2, 4)]))
    assert (pixels[1] - pixels[0]).mean() < 0.01
    soft, loud = Cosines()(pixels)[:, 0] / pixels[0].numel() ** 0.5  # the mean of log power
    assert 3 < 10 * (loud - soft) / np.log(10) < 6.1  # dB, of the 6 that the hiss rose
