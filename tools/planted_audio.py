"""Plant each effect in the demo bird's song, and recover it with the commands.

python -m tools.planted_audio NEW_FOLDER
"""

import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

from rig.audio.names import sap_name
from rig.audio.recording import Recording
from rig.control.experiment import Experiment
from rig.control.run import run
from rig.protocol.judge import Judge, Memory
from rig.protocol.schema import Protocol
from rig.virtual.demo import BIRD, BUNDLE
from rig.virtual.juvenile import Juvenile

SEED = 1
LIGHT = """\
name = "Light"

[[rule]]
name = "light"
on = "song"
probability = 0.4
draw = "bout"
output = "laser"
duration_ms = 700
"""


class _Simulated(Recording):
    """His song answers the light, so its session is a simulation and not a rehearsal."""

    simulated = True


def settling(age_days: float) -> float:
    """Variability that falls from dawn to dusk."""
    return float(np.interp(age_days % 1 * 24, [7, 21], [1.6, 0.5]))


def blocked_on(day: int, gain_days: float) -> Callable[[float], float]:
    """A lead that he builds from dawn to dusk, except on this day."""
    return lambda age: gain_days * ((age % 1 * 24 - 7) / 14 * (int(age) != day) - 0.5)


def lit_session(bird: Juvenile, out: Path, ages: Sequence[float], cost_days: float) -> Path:
    """A session of a bout at each age, where the bouts that the seed lights are less mature.

    Each bout takes one draw, so the protocol's own judge can say beforehand which those are.
    """
    (song := out / "song").mkdir(parents=True)
    (protocol := out / "light.toml").write_text(LIGHT, encoding="utf-8")
    judge = Judge(Protocol.read(protocol).rules[0], bird.rate, SEED, Memory())
    inhibited = replace(bird, lead_days=lambda age_days: bird.lead_days(age_days) - cost_days)
    for number, age in enumerate(ages):
        lit = judge.decide(number * 60 * bird.rate, number, True).outcome == "hit"
        bout = (inhibited if lit else bird).bout(age)
        sung = [sound for sound in bout.sounds if sound.is_song]
        start, stop = (
            round(s * bird.rate) for s in (sung[0].onset_s - 0.3, sung[-1].offset_s + 0.3)
        )
        soundfile.write(
            song / sap_name(bird.name, bout.started), bout.samples[start:stop], bird.rate
        )
    sources = sorted(map(_Simulated.open, song.iterdir()), key=lambda source: str(source.started))
    run(Experiment.load(protocol, BUNDLE), out / "session", sources, fast=True, seed=SEED)
    return out / "session"


def daylight(days: Iterable[int], bouts: int) -> list[float]:
    return [day + hour / 24 for day in days for hour in np.linspace(7.3, 20.7, bouts).tolist()]


def songrig(*arguments: object) -> str:
    command = [sys.executable, "-c", "from rig.cli import main; main()", *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def main(out: Path) -> None:
    def report(name: str, song: Path, *options: object) -> None:
        lines = songrig("analyze", BUNDLE, song, "--out", out / name, *options).splitlines()
        print(name, *(f"  {line}" for line in lines if ": +" in line or ": -" in line), sep="\n")

    for name, bird, days in (
        ("nothing planted", BIRD, range(73, 77)),
        ("variability falls", replace(BIRD, variability=settling), range(73, 77)),
        ("day 76 blocked", replace(BIRD, lead_days=blocked_on(76, 4)), range(75, 77)),
    ):
        bird.write(out / "song" / name, days, 70)
        report(name, out / "song" / name, "--treatment-day", 76)
    report(
        "light costs 2 days",
        lit_session(BIRD, out / "song" / "light", daylight(range(60, 75, 2), 40), 2),
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
