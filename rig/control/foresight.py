"""Why a rule cannot work with a model, as far as that can be told before the run."""

import io
import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from rig.control import wording
from rig.ear.bundle import Bundle
from rig.ear.heard import OTHER
from rig.protocol.pattern import Pattern, separator
from rig.protocol.schema import Rule
from rig.session.provenance import same_bird
from rig.settings import nearest

REMEMBERED = "past.npz"  # the table of the renditions that a bundle keeps for retraining
LEAST_REMEMBERED = 5
LEAST_SCORED, LEAST_DECIDED = 0.2, 0.05
"""The share of a syllable's renditions that must last long enough. Without a score it is lower,
because such a rule may be meant to hit only the longest."""
PITCH_RANGE_HZ = (300, 10_000)

Durations = dict[str, NDArray[np.float64]]


def bad_pattern(rule: Rule) -> str | None:
    """The schema leaves this out, so that a stored session opens whatever its `after` was."""
    try:
        Pattern(rule.after or "")
    except ValueError as error:
        return f"`after`: {error}"
    return None


def misfit(rule: Rule, bundle: Bundle | None) -> str | None:
    """What the rule asks of the model, and the model lacks."""
    if not bundle:
        return f'`on = "{rule.on}"` needs a model that knows the syllables: give --model'
    for name in rule.syllables or ():
        if name not in (*bundle.syllables, OTHER):
            return f"`syllables`: {bundle.path} has no `{name}`; {nearest(name, bundle.syllables)}"
    # Only the plain words of a pattern are checked, not its escapes, counts and ranges.
    plain = re.sub(r"\\.|\{.*?\}|\[.*?\]|\(\?[^:=!)]*", " ", rule.after or "")
    spaced = separator(bundle.syllables)
    for name in re.findall(r"\w+" if spaced else r"\w", plain):
        if not any(name in (known, *re.findall(r"\w+", known)) for known in bundle.syllables):
            hint = ", and with such long names spaces go between" if spaced else ""
            return (
                f"`after`: {bundle.path} has no `{name}`; it has {' '.join(bundle.syllables)}{hint}"
            )
    if rule.score == "predicted_age" and not bundle.has_age:
        return f"`score`: {bundle.path} has no predicted_age; train it with --hatch"
    if rule.score == "predicted_age" and (why := _meaningless_age(rule, bundle)):
        return why
    if rule.latent is not None and rule.latent >= bundle.latent_size:
        return f"`latent` counts from 0 to {bundle.latent_size - 1}"
    if rule.direction and len(rule.direction) != bundle.latent_size:
        return f"`direction` needs {bundle.latent_size} numbers, one for each latent"
    return None


def _meaningless_age(rule: Rule, bundle: Bundle) -> str | None:
    failures = bundle.age_failures
    name = next((name for name in rule.syllables or bundle.syllables if name in failures), None)
    if name is None:
        return None
    passed = [name for name in bundle.syllables if name not in failures]
    advice = "Train on more days of a juvenile's song, or use another score"
    if passed:
        advice = f"Give `syllables` from those that passed: {' '.join(passed)}"
    return (
        f"`score`: in {bundle.path}, the predicted_age of `{name}` failed its test in training "
        f"({failures[name]}). {advice}"
    )


def futility(rule: Rule, bundle: Bundle | None, durations: Durations) -> str | None:
    """Why the rule would run, and hardly ever decide or match."""
    if bundle and rule.after and not Pattern(rule.after, bundle.syllables).can_match():
        space = separator(bundle.syllables)
        return (
            f"`after` = {rule.after!r} matches no sequence of the syllables of {bundle.path}. "
            f"Write them {'with one space' if space else 'with nothing'} between, as in "
            f'"{space.join(bundle.syllables[:2])}"'
        )
    return _never_matches(rule) or (_too_short(rule, bundle, durations) if bundle else None)


def is_of_another_bird(bundle: Bundle, bird: str) -> bool:
    trained_on = bundle.manifest.bird
    # `songrig init` calls its birds bird1, bird2 and so on, until someone names them.
    unnamed = [bool(re.fullmatch(r"bird\d*", name)) for name in (bird, trained_on)]
    return (
        bool(bird and trained_on) and unnamed[0] == unnamed[1] and not same_bird(bird, trained_on)
    )


def durations_ms(bundle: Bundle) -> Durations:
    """Of each syllable's remembered renditions. A bundle may remember none."""
    if REMEMBERED not in bundle.parts:
        return {}
    with np.load(io.BytesIO(bundle.parts[REMEMBERED])) as table:
        lasted_ms = np.diff(table["stops"], prepend=0) * 1000 / bundle.rate
        names = np.array(bundle.manifest.names)[table["kinds"]]
    by_name = {name: lasted_ms[names == name] for name in bundle.syllables}
    return {name: each for name, each in by_name.items() if len(each) >= LEAST_REMEMBERED}


def shares_reached(rule: Rule, durations: Durations) -> dict[str, float]:
    """For each of the rule's syllables, the share of renditions that last long enough for it."""
    _, needed_ms = _needed(rule)
    names = [name for name in rule.syllables or durations if name in durations]
    return {name: float(np.mean(durations[name] >= needed_ms)) for name in names}


def cautions(rule: Rule, durations: Durations) -> Iterator[str]:
    """A sentence for each syllable that is often over too soon."""
    key, _ = _needed(rule)
    for name, share in shares_reached(rule, durations).items():
        if share < 0.9:
            yield f"Only {share:.0%} of the renditions of {name} last long enough for its {key}"


def _needed(rule: Rule) -> tuple[str, float]:
    """How long a rendition must last, and the key that says so. A span ends by `at_ms`."""
    return ("`at_ms`", rule.at_ms) if rule.at_ms else ("`span_ms`", (rule.span_ms or [0])[-1])


def _too_short(rule: Rule, bundle: Bundle, durations: Durations) -> str | None:
    key, needed_ms = _needed(rule)
    if shares := shares_reached(rule, durations):
        # Each syllable that is named must do. Where none is named, one is enough.
        ranked = sorted(shares, key=lambda name: (shares[name], np.median(durations[name])))
        name = ranked[0 if rule.syllables else -1]
        if shares[name] >= (LEAST_SCORED if rule.score else LEAST_DECIDED):
            return None
        return (
            f"{key} needs {needed_ms:g} ms of {wording.syllables(rule)}, but `{name}` lasts about "
            f"{np.median(durations[name]):.0f} ms: {shares[name]:.0%} of the renditions in "
            f"{bundle.path} are long enough"
        )
    match bundle.manifest.training.get("early"):
        case list(rows):
            for row in rows:
                match row:
                    case {"at_ms": int(ms) | float(ms), "reached": 0} if ms <= needed_ms:
                        return (
                            f"{key} needs {needed_ms:g} ms of a syllable, but none that "
                            f"{bundle.path} was trained on lasts {ms:g} ms"
                        )
    return None


def _never_matches(rule: Rule) -> str | None:
    low, high = {
        "pitch_hz": rule.range_hz or PITCH_RANGE_HZ,
        "duration_ms": (0, np.inf),
        "loudness_db": (-np.inf, 0),
        "wiener_entropy": (-np.inf, 0),
    }.get(rule.score or "", (-np.inf, np.inf))
    if not rule.probability:  # It only logs its score.
        return None
    if rule.below is not None and rule.below <= low:
        return f"`below` = {rule.below:g} can never match: this {rule.score} is {low:g} or more"
    if rule.above is not None and rule.above >= high:
        return f"`above` = {rule.above:g} can never match: this {rule.score} is {high:g} or less"
    return None
