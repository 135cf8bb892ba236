"""A protocol's dry run on a virtual bird who learns: the real loop, and a session for each day."""

import secrets
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, timedelta
from pathlib import Path

import numpy as np

from rig.control.experiment import Experiment
from rig.control.run import run
from rig.control.timetable import timetables
from rig.ear.heard import OTHER
from rig.errors import SongrigError
from rig.newfile import new_file, new_folder, refuse_used_folder
from rig.outputs.stimulus import GIVEN, Stimulus
from rig.protocol.schema import Protocol, Rule
from rig.session.header import HEADER
from rig.session.reader import Session, is_session
from rig.session.summary import summary
from rig.units import Samples
from rig.virtual import demo
from rig.virtual.learner import Learner

MODEL = "model.bundle"
MOST_DAYS, MOST_BOUTS, OLDEST = 1000, 3000, 10_000
_DAWN_H, _DAY_H = 7, 14


@dataclass
class _Day:
    """The bird's side of one session."""

    bird: Learner
    rate: int
    count: int = 0
    felt: dict[int, int] = field(default_factory=dict)  # the starts of stimuli, by their ids

    def feel(self, stimulus: Stimulus) -> None:
        # What came, or went on, in the silence after the last bout teaches him nothing of this one.
        if stimulus.status in GIVEN and stimulus.start > self.count:
            self.felt[stimulus.id] = stimulus.start

    def bout(self, age_days: float) -> Iterator[Samples]:
        samples = self.bird.sing(age_days).samples
        yield samples  # The loop has answered all of these before it asks for more.
        self.bird.learn([(start - self.count) / self.rate for start in self.felt.values()])
        self.felt.clear()
        self.count += len(samples)


@dataclass(frozen=True)
class _Unsung:
    """A source that is sung only when the loop comes to it, after the lessons of those before."""

    day: _Day
    age_days: float
    started: datetime
    rate: int
    path: Path = Path("virtual bird")
    duration_s: float = 0.0  # not known until then
    masks_s: tuple[tuple[float, float], ...] = ()
    fingerprint: bytes = b""  # he is never scored from a cache
    simulated: bool = True

    def blocks(self, rate: int) -> Iterator[Samples]:
        return self.day.bout(self.age_days)


def simulate(
    experiment: Experiment,
    out: Path,
    days: int,
    bouts: int,
    *,
    seed: int | None = None,
    age: int | None = None,
    say: Callable[[str], None] = print,
) -> list[Path]:
    """Write the experiment's bundle and a session a day into `out`, and return the sessions.

    `bouts` is for each day, and `age` is his on the first.
    """
    seed = secrets.randbits(20) if seed is None else seed
    _refuse_outside("--days", days, 1, MOST_DAYS)
    _refuse_outside("--bouts", bouts, 1, MOST_BOUTS)
    _refuse_outside("--seed", seed, 0, 2**32)
    _refuse_outside("--age", age or 0, 0, OLDEST)
    refuse_used_folder(out)
    bundle, hatch = experiment.bundle, experiment.hatch or demo.BIRD.hatch
    assert bundle, "his syllables need a model"
    experiment = replace(experiment, bird=f"learner{seed}", hatch=hatch)
    first = _first_age(experiment.protocol, hatch) if age is None else age
    born = datetime.combine(hatch, time())
    leaders = {
        rule.name: _leaders(experiment, rule) for rule in experiment.protocol.rules if rule.session
    }
    daily = [_following(experiment, leaders, number) for number in range(days)]
    for today in daily:
        timetables(today, born.isoformat())  # to refuse now a leader who does not fit
    # A lone leader is used up in a day, and only a fresh start follows him again.
    fresh = any(len(sessions) == 1 for sessions in leaders.values())

    # With his leader's seed he would sing the very renditions that earned the stimuli.
    bird = Learner(demo.BIRD, 2 * seed + bool(leaders), bundle.rate, hatch)
    new_folder(out)
    with new_file(out / MODEL) as draft:
        draft.write_bytes(bundle.content)
    say(f"A virtual bird, of seed {seed}. He is a model, and no evidence about real birds.")
    hours = _DAWN_H + _DAY_H * np.arange(bouts) / bouts
    written = []
    for number, today in enumerate(daily):
        day, ages = _Day(bird, bundle.rate), (first + number + hours / 24).tolist()
        sources = [_Unsung(day, each, born + timedelta(each), bundle.rate) for each in ages]
        written.append(folder := out / f"{sources[0].started:%Y-%m-%d}")
        run(
            today,
            folder,
            sources,
            fast=True,
            dry=True,
            seed=seed,
            fresh=fresh,
            witness=day.feel,
            say=lambda line: None,
        )
        session = Session(folder)
        say(f"Day {number + 1}, age {first + number}. " + "\n".join(_report(session, today)))
        if session.table("end")["reason"][0].startswith("SIG"):
            raise SongrigError(f"stopped on day {number + 1}; the sessions in {out} are whole")
    return written


def _refuse_outside(option: str, value: int, least: int, most: int) -> None:
    if not least <= value <= most:
        raise SongrigError(f"{option} must be from {least} to {most}, not {value}")


def _first_age(protocol: Protocol, hatch: date) -> int:
    """Where the calendar begins, or else the first day that the demo's model has not heard."""

    def ages(*bounds: int | date | None) -> list[int]:
        known = [each for each in bounds if each is not None]
        return [(each - hatch).days if isinstance(each, date) else each for each in known]

    firsts = []
    for phase in protocol.phases:
        open_start = [demo.DEMO_DAY, *ages(phase.until_age, phase.until_date)]
        firsts.append(min(ages(phase.from_age, phase.from_date) or open_start))
    return max(0, min(firsts, default=demo.DEMO_DAY))


def _leaders(experiment: Experiment, rule: Rule) -> list[Path | None]:
    """The session that a yoked rule names, or those in that folder; None for an idle day."""
    assert rule.session
    named = experiment.beside(rule.session).resolve()
    found = [named] if is_session(named) else [h.parent for h in named.glob(f"*/{HEADER}")]
    if not found:
        raise SongrigError(
            f"{experiment.protocol_path}: rule {rule.name!r}: `session`: there is none in {named}. "
            "Simulate the leader's protocol first, with that folder as --out."
        )
    sessions = sorted(map(Session, found), key=lambda session: session.header.started)
    days = [session.path if _gave_stimuli(session, rule) else None for session in sessions]
    return days if any(days) else [found[0]]  # which the timetable refuses, and says why


def _gave_stimuli(session: Session, rule: Rule) -> bool:
    stimuli = session.table("stimuli")
    givers = set(stimuli["rule"][np.isin(stimuli["status"], GIVEN)].tolist())
    return bool(givers.intersection(rule.follow or givers))


def _following(
    experiment: Experiment, leaders: dict[str, list[Path | None]], day: int
) -> Experiment:
    """The experiment of one day, whose yoked rules follow their leaders' day of that number."""
    rules = []
    for rule in experiment.protocol.rules:
        days = leaders.get(rule.name, [None])
        leader = days[day % len(days)]
        rules.append(rule.model_copy(update={"session": str(leader) if leader else None}))
    return replace(experiment, protocol=experiment.protocol.model_copy(update={"rules": rules}))


def _report(session: Session, experiment: Experiment) -> Iterator[str]:
    yield from summary(session)
    decisions = session.table("decisions")
    for name, yoke in session.header.yokes.items():
        if (came := np.sum(decisions["rule"] == name)) < len(yoke["times_s"]):
            yield (
                f"  His day ended after {came} of the leader's {len(yoke['times_s'])} stimuli "
                f"for {name}: give him more --bouts."
            )
    for rule in experiment.protocol.rules:
        scored = (decisions["rule"] == rule.name) & np.isfinite(decisions["score"])
        names, scores = decisions["syllable"][scored], decisions["score"][scored]
        if means := [f"{name} {scores[names == name].mean():.1f}" for name in np.unique(names)]:
            yield f"  mean {rule.score} of {rule.name}: {', '.join(means)}"
    sounds = session.table("renditions", "syllable", "masked")
    if np.sum(sounds["syllable"][~sounds["masked"]] == OTHER) > np.sum(~sounds["masked"]) / 2:
        yield "  The model names under half of his sounds. The demo's knows him: drop --model."
