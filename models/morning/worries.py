"""What needs a person: the lines at the top of the morning report."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date, datetime
from itertools import pairwise

import numpy as np

from rig.monitor.aviary import Resident
from rig.monitor.day import Day, Stint, local_time
from rig.monitor.follower import Follower
from rig.outputs.clock import clock_s
from rig.outputs.dose import DAY_S
from rig.outputs.stimulus import GIVEN
from rig.session.audit.experiment import audit_stored
from rig.session.events import Row, Table, as_table, select
from rig.session.reader import missing_hours

from .drift import Drift
from .norm import Norm


def worries(resident: Resident, day: Day, happenings: list[Row], norm: Norm) -> Iterator[str]:
    """Some are empty."""
    yield from _missing(resident, day)
    latest = resident.latest
    if (state := latest.state()) in ("died", "frozen") and not _lacks_end(latest):
        last_s = latest.now_s
        last = f"; its last audio is from {local_time(last_s):%Y-%m-%d %H:%M}" if last_s else ""
        yield f"His latest run, {latest.folder.name}, has {state}{last}."
    elif state == "running":
        for fault in latest.faults():
            yield f"Now, {fault['source']}: {fault['message'].splitlines()[0]}."
    by_source = defaultdict(list)
    for row in happenings:
        if row["kind"] == "fault":
            by_source[row["text"].partition(": ")[0]].append(row)
    for first, *others in by_source.values():
        again = f" The list below has {len(others):,} more of its kind." * bool(others)
        yield f"Fault at {local_time(first['when_s']):%H:%M}, {first['text'].rstrip('.')}.{again}"
    yield norm.worry(len(day.table("renditions", "at")["at"]))
    stimuli = day.stimuli()
    dropped = select(stimuli, ~np.isin(stimuli["status"], GIVEN))
    for (status, why), n in Counter(zip(dropped["status"], dropped["reason"], strict=True)).items():
        yield f"Stimuli not given: {n:,} of {len(stimuli['status']):,} ({status}: {why})."
    yield drift.worry() if (drift := Drift.of(day)) else ""


def happenings_of(day: Day) -> list[Row]:
    """The day's log, with the faults that a running rig's own check finds in its tables.

    Those are not in the day's log if they began the day before, or under release 0.2.0.
    """
    rows = day.happenings()
    for stint in day.treated:
        faults = stint.table("faults", "source", "message")
        logged = set(faults["source"][faults["message"] != ""].tolist())
        rows += [row for source, row in _audited(stint, day) if source not in logged]
    return sorted(rows, key=lambda row: row["when_s"])


def _audited(stint: Stint, day: Day) -> Iterator[tuple[str, Row]]:
    header = stint.session.header
    hatch = date.fromisoformat(header.hatch) if header.hatch else None

    def table(name: str) -> Table:
        return _anchors(stint, bool(day.date)) if name == "anchors" else stint.table(name)

    for fault in audit_stored(stint.session.protocol, header.rate, hatch, table):
        hour = next((each for each in stint.hours if fault.at < each.stop), stint.hours[-1])
        kind, text = ("fault", fault.message) if fault.message else ("over", "in order again")
        when_s = float(hour.when_s(np.array(fault.at)))
        yield fault.source, {"when_s": when_s, "kind": kind, "text": f"{fault.source}: {text}"}


def _anchors(stint: Stint, dated: bool) -> Table:
    """From the hours' spans, since an hour that is still a journal has used up its anchors."""
    rows = []
    for hour in stint.hours:
        at = hour.start
        for start_s, stop_s in hour.spans_s().tolist():
            time = local_time(start_s).isoformat() if dated else ""
            rows.append({"at": at, "time": time, "source": "", "broken": False})
            at += round((stop_s - start_s) * stint.session.header.rate)
    return as_table("anchors", rows)


def _missing(resident: Resident, day: Day) -> Iterator[str]:
    """Old hours may be archived, so only a hole that may lie in this day is told of."""
    starts_s = [_start_s(session) for session in resident.sessions]
    for session, start_s, next_s in zip(
        resident.sessions, starts_s, [*starts_s[1:], math.inf], strict=True
    ):
        end_s = next_s if session.header.live else math.inf
        if start_s >= day.start_s + DAY_S or end_s <= day.start_s:
            continue
        session.catch_up()
        session.reach_back(day.start_s)
        holes = _holes_s(session, start_s, end_s)
        in_day = any(a < day.start_s + DAY_S and b > day.start_s for a, b in holes)
        if in_day and (files := missing_hours(session.folder, not _lacks_end(session))):
            more = f" and {len(files) - 3:,} more" * (len(files) > 3)
            yield (
                f"This is only part of the day. Missing from {session.folder}: "
                f"{', '.join(files[:3])}{more}. Every count here lacks that song and its stimuli. "
                "Put the files back, and make the report again."
            )


def _holes_s(session: Follower, start_s: float, end_s: float) -> Iterator[tuple[float, float]]:
    """The local times between which it has audio that has not been read."""
    heard = [(hour, spans) for hour in session.hours if len(spans := hour.spans_s())]
    if not heard:
        yield start_s, end_s
        return
    if heard[0][0].start:
        yield start_s, max(start_s + 1, heard[0][1][0, 0])
    for (one, its_s), (other, others_s) in pairwise(heard):
        if one.stop != other.start:
            yield its_s[-1, 1] - 1, others_s[-1, 0] + 1
    if _lacks_end(session):
        yield heard[-1][1][-1, 1] - 1, end_s


def _lacks_end(session: Follower) -> bool:
    """Its last files have been moved away. A run that died leaves a journal instead."""
    return not (session.end() or session.running or any(session.folder.glob("*.journal")))


def _start_s(session: Follower) -> float:
    started = session.header.started
    return clock_s(datetime.fromisoformat(started).replace(tzinfo=None)) if started else 0.0
