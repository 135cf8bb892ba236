"""A small VAE for song of any type or bird: a 4 × 4 stem and three stride-2 convolutions."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from rig.ear.picture import BANDS, COLUMNS

from . import LATENT_SIZE
from .device import learning

_PIXEL_VARIANCE = 0.01
_SHRINK = 32  # the stem's stride of 4, then three of 2


class Vae(nn.Module):
    def __init__(self, latent_size: int = LATENT_SIZE) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            nn.Conv2d(1, 16, 4, stride=4),
            nn.ReLU(),
            nn.Conv2d(16, 32, 3, stride=2, padding=1),
            nn.ReLU(),
            nn.Conv2d(32, 48, 3, stride=2, padding=1),
            nn.ReLU(),
            nn.Conv2d(48, 64, 3, stride=2, padding=1),
            nn.ReLU(),
            nn.Flatten(),
        )
        width = 64 * (COLUMNS // _SHRINK) * (BANDS // _SHRINK)
        self.mean = nn.Linear(width, latent_size)
        self.log_variance = nn.Linear(width, latent_size)
        self.decoder = nn.Sequential(
            nn.Linear(latent_size, 128), nn.ReLU(), nn.Linear(128, COLUMNS * BANDS)
        )
        for layer in self.trunk:
            if isinstance(layer, nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight)
        nn.init.constant_(self.log_variance.bias, -5)  # or noise drowns the first steps

    def forward(self, pixels: Tensor) -> Tensor:
        latent: Tensor = self.mean(self.trunk(pixels[:, None]))
        return latent

    def fit(self, batches: Iterable[tuple[Tensor, Tensor]], steps: int, rate: float) -> None:
        """Each of so many batches has pictures to see, and those to draw from them."""
        with learning(self) as device:
            optimizer = torch.optim.Adam(self.parameters(), fused=True)
            schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, rate, steps, pct_start=0.1)
            for seen, wanted in batches:
                optimizer.zero_grad()
                self.loss(seen.to(device).float(), wanted.to(device).float()).backward()
                optimizer.step()
                schedule.step()

    def loss(self, pixels: Tensor, wanted: Tensor) -> Tensor:
        """The negative evidence bound, per picture, of drawing `wanted` from `pixels`."""
        hidden = self.trunk(pixels[:, None])
        mean, log_variance = self.mean(hidden), self.log_variance(hidden)
        drawn = self.decoder(mean + torch.randn_like(mean) * (log_variance / 2).exp())
        error = nn.functional.mse_loss(drawn, wanted.flatten(1), reduction="sum") / _PIXEL_VARIANCE
        divergence = (mean.square() + log_variance.exp() - log_variance - 1).sum()
        loss: Tensor = (error + divergence) / (2 * len(pixels))
        return loss
