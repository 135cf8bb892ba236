"""Whether his song is leaving his model behind."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from rig.ear.heard import OTHER
from rig.monitor.day import Day, Stint
from rig.session.events import Table, select

MUCH_OTHER = 0.2
TELLING_SYLLABLES = 50


@dataclass(frozen=True)
class Drift:
    syllables: int
    other: float  # their share that is of no known type
    distance: float  # the median; 1 is the 95th percentile of the training song
    predicted_age: float  # the median
    bundle: str
    left_out: int  # under our own sound, or cut off

    @classmethod
    def of(cls, day: Day) -> Self | None:
        """By the model that was in use at the day's end."""
        return next(reversed(cls.by_bundle(day)), None)

    @classmethod
    def by_bundle(cls, day: Day) -> list[Self]:
        """In the order in which they were last used."""
        heard, found = day.gathered(_in_song), []
        for bundle in reversed(dict.fromkeys(heard["bundle"][::-1].tolist())):
            own = heard["bundle"] == bundle
            sung = select(heard, own & ~heard["masked"] & ~heard["cut"])
            if count := len(sung["bundle"]):
                distance, age = (_median(sung[column]) for column in ("distance", "predicted_age"))
                other = float(np.mean(sung["syllable"] == OTHER))
                found.append(cls(count, other, distance, age, bundle, int(own.sum()) - count))
        return found

    def worry(self) -> str:
        if self.syllables < TELLING_SYLLABLES or not (self.other > MUCH_OTHER or self.distance > 1):
            return ""
        far = f", and its median distance is {self.distance:.2f}" * (self.distance > 1)
        return (
            f"His song has drifted from his model: {self.other:.0%} of it is of no known type{far}."
            " Train again on his latest days."
        )


def _in_song(stint: Stint) -> Table:
    """The renditions that a model scored while song was under way."""
    columns = ("at", "syllable", "predicted_age", "distance", "bundle", "masked", "cut")
    sounds = stint.table("renditions", *columns)
    scored = sounds["bundle"] != ""
    return select(sounds, scored & np.isin(sounds["at"], stint.table("song", "at")["at"]))


def _median(values: NDArray[np.float64]) -> float:
    known = values[np.isfinite(values)]
    return float(np.median(known)) if len(known) else np.nan
