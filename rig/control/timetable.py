"""The timetables of yoked rules, read from the sessions that they follow."""

from collections.abc import Mapping
from datetime import datetime, time

import numpy as np

from rig.control.experiment import Experiment
from rig.errors import SongrigError
from rig.protocol.schema import Rule
from rig.protocol.yoke import Yoke
from rig.session import tables
from rig.session.events import Table, select
from rig.session.header import Header
from rig.session.reader import Session
from rig.settings import nearest

SHAPE = ("duration_ms", "pulses", "period_ms")


def timetables(
    experiment: Experiment,
    started: str,
    carried: Mapping[str, Yoke] = {},
    follower: Header | None = None,
) -> dict[str, Yoke]:
    """For a run that begins at the local time `started`. A timetable that was `carried` over from
    the same leader goes on from where it was. `follower` is that run's header."""
    yokes = {}
    for rule in experiment.protocol.rules:
        if rule.session:
            try:
                leader = Session(experiment.beside(rule.session))
                if follower:
                    _refuse_untreated(leader, follower)
                live = bool(follower and follower.live)
                yokes[rule.name] = _timetable(rule, leader, started, carried.get(rule.name), live)
            except SongrigError as error:
                raise SongrigError(
                    f"{experiment.protocol_path}: rule {rule.name!r}: {error}"
                ) from None
    return yokes


def _refuse_untreated(leader: Session, follower: Header) -> None:
    """Real outputs repeat only real stimuli, and a bird gets only those that a real bird got."""
    header = leader.header
    if not follower.dry and (header.kind != "live" if follower.live else header.dry):
        what = "dry run" if header.kind == "dry" else header.kind
        raise SongrigError(
            f"{leader.path} is a {what}, whose stimuli reached no real bird, so there is nothing "
            "to control for. Name a live `session`, or try this one with virtual outputs (--dry)."
        )


def _timetable(rule: Rule, leader: Session, started: str, carried: Yoke | None, live: bool) -> Yoke:
    due = np.unique(_followed(rule, leader)["due"])
    identity = f"{leader.header.started} {leader.header.seed} {rule.align}"
    carried = carried if carried and carried.leader == identity else None
    if rule.align == "start":
        now_s = carried.elapsed_s if carried else 0.0
        yoke = Yoke((due / leader.rate).tolist(), "", identity, now_s, leader.duration_s)
    else:
        times = leader.times(np.concatenate([[0], due, [leader.length]]))
        if not started or np.isnat(times).any():
            raise SongrigError('`align = "clock"` needs recordings whose time is known')
        seconds = (times[1:] - times[0].astype("datetime64[D]")) / np.timedelta64(1, "s")
        now = datetime.fromisoformat(started).replace(tzinfo=None)
        midnight = carried.midnight if carried else datetime.combine(now, time()).isoformat()
        now_s = (now - datetime.fromisoformat(midnight)).total_seconds()
        yoke = Yoke(sorted(seconds[:-1].tolist()), midnight, identity, end_s=float(seconds.max()))
    if carried and yoke.times_s[-1] <= now_s and not live:  # A live run records, with a fault.
        raise SongrigError(
            f"earlier runs have followed {leader.path} to its end. Name another `session`, or "
            "begin it again with --fresh."
        )
    return yoke


def _followed(rule: Rule, leader: Session) -> Table:
    stimuli = tables.last_word(leader.table("stimuli", "id", "status", "rule", "due", *SHAPE))
    given = select(stimuli, np.isin(stimuli["status"], ("delivered", "cut")))
    for name in rule.follow or ():
        if name not in given["rule"]:
            others = nearest(name, sorted(set(given["rule"].tolist())))
            raise SongrigError(
                f"`follow`: no rule `{name}` gave stimuli in {leader.path}; {others}"
            )
    if rule.follow:
        given = select(given, np.isin(given["rule"], rule.follow))
    if not len(given["due"]):
        raise SongrigError(f"there is nothing to follow: {leader.path} gave no stimuli")
    for key in SHAPE:
        if other := set(given[key].tolist()) - {getattr(rule, key)}:
            raise SongrigError(
                f"`{key}` is {getattr(rule, key):g}, but {leader.path} gave {other.pop():g}. "
                "A control must match: change it, or choose rules with `follow`."
            )
    return given
