"""The sounds to learn from: heard by the live ear, and drawn evenly over the days."""

import hashlib
import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import partial
from itertools import groupby, zip_longest

import numpy as np

from rig.audio.source import Source
from rig.ear.segmenter.network import Weights
from rig.ear.spectra import Floats
from rig.errors import SongrigError
from rig.units import Samples, age_at
from rig.work.cache import Arrays
from rig.work.task import Task
from rig.work.workers import Workers

from .labels import Annotation
from .listening import DAY_S, listen, unpacked
from .progress import Progress

_LEAST_SOURCES_A_DAY = 4
PART_S = DAY_S // _LEAST_SOURCES_A_DAY
"""Sessions are cut this long, to be shared and resumed, and yet have all of each day heard."""
_LEAST_OFFERED = 2048  # sounds from a day of one source, if it has them


@dataclass(frozen=True, slots=True)
class Sound:
    """One rendition, and what is known of it before any learning."""

    samples: Samples = field(repr=False)
    room: Floats = field(repr=False)  # the amplitude spectrum of the silence around it
    source: int
    onset: int
    phrase: int  # sounds of one source that follow each other closely share this number
    sung: bool  # the ear took its phrase for song
    age: float  # NaN without a hatch date or a recording time
    label: str | None  # None where nobody has labelled; "" where labels give it no name
    retracted: bool = False  # the ear took it back, so it is only an example for the early answer


@dataclass(frozen=True)
class Corpus:
    rate: int
    segmenter: Weights
    sounds: Sequence[Sound]  # in order of time
    retracted: Sequence[Sound] = ()


def gather(
    sources: Sequence[Source],
    labels: Sequence[Annotation | None],
    rate: int,
    segmenter: Weights,
    hatch: date | None,
    most: int,
    rng: np.random.Generator,
    progress: Progress,
    workers: Workers | None = None,
) -> Corpus:
    """At most `most` sounds, in whole phrases, with an equal share for each day that can fill it.

    Labelled recordings count as days of their own, so that a few of them are not crowded out.
    """
    days = defaultdict(list)
    for index, source in enumerate(sources):
        days[source.started and source.started.date(), labels[index] is None].append(index)
    turns = zip_longest(*(rng.permutation(indices).tolist() for indices in days.values()))
    order = [(turn, i) for turn, indices in enumerate(turns) for i in indices if i is not None]

    # A session offers about twice its day's share: a round figure, which one more day seldom moves.
    count = len(days) + sum(source.duration_s // DAY_S for source in sources)
    offered = max(min(1 << int(2 * most / max(count, 1)).bit_length(), most), _LEAST_OFFERED)
    key = rate, hashlib.sha256(segmenter.tobytes()).hexdigest(), offered
    task = Task("Listening", partial(listen, rate, segmenter, offered), key)
    ordered = [sources[index] for _, index in order]
    first = max(  # enough, if there are two sounds a second
        sum(turn < _LEAST_SOURCES_A_DAY for turn, _ in order),
        int(np.cumsum([source.duration_s for source in ordered]).searchsorted(most)),
    )

    kept: dict[tuple[date | None, bool], list[tuple[float, list[Sound]]]] = defaultdict(list)
    sizes: Counter[tuple[date | None, bool]] = Counter()
    heard = 0
    progress.say("Listening...")
    with closing(_in_rounds(workers or Workers(progress.say), task, ordered, first)) as tables:
        for turn, index in order:
            if heard > 2 * most and turn >= _LEAST_SOURCES_A_DAY:
                break
            source, table = sources[index], next(tables)
            if isinstance(table, SongrigError):
                progress.say(f"Skipped {table}")
                continue
            sounds = _sounds(table, index, source, labels[index], rate, hatch)
            for phrase in (list(run) for _, run in groupby(sounds, lambda sound: sound.phrase)):
                since = timedelta(seconds=phrase[0].onset / rate)  # a session may last for days
                day = (source.started + since).date() if source.started else None
                share = day, labels[index] is None
                heard += len(phrase)
                sizes[share] += len(phrase)
                heapq.heappush(kept[share], (rng.random(), phrase))
                while sizes.total() > most:
                    [(fullest, _)] = sizes.most_common(1)
                    sizes[fullest] -= len(heapq.heappop(kept[fullest])[1])
    chosen = [sound for heap in kept.values() for _, phrase in heap for sound in phrase]
    chosen.sort(key=lambda sound: (sound.source, sound.onset))
    retracted = [sound for sound in chosen if sound.retracted]
    return Corpus(rate, segmenter, [sound for sound in chosen if not sound.retracted], retracted)


def _in_rounds(
    workers: Workers, task: Task[Source], sources: list[Source], first: int
) -> Generator[Arrays | SongrigError, None, None]:
    """Training needs few of a study's files, and a cluster hears all that it is given."""
    start, stop = 0, first
    while start < len(sources):
        yield from workers.each(task, sources[start:stop])
        start, stop = stop, 3 * stop


def _sounds(
    table: Arrays,
    index: int,
    source: Source,
    labels: Annotation | None,
    rate: int,
    hatch: date | None,
) -> Iterator[Sound]:
    born = age_at(source.started, hatch) if source.started and hatch else math.nan
    columns = (table[name].tolist() for name in ("onset", "phrase", "sung", "retracted"))
    for samples, room, onset, phrase, sung, retracted in zip(
        unpacked(table), table["room"], *columns, strict=True
    ):
        label = labels.name_of(onset / rate, (onset + len(samples)) / rate) if labels else None
        age = born + onset / rate / DAY_S
        yield Sound(samples, room.copy(), index, onset, phrase, sung, age, label, retracted)
