"""Cutting a session into clips, a bout each, that are heard again as they were heard live.

The ear remembers the noise floor and the loudest sound of the last few seconds, and a clip starts
it afresh. So each cut is tried on an ear. If that finds other edges than the live one did, the
margins shrink; if that is not enough, the bout stays with those before it.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain, islice, tee

import numpy as np

from rig.ear.segmenter.bands import frame_length
from rig.ear.segmenter.stream import MEMORY_S
from rig.session.events import Table, joined, select
from rig.session.export.hours import Hour, Say
from rig.session.export.trial import Clip, Trial
from rig.session.reader import Session
from rig.work.bar import bar
from rig.work.cores import spread

MARGINS_S = ((3.0, 0.5), (1.0, 0.5), (3.0, 0.1), (0.3, 0.1), (0.1, 0.1), (0.05, 0.1))
"""Before and after a bout, in the order in which they are tried."""

PROCESS_S = 1200  # of a session: enough to be worth one more process

_ECHO_S = 0.1  # of the bout before, which is left to it
_OVER_S = 10  # a bout whose last sound ended this long ago has no more to come
_BOUTS_AT_ONCE = 16


def clips(session: Session, say: Say) -> Iterator[Clip]:
    hours = Hour.each_of(session)
    anchors = (hour.logged("anchors") for hour in hours)
    breaks = np.concatenate([*(each["at"][each["broken"]] for each in anchors), [session.length]])
    cutter, trial = _Cutter(session.rate, breaks), Trial(session)
    bouts, ahead = tee(cutter.cuts(hour, bout) for hour, bout in _bouts(hours))
    batches = iter(lambda: list(islice(ahead, _BOUTS_AT_ONCE)), [])
    most = int(session.duration_s / PROCESS_S)
    recent: list[Clip] = []
    with (
        bar("Cutting bouts", session.length, say) as advance,
        closing(spread(trial.first_faithful, batches, most, advance)) as tried,
    ):
        onset = 0
        for cuts, chosen in zip(bouts, chain.from_iterable(tried), strict=True):
            bout = cuts[0].sounds
            advance(bout["onset"][0] - onset)
            onset = bout["onset"][0]
            horizon = max(cutter.stretch(bout)[0], onset - MEMORY_S * session.rate)
            while recent and recent[0].start < horizon:
                yield recent.pop(0)
            if chosen is None:
                recent = _with_earlier(recent, cuts, trial)
            else:
                recent.append(replace(cuts[chosen], faithful=True))
    yield from recent


def _with_earlier(recent: list[Clip], cuts: Sequence[Clip], trial: Trial) -> list[Clip]:
    """The latest clips, once a bout that cannot stand alone is among them."""
    for first, earlier in reversed(list(enumerate(recent))):
        sounds = joined([clip.sounds for clip in (*recent[first:], cuts[-1])])
        for cut in (cuts[0], cuts[-1]):  # with the longest margin after it, and the shortest
            clip = replace(cut, start=earlier.start, started=earlier.started, sounds=sounds)
            if trial.is_faithful(clip):
                return [*recent[:first], replace(clip, faithful=True)]
    return [*recent, cuts[0]]


def _bouts(hours: Sequence[Hour]) -> Iterator[tuple[Hour, Table]]:
    unfinished: list[Table] = []
    for hour in hours:
        logged = hour.logged("renditions")
        own = {key: logged[key] for key in ("onset", "offset", "bout", "bundle", "loudness_db")}
        own["time"] = hour.times(logged["onset"])
        sounds = joined([*unfinished, own])
        rows = np.split(np.arange(len(sounds["bout"])), np.flatnonzero(np.diff(sounds["bout"])) + 1)
        bouts = [select(sounds, each) for each in rows if len(each)]
        near_end = bouts and hour.stop - bouts[-1]["offset"][-1] < _OVER_S * hour.rate
        unfinished = [bouts.pop()] if near_end and hour is not hours[-1] else []
        yield from ((hour, bout) for bout in bouts)


class _Cutter:
    def __init__(self, rate: int, breaks: np.ndarray) -> None:
        self._breaks, self._rate = breaks, rate
        # The ear counts its frames from the last break, so a clip begins on one of them.
        self._grid = frame_length(rate)
        self._hour: Hour | None = None
        self._last_offset = -rate

    def stretch(self, bout: Table) -> tuple[int, int]:
        """The unbroken audio that a bout lies in."""
        after = np.searchsorted(self._breaks, bout["onset"][0], "right")
        return int(self._breaks[after - 1]), int(self._breaks[after])

    def cuts(self, hour: Hour, bout: Table) -> list[Clip]:
        """The ways to cut out the next bout, the best first."""
        if hour is not self._hour:
            self._hour, self._masks = hour, np.column_stack([*hour.table("masks").values()])
            self._early_ms = tuple(np.unique(hour.logged("early")["at_ms"]).tolist())
        spans = dict.fromkeys(self._span(bout, *margins) for margins in MARGINS_S)
        leads_us = np.rint([(bout["onset"][0] - start) / self._rate * 1e6 for start, _ in spans])
        starts = (bout["time"][0] - leads_us.astype("timedelta64[us]")).tolist()
        self._last_offset = int(bout["offset"][-1])
        return [
            Clip(*span, started, bout, self._masks, self._early_ms)
            for span, started in zip(spans, starts, strict=True)
        ]

    def _span(self, bout: Table, lead_s: float, tail_s: float) -> tuple[int, int]:
        origin, end = self.stretch(bout)
        onset, offset = int(bout["onset"][0]), int(bout["offset"][-1])
        free = self._last_offset + round(_ECHO_S * self._rate) if self._last_offset > origin else 0
        start = min(max(origin, free, onset - round(lead_s * self._rate)), onset)
        stop = min(end, offset + round(tail_s * self._rate))
        return start - (start - origin) % self._grid, stop
