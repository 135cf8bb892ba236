"""What the loop listens to: samples, with notes on how they relate to the world's time."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Protocol

from rig.units import Samples


@dataclass(frozen=True, slots=True)
class Anchor:
    """Ties the sample clock to the local time, from sample `at` on."""

    at: int
    time: str  # ISO 8601; empty for a recording whose time is not known
    source: str  # the file or the sound card
    broken: bool  # what follows does not continue what came before
    lost_ms: float = 0.0  # audio that should have come in between

    def time_at(self, sample: int, rate: int) -> datetime | None:
        if not self.time:
            return None
        since = timedelta(seconds=(sample - self.at) / rate)
        return datetime.fromisoformat(self.time).replace(tzinfo=None) + since


@dataclass(frozen=True, slots=True)
class Dropout:
    """The sound card reported that it lost a few samples here."""

    at: int


@dataclass(frozen=True, slots=True)
class Mask:
    """Samples, not yet heard, that hold sound of our own."""

    start: int
    stop: int


@dataclass(frozen=True, slots=True)
class VirtualSound(Mask):
    """Noise from a virtual speaker. The ear hears it, but it is not in the recording."""

    level_db: float  # RMS, relative to full scale


@dataclass(frozen=True, slots=True)
class Spoiled:
    """Samples of an exported recording that were under a stimulus, or damaged, in its session."""

    start: int
    stop: int


class Gaps:
    """Follows a feed's anchors, to tell how much time passed while the sample clock stood still."""

    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._last: Anchor | None = None

    def before(self, anchor: Anchor) -> int:
        """In samples. A recording whose time is not known follows the last one at once."""
        last, self._last = self._last, anchor
        if not (last and anchor.broken):
            return 0
        if anchor.lost_ms:
            return round(anchor.lost_ms * self._rate / 1000)
        ended, begins = (each.time_at(anchor.at, self._rate) for each in (last, anchor))
        return (
            max(0, round((begins - ended).total_seconds() * self._rate)) if ended and begins else 0
        )


Piece = Samples | Anchor | Dropout | Mask | Spoiled


class Feed(Protocol):
    rate: int

    @property
    def trouble(self) -> str | None:
        """What is wrong with the audio now, in words for the user."""

    def __iter__(self) -> Iterator[Piece]:
        """Begins with an anchor. Yields an empty block rather than keep the loop waiting."""

    def sample_at(self, ns: int) -> int:
        """The sample that arrives at this `time.perf_counter_ns()`."""
