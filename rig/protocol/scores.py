"""The number that a rule compares with its threshold."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from rig.ear import acoustics
from rig.ear.heard import Early, Rendition
from rig.protocol.schema import Rule
from rig.units import Samples, to_samples

Scorer = Callable[[Early | Rendition], float]


def scorer(rule: Rule, rate: int) -> Scorer:
    """One of the built-in scores, compiled and warm."""
    match rule.score:
        case "predicted_age":
            return lambda heard: heard.predicted_age
        case "duration_ms":
            return lambda heard: len(heard.sound) * 1000 / rate
        case "latent" if rule.direction:
            unit = np.array(rule.direction) / max(
                map(abs, rule.direction)
            )  # so no square overflows
            unit /= np.linalg.norm(unit)
            return lambda heard: float(_latent(heard) @ unit)
        case "latent":
            return lambda heard: float(_latent(heard)[rule.latent])
        case "pitch_hz":
            band = rule.range_hz or ()
            return _over_span(rule, rate, lambda sound: acoustics.pitch_hz(sound, rate, *band))
        case "wiener_entropy":
            return _over_span(rule, rate, lambda sound: acoustics.wiener_entropy(sound, rate))
        case "loudness_db":
            return _over_span(rule, rate, acoustics.loudness_db)
    raise ValueError(f"{rule.score} is not a built-in score")


def _latent(heard: Early | Rendition) -> NDArray[np.float32]:
    assert isinstance(heard, Rendition), "the protocol's schema keeps latents from early rules"
    return heard.latent


def _over_span(rule: Rule, rate: int, measure: Callable[[Samples], float]) -> Scorer:
    measure(np.ones(rate // 20, np.int16))
    if not rule.span_ms:
        return lambda heard: measure(heard.sound)
    start, stop = (to_samples(ms, rate) for ms in rule.span_ms)
    return lambda heard: measure(heard.sound[start:stop]) if len(heard.sound) >= stop else math.nan
