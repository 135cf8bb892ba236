"""A methods paragraph, from what the day's sessions say that they ran under."""

from collections.abc import Iterator

from rig.control import wording
from rig.monitor.day import Day, Stint
from rig.outputs.box import Light
from rig.protocol.schema import Rule
from rig.session.header import KIND_NOTICES


def methods(day: Day) -> list[str]:
    """A paragraph for each different set-up of the day."""
    return list(dict.fromkeys(" ".join(_set_up(stint)) for stint in day.stints))


def _set_up(stint: Stint) -> Iterator[str]:
    header, rules = stint.session.header, stint.session.protocol.rules
    how = {"rehearsal": "played from recordings", "simulation": "synthesised"}.get(
        header.kind, "recorded"
    )
    yield (
        f"Song was {how} at {header.rate / 1000:g} kHz and 16 bits, and segmented as it came by "
        f"songrig {header.versions['songrig']}, under the protocol “{header.protocol_name}”."
    )
    scored = stint.table("renditions", "bundle")["bundle"].tolist()
    if bundles := [bundle for bundle in dict.fromkeys(scored or [header.bundle]) if bundle]:
        yield (
            "Each sound was encoded by a variational autoencoder and assigned to a syllable type "
            f"(model {', then '.join(bundles)})."
        )
    for rule in rules:
        condition = f" if its {wording.score(rule)} was {wording.limit(rule)}" if rule.score else ""
        yield f"Rule “{rule.name}” {_trigger(rule)}{condition}."
        yield from _consequence(rule, stint)
    if not rules:
        yield "No stimuli were given."
    elif notice := KIND_NOTICES[header.kind]:
        yield notice
    if any(rule.probability < 1 or rule.jitter_ms for rule in rules):
        yield f"The seed of the random draws was {header.seed}."


def _trigger(rule: Rule) -> str:
    which = wording.syllables(rule)
    phases = f", in phase {' or '.join(rule.phases)}," if rule.phases else ""
    moment = {
        "song": "whenever song was under way",
        "early": f"{rule.at_ms or 0:g} ms after the onset of {which}",
        "end": f"at the end of {which}",
        "yoked": f"at the times of the stimuli of session {rule.session}, whatever he sang",
    }[rule.on]
    return f"matched{phases} {moment}"


def _consequence(rule: Rule, stint: Stint) -> Iterator[str]:
    def gift(name: str) -> str:
        output = stint.session.outputs[name]
        if isinstance(output, Light):
            return "light" + f" at {output.power_mw:g} mW" * (not stint.session.header.dry)
        return wording.sound(rule, output)

    chance = f"With probability {rule.probability:g} for each {rule.draw}, a"
    rest = f", with a refractory period of {rule.refractory_ms:g} ms" * bool(rule.refractory_ms)
    yield (
        f"{chance if rule.probability < 1 else 'A'} match triggered {wording.shape(rule)} "
        f"of {' and '.join(map(gift, rule.output))}, {wording.delay(rule)}{rest}"
        f"{'; the other matches were catch trials' * (rule.probability < 1)}."
    )
