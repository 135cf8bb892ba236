"""What the conditional VAE sees of a rendition: its spectrogram, and a few acoustic measures."""

import numpy as np
import torch
from scipy import fft
from torch import Tensor, nn

from rig.ear.picture import BANDS, COLUMNS

_IN_TIME, _IN_FREQUENCY = 8, 32  # cosines kept each way
_FLOOR, _LOG_RANGE = 0.02, 8  # a pixel is log(1 + power / 0.02) / 8, where the mean power is 1
_DEEP_FLOOR = 1e-5  # of the mean power
_SMOOTH_TIME, _SMOOTH_FREQUENCY = 3, 10  # the cosines at which the prior begins to fall


class Cosines(nn.Module):
    """The low terms of the log spectrogram's two-dimensional cosine transform.

    Syllables are named from a spectrogram that is black from 17 dB under its mean. Quiet parts
    change with age as well, so here its floor is taken down to 50 dB under the mean.
    """

    size = _IN_TIME * _IN_FREQUENCY
    in_time: Tensor
    in_frequency: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("in_time", _cosines(_IN_TIME, COLUMNS))
        self.register_buffer("in_frequency", _cosines(_IN_FREQUENCY, BANDS).T.contiguous())

    def forward(self, pixels: Tensor) -> Tensor:
        log_power = ((pixels * _LOG_RANGE).exp() + (_DEEP_FLOOR / _FLOOR - 1)).log()
        return (self.in_time @ log_power @ self.in_frequency).flatten(1)

    @staticmethod
    def smoothness() -> np.ndarray:
        """A weight for each term. Fine detail is more often chance than a lasting change."""
        time, frequency = np.indices((_IN_TIME, _IN_FREQUENCY)).reshape(2, -1)
        detail = (time / _SMOOTH_TIME) ** 2 + (frequency / _SMOOTH_FREQUENCY) ** 2
        return np.asarray((1 + detail) ** -1.25)

    @staticmethod
    def groups() -> list[np.ndarray]:
        """The terms of the loudness contour, and the rest, among which those few would be lost."""
        contour = np.arange(Cosines.size) % _IN_FREQUENCY == 0
        return [np.flatnonzero(contour), np.flatnonzero(~contour)]


def _cosines(count: int, length: int) -> Tensor:
    return torch.tensor(fft.dct(np.eye(length), axis=0, norm="ortho")[:count]).float()
