"""One recording's sounds for training, as a table that any process can make and the cache keep."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from rig.audio.playlist import masks_of
from rig.audio.source import Source
from rig.ear.ear import Ear
from rig.ear.heard import Early, Rendition, Song
from rig.ear.segmenter.network import Weights
from rig.ear.spectra import Floats
from rig.inputs import spoiled
from rig.units import Samples, to_samples
from rig.work.bar import Advance
from rig.work.cache import Arrays

DAY_S = 86_400

_PHRASE_GAP_MS = 200
_ROOM_WINDOW = 512
_MOST_UNSETTLED = 50
_RETRACTED_MS = (7, 13, 20, 30, 60)  # a retracted sound is kept up to the last of these

_Phrase = list[tuple[Rendition | Early, Floats]]
"""Sounds, each with the room's noise about it. An `Early` is one that the ear retracted."""


def listen(rate: int, segmenter: Weights, most: int, source: Source, advance: Advance) -> Arrays:
    """Whole phrases, drawn by chance where 24 hours of it have over `most` sounds. Sounds that are
    cut short, damaged or under our own stimuli are left out.

    Some of the sounds that were retracted come too, since the early answer is asked about them.
    """
    starts, stops = np.reshape(sorted(spoiled(source)), (-1, 2)).T * rate
    spoiled_until = np.maximum.accumulate(np.r_[-np.inf, stops])
    kept: dict[int, list[tuple[float, int, bool, _Phrase]]] = defaultdict(list)
    sizes, rng = Counter[int](), np.random.default_rng(0)
    for number, (whole, sung) in enumerate(_hear(source, rate, segmenter, advance)):
        if phrase := [
            (heard, room)
            for heard, room in whole
            if not (heard.masked or (isinstance(heard, Rendition) and heard.cut))
            and spoiled_until[starts.searchsorted(heard.onset + len(heard.sound))] <= heard.onset
        ]:
            day = phrase[0][0].onset // (DAY_S * rate)
            heapq.heappush(kept[day], (rng.random(), number, sung, phrase))
            sizes[day] += len(phrase)
            while sizes[day] > most and len(kept[day]) > 1:
                sizes[day] -= len(heapq.heappop(kept[day])[-1])
    phrases = sorted(entry[1:] for heap in kept.values() for entry in heap)
    rows = [(number, sung, *pair) for number, sung, phrase in phrases for pair in phrase]
    return {
        "phrase": np.array([number for number, *_ in rows], np.int64),
        "sung": np.array([sung for _, sung, *_ in rows], bool),
        "onset": np.array([heard.onset for *_, heard, _ in rows], np.int64),
        "retracted": np.array([isinstance(heard, Early) for *_, heard, _ in rows], bool),
        "room": np.array([room for *_, room in rows], np.float32),
        **_packed([heard.sound for *_, heard, _ in rows]),
    }


def _packed(sounds: Sequence[Samples]) -> Arrays:
    return {
        "length": np.array([len(sound) for sound in sounds], np.int64),
        "samples": np.concatenate([np.empty(0, np.int16), *sounds]),
    }


def unpacked(table: Arrays) -> Iterator[Samples]:
    """Copies, so that one sound that is kept does not keep all the others."""
    for stop, length in zip(np.cumsum(table["length"]), table["length"], strict=True):
        yield table["samples"][stop - length : stop].copy()


def _hear(
    source: Source, rate: int, segmenter: Weights, advance: Advance
) -> Iterator[tuple[_Phrase, bool]]:
    """Each phrase, and whether it is song."""
    ear = Ear(rate, segmenter=segmenter, early_ms=_RETRACTED_MS)
    for mask in masks_of(source, rate, 0):
        ear.mask(mask.start, mask.stop)
    phrase: _Phrase = []
    # The latest answers about sounds with no rendition so far, by their onsets.
    unsettled: dict[int, tuple[Early, Floats]] = {}
    before, song_at, sung, offset = np.empty(0, np.int16), -1, False, 0

    def with_retracted() -> _Phrase:
        """Few enough that a noisy cage does not crowd out the song."""
        return [*phrase, *list(unsettled.values())[-(len(phrase) // 2 + 1) :]]

    for block in source.blocks(rate):
        if events := ear.hear(block):
            room = _room(np.concatenate([before, block]))
        for event in events:
            if isinstance(event, Song):
                song_at = event.at
            elif isinstance(event, Early):
                unsettled[event.onset] = event, room
                if len(unsettled) > _MOST_UNSETTLED:
                    del unsettled[next(iter(unsettled))]
            else:
                unsettled.pop(event.onset, None)
                if phrase and event.onset - offset > to_samples(_PHRASE_GAP_MS, rate):
                    yield with_retracted(), sung
                    phrase, unsettled, sung = [], {}, False
                phrase.append((event, room))
                sung, offset = sung or event.at == song_at, event.offset
        before = block
        advance(len(block) / rate)
    yield with_retracted(), sung


def _room(samples: Samples) -> Floats:
    frames = np.resize(samples, (max(1, len(samples) // _ROOM_WINDOW), _ROOM_WINDOW)).astype(float)
    quietest = frames[np.argsort(np.diff(frames).var(axis=1))[: len(frames) // 8 + 1]]
    window = np.hanning(_ROOM_WINDOW)
    power = np.abs(np.fft.rfft((quietest - quietest.mean()) * window)) ** 2 / (window**2).sum()
    spectrum: Floats = np.sqrt(power.mean(axis=0)).astype(np.float32)
    return spectrum
