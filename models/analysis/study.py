"""One bird's song as the tables that every analysis reads."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rig.ear.bundle import Bundle

Array = NDArray[np.float64]


@dataclass(frozen=True)
class LeftOut:
    what: str  # renditions, decisions, ...
    count: int
    of: int
    why: str

    def __str__(self) -> str:
        share = f"{self.count / self.of:.0%}" if self.count * 200 > self.of else "under 1%"
        return f"Left out {self.count:,} of {self.of:,} {self.what} ({share}): {self.why}."


class TooLittle(Exception):
    """An analysis cannot be made of these data. The message says what is missing."""


@dataclass(frozen=True)
class Study:
    """Ages count days from `origin`, which is his hatch date only if `hatched`."""

    renditions: pd.DataFrame
    """Song that is whole, undamaged and free of our noise, in time order within each bout:

    syllable, predicted_age
    age       NaN where the time is not known
    bout      a number of its own for each bout of the study
    place_s   since the bout's first syllable
    light     "on", "off" or "partial"
    catch     it would have been "on", but for the draw
    seen      the bundle may have been trained on it
    """
    latents: NDArray[np.float32]
    """A row for each label of the index of `renditions`."""
    origin: date
    hatched: bool = True
    decisions: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Of rules with a score:

    rule, syllable, bout, age, score, outcome, seen, session, bundle
    kind      the score's series: its name, with whatever sets it apart from the rule's others
    damaged   its audio was, and so it has no score
    repeat    noise on the same syllable just before it would have covered it
    armed     a hit would have reached the bird, unless that one stimulus failed
    given     its stimulus reached the bird
    """
    inputs: pd.DataFrame = field(default_factory=pd.DataFrame)
    """A row for each session, and one for all the recordings: source, kind, bird, duration_s."""
    notices: Sequence[str] = ()
    """What the user must know about the inputs."""
    left_out: Sequence[LeftOut] = ()
    """What was heard, and is not among `renditions`."""

    def dated(self) -> pd.DataFrame:
        """The renditions whose time is known, with their day and hour."""
        song = self.renditions.dropna(subset="age")
        if song.empty:
            raise TooLittle("no song has a known date and time")
        return song.assign(day=song["age"].astype(int), hour=song["age"] % 1 * 24)

    def aged(self) -> pd.DataFrame:
        """Those, for an analysis that needs to know how old he was."""
        song = self.dated()
        if not self.hatched:
            raise TooLittle("there is no hatch date; train the bundle with --hatch")
        return song

    def scored(self) -> pd.DataFrame:
        """Those that were sung in the dark and have a predicted age."""
        song = dark(self.aged()).dropna(subset="predicted_age")
        if song.empty:
            raise TooLittle("no song has a predicted age; train the bundle with --hatch")
        return song


def dark(song: pd.DataFrame) -> pd.DataFrame:
    return song[song["light"] == "off"]


def ages_at(times: NDArray[np.datetime64], origin: date) -> Array:
    return np.asarray((times - np.datetime64(origin, "us")) / np.timedelta64(1, "D"))


def seen_by(bundle: Bundle, ages: Array) -> NDArray[np.bool_]:
    """Within the span that it was trained on, and the rest of that last bout."""
    match bundle.manifest.training.get("ages"):
        case [float(first) | int(first), float(last) | int(last)]:
            return np.asarray((ages >= np.floor(first)) & (ages <= last + 0.01))
    return np.ones(len(ages), bool)
