"""Predicted age for one syllable type: a weighted sum of its latents, in true days.

Plain regression of age on the latent levels off at the last training day, since no rendition,
however mature, was sung later; and a live bird's renditions lie just there. So the sum is fitted as
a truncated regression, which asks only *which of the recorded ages* a rendition came from:

    p(age | latent) ∝ share(age) exp(age * weights·latent + a age + b age²)

The sum is then scaled so that its mean follows the true age. A least-squares fit would instead draw
every answer towards the mean training age, and tomorrow's song would read days too young.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

LEAST_RENDITIONS = 5

_BOUTS_A_DAY = 24 * 12
_AGES = 30  # points on which the likelihood is normalised
_ROUNDS = 12
_FOLDS = 5
_MOST_FITTED = 20_000
# Development slows down, and the score is used after the last day, so recent days count for more.
# A day's weight falls by e in this many days: for the scale, and for the offset.
_SCALE_DAYS, _OFFSET_DAYS = 12.0, 4.0


class AgeModel(NamedTuple):
    weights: Array
    bias: float  # NaN if there were too few renditions

    def __call__(self, latents: NDArray[np.floating]) -> Array:
        return np.asarray(np.einsum("ij,j", latents, self.weights) + self.bias)  # makes no copy


class Regression(NamedTuple):
    weights: Array
    prior_sds: Array  # of each weight, as the evidence set it for its group
    information: float  # the likelihood's curvature, for each unit of squared sum


def bouts_of(ages: NDArray[np.floating]) -> Array:
    """Renditions in the same five minutes are too alike to count apart."""
    return np.asarray(np.floor(ages.astype(float) * _BOUTS_A_DAY))


def fit_age(latents: NDArray[np.floating], ages: Array) -> AgeModel:
    """The one age model, of bundles and of the analyses that refit it."""
    if len(ages) < LEAST_RENDITIONS:
        return AgeModel(np.zeros(latents.shape[1]), np.nan)
    step = len(ages) // _MOST_FITTED + 1
    latents, ages = latents[::step].astype(float), ages[::step]
    centre = latents.mean(axis=0)
    spread = np.sqrt(latents.var(axis=0).sum()) + 1e-12
    x = (latents - centre) / spread
    weights = _direction(x, ages)

    # A fit follows the ages that it saw better than new ones, so the scale is cross-validated.
    folds, unseen = _folds(ages), x @ weights
    for held in (folds == fold for fold in np.unique(folds)):
        if (~held).sum() >= LEAST_RENDITIONS:
            unseen[held] = x[held] @ _direction(x[~held], ages[~held])
    before = ages.max() - ages
    slope, error = line(ages, unseen, np.exp(-before / max(_SCALE_DAYS, before.max() / 3)))
    scale = 1 / max(slope, 2 * error, 1e-9)  # finite and positive, even where age does not show
    offset = np.average(ages - scale * (x @ weights), weights=np.exp(-before / _OFFSET_DAYS))
    weights = weights * scale / spread
    return AgeModel(weights, float(offset - centre @ weights))


def line(x: Array, y: Array, weights: Array) -> tuple[float, float]:
    """The slope of a weighted least-squares line, and its standard error."""
    x, y = (values - np.average(values, weights=weights) for values in (x, y))
    leverage = weights * x / ((weights * x) @ x + 1e-12)
    slope = float(leverage @ y)
    return slope, float(np.linalg.norm(leverage * (y - slope * x)))


def _folds(ages: Array) -> NDArray[np.int64]:
    """Of whole days where there are enough, since a day's renditions share more than their age."""
    units = (np.floor(ages), bouts_of(ages), np.arange(len(ages)))
    unit = next(each for each in units if len(np.unique(each)) >= _FOLDS)
    return np.asarray(np.unique(unit, return_inverse=True)[1] % _FOLDS)


def _direction(x: Array, ages: Array) -> Array:
    """Weights whose sum rises by 1 a day, in these very renditions."""
    weights = regress(x, ages, np.zeros(x.shape[1], np.int64)).weights
    return weights / max(line(ages, x @ weights, np.ones(len(ages)))[0], 1e-12)


def regress(
    x: Array, ages: Array, groups: NDArray[np.int64], penalty: Array | None = None
) -> Regression:
    """The truncated regression, by Newton's method. The columns of `x` should be centred.

    Each group of columns has a Gaussian prior, whose width the evidence sets anew at each step
    (MacKay's method). `penalty` is a quadratic form of the weights, added to the squared error.
    """
    ages = (ages - ages.mean()) / (ages.std() + 1e-9)
    grid = np.quantile(ages, (np.arange(_AGES) + 0.5) / _AGES)
    ages = grid[np.abs(ages[:, None] - grid).argmin(axis=1)]
    x = np.pad(x, ((0, 0), (0, 1)), constant_values=1)  # theta is the weights, then a, then b
    extra = 0.0 if penalty is None else np.pad(penalty, (0, 2))

    def misfit(theta: Array) -> tuple[float, Array]:
        """The negative log likelihood, and each rendition's first four moments of age."""
        sums = x @ theta[:-1]
        logits = sums[:, None] * grid + theta[-1] * grid**2
        odds = np.exp(logits - (highest := logits.max(axis=1, keepdims=True)))
        totals = odds @ grid[:, None] ** np.arange(5)
        own = sums @ ages + theta[-1] * ages @ ages
        return np.log(totals[:, 0]).sum() + highest.sum() - own, totals[:, 1:].T / totals[:, 0]

    theta, precision = np.zeros(len(groups) + 2), np.r_[np.full(len(groups), 0.1), 0.01, 0.01]
    cost, moments = misfit(theta)
    for _ in range(_ROUNDS):
        m1, m2, m3, m4 = moments
        variance, cross = m2 - m1**2, x.T @ (m3 - m1 * m2)
        prior = np.diag(precision) + variance.mean() * extra
        hessian = np.block([[(x.T * variance) @ x, cross[:, None]], [cross, np.sum(m4 - m2**2)]])
        covariance = np.linalg.inv(hessian + prior)
        step = covariance @ (np.r_[x.T @ (ages - m1), np.sum(ages**2 - m2)] - prior @ theta)
        to_beat = cost + theta @ prior @ theta / 2 + 1e-6
        while True:
            cost, moments = misfit(tried := theta + step)
            if not cost + tried @ prior @ tried / 2 > to_beat:
                break
            step /= 2
        theta = tried
        # The small terms keep every prior open, so that even a useless model's answers vary.
        determined = np.bincount(groups, 1 - (precision * np.diag(covariance))[:-2]) + 0.1
        precision[:-2] = (determined / (np.bincount(groups, theta[:-2] ** 2) + 1e-4))[groups]
    return Regression(theta[:-2], precision[:-2] ** -0.5, max(float(variance.mean()), 0))
