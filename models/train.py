"""Recordings in, a bundle and its card out."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from rig.audio.recording import Recording
from rig.audio.source import Source
from rig.ear.bundle import SEGMENTER
from rig.errors import SongrigError
from rig.inputs import in_parts, open_inputs
from rig.newfile import new_file, refuse_existing
from rig.work.bar import bar
from rig.work.workers import Workers

from .age.verdict import LEAST_DAYS
from .card import write_card
from .corpus import PART_S, gather
from .labels import Annotation, LabelFinder
from .labels.corrections import outranked
from .learning import Trained, learn
from .one_bird import one_bird
from .progress import Progress
from .recipes import COMPACT, Recipe, find_recipe
from .segmenter.training import adapt
from .start import Start

_FEWEST_SOUNDS = 40  # two bouts or so


def train(
    inputs: Sequence[Path | str],
    out: Path | str,
    *,
    hatch: date | None = None,
    recipe: Recipe | str | None = None,
    start: Start | Path | str | None = None,
    bird: str | Sequence[str] = (),
    channel: int = 0,
    seed: int = 0,
    labels: bool = True,
    types: Literal["density", "voice"] = "density",
    card: bool = True,
    slurm: bool = False,
    say: Callable[[str], None] = lambda line: None,
) -> Trained:
    """Learn one bird's syllables, and their ages if `hatch` is given, and write the bundle `out`.

    `start` is a bundle to go on from, or what `from_ava` gives. `bird` picks one bird from among
    several, by his name or all his names. With `labels` false, label files are ignored. `say` gets
    progress and the evaluation, by line.
    """
    out, progress, workers = Path(out), Progress(say), Workers(say, slurm)
    refuse_existing(out)
    if not 0 <= seed < 2**63:
        raise SongrigError(f"--seed {seed}: must be 0 or more, and under 2^63")
    start = _start(start, find_recipe(recipe) if isinstance(recipe, str) else recipe, hatch)
    if types == "voice":
        if start.old:
            raise SongrigError("--types voice: --from keeps its bundle's types; leave out one")
        start = replace(start, by_voice=True)

    def skip(why: str) -> None:
        say(f"Skipped {why}")

    opened = open_inputs([Path(path) for path in inputs], channel, skip, say)
    his, name = one_bird(opened, [bird] if isinstance(bird, str) else bird, start.bird, say)
    sources, start = list(in_parts(his, PART_S)), replace(start, bird=name)
    if start.hatch:
        _check_dates(sources, start, progress)
    rate, where = start.rate_for(sources), f"{inputs[0]}{' and the rest' * (len(inputs) > 1)}"

    # The output is opened first, so that a folder that cannot be written costs no training. One
    # thread is as quick as many on networks so small, and is not held up by a rig on the same PC.
    with new_file(out) as draft, torch.random.fork_rng(), threadpool_limits(1):
        draft.touch()
        torch.manual_seed(seed)
        rng = np.random.default_rng(seed)
        marks = _labels(inputs, sources, say) if labels else [None] * len(sources)
        most, steps = start.recipe.most_sounds, start.recipe.segmenter_steps
        # Unless people say otherwise, new song is cut as the old was, lest the cut pass for age.
        before = start.old.segmenter if start.old and SEGMENTER in start.old.parts else None
        segmenter = adapt(sources, marks, rate, steps, rng, progress, before, before is None)
        corpus = gather(sources, marks, rate, segmenter, start.hatch, most, rng, progress, workers)
        if len(corpus.sounds) < _FEWEST_SOUNDS:
            raise SongrigError(
                f"{where}: too little song to learn from: {len(corpus.sounds)} sounds on channel "
                f"{channel}, and training needs {_FEWEST_SOUNDS} or more"
            )
        trained = learn(start, corpus, out, where, seed, rng, workers)
        draft.write_bytes(trained.bundle.content)
    say(f"Wrote {out} (bundle {trained.bundle.id}).")
    if card:
        say(f"Wrote its card, {write_card(trained.bundle)}.")
    return trained


def _start(start: Start | Path | str | None, recipe: Recipe | None, hatch: date | None) -> Start:
    if isinstance(start, Start):
        return replace(start, recipe=recipe or start.recipe, hatch=hatch or start.hatch)
    return Start.from_bundle(start, recipe, hatch) if start else Start(recipe or COMPACT, hatch)


def _check_dates(sources: Sequence[Source], start: Start, progress: Progress) -> None:
    undated = [source for source in sources if not source.started]
    why = next((source.why_undated for source in undated if isinstance(source, Recording)), "")
    if len(undated) == len(sources) and not (start.old and start.old.hatch):
        raise SongrigError(f"--hatch needs dated recordings, and none of these is. {why}")
    for source in sources:
        if source.started and start.hatch and source.started.date() < start.hatch:
            raise SongrigError(
                f"{source.path}: recorded on {source.started.date()}, before --hatch {start.hatch}"
            )
    days = {source.started.date() for source in sources if source.started}
    if len(days) < LEAST_DAYS and not start.old:
        progress.say(
            f"This song is from under {LEAST_DAYS} days, too few for a predicted age to say "
            "anything about maturity. For a rule on age, give it a week or more."
        )
    if undated:
        progress.say(f"{len(undated):,} undated recordings will teach types, but not ages. {why}")


def _labels(
    inputs: Sequence[Path | str], sources: Sequence[Source], say: Callable[[str], None]
) -> list[Annotation | None]:
    """Read afresh each time, since people edit them."""
    finder, found = LabelFinder(inputs), {}
    recordings = [source for source in sources if isinstance(source, Recording)]
    with bar("Reading labels", len(recordings), say) as advance:
        for recording in recordings:
            try:
                found[recording.path] = finder.of(recording.path, recording.channel)
            except SongrigError as error:
                say(f"Skipped the labels of {error}")
            advance(1)
    for line in finder.unused():
        say(line)
    return outranked([found.get(source.path) for source in sources], say)
