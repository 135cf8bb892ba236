"""A few minutes of one bird's audio, for the segmenter to adapt to."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TypeVar

import numpy as np

from rig.audio.source import Source
from rig.ear.ear import Ear
from rig.ear.heard import Song
from rig.errors import SongrigError
from rig.inputs import spoiled
from rig.session.stretch import Stretch
from rig.units import Samples

from ..labels import Annotation
from .songs import Labelled

Item = TypeVar("Item")

_SOURCES, _SEARCHED_S, _KEPT_S = 60, 900, 240
_EXCERPT_S, _PART_S = 15, 90
_LEAD_S = 1  # before the first label, for the noise floor


def labelled_excerpts(
    recordings: Sequence[tuple[Source, Annotation]], rate: int, most_s: float = _SEARCHED_S
) -> list[Labelled]:
    """About `most_s` in all, from recordings spread over the list."""
    chosen = _spread(recordings)
    return [
        excerpt
        for source, annotation in chosen
        for excerpt in _labelled(source, annotation, rate, max(most_s / len(chosen), _EXCERPT_S))
    ]


def song_excerpts(sources: Sequence[Source], rate: int) -> list[Samples]:
    """Those with most song in them, of sources spread over the list. None holds our stimuli."""
    chosen = _spread([part for source in sources for part in _parts(source)])
    excerpts, size = [], _EXCERPT_S * rate
    for source in chosen:
        samples = _read(source, rate, 0, _SEARCHED_S / len(chosen))
        clean = np.ones(len(samples), bool)
        for start_s, stop_s in spoiled(source):
            clean[max(round(start_s * rate), 0) : max(round(stop_s * rate), 0)] = False
        for start, stop in np.flatnonzero(np.diff(np.r_[False, clean, False])).reshape(-1, 2):
            excerpts += np.array_split(samples[start:stop], math.ceil((stop - start) / size))
    ear = Ear(rate)
    sung = [sum(isinstance(e, Song) for e in ear.hear(each) + ear.cut()) for each in excerpts]
    best = sorted(np.flatnonzero(sung), key=lambda row: -sung[row] / len(excerpts[row]))
    starts = np.cumsum([0, *(len(excerpts[row]) for row in best)])
    return [excerpts[row] for row in best[: np.searchsorted(starts, _KEPT_S * rate)]]


def _labelled(
    source: Source, annotation: Annotation, rate: int, most_s: float
) -> Iterator[Labelled]:
    spans_s = np.reshape([(each.onset_s, each.offset_s) for each in annotation.labels], (-1, 2))
    first_s = max(spans_s[0, 0] - _LEAD_S, 0) if len(spans_s) else 0
    samples = _read(source, rate, first_s, first_s + most_s)
    for start_s, stop_s in annotation.stated_s or [(first_s, first_s + most_s)]:
        start, stop = (max(round((time_s - first_s) * rate), 0) for time_s in (start_s, stop_s))
        if len(piece := samples[start:stop]):
            own_s = spans_s - first_s - start / rate
            inside = (own_s[:, 1] > 0) & (own_s[:, 0] < len(piece) / rate)
            yield Labelled(piece, rate, own_s[inside])


def _spread(items: Sequence[Item]) -> list[Item]:
    count = min(len(items), _SOURCES)
    return [items[i * len(items) // count] for i in range(count)]


def _parts(source: Source) -> Sequence[Source]:
    """A session that lasts all day has no song at its start, so it is searched here and there."""
    if not isinstance(source, Stretch) or source.duration_s <= _SEARCHED_S:
        return [source]
    day = source.started.toordinal() if source.started else 0
    starts_s = np.random.default_rng(day).permutation(range(0, int(source.duration_s), _PART_S))
    return [source.part(start_s, start_s + _PART_S) for start_s in starts_s[:_SOURCES].tolist()]


def _read(source: Source, rate: int, start_s: float, stop_s: float) -> Samples:
    start, stop = round(start_s * rate), round(stop_s * rate)
    pieces, count = [np.empty(0, np.int16)], 0
    with suppress(SongrigError):  # whoever hears all of it reports this
        for block in source.blocks(rate):
            if count + len(block) > start:
                pieces.append(block[max(start - count, 0) : stop - count])
            count += len(block)
            if count >= stop:
                break
    return np.concatenate(pieces)
