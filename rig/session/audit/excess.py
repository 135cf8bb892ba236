"""Telling a lasting trouble from a run of bad luck."""

from collections import Counter


class Excess:
    """Counts the bad cases beyond a tolerated share: a cumulative-sum (CUSUM) control chart.

    Each bad case adds `1 - tolerated` to the sum, each good one takes `tolerated` from it, and the
    sum stays between 0 and `limit`. Trouble begins at `limit` and ends at 0, so it does not
    flicker. The chance of a false alarm falls exponentially with `limit`.
    """

    def __init__(self, tolerated: float, limit: float, least_s: float = 0.0) -> None:
        """Trouble must also have lasted `least_s`: the syllables of a bout go wrong together."""
        self._tolerated, self._limit, self._least_s = tolerated, limit, least_s
        self.clear()

    def clear(self) -> None:
        self.trouble: str | None = None
        self._sum = self._since_s = 0.0
        self._cases = 0
        self._bad: Counter[str] = Counter()

    def add(self, now_s: float, bad: str | None) -> None:
        """`bad` is None for a good case. Otherwise it is the end of a sentence that begins
        "12 of the last 14", and the commonest of these becomes the trouble."""
        if not self._cases:
            self._since_s = now_s
        self._cases += 1
        self._sum = min(self._sum + bool(bad) - self._tolerated, self._limit)
        if self._sum <= 0:
            self.clear()
        elif bad and not self.trouble:
            self._bad[bad] += 1
            if self._sum >= self._limit and now_s - self._since_s >= self._least_s:
                [(words, count)] = self._bad.most_common(1)
                self.trouble = f"{count} of the last {self._cases} {words}"
