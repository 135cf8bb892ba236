import glob
from contextlib import suppress
from pathlib import Path

from rig.cli.screen import end_cleanly_when_told, say, skipped


def score(
    bundle: Path,
    inputs: list[Path],
    /,
    *,
    out: Path,
    early_ms: float | None = None,
    channel: int = 0,
    latents: bool = False,
    slurm: bool = False,
) -> None:
    """Name and score every sound in recordings, as the live loop would.

    Args:
        bundle: The bird's bundle.
        inputs: Recordings, folders, batch files or sessions.
        out: The new CSV file.
        early_ms: How long after each onset the early answer is given.
        channel: The channel that has the song, counted from 0.
        latents: Add a column for each latent.
        slurm: Spread the work over a Slurm cluster. SBATCH_PARTITION and the like say where.
    """
    from rig import scoring
    from rig.csvfile import write_csv
    from rig.ear.bundle import Bundle
    from rig.inputs import open_inputs, other_channels
    from rig.newfile import refuse_existing
    from rig.work.workers import Workers

    refuse_existing(out)
    end_cleanly_when_told()
    model, workers = Bundle.open(bundle), Workers(say, slurm)
    sources = open_inputs(inputs, channel, skipped, say)
    if model.hatch and (undated := [source for source in sources if not source.started]):
        why = getattr(undated[0], "why_undated", undated[0].path)
        say(f"{len(undated)} of the recordings have no known time, and so no `age`. {why}")
    for warning in model.age_warnings():
        say(warning)
    tables = scoring.score(model, sources, early_ms, latents, skipped, workers)
    rows = write_csv(out, tables)
    for draft in out.parent.glob(f".{glob.escape(out.name)}.????????.draft"):  # of killed runs
        with suppress(OSError):
            draft.unlink()
    say(f"Wrote {rows:,} sounds to {out}" + ("" if rows else f".{other_channels(sources)}"))
