"""Where a VAE is trained."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn


@contextmanager
def learning(network: nn.Module) -> Iterator[torch.device]:
    """On a GPU if there is one. Afterwards the network is on the CPU, ready to answer."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network.to(device).train()
    yield device
    network.cpu().eval().zero_grad()
