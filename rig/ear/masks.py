"""Which samples hold sound that we played."""

import heapq

from rig.units import Samples


class Masks:
    def __init__(self) -> None:
        self._coming: list[tuple[int, int]] = []  # a heap of start and stop
        self._heard: list[tuple[int, int]] = []

    def add(self, start: int, stop: int) -> None:
        if start < stop:
            heapq.heappush(self._coming, (start, stop))

    def first_piece(self, block: Samples, count: int) -> tuple[Samples, bool]:
        """A block that follows `count` samples, up to a mask's edge, and whether that is masked."""
        while self._coming and self._coming[0][1] <= count:
            heapq.heappop(self._coming)
        if not self._coming:
            return block, False
        start, stop = self._coming[0]
        if count < start:
            return block[: start - count], False
        piece = block[: stop - count]
        first = self._heard.pop()[0] if self._heard and self._heard[-1][1] == count else count
        self._heard.append((first, count + len(piece)))
        return piece, True

    def touch(self, start: int, stop: int) -> bool:
        """Whether any of these samples was masked as it was heard. `start` must never go back."""
        while self._heard and self._heard[0][1] <= start:
            del self._heard[0]
        return bool(self._heard) and self._heard[0][0] < stop
