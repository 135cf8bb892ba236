"""What the ear reports.

Times are sample counts. An event's `at` is the number of samples that it needed: it comes out of
the very call that brings the count to `at` or past it, whatever the block size.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from rig.units import Samples

OTHER = "other"
"""The name of any sound that is not one of the bird's song syllables."""

SONG, NOT_SONG = 0.5, -1.0
"""The least `song_score` of song, and that of noise, our own sound or a neighbour's voice."""

EARLIEST_MS, LATEST_MS = 5, 500
"""The times after an onset at which an early answer can be had."""


@dataclass(frozen=True, slots=True)
class Song:
    """Song is under way. Repeated at each further syllable for as long as that holds."""

    at: int
    bout: int


@dataclass(frozen=True, slots=True)
class Early:
    """The early answer, given `at_ms` after the onset of a sound that is still sounding."""

    at: int
    onset: int
    bout: int
    at_ms: float
    syllable: str
    predicted_age: float  # NaN without an age model, and for `other`
    masked: bool  # our own sound was in what the answer heard
    sound: Samples = field(compare=False, repr=False)  # from `onset` to `at`


@dataclass(frozen=True, slots=True)
class Rendition:
    """One sound, with its final answer and the first of its early ones."""

    at: int
    onset: int
    offset: int
    bout: int
    syllable: str
    predicted_age: float  # NaN without an age model, and for `other`
    loudness_db: float  # RMS, relative to full scale
    masked: bool  # our own sound overlaps it
    cut: bool  # the audio began or broke off inside it
    bundle: str  # the id of the bundle that scored it; empty without one
    latent: NDArray[np.float32] = field(compare=False, repr=False)  # empty without a bundle
    sound: Samples = field(compare=False, repr=False)  # from `onset` to `offset`
    early_at: int = -1  # -1 where there was no early answer
    early_syllable: str = ""
    early_age: float = float("nan")
    distance: float = float("nan")  # from his song: 1 is the 95th percentile of held-out syllables
    song_score: float = float("nan")  # from 0 to 1: how sure it is that he is singing
    picture_us: float = field(default=0.0, compare=False)
    model_us: float = field(default=0.0, compare=False)

    @property
    def best_name(self) -> str:
        """Our own sound spoils the final answer, but the early one may have come before it."""
        return (self.early_syllable or OTHER) if self.masked else self.syllable


Heard = Song | Early | Rendition
