from datetime import date
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from rig.cli.screen import end_cleanly_when_told, say
from rig.errors import SongrigError
from rig.newfile import refuse_used_folder


def analyze(
    bundle: Path,
    inputs: Annotated[list[Path], Parameter(name="INPUT")],
    /,
    *,
    out: Path,
    treatment_day: Annotated[list[str] | None, Parameter(negative=())] = None,
    bird: Annotated[list[str] | None, Parameter(negative=())] = None,
    channel: int = 0,
    slurm: bool = False,
) -> None:
    """Turn one bird's song into tables and a report: maturity, entropy, and what stimuli did.

    Args:
        bundle: The bird's bundle.
        inputs: Recordings, folders, batch files or sessions.
        out: A new folder for the results.
        treatment_day: A date, as 2024-03-15, or an age in days, to compare with the day before.
            It may be given several times.
        bird: The bird to analyse, if the inputs hold several. If he has several names, give each.
        channel: The channel that has the song, counted from 0.
        slurm: Spread the scoring over a Slurm cluster. SBATCH_PARTITION and the like say where.
    """
    refuse_used_folder(out)
    end_cleanly_when_told()
    days = [_day(text) for text in treatment_day or ()]

    from rig.models.analysis.analyze import analyze as analyze_bird
    from rig.models.analysis.report import headlines

    results = analyze_bird(
        bundle,
        inputs,
        out,
        treatment_days=days,
        bird=bird or (),
        channel=channel,
        slurm=slurm,
        say=say,
    )
    say("\n".join([*headlines(results), f"The report: {out / 'report.html'}"]))


def _day(text: str) -> int | date:
    try:
        return int(text) if len(text) <= 4 else date.fromisoformat(text)
    except ValueError:
        raise SongrigError(
            f"--treatment-day {text}: give a date, as 2024-03-15, or an age in whole days"
        ) from None
