"""The default VAE. It knows the syllable's type, so its latent is spent on how that type varies.

For each type the encoder and the decoder are linear, and the prior is a Gaussian of learnt
covariance. Such a VAE is probabilistic PCA: the best evidence bound has a closed form, so it needs
no gradient steps. On a few hundred renditions it keeps more of their age than a convolutional VAE.

What a VAE spends its latent on depends on how much noise its decoder allows in each feature. Here
age sets that noise, with one number for each group of features; and it is high in the directions
in which a rendition moves when the bird is quieter. No single rendition's age enters the latent.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import hadamard
from sklearn.linear_model import RidgeCV

from ..age.regression import LEAST_RENDITIONS, Array, regress
from . import LATENT_SIZE
from .features import Cosines

SPREAD = 3.0
"""The RMS distance of a type's latents from their mean."""

_COMPONENTS = 56  # of a group of cosines, for the regression that weighs the groups
_LEVELLED = 0.75  # how far each cosine is scaled to the same variance: 1 would be wholly
_WEIGHTS_WITHOUT_AGE = (0.4, 0.9, 0.4, 0.4)  # the cosines' two groups, the measures, and `before`
_LEAST_WEIGHT = 0.05  # of a group beside the strongest, so that the latent still describes it
# What a day that is lost to faintness costs, against a day of plain error: in each, and on average.
_STEADY_EACH, _STEADY_MEAN = 0.1, 4.0
_LEAST_IMITATED = 30


class Encoder(NamedTuple):
    """From features to the mean of the posterior."""

    matrix: Array
    centre: Array

    def __call__(self, features: Array) -> Array:
        return (features - self.centre) @ self.matrix


def fit_encoder(heard: Array, faint: Array, ages: Array, before: Array | None = None) -> Encoder:
    """The features of one type's renditions are its `Cosines`, and then the measures.

    `faint` has the same renditions as a quieter bird would have sung them. `ages` may be all NaN.
    `before` is from `imitate`: it keeps in the latent what an earlier bundle had found.
    """
    centre = heard.mean(axis=0)
    centred = heard - centre
    parts = _bases(centred)
    if before is not None:
        parts.append(before[:, None] / ((centred @ before).std() + 1e-9))
    basis = np.column_stack(parts)
    groups = np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])
    x, shifts = centred @ basis, (faint - heard) @ basis
    usual = shifts.mean(axis=0)
    unsteady = _STEADY_EACH * shifts.T @ shifts + _STEADY_MEAN * len(x) * np.outer(usual, usual)

    if np.isfinite(ages).sum() >= LEAST_RENDITIONS:
        _, weights, information = regress(x, ages, groups, unsteady)
        weights = np.maximum(weights, _LEAST_WEIGHT * weights.max())
    else:
        weights, information = np.take(_WEIGHTS_WITHOUT_AGE, groups), 10 / len(x)
    noises, axes = np.linalg.eigh(information * unsteady * np.outer(weights, weights))
    whiten = weights[:, None] * axes / np.sqrt(1 + noises.clip(0))
    matrix = whiten @ _posterior_mean(x @ whiten)
    return Encoder(basis @ matrix * SPREAD / _spread(x @ matrix), centre)


def imitate(features: Array, scores: Array) -> Array | None:
    """Weights that give another model's scores from these features, if there are enough to tell."""
    if len(scores) < _LEAST_IMITATED:
        return None
    basis = np.column_stack(_bases(features - features.mean(axis=0), Cosines.size))
    ridge = RidgeCV(np.geomspace(1e-6, 1, 13) * len(scores)).fit(features @ basis, scores)
    return np.asarray(basis @ ridge.coef_)


def _bases(centred: Array, components: int = _COMPONENTS) -> list[Array]:
    """For each group of cosines and for the measures, a map to columns whose variances add to 1."""
    cosines, measures = np.split(centred, [Cosines.size], axis=1)
    levelled = Cosines.smoothness() / (cosines.std(axis=0) + 1e-3) ** _LEVELLED
    scales = np.diag(np.r_[levelled, 1 / (measures.std(axis=0) + 1e-6)])
    bases = []
    for terms in Cosines.groups():
        x = cosines[:, terms] * levelled[terms]
        bases.append(scales[:, terms] @ np.linalg.eigh(x.T @ x)[1][:, -components:])
    return [basis / _spread(centred @ basis) for basis in (*bases, scales[:, Cosines.size :])]


def _posterior_mean(x: Array) -> Array:
    """The encoder of probabilistic PCA, for data whose noise is the same in every direction.

    The bound is the same for any rotation of the latent. This one shares each principal axis
    equally among the latents, so that a user who standardises them does not blow up the faint axes.
    """
    variances, axes = np.linalg.eigh(x.T @ x / len(x))
    kept, noise = variances[-LATENT_SIZE:], max(variances[:-LATENT_SIZE].mean(), 0)
    shrinkage = (1 - noise / kept.clip(1e-12)).clip(0)
    return np.asarray(axes[:, -LATENT_SIZE:] * shrinkage @ hadamard(LATENT_SIZE))


def _spread(x: Array) -> float:
    return float(np.sqrt(x.var(axis=0).sum())) or 1.0
