"""`songrig train`."""

from datetime import date
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from rig.cli.screen import end_cleanly_when_told, say
from rig.newfile import refuse_existing


def train(
    inputs: Annotated[list[Path], Parameter(name="INPUT")],
    /,
    *,
    out: Path,
    hatch: date | None = None,
    recipe: str | None = None,
    start: Annotated[Path | None, Parameter(name="--from")] = None,
    bird: Annotated[list[str] | None, Parameter(negative=())] = None,
    channel: int = 0,
    seed: int = 0,
    labels: Annotated[bool, Parameter(negative="--no-labels")] = True,
    types: Literal["density", "voice"] = "density",
    slurm: bool = False,
) -> None:
    """Learn a bird's syllables and their ages from recordings.

    Parameters
    ----------
    inputs
        One bird's recordings, folders of them, batch files or sessions.
    out
        The bundle to write. It must not exist.
    hatch
        His hatch date, as 2024-01-31. Without it there is no age model.
    recipe
        `compact` (the default), `quick` for a rough model in seconds, or the published `thesis`.
    start
        His last bundle, to go on from. Its names, hatch date and recipe are kept.
    bird
        The bird to learn, if the inputs hold several, as a study's sessions do. If his files go
        by more than one name, give it once for each.
    channel
        The channel that holds the song, counting from 0.
    seed
        The same recordings and seed give the same bundle.
    labels
        Take the types from label files beside the audio, where there are any.
    types
        How sounds are clustered: by the density of their pictures, or by VoICE's similarity.
    slurm
        Spread the listening over a Slurm cluster. SBATCH_PARTITION and the like say where.
    """
    refuse_existing(out)  # before torch's slow import
    end_cleanly_when_told()
    from rig.models.train import train as train_bundle

    train_bundle(
        inputs,
        out,
        hatch=hatch,
        recipe=recipe,
        start=start,
        bird=bird or (),
        channel=channel,
        seed=seed,
        labels=labels,
        types=types,
        slurm=slurm,
        say=say,
    )
