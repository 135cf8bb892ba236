"""Teaching the segmenter: many birds, for the weights that ship, and then the one in the box."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from rig.audio.source import Source
from rig.ear.segmenter.network import Weights, shipped_weights
from rig.ear.voice import VOICED, describe

from ..labels import Annotation
from ..progress import Progress
from .excerpts import labelled_excerpts, song_excerpts
from .hindsight import in_hindsight
from .network import SegmenterNetwork
from .scenes import Scene, scene
from .songs import Labelled, Singer, made_up

_RATES = {16_000: 0.05, 24_414: 0.1, 32_000: 0.5, 44_100: 0.3, 48_000: 0.05}
_ENOUGH = 20  # syllables; fewer say less than the shipped network knows


def learn_many(
    birds: Iterable[Sequence[Labelled]], steps: int, rng: np.random.Generator, progress: Progress
) -> Weights:
    """From nothing. Half of what it hears is real song, and the rest rearranged or made up."""
    singers = [Singer(recordings, speeds=(0.7, 1.3)) for recordings in birds]
    shares = np.array([len(singer.syllables) ** 0.2 for singer in singers])

    def draw() -> Scene:
        rate = int(rng.choice(list(_RATES), p=list(_RATES.values())))
        singer = singers[rng.choice(len(singers), p=shares / shares.sum())]
        sing = [singer.recorded, singer.rearranged, made_up][rng.choice(3, p=[0.5, 0.2, 0.3])]
        return scene(sing(rate, rng), rate, rng)

    network = SegmenterNetwork()
    network.learn(draw, progress.each("Training the segmenter", range(steps)), steps, 8e-3)
    return network.weights()


def adapt(
    sources: Sequence[Source],
    annotations: Sequence[Annotation | None],
    rate: int,
    steps: int,
    rng: np.random.Generator,
    progress: Progress,
    start: Weights | None = None,
    by_own_cuts: bool = True,
) -> Weights:
    """The shipped network, or `start`, after `steps` more on one bird: from people's labels if he
    has any, and else from its own cuts of his song."""
    weights = shipped_weights() if start is None else start
    if not steps:
        return weights
    pairs = zip(sources, annotations, strict=True)
    by_people = [(each, marks) for each, marks in pairs if marks and not marks.by_model]
    if sum(len(marks.labels) for _, marks in by_people) >= _ENOUGH:
        how, steps = "his labels", 2 * steps  # they have more to teach
        excerpts = [_with_calls(each, weights) for each in labelled_excerpts(by_people, rate)]
    else:
        how, songs = "his song", song_excerpts(sources, rate) if by_own_cuts else []
        excerpts = [Labelled(each, rate, in_hindsight(each, rate, weights)) for each in songs]
    if sum(len(each.syllables_s) for each in excerpts) < _ENOUGH:
        return weights
    singer = Singer(excerpts, speeds=(0.87, 1.15))

    def draw() -> Scene:
        """Some song is made up, so that it still hears syllables that he has yet to invent."""
        if rng.random() < 0.15:
            return scene(made_up(rate, rng), rate, rng)
        return scene(singer.recorded(rate, rng), rate, rng, harshness=0.4)

    network = SegmenterNetwork(weights)
    network.learn(draw, progress.each(f"Fitting the segmenter to {how}", range(steps)), steps, 2e-3)
    return network.weights()


def _with_calls(excerpt: Labelled, weights: Weights) -> Labelled:
    """With the voiced sounds that touch no label.

    People often leave out calls and introductory notes, and the ear must not learn to miss those.
    """
    samples, rate, marked_s = excerpt.samples, excerpt.rate, excerpt.syllables_s
    more_s = [
        (onset_s, offset_s)
        for onset_s, offset_s in in_hindsight(samples, rate, weights)
        if not ((marked_s[:, 0] < offset_s + 0.005) & (marked_s[:, 1] > onset_s - 0.005)).any()
        and describe(samples[round(onset_s * rate) : round(offset_s * rate)], rate)[0] >= VOICED
    ]
    return replace(
        excerpt, syllables_s=np.reshape(sorted([*map(tuple, marked_s), *more_s]), (-1, 2))
    )
