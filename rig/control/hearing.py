"""From a feed's pieces to the ear's events. Live runs, rehearsals and replays share this.

A virtual speaker's noise is mixed into what the ear hears, so that it hides what real noise would.
It never enters the recording: it is logged as a `VirtualSound`, and replay mixes it in again.
"""

import hashlib
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import TypeVar

import numpy as np

from rig.audio.feed import Anchor, Gaps, Mask, Piece, VirtualSound
from rig.ear.ear import Ear
from rig.units import FULL_SCALE, Samples, to_samples

Note = TypeVar("Note")

# A real sound stands for a virtual one if it starts this close to it, and ends no sooner than this.
_SAME_START_MS, _SAME_STOP_MS = 50, 5

# White noise with an RMS of full scale. It comes from a hash, which no library update changes.
_NOISE = np.frombuffer(hashlib.shake_128(b"noise").digest(1 << 17), "<i2") * np.sqrt(3)


def in_steps(pieces: Iterable[Samples | Note], longest: int | None) -> Iterator[Samples | Note]:
    """With no block longer than so many samples, if there is a limit."""
    for piece in pieces:
        if longest and isinstance(piece, np.ndarray) and len(piece) > longest:
            yield from (piece[start : start + longest] for start in range(0, len(piece), longest))
        else:
            yield piece


class Hearing:
    def __init__(self, ear: Ear) -> None:
        self._ear = ear
        self._gaps = Gaps(ear.rate)
        self._news: list[Mask] = []
        self._real: deque[Mask] = deque()
        self._coming: list[VirtualSound] = []
        self._playing: list[VirtualSound] = []

    def take_in(self, piece: Piece) -> Sequence[object]:
        """The events that come of one piece, after any news of our own sounds."""
        heard: Sequence[object] = [piece]
        if isinstance(piece, np.ndarray):
            noisy = (self._coming or self._playing) and len(piece)
            heard = self._ear.hear(self._with_noise(piece) if noisy else piece)
        elif isinstance(piece, Mask):
            self.expect(piece)
            heard = []
        elif isinstance(piece, Anchor):
            gap = self._gaps.before(piece)
            for sounds in (self._coming, self._playing):
                sounds[:] = [replace(s, start=s.start - gap, stop=s.stop - gap) for s in sounds]
            if piece.broken:
                heard = [*self._ear.cut(), piece]
        if self._news:
            heard, self._news = [*self._news, *heard], []
        return heard

    def expect(self, mask: Mask) -> None:
        """A sound of our own is about to be heard."""
        while self._real and self._real[0].stop < self._ear.count:
            self._real.popleft()
        if not isinstance(mask, VirtualSound):
            self._ear.mask(mask.start, mask.stop)
            self._real.append(mask)
            self._news.append(mask)
        elif not self._is_recorded(mask):
            self._coming.append(mask)

    def _is_recorded(self, sound: VirtualSound) -> bool:
        """Whether the audio is a session's, in which this very sound was really played."""
        near, sooner = (to_samples(ms, self._ear.rate) for ms in (_SAME_START_MS, _SAME_STOP_MS))
        return any(
            real.start > sound.start - near and real.stop >= sound.stop - sooner
            for real in takewhile(lambda real: real.start < sound.start + near, self._real)
        )

    def _with_noise(self, block: Samples) -> Samples:
        """A virtual sound is logged only as it begins, and masked only block by block, because
        the recording may end first."""
        first, last = self._ear.count, self._ear.count + len(block)
        begun = [
            replace(sound, start=max(sound.start, first))
            for sound in self._coming
            if sound.start < last and sound.stop > first
        ]
        self._coming = [sound for sound in self._coming if sound.start >= last]
        self._playing = [sound for sound in (*self._playing, *begun) if sound.stop > first]
        self._news += begun
        mixed = block.astype(np.float64)
        for sound in self._playing:
            start, stop = max(sound.start, first), min(sound.stop, last)
            self._ear.mask(start, stop)
            noise = _NOISE.take(np.arange(start, stop) - sound.start, mode="wrap")
            mixed[start - first : stop - first] += noise * 10 ** (sound.level_db / 20)
        return np.rint(mixed).clip(-FULL_SCALE, FULL_SCALE - 1).astype(np.int16)
