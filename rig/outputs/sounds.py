"""The waveform that a rule plays: noise or a file, ramped and at its level."""

from pathlib import Path

import numpy as np

from rig.audio.line import Wave
from rig.audio.recording import Recording
from rig.errors import SongrigError
from rig.outputs.box import Speaker
from rig.protocol.schema import Rule
from rig.units import to_samples


def waveform(rule: Rule, speaker: Speaker, rate: int, folder: Path) -> Wave:
    """`folder` is the protocol's, which a relative `sound` starts from."""
    length = to_samples(rule.duration_ms, rate)
    if rule.sound:
        pulse = _file(folder / rule.sound, rate, length)
    else:
        pulse = np.random.default_rng(0).uniform(-1, 1, length).astype(np.float32)
    level_db = speaker.level_db if rule.level_db is None else rule.level_db
    pulse *= 10 ** (level_db / 20) / np.sqrt(np.mean(pulse**2))
    if (peak := np.abs(pulse).max()) > 1:
        raise SongrigError(
            f"rule {rule.name!r}: its sound would clip at `level_db` = {level_db:g}; "
            f"the most is {np.floor(level_db - 20 * np.log10(peak)):g}"
        )
    steps = min(to_samples(speaker.ramp_ms, rate), len(pulse) // 2)
    ramp = np.sin(np.linspace(0, np.pi / 2, steps, endpoint=False)) ** 2
    pulse[:steps] *= ramp
    pulse[len(pulse) - steps :] *= ramp[::-1]
    starts = [to_samples(n * rule.period_ms, rate) for n in range(rule.pulses)]
    wave = np.zeros(starts[-1] + length, np.float32)
    for start in starts:
        wave[start : start + len(pulse)] = pulse
    return wave


def _file(path: Path, rate: int, length: int) -> Wave:
    pulse = np.empty(0, np.int16)
    for block in Recording.open(path).blocks(rate):
        pulse = np.concatenate([pulse, block])[:length]
        if len(pulse) == length:
            break
    if not pulse.any():
        raise SongrigError(f"{path} is silent for the whole `duration_ms`")
    return pulse.astype(np.float32)
