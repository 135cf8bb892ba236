"""Whether a syllable's predicted age means anything, judged on days that it had not learnt from.

A regression gives numbers for any song: one morning's, an adult's, or an unchanging bird's in a
room that changes. So a model learns from the first two thirds of the days, and must read the last
third as older. A control then tries the same from the silences between the sounds.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from rig.ear.heard import OTHER
from rig.ear.picture import HIGHEST_HZ

from ..corpus import Sound
from ..past import ROOM_POINTS, coarse_room
from .regression import Array, bouts_of, fit_age, line

Mask = NDArray[np.bool_]
Forecaster = Callable[[Mask], Array]
"""Learns the ages of the marked renditions, and gives the predicted ages of the rest."""

LEAST_DAYS = 3

_WEEK_DAYS = 7
_LEAST_LEARNT, _LEAST_TESTED, _LEAST_BOUTS = 15, 8, 3
_LEAST_GAIN = 0.5  # of the days that he has really aged
_SURE = 3.0  # standard errors
_STALLED = 0.6  # days a day
_ROOM_MARGIN = 2.0  # the song must be this many times as exact as a room that also tells age


@dataclass(frozen=True)
class Forecast:
    """How a model read the later days. Bouts are the units, since their renditions are alike."""

    older_days: float  # how much older he was on them than on the days that it learnt from
    last_learnt_days: float  # how much older he already was on the last of those
    read_days: float  # how much older it read him
    read_error_days: float  # the standard error of that
    slope: float  # of predicted on true age, within the later days
    slope_error: float
    rms_days: float  # of the bouts' errors

    @classmethod
    def of(cls, scores: Array, ages: Array, learnt: Array) -> "Forecast":
        """`learnt` has the ages that the model learnt from."""
        scores, true = (_means(values, bouts_of(ages)) for values in (scores, ages))
        errors = scores - true
        by_day = _means(errors, np.floor(true))
        error = max(x.std(ddof=1) / len(x) ** 0.5 for x in (errors, by_day) if len(x) > 1)
        return cls(
            float(true.mean() - learnt.mean()),
            float(_means(learnt, np.floor(learnt))[-1] - learnt.mean()),
            float(scores.mean() - learnt.mean()),
            float(error),
            *line(true, scores, np.ones(len(true))),
            float(np.sqrt(np.mean(errors**2))),
        )

    @property
    def reads_older(self) -> bool:
        return self.read_days > max(_LEAST_GAIN * self.older_days, _SURE * self.read_error_days)

    @property
    def rises(self) -> bool:
        return self.slope > _SURE * self.slope_error

    @property
    def goes_on(self) -> bool:
        """Song that only wanders stays about where it was on the last day that was learnt."""
        return self.rises or self.read_days > self.last_learnt_days + _SURE * self.read_error_days

    @property
    def stalls(self) -> bool:
        """It changed once, as when a microphone is moved, and has clearly stopped."""
        return not self.rises and self.slope + _SURE * self.slope_error < _STALLED

    def rivals(self, song: "Forecast") -> bool:
        """For a control. It need not be as sure as the song, since a miss here is the worse."""
        older = self.read_days > max(_LEAST_GAIN * song.read_days, 2 * self.read_error_days)
        return older and self.rms_days < _ROOM_MARGIN * song.rms_days


@dataclass(frozen=True)
class Verdict:
    syllable: str
    failure: str  # why the age means nothing, or "" if it passed
    song: Forecast | None = None
    silences: Forecast | None = None

    def __str__(self) -> str:
        if self.failure or not self.song:
            return f"FAILED: {self.failure}"
        return f"passed: {_reading(self.song)}"


def judge(syllable: str, sounds: Sequence[Sound], rate: int, forecast: Forecaster) -> Verdict:
    """`sounds` are the syllable's dated renditions."""
    ages = np.array([sound.age for sound in sounds])
    days = np.unique(np.floor(ages))
    brief = not len(days) or np.ptp(days) + 1 < _WEEK_DAYS
    # Within a week, two later days must agree, since any one day differs from the day before.
    if len(days) < LEAST_DAYS + brief:
        needs = f"{LEAST_DAYS + 1} days, or from {LEAST_DAYS} that span a week"
        return Verdict(syllable, f"it needs song from {needs}, and has {len(days)}")
    early = ages < days[-math.ceil(len(days) / 3)]
    later = ages[~early]
    if early.sum() < _LEAST_LEARNT or len(later) < _LEAST_TESTED or _bouts(later) < _LEAST_BOUTS:
        return Verdict(syllable, f"its {len(ages)} renditions are too few to test")

    def tried(scores: Array) -> Forecast:
        return Forecast.of(scores, later, ages[early])

    song = tried(forecast(early))
    # A change of gain moves the silences, and a bird who grows louder moves them relative to his
    # song. Neither is a change in the room, which counts only if it tells age both ways.
    rooms = _rooms(sounds, rate)
    levels = np.log([[sound.samples.std() + 1] for sound in sounds])
    controls = [tried(fit_age(x[early], ages[early])(x[~early])) for x in (rooms, rooms - levels)]
    silences = min(controls, key=lambda control: (control.rivals(song), -control.rms_days))
    if not song.reads_older:
        failure = f"it does not follow his age: {_reading(song)}"
    elif song.stalls:
        failure = f"it stopped rising: over the last days it moved {song.slope:+.1f} days a day"
    elif silences.rivals(song):
        failure = "it may have learnt the room: the silences alone tell the date about as well"
    elif brief and not song.goes_on:
        failure = "it may be chance: an adult's song can wander as far in under a week"
    else:
        failure = ""
    return Verdict(syllable, failure, song, silences)


def together(verdicts: Sequence[Verdict]) -> tuple[Verdict, ...]:
    """An adult's song wanders, and one syllable of many may pass by chance. So where most fail,
    one passes only if it also goes on rising through the unseen days."""
    tested = [verdict for verdict in verdicts if verdict.song]
    most_fail = 2 * sum(bool(verdict.failure) for verdict in tested) >= len(tested)
    why = "it may be chance: most syllables failed, and it does not clearly rise from day to day"
    doubted = [v for v in tested if most_fail and v.song and not (v.failure or v.song.goes_on)]
    return tuple(replace(v, failure=why) if v in doubted else v for v in verdicts)


def verdict_lines(verdicts: Sequence[Verdict], names: Sequence[str]) -> Iterator[str]:
    """For the screen. `names` are the syllables' present names; an ignored one is left out."""
    shown = [pair for pair in zip(names, verdicts, strict=False) if pair[0] != OTHER]
    if shown:
        yield "Does predicted age mean anything? Tested on the last third of the days:"
    yield from (f"  {name:8}{verdict}" for name, verdict in shown)
    if any(verdict.failure for _, verdict in shown):
        yield "A rule on the predicted age of a syllable that failed will be refused."


def _reading(forecast: Forecast) -> str:
    return (
        f"unseen days {forecast.older_days:.1f} days later read "
        f"{forecast.read_days:+.1f} ± {forecast.read_error_days:.1f} days"
    )


def _rooms(sounds: Sequence[Sound], rate: int) -> Array:
    """The log spectrum of the silence around each sound, at the points that a bundle remembers."""
    spectra = np.array([coarse_room(sound) for sound in sounds], float)
    heard = np.linspace(0, rate / 2, ROOM_POINTS) <= HIGHEST_HZ
    return np.asarray(np.log(spectra[:, heard] + 0.01))


def _means(values: Array, groups: Array) -> Array:
    index = np.unique(groups, return_inverse=True)[1]
    return np.asarray(np.bincount(index, values) / np.bincount(index))


def _bouts(ages: Array) -> int:
    return len(np.unique(bouts_of(ages)))
