"""What happened during one clip of a session, timed from the clip's start."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

import numpy as np

from rig.audio.evtaf import Trigger
from rig.audio.export_note import Spans
from rig.outputs.stimulus import GIVEN
from rig.protocol.pattern import UNKNOWN
from rig.session import tables
from rig.session.events import Table, joined, rows_of, select
from rig.session.export.hours import MARGIN_S, Hour
from rig.session.export.trial import Clip
from rig.session.reader import Session
from rig.session.stretch import Stretch, stretches_of


@dataclass(frozen=True)
class Excerpt:
    rate: int
    samples: int
    started: datetime | None
    bird: str
    sounds: Table
    """Rows of `rig.session.tables.renditions`, each hit or catch under the name that earned it."""
    triggers: list[Trigger]
    reached_bird: bool
    masks_s: Spans
    spoiled_s: Spans


class Excerpts:
    """Clips come in order, so only the latest hours are kept in memory."""

    def __init__(self, session: Session) -> None:
        self._session, self._hours = session, Hour.each_of(session)
        self._stretches = stretches_of(session)
        self._tables = lru_cache(4)(self._read_hour)
        self._spans = lru_cache(1)(self._read_spans)

    def of(self, clip: Clip) -> Excerpt:
        rate = self._session.rate
        start_s, stop_s = clip.start / rate, clip.stop / rate
        # A sound is logged in the hour in which it ends, and a stimulus may be due later still.
        first = bisect_right(self._hours, clip.start, key=lambda hour: hour.stop)
        last = bisect_left(self._hours, clip.stop + MARGIN_S * rate, key=lambda hour: hour.start)
        hourly = [self._tables(number) for number in range(first, last)]
        sounds = joined([_between(t, "offset_s", start_s, stop_s + MARGIN_S) for t, _, _ in hourly])
        decisions = joined([_between(t, "time_s", start_s, stop_s) for _, t, _ in hourly])
        bouts = np.unique(clip.sounds["bout"])
        own = np.isin(sounds["bout"], bouts) | (sounds["syllable"] == UNKNOWN)
        sounds = select(sounds, own & (sounds["onset_s"] < stop_s))
        decisions = select(decisions, np.isin(decisions["bout"], [*bouts, -1]))

        reached_bird = self._session.header.reached_bird
        triggers, earned = [], {}
        for decision in rows_of(decisions):
            kind = "catch"
            if decision["outcome"] == "hit":
                key = decision["rule"], decision["due_s"]
                kind = "FB" if self._was_given(key) else "catch # a hit that was not given"
                kind = kind if reached_bird else "virtual hit"
            triggers.append(Trigger((decision["due_s"] - start_s) * 1000, kind))
            if decision["syllable"] and (kind != "catch" or decision["onset_s"] not in earned):
                earned[decision["onset_s"]] = decision["syllable"]
        named = zip(sounds["onset_s"].tolist(), sounds["syllable"].tolist(), strict=True)
        sounds["syllable"] = np.array(
            [name if name == UNKNOWN else earned.get(onset_s, name) for onset_s, name in named], str
        )
        for edge in ("onset_s", "offset_s"):
            samples = np.rint(sounds[edge] * rate).clip(clip.start, clip.stop)
            sounds[edge] = (samples - clip.start) / rate

        number = bisect_right(self._stretches, clip.start, key=lambda each: each.start) - 1
        masks_s, spoiled_s = (_within(spans, start_s, stop_s) for spans in self._spans(number))
        return Excerpt(
            rate=rate,
            samples=clip.stop - clip.start,
            started=clip.started,
            bird=self._stretches[number].bird or self._session.header.bird,
            sounds=sounds,
            triggers=sorted(triggers),
            reached_bird=reached_bird,
            masks_s=masks_s,
            spoiled_s=spoiled_s,
        )

    def _read_hour(self, number: int) -> tuple[Table, Table, set[tuple[str, float]]]:
        """Its renditions, its hits and catches, and the rule and time due of what was given."""
        hour = self._hours[number]
        decisions, stimuli = hour.decisions(), hour.stimuli()
        given = select(stimuli, np.isin(stimuli["status"], GIVEN))
        return (
            tables.renditions(hour),
            select(decisions, np.isin(decisions["outcome"], ["hit", "catch"])),
            set(zip(given["rule"].tolist(), given["due_s"].tolist(), strict=True)),
        )

    def _was_given(self, key: tuple[str, float]) -> bool:
        rate = self._session.rate
        number = bisect_right(self._hours, key[1], key=lambda hour: hour.start / rate) - 1
        return key in self._tables(number)[2]

    def _read_spans(self, number: int) -> list[np.ndarray]:
        """A stretch's masks and spoiled spans: start, stop, and the latest stop so far."""
        stretch: Stretch = self._stretches[number]
        ordered = (np.reshape(sorted(s), (-1, 2)) for s in (stretch.masks_s, stretch.spoiled_s))
        return [
            np.vstack([*spans.T, np.maximum.accumulate(spans[:, 1])]) + stretch.start / stretch.rate
            for spans in ordered
        ]


def _between(table: Table, column: str, after_s: float, until_s: float) -> Table:
    return select(table, (table[column] > after_s) & (table[column] <= until_s))


def _within(spans: np.ndarray, start_s: float, stop_s: float) -> Spans:
    starts, _, reach = spans
    near = spans[:2, reach.searchsorted(start_s, "right") : starts.searchsorted(stop_s)].T
    inside = (near[near[:, 1] > start_s].clip(start_s, stop_s) - start_s).round(7)
    return tuple(dict.fromkeys((start, stop) for start, stop in inside.tolist()))
