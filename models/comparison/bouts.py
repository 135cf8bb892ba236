"""A bounded sample of one bird's bouts, each with the silence about it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice

import numpy as np
from numpy.typing import NDArray

from rig.audio.source import Source
from rig.ear.bouts import SILENCE_MS
from rig.ear.ear import Ear
from rig.ear.heard import Rendition, Song
from rig.errors import SongrigError
from rig.inputs import spoiled
from rig.units import Samples, to_samples

from ..labels import Label, labels_beside
from ..progress import Progress
from .room import Room

Spans = NDArray[np.int64]  # onsets and offsets in samples, a row each

_PHRASE_GAP_MS = 200
_MARGIN_MS = 400  # for the segmenter to find the floor in
_SHORTEST_MS, _LONGEST_MS = 250, 8000
_PIECE_S, _SEARCHED_S = 60, 4 * 3600


@dataclass(frozen=True, eq=False)
class Bout:
    samples: Samples
    room: Room
    file: str
    start_s: float  # of the first sample, in that file
    labels: tuple[Label, ...]  # the typed ones that lie within it, timed as in the file


def sample_bouts(
    name: str,
    sources: Sequence[Source],
    rate: int,
    most: int,
    rng: np.random.Generator,
    progress: Progress,
) -> list[Bout]:
    """At most `most`, from sources in random order and only a few from each."""
    share = max(4, math.ceil(2 * most / len(sources)))
    searched_s = max(_PIECE_S, _SEARCHED_S / min(len(sources), most))
    bouts: list[Bout] = []
    spent_s = 0.0
    for index in progress.each(f"Listening to {name}", rng.permutation(len(sources)).tolist()):
        source = sources[index]
        try:
            bouts += islice(_bouts(source, rate, searched_s, progress), share)
        except SongrigError as error:
            progress.say(f"Skipped {error}")
        spent_s += min(source.duration_s, searched_s)
        if len(bouts) >= most or (bouts and spent_s > _SEARCHED_S):
            break
    return bouts[:most]


def find_phrases(samples: Samples, rate: int) -> list[Spans]:
    """The runs of close sounds that the ear takes for song. One network cuts every bird."""
    events = Ear(rate).hear(samples)
    sung = {event.at for event in events if isinstance(event, Song)}
    sounds = [event for event in events if isinstance(event, Rendition) and not event.cut]
    rows = np.array([(s.onset, s.offset, s.at in sung) for s in sounds], np.int64).reshape(-1, 3)
    breaks = np.flatnonzero(rows[1:, 0] - rows[:-1, 1] > to_samples(_PHRASE_GAP_MS, rate))
    return [run[:, :2] for run in np.split(rows, breaks + 1) if run[:, 2].any()]


def _bouts(source: Source, rate: int, most_s: float, progress: Progress) -> Iterator[Bout]:
    margin, silence = to_samples(_MARGIN_MS, rate), to_samples(SILENCE_MS, rate)
    bad = (np.reshape([*spoiled(source), *source.masks_s], (-1, 2)) * rate).astype(np.int64)
    labels, last = _typed_labels(source, progress), -silence
    for first, piece in _pieces(source, rate, most_s):
        for onset, offset, is_new in _joined(find_phrases(piece, rate), silence, last - first):
            last = first + offset
            # What follows a stimulus may be changed by it, so a bout ends at the first.
            ahead = bad[bad[:, 1] > first + onset, 0] - first
            longest = onset + to_samples(_LONGEST_MS, rate)
            stop = int(ahead.min(initial=min(offset + margin, longest, len(piece))))
            if not is_new or min(stop, offset) - onset < to_samples(_SHORTEST_MS, rate):
                continue
            behind = bad[bad[:, 1] <= first + onset, 1] - first
            start = int(behind.max(initial=max(onset - margin, 0)))
            start_s, stop_s = (first + start) / rate, (first + stop) / rate
            yield Bout(
                piece[start:stop].copy(),
                Room.of(piece, piece[onset : min(stop, offset)], rate),
                str(source.path),
                start_s,
                tuple(own for own in labels if start_s <= own.onset_s < own.offset_s <= stop_s),
            )


def _joined(phrases: list[Spans], silence: int, last: int) -> Iterator[tuple[int, int, bool]]:
    """Each bout's onset and offset, and whether it is more than the end of one heard before."""
    ends = [last, *(int(phrase[-1, 1]) for phrase in phrases)]
    numbers = np.cumsum([p[0, 0] - end >= silence for p, end in zip(phrases, ends, strict=False)])
    for number, members in groupby(range(len(phrases)), numbers.__getitem__):
        sounds = np.concatenate([phrases[member] for member in members])
        yield int(sounds[0, 0]), int(sounds[-1, 1]), bool(number)


def _pieces(source: Source, rate: int, most_s: float) -> Iterator[tuple[int, Samples]]:
    first, held = 0, list[Samples]()
    for block in source.blocks(rate):
        held.append(block)
        if (count := sum(map(len, held))) >= _PIECE_S * rate:
            yield first, np.concatenate(held)
            first, held = first + count, []
            if first >= most_s * rate:
                return
    if held:
        yield first, np.concatenate(held)


def _typed_labels(source: Source, progress: Progress) -> list[Label]:
    try:
        return [label for label in labels_beside(source.path) or [] if label.name]
    except SongrigError as error:
        progress.say(f"Skipped the labels of {error}")
        return []
