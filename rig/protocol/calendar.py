"""A study's phases: on which days, and at which hours, rules are in force."""

import re
from collections.abc import Iterable, Sequence
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from rig.settings import Day, Name, OneOrMore, Settings, UnlessStored

DAY_MINUTES = 24 * 60
MOST_DAYS = 10_000
Age = Annotated[int, Field(ge=0, le=MOST_DAYS)]


def _minutes(hours: str) -> tuple[int, int]:
    found = re.fullmatch(r"\s*(\d\d?):([0-5]\d)\s*[-–]\s*(\d\d?):([0-5]\d)\s*", hours)
    if found:
        start, stop = int(found[1]) * 60 + int(found[2]), int(found[3]) * 60 + int(found[4])
        if start != stop and start < DAY_MINUTES >= stop:
            return start, stop
    raise ValueError(f'write two different times of day, as in "07:00-19:30", not {hours!r}')


def _checked(hours: str) -> str:
    _minutes(hours)
    return hours


class Phase(Settings):
    """Some days of a study. First and last days are included."""

    name: Name
    from_age: Age | None = None
    """The first day, in days post hatch."""
    until_age: Age | None = None
    from_date: Day | None = None
    until_date: Day | None = None
    every_days: Annotated[int, Field(ge=1, le=MOST_DAYS), UnlessStored] = 1
    """2 is every second day, counted from the first."""
    hours: OneOrMore[Annotated[str, AfterValidator(_checked)]] = []
    """Such as "07:00-19:00". A span across midnight belongs to the day on which it begins."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.from_age is not None and self.from_date:
            raise ValueError("give `from_age` or `from_date`, not both")
        if self.until_age is not None and self.until_date:
            raise ValueError("give `until_age` or `until_date`, not both")
        if self.every_days > 1 and self.from_age is None and not self.from_date:
            raise ValueError("`every_days` needs a day to count from: `from_age` or `from_date`")
        if self.until_age is not None and self.until_age < (self.from_age or 0):
            raise ValueError("`until_age` is before `from_age`")
        if self.from_date and self.until_date and self.until_date < self.from_date:
            raise ValueError("`until_date` is before `from_date`")
        return self

    @property
    def needs_hatch(self) -> bool:
        return self.from_age is not None or self.until_age is not None

    def first_day(self, hatch: date | None) -> date | None:
        return _day(self.from_date, self.from_age, hatch)

    def last_day(self, hatch: date | None) -> date | None:
        return _day(self.until_date, self.until_age, hatch)

    def holds(self, when: datetime, hatch: date | None) -> bool:
        day = self._day_of(when)
        first, last = self.first_day(hatch), self.last_day(hatch)
        if day is None or (last and day > last):
            return False
        return not first or (day >= first and (day - first).days % self.every_days == 0)

    @cached_property
    def _minute_bits(self) -> tuple[int, int]:
        """A bit for each minute of a day: those of spans that began on that day, and those of
        spans that began the evening before."""
        same_day = after_midnight = 0
        for start, stop in map(_minutes, self.hours or ["0:00-24:00"]):
            if stop < start:
                after_midnight |= (1 << stop) - 1
                stop = DAY_MINUTES
            same_day |= (1 << stop) - (1 << start)
        return same_day, after_midnight

    def _day_of(self, when: datetime) -> date | None:
        """The day whose hours hold this moment, if any do."""
        minute = 1 << (when.hour * 60 + when.minute)
        same_day, after_midnight = self._minute_bits
        if minute & same_day:
            return when.date()
        return when.date() - timedelta(days=1) if minute & after_midnight else None


def minutes_a_day(phases: Iterable[Phase]) -> int:
    """How many minutes of a day the hours of these phases cover between them."""
    covered = 0
    for phase in phases:
        same_day, after_midnight = phase._minute_bits
        covered |= same_day | after_midnight
    return covered.bit_count()


class Calendar:
    """Tells whether a rule is in force. It goes through the phases only once a minute."""

    def __init__(self, phases: Sequence[Phase], hatch: date | None) -> None:
        self._phases, self._hatch = phases, hatch
        self._minute: datetime | None = None
        self._holding: set[str] = set()

    def holds(self, names: Sequence[str] | None, when: datetime | None) -> bool:
        """Whether any of the named phases holds. With no names, the answer is always yes."""
        if not names:
            return True
        if when is None:
            return False
        if (minute := when.replace(second=0, microsecond=0)) != self._minute:
            self._minute = minute
            self._holding = {each.name for each in self._phases if each.holds(when, self._hatch)}
        return bool(self._holding) and not self._holding.isdisjoint(names)


def _day(day: date | None, age: int | None, hatch: date | None) -> date | None:
    if age is None:
        return day
    assert hatch, "a protocol with ages is refused without a hatch date"
    return hatch + timedelta(days=age)
