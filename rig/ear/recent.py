"""The last few seconds of audio."""

import numpy as np

from rig.units import Samples


class Recent:
    """Holds at least the `size` samples that came before the latest block."""

    def __init__(self, size: int) -> None:
        """No block may be longer than `size`."""
        self._samples = np.zeros(8 * size, np.int16)
        self._size, self._first, self._length = size, 0, 0

    def add(self, block: Samples) -> None:
        if self._length + len(block) > len(self._samples):
            dropped = self._length - self._size
            self._samples[: self._size] = self._samples[dropped : self._length]
            self._first, self._length = self._first + dropped, self._size
        self._samples[self._length : self._length + len(block)] = block
        self._length += len(block)

    def between(self, start: int, stop: int) -> Samples:
        """A copy. Times count from the first sample that was added."""
        return self._samples[start - self._first : stop - self._first].copy()
