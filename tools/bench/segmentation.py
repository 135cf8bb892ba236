"""How well and how soon the ear finds the labelled syllables of birds that it never learnt from.

    python -m tools.bench.segmentation SHARED FOLDER

SHARED holds the folders data/ and corpus/. A network is trained without each pair of birds in turn,
and kept in FOLDER. It all takes about 40 minutes.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cyclopts
import numpy as np
import torch

from rig.audio.recording import Recording
from rig.ear.ear import Ear
from rig.ear.heard import Rendition
from rig.ear.segmenter.network import Weights, pack_weights, unpack_weights
from rig.models.progress import Progress
from rig.models.recipes import COMPACT
from rig.models.segmenter.training import adapt
from tools.bench import tweetynet
from tools.labelled_birds import BIRDS, LAST_PAIR, PAIRS, Bird, Marked
from tools.segmenter import trained_on

TOLERANCES_S = 0.010, 0.020  # of an onset and of an offset
LABELLED_S = 180
ENOUGH_TO_SPLIT = 400  # labels

Cutter = Callable[[Recording], np.ndarray]
"""Gives a row for each sound: its onset, its offset and when that was known, in seconds."""


@dataclass
class Tally:
    labels: int = 0
    found: int = 0
    lags_ms: tuple[float, ...] = ()  # one for each match

    @property
    def f1(self) -> float:
        return 2 * len(self.lags_ms) / (self.labels + self.found)

    @property
    def errors(self) -> int:
        """Labels that have no match, and sounds that have none."""
        return self.labels + self.found - 2 * len(self.lags_ms)


def by_ear(weights: Weights, recording: Recording) -> np.ndarray:
    ear = Ear(recording.rate, segmenter=weights)
    heard = ear.hear(recording.read(ear.rate)) + ear.cut()
    found = [(h.onset, h.offset, h.at) for h in heard if isinstance(h, Rendition)]
    return np.reshape(found, (-1, 3)) / ear.rate


def tally(bird: Bird, recordings: Marked, cut: Cutter) -> Tally:
    """Every sound counts, cage noise too, wherever the bird's labels are meant to be complete."""
    total = Tally()
    for recording, annotation in recordings:
        truth_s = np.reshape([(x.onset_s, x.offset_s) for x in annotation.labels], (-1, 2))
        found_s = cut(recording)
        if (complete_s := truth_s if bird.only_motif else annotation.stated_s) is not None:
            starts_s, stops_s = np.reshape(complete_s, (-1, 2)).T
            found_s = found_s[((found_s[:, :1] < stops_s) & (found_s[:, 1:2] > starts_s)).any(1)]
        near = (abs(found_s[:, None, :2] - truth_s) <= TOLERANCES_S).all(axis=2)
        labels = np.flatnonzero(near.any(axis=0))
        rows, first = np.unique([near[:, label].argmax() for label in labels], return_index=True)
        lags_s = found_s[rows.astype(int), 2] - truth_s[labels[first], 1]
        total.labels, total.found = total.labels + len(truth_s), total.found + len(found_s)
        total.lags_ms += (*(1000 * lags_s),)
    return total


def split(recordings: Marked) -> tuple[Marked, Marked]:
    """The first three minutes, or the first half if that is less, and the rest."""
    ends_s = np.cumsum([recording.duration_s for recording, _ in recordings])
    count = int(ends_s[:-2].searchsorted(min(LABELLED_S, ends_s[-1] / 2))) + 1
    return recordings[:count], recordings[count:]


def adapted(weights: Weights, recordings: Marked, with_labels: bool) -> Cutter:
    sources, marks = zip(*recordings, strict=True)
    marks, rng = marks if with_labels else [None] * len(marks), np.random.default_rng(0)
    torch.manual_seed(0)
    steps, quiet = COMPACT.segmenter_steps, Progress(lambda line: None)
    return partial(by_ear, adapt(sources, marks, sources[0].rate, steps, rng, quiet, weights))


def network_without(birds: Sequence[Bird], shared: Path, folder: Path) -> Weights:
    path = folder / f"without {' and '.join(bird.name for bird in birds)}.npy"
    if not path.exists():
        others = [bird for bird in BIRDS if bird not in (*birds, *LAST_PAIR)]
        path.write_bytes(pack_weights(trained_on(others, shared)))
    return unpack_weights(path.read_bytes())


def cells(bird: Bird, weights: Weights, shared: Path, folder: Path) -> Iterator[str]:
    recordings = bird.recordings(shared)
    plain = tally(bird, recordings, partial(by_ear, weights))
    yield from (bird.name, f"{plain.labels:,}", f"{plain.f1:.2f}")
    own = tally(bird, recordings, adapted(weights, recordings, with_labels=False))
    yield from (f"{own.f1:.2f}", f"{np.median(own.lags_ms):.1f}")
    if plain.labels >= ENOUGH_TO_SPLIT:
        first, rest = split(recordings)
        for cut in (adapted(weights, first, with_labels=True), tweetynet.trained(first, folder)):
            taught = tally(bird, rest, cut)
            yield f"{taught.f1:.3f} ({taught.errors})"


def main(shared: Path, folder: Path, /) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    print("| Bird | Labels | No model | No labels | Lag (ms) | Labels | TweetyNet |")
    for pair in (*PAIRS, LAST_PAIR):
        weights = network_without(pair, shared, folder)
        for bird in pair:
            print(f"| {' | '.join(cells(bird, weights, shared, folder))} |", flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
