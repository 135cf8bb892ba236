"""Brudner's (2021) predicted age: for each type, a tanh network of 16, 8 and 4 units on the latent.

It is fitted by Bayesian regularisation (Foresee and Hagan 1997): Levenberg-Marquardt steps on the
squared error plus a weight penalty, whose strength the evidence sets anew after each step.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from .regression import LEAST_RENDITIONS

_HIDDEN = (16, 8, 4)

Layers = list[Tensor]
"""Each is by input and output, with the biases as its last row."""


class AgeNetworks(nn.Module):
    def __init__(self, examples: Sequence[tuple[Tensor, Tensor]], steps: int) -> None:
        """`examples` has each type's latents and their ages. A type with too few gets NaN."""
        super().__init__()
        fits = zip(*(_fit(x.double(), ages.double(), steps) for x, ages in examples), strict=True)
        layers = [torch.stack(layer).float() for layer in fits]
        self.weights = nn.ParameterList(layer[:, :-1].clone() for layer in layers)
        self.biases = nn.ParameterList(layer[:, -1:].clone() for layer in layers)

    def forward(self, latent: Tensor, kinds: Tensor) -> Tensor:
        x = latent[:, None]
        for depth, (weights, biases) in enumerate(zip(self.weights, self.biases, strict=True)):
            x = (x.tanh() if depth else x) @ weights[kinds] + biases[kinds]
        return x.flatten()


def _fit(latents: Tensor, ages: Tensor, steps: int) -> Layers:
    shapes = [(ins + 1, outs) for ins, outs in pairwise((latents.shape[1], *_HIDDEN, 1))]
    if len(ages) < LEAST_RENDITIONS:
        return [torch.full(shape, torch.nan, dtype=torch.double) for shape in shapes]

    def layers_of(weights: Tensor) -> Layers:
        parts = weights.split([ins * outs for ins, outs in shapes])
        return [part.view(shape) for part, shape in zip(parts, shapes, strict=True)]

    (x, middle, reach), (y, middle_age, age_reach) = _to_unit(latents), _to_unit(ages)
    weights = torch.cat([torch.randn(ins * outs) / ins**0.5 for ins, outs in shapes]).double()
    eye, penalty, damping = torch.eye(len(weights)).double(), 0.1, 1.0
    for _ in range(steps):
        said, slopes = _with_slopes(layers_of(weights), x)
        curvature, errors = slopes.T @ slopes + penalty * eye, y - said
        cost, pull = errors @ errors + penalty * weights @ weights, slopes.T @ errors
        while damping < 1e10:
            trial = weights + torch.linalg.solve(
                curvature + damping * eye, pull - penalty * weights
            )
            errors = y - _outputs(layers_of(trial), x)[-1][:, 0]
            if errors @ errors + penalty * trial @ trial < cost:
                break
            damping *= 10
        else:
            break
        weights, damping = trial, damping / 10
        determined = len(weights) - penalty * torch.linalg.inv(curvature).trace()
        noise = errors @ errors / (len(y) - determined).clamp(min=1)
        penalty = max(float(noise * determined / (weights @ weights + 1e-12)), 1e-6)

    first, *rest, last = layers_of(weights)
    first[:-1] /= reach[:, None]
    first[-1] -= middle @ first[:-1]
    last *= age_reach
    last[-1] += middle_age
    return [first, *rest, last]


def _to_unit(values: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Scaled to run from -1 to 1, with the middle and the half range that did it."""
    low, high = values.aminmax(dim=0)
    middle, reach = (low + high) / 2, ((high - low) / 2).clamp(min=1e-3)
    return (values - middle) / reach, middle, reach


def _outputs(layers: Layers, x: Tensor) -> list[Tensor]:
    outputs = [x]
    for layer in layers:
        sums = outputs[-1] @ layer[:-1] + layer[-1]
        outputs.append(sums if layer is layers[-1] else sums.tanh())
    return outputs


def _with_slopes(layers: Layers, x: Tensor) -> tuple[Tensor, Tensor]:
    """Each answer, and its derivative by each weight."""
    *inputs, said = _outputs(layers, x)
    ones = back = torch.ones_like(said)
    slopes = []
    for layer, seen in zip(layers[::-1], inputs[::-1], strict=True):
        slopes.append((torch.cat([seen, ones], 1)[:, :, None] * back[:, None]).flatten(1))
        back = back @ layer[:-1].T * (1 - seen.square())
    return said[:, 0], torch.cat(slopes[::-1], 1)
