"""A protocol in plain words, with the most that it could do in a day."""

import math
from collections.abc import Iterator
from datetime import date, datetime, timedelta

from rig.control import foresight, wording
from rig.control.experiment import Experiment
from rig.control.timetable import timetables
from rig.outputs.box import Light
from rig.outputs.dose import DAY_S
from rig.protocol.calendar import Phase, minutes_a_day
from rig.protocol.schema import Rule


def explain(experiment: Experiment) -> Iterator[str]:
    protocol = experiment.protocol
    nothing_else = "" if protocol.rules else ", and no stimulus is given"
    yield f"{protocol.name}: all audio is recorded{nothing_else}."
    durations = foresight.durations_ms(experiment.bundle) if experiment.bundle else {}
    in_words = {phase.name: _days(phase, experiment.hatch) for phase in protocol.phases}
    for rule in protocol.rules:
        yield f'\nRule "{rule.name}"'
        days = [in_words[phase.name] for phase in protocol.phases_of(rule)]
        yield f"  In force {'; and '.join(days) or 'always'}."
        yield from (f"  {sentence}." for sentence in _sentences(rule, experiment))
        yield from (f"  {sentence}." for sentence in foresight.cautions(rule, durations))
    for name, output in experiment.outputs.items():
        if isinstance(output, Light):
            yield f"\n{_most_light(experiment, name, output)}"
    if any(rule.session and experiment.beside(rule.session).exists() for rule in protocol.rules):
        for name, yoke in timetables(experiment, datetime.now().isoformat()).items():
            yield f'\nRule "{name}" has {len(yoke.times_s)} stimuli to follow.'
    yield from (f"\n{line}" for line in experiment.over(date.today()))
    unchecked = {
        "the session to follow, which does not exist yet": any(
            rule.session and not experiment.beside(rule.session).exists() for rule in protocol.rules
        ),
        "outputs and limits (give --box)": protocol.rules and not experiment.has_box,
        "syllables and scores (give --model)": not experiment.bundle
        and any(rule.on in ("early", "end") for rule in protocol.rules),
        "whether each syllable lasts long enough (this model keeps no renditions)": (
            experiment.bundle
            and not durations
            and any(rule.at_ms or rule.span_ms for rule in protocol.rules)
        ),
        "the dates of these ages (give --bird)": not experiment.hatch
        and any(phase.needs_hatch for phase in protocol.phases),
    }
    if any(unchecked.values()):
        yield f"\nNot checked: {'; '.join(what for what, open_ in unchecked.items() if open_)}."


def _sentences(rule: Rule, experiment: Experiment) -> Iterator[str]:
    which = wording.syllables(rule)
    align = "time of day" if rule.align == "clock" else "time since the start"
    yield {
        "song": "It decides as soon as song is under way, and again while the song lasts",
        "early": f"It decides {rule.at_ms or 0:g} ms after the onset of {which}",
        "end": f"It decides at the end of {which}",
        "yoked": f"It follows {rule.session}, at the same {align}, whatever he sings",
    }[rule.on]
    if "sensitivity" in rule.model_fields_set:
        yield f"Its sensitivity is {rule.sensitivity:g}, where 1 takes any call of his for song"
    if rule.score:
        yield f"It matches when the {wording.score(rule)} is {wording.limit(rule)}"
    if rule.match_share:
        yield f"It gives nothing until it has heard {rule.warmup_count} of them"
    if rule.probability < 1:
        unit = "bouts" if rule.draw == "bout" else "matches"
        yield f"{rule.probability * 100:g}% of {unit} are drawn as hits; the rest are catches"
    gifts = " and ".join(f"{_medium(rule, experiment, name)} from `{name}`" for name in rule.output)
    yield f"A hit gets {wording.shape(rule)} of {gifts}, {wording.delay(rule)}"
    yield f"A stimulus more than {rule.deadline_ms:g} ms late is dropped"
    if rule.refractory_ms:
        yield f"After its end, the rule gives nothing for {rule.refractory_ms:g} ms"


def _medium(rule: Rule, experiment: Experiment, name: str) -> str:
    output = experiment.outputs[name]
    return "light" if isinstance(output, Light) else wording.sound(rule, output)


def _days(phase: Phase, hatch: date | None) -> str:
    def day(word: str, on: date | None, age: int | None) -> str:
        if age is None:
            return f" {word} {on}" if on else ""
        return f" {word} day {age}" + (f" ({hatch + timedelta(days=age)})" if hatch else "")

    every = "every day" if phase.every_days == 1 else f"one day in {phase.every_days}"
    first = day("from", phase.from_date, phase.from_age)
    last = day("through", phase.until_date, phase.until_age)
    hours = f", at {' and '.join(phase.hours)}" if phase.hours else ""
    return f'in phase "{phase.name}": {every}{first}{last}{hours}'


def _most_light(experiment: Experiment, name: str, light: Light) -> str:
    asked_s = 0.0
    for rule in experiment.protocol.rules:
        if name in rule.output and rule.probability:
            phases = experiment.protocol.phases_of(rule)
            open_s = 60 * minutes_a_day(phases) if phases else DAY_S
            cycle_ms = rule.stimulus_ms + max(rule.refractory_ms, light.min_gap_ms)
            asked_s += math.ceil(open_s * 1000 / cycle_ms) * rule.pulses * rule.duration_ms / 1000
    bounds = {
        "if he never stopped singing and every draw hit": asked_s,
        "by `daily_light_s`": light.daily_light_s,
        "by `max_duty`": light.max_duty * DAY_S,
    }
    why = min(bounds, key=bounds.__getitem__)
    energy = f" ({bounds[why] * light.power_mw / 1000:.3g} J at {light.power_mw:g} mW)"
    energy *= experiment.has_box
    return f"The most light that `{name}` could give in a day is {bounds[why]:g} s{energy}, {why}."
