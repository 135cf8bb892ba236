"""The VAE of Goffinet et al. (2021), as Brudner (2021) used it. Its layers have AVA's names."""

import io
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from ..progress import Progress
from ..views import Pictures, Views
from . import LATENT_SIZE
from .device import learning

VAE_WEIGHTS = "vae.npz"
BATCH = 64

_CHANNELS = (1, 8, 8, 16, 16, 24, 24, 32)
_CORE = (32, 16, 16)
_PIXEL_VARIANCE = 0.1


class ThesisVae(nn.Module):
    """Called on AVA's spectrogram, it gives the latent: the mean of the posterior."""

    def __init__(self, latent_size: int = LATENT_SIZE) -> None:
        super().__init__()
        self.latent_size = latent_size
        layers: dict[str, nn.Module] = {}
        for stage, (outer, inner) in enumerate(pairwise(_CHANNELS), 1):
            stride = 2 - stage % 2
            layers[f"bn{stage}"] = nn.BatchNorm2d(outer)
            layers[f"conv{stage}"] = nn.Conv2d(outer, inner, 3, stride, 1)
            layers[f"bn{15 - stage}"] = nn.BatchNorm2d(inner)
            layers[f"convt{8 - stage}"] = nn.ConvTranspose2d(inner, outer, 3, stride, 1, stride - 1)
        layers |= {"fc1": nn.Linear(8192, 1024), "fc2": nn.Linear(1024, 256)}
        for head in "123":
            layers |= {f"fc3{head}": nn.Linear(256, 64), f"fc4{head}": nn.Linear(64, latent_size)}
        for number, widths in enumerate(pairwise((latent_size, 64, 256, 1024, 8192)), 5):
            layers[f"fc{number}"] = nn.Linear(*widths)
        self.layers = nn.ModuleDict(layers)
        self.eval()

    def forward(self, picture: Tensor) -> Tensor:
        return self._head(1, self._trunk(picture))

    def redraw(self, pictures: Pictures) -> tuple[Tensor, Tensor]:
        picture = pictures.ava.float()
        return picture, self._decode(self(picture))

    def learn(self, views: Views, steps: int, progress: Progress) -> None:
        with learning(self) as device:
            optimizer = torch.optim.Adam(self.parameters(), 1e-3, fused=True)
            batches = _epochs(len(views))
            for _ in progress.each(f"Training the VAE on {len(views):,} sounds", range(steps)):
                optimizer.zero_grad()
                self._loss(views.heard.ava[next(batches)].to(device).float()).backward()
                optimizer.step()

    def weights(self) -> bytes:
        """As plain arrays. Half precision is enough to learn on from, and halves a bundle."""
        content, state = io.BytesIO(), self.state_dict().items()
        np.savez(content, **{name: (x.half() if x.ndim > 1 else x).numpy() for name, x in state})
        return content.getvalue()

    def load(self, weights: bytes) -> None:
        with np.load(io.BytesIO(weights)) as arrays:
            self.load_state_dict({name: torch.from_numpy(arrays[name]) for name in arrays})

    def _loss(self, picture: Tensor) -> Tensor:
        """The negative evidence bound, less constants. The covariance is uu' + diag(d)."""
        hidden = self._trunk(picture)
        mean, u, log_d = (self._head(head, hidden) for head in (1, 2, 3))
        noise = u * torch.randn_like(u[:, :1]) + (log_d / 2).exp() * torch.randn_like(u)
        error = (self._decode(mean + noise) - picture).square().sum() / _PIXEL_VARIANCE
        log_volume = log_d.sum() + (u.square() / log_d.exp()).sum(1).log1p().sum()
        return (error + (mean + noise).square().sum() - log_volume) / 2

    def _trunk(self, picture: Tensor) -> Tensor:
        x = picture[:, None]
        for stage in range(1, 8):
            x = self.layers[f"conv{stage}"](self.layers[f"bn{stage}"](x)).relu()
        return self._dense(x.flatten(1), 1, 2)

    def _head(self, head: int, hidden: Tensor) -> Tensor:
        answer: Tensor = self.layers[f"fc4{head}"](self._dense(hidden, 30 + head))
        return answer

    def _decode(self, latent: Tensor) -> Tensor:
        x = self._dense(latent, 5, 6, 7, 8).view(-1, *_CORE)
        for stage in range(1, 8):
            x = self.layers[f"convt{stage}"](self.layers[f"bn{7 + stage}"](x))
            x = x.relu() if stage < 7 else x
        return x[:, 0]

    def _dense(self, x: Tensor, *numbers: int) -> Tensor:
        for number in numbers:
            x = self.layers[f"fc{number}"](x).relu()
        return x


def _epochs(count: int) -> Iterator[Tensor]:
    while True:
        yield from torch.randperm(count).split(BATCH)
