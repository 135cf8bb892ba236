"""The segmenter's network in torch, to be trained. `rig.ear.segmenter.network` runs it."""

from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import Tensor, nn

from rig.ear.segmenter.bands import FEATURES
from rig.ear.segmenter.network import CHANNELS, DILATIONS, LAGS, SHAPE, TAPS, Weights

from .scenes import Scene

_BATCH = 6
_NEW_SCENES, _KEPT_SCENES = 3, 1500  # a step, and in all: making one costs as much as learning it


class SegmenterNetwork(nn.Module):
    def __init__(self, weights: Weights | None = None) -> None:
        super().__init__()
        fresh = torch.randn(SHAPE) / (2 * TAPS * CHANNELS) ** 0.5
        fresh[:, -1] = fresh[0, FEATURES:] = 0
        fresh[0] *= 3
        start = fresh if weights is None else torch.tensor(weights)
        self.kernels = nn.ParameterList(layer[:-1].clone() for layer in start)
        self.biases = nn.Parameter(start[:, -1].clone())

    def forward(self, features: Tensor) -> Tensor:
        """Log odds by scene, frame and lag."""
        (kernel, bias), *middle, last = zip(self.kernels, self.biases, strict=True)
        hidden = nn.functional.linear(features, kernel[:FEATURES].T, bias)
        for layer, dilation in zip(middle, DILATIONS, strict=False):
            hidden = hidden + _convolved(hidden, *layer, dilation).relu()
        return _convolved(hidden, *last, DILATIONS[-1])

    def weights(self) -> Weights:
        """As they will be stored."""
        layers = torch.cat([torch.stack([*self.kernels]), self.biases[:, None]], 1)
        return layers.detach().half().float().numpy()

    def learn(
        self, draw: Callable[[], Scene], steps: Iterable[int], count: int, rate: float
    ) -> None:
        """Take `count` steps on scenes from `draw`. `steps` counts them, and may show progress."""
        optimizers = [
            torch.optim.Muon(self.kernels, rate, 0.03, 0.9, adjust_lr_fn="match_rms_adamw"),
            torch.optim.Adam([self.biases], rate),
        ]
        scenes = [draw() for _ in range(_BATCH)]
        for step in steps:
            scenes = scenes[-_KEPT_SCENES:] + [draw() for _ in range(_NEW_SCENES)]
            old = torch.randint(len(scenes), (_BATCH - _NEW_SCENES,)).tolist()
            self.zero_grad()
            self._loss([*scenes[-_NEW_SCENES:], *(scenes[row] for row in old)]).backward()
            nn.utils.clip_grad_norm_(self.parameters(), 1.0)
            for optimizer in optimizers:
                optimizer.param_groups[0]["lr"] = rate * min((step + 1) / 20, 1 - step / count)
                optimizer.step()

    def _loss(self, scenes: list[Scene]) -> Tensor:
        def by_lag(rows: list[np.ndarray]) -> Tensor:
            padded = nn.functional.pad(torch.from_numpy(np.stack(rows)), (LAGS - 1, 0))
            return padded.unfold(1, LAGS, 1).flip(2)

        odds = self(torch.from_numpy(np.stack([each.features for each in scenes])))
        sounding = by_lag([each.sounding for each in scenes])
        # The short lags count most, since they decide how soon an edge is known.
        weights = by_lag([each.weights for each in scenes]) * (0.4 + 2 * 0.85 ** torch.arange(LAGS))
        return nn.functional.binary_cross_entropy_with_logits(odds, sounding, weights)


def _convolved(hidden: Tensor, kernel: Tensor, bias: Tensor, dilation: int) -> Tensor:
    # As a picture one row high with its channels last, for which torch has its quickest kernels.
    kernel = kernel.view(TAPS, CHANNELS, 1, CHANNELS).permute(3, 1, 2, 0)
    past = nn.functional.pad(hidden, (0, 0, (TAPS - 1) * dilation, 0))[:, None].permute(0, 3, 1, 2)
    out = nn.functional.conv2d(past, kernel, bias, dilation=(1, dilation))
    return out.permute(0, 2, 3, 1)[:, 0]
