"""The one ear that live runs, file scoring, replay and training all hear through."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rig.ear.acoustics import loudness_db
from rig.ear.bouts import Bouts
from rig.ear.bundle import Bundle
from rig.ear.early import DEFAULT_EARLY_MS, GAPS_MS, NO_GUESS, Guess, checked_times
from rig.ear.heard import OTHER, SONG, Early, Heard, Rendition, Song
from rig.ear.masks import Masks
from rig.ear.recent import Recent
from rig.ear.segmenter.network import Weights, shipped_weights
from rig.ear.segmenter.stream import Edge, Offset, Onset, Segmenter
from rig.errors import SongrigError
from rig.units import Samples, to_samples

__all__ = ["DEFAULT_EARLY_MS", "Ear"]

_CUT_WITHIN_MS = 2  # a sound that begins this soon after a break was probably under way


@dataclass(slots=True)
class _Sounding:
    """The sound under way."""

    onset: int
    due: deque[tuple[int, float]]  # the early answers still to give: `at`, and `at_ms`
    first: Early | None = None
    first_kind: int = NO_GUESS.kind
    name: str = OTHER  # by the latest early answer


class Ear:
    """Samples in, events out: the same events at any block size.

    It gives an `Early` at each of `early_ms` after a sound's onset, and the sound's `Rendition`
    repeats the first. With no times, a rendition has the answer from `DEFAULT_EARLY_MS`. The times
    make no difference to where sounds are cut.

    Without a bundle every sound is `other`, and is cut by `segmenter`, or by the shipped network.
    """

    def __init__(
        self,
        rate: int,
        bundle: Bundle | None = None,
        *,
        segmenter: Weights | None = None,
        early_ms: Sequence[float] = (),
    ) -> None:
        self.rate = rate
        self.bundle: Bundle | None = None
        self._asked = len(early_ms) > 0
        self._early_ms = checked_times(early_ms) if self._asked else []
        self._segmenter = Segmenter(rate, shipped_weights() if segmenter is None else segmenter)
        self._recent = Recent(2 * rate)
        self._masks = Masks()
        self._bouts = Bouts(rate)
        self._sounding: _Sounding | None = None
        self._broke_at = 0
        self._last: Rendition | None = None
        self._last_kind = NO_GUESS.kind
        if bundle is not None:
            self.use(bundle)

    @property
    def count(self) -> int:
        """The number of samples heard."""
        return self._segmenter.count

    @property
    def in_bout(self) -> bool:
        """Whether a sound is under way, or the last one is too recent for its bout to be over."""
        return self._sounding is not None or self._bouts.is_open(self.count)

    def hear(self, block: Samples) -> list[Heard]:
        """The events that this block completes, in order of `at`."""
        heard: list[Heard] = []
        while len(block):
            piece, masked = self._masks.first_piece(block[: 2 * self.rate], self.count)
            self._recent.add(piece)
            for edge in self._segmenter.hear(piece, masked):
                heard += self._answer_early(until=edge.at - 1)
                heard += self._follow(edge, broken_off=False)
            heard += self._answer_early(until=self.count)
            block = block[len(piece) :]
        return heard

    def cut(self) -> list[Heard]:
        """The audio breaks here: finish the sound under way, end the bout and start afresh."""
        heard = [each for edge in self._segmenter.cut() for each in self._follow(edge, True)]
        self._bouts.end()
        self._last, self._broke_at = None, self.count
        return heard

    def mask(self, start: int, stop: int) -> None:
        """Samples `start` to `stop`, not yet heard, hold sound that we played."""
        self._masks.add(start, stop)

    def use(self, bundle: Bundle) -> None:
        """Score with this bundle from now on. Call it between bouts."""
        if bundle.rate != self.rate:
            raise SongrigError(f"bundle {bundle.id} hears at {bundle.rate} Hz, not {self.rate} Hz")
        if self._asked and not bundle.has_early:
            raise SongrigError(f"bundle {bundle.id} has no early model; train it again")
        bundle.warm()
        self.bundle, self._last_kind = bundle, NO_GUESS.kind
        if not self._asked:
            self._early_ms = [DEFAULT_EARLY_MS] * bundle.has_early
        self._segmenter.use(bundle.segmenter)
        self._bouts.own_song.use(bundle.manifest.song, bundle.manifest.names)

    def _follow(self, edge: Edge, broken_off: bool) -> list[Heard]:
        sound, self._sounding = self._sounding, None
        if isinstance(edge, Onset):
            due = deque(
                (max(edge.time + math.ceil(at_ms * self.rate / 1000), edge.at), at_ms)
                for at_ms in self._early_ms
            )
            self._sounding = _Sounding(edge.time, due)
        elif sound and isinstance(edge, Offset):
            return self._answer(sound, edge, broken_off)
        return []

    def _answer_early(self, until: int) -> list[Early]:
        sound, answers = self._sounding, []
        while sound and sound.due and sound.due[0][0] <= until:
            at, at_ms = sound.due.popleft()
            samples = self._recent.between(sound.onset, at)
            masked = self._masks.touch(sound.onset, at)
            if self._follows_break(sound) and not _rises(samples, self.rate):
                sound.due.clear()  # its true onset is lost, so no time after that can be kept
                break
            # We may play anything, even his own song: under it, only a name from before it holds.
            guess = Guess(sound.name, math.nan) if masked else self._guess(sound, samples, at_ms)
            bout, sound.name = self._bouts.number_at(sound.onset), guess.syllable
            age = guess.predicted_age
            answers.append(Early(at, sound.onset, bout, at_ms, sound.name, age, masked, samples))
            if not sound.first:
                sound.first, sound.first_kind = answers[-1], guess.kind
        return answers if self._asked else []

    def _follows_break(self, sound: _Sounding) -> bool:
        return sound.onset - self._broke_at <= to_samples(_CUT_WITHIN_MS, self.rate)

    def _guess(self, sound: _Sounding, samples: Samples, at_ms: float) -> Guess:
        if self.bundle is None:
            return NO_GUESS
        last = self._last
        gap_ms = (sound.onset - last.offset) * 1000 / self.rate if last else math.inf
        if last and last.masked and gap_ms < GAPS_MS[-1]:
            gap_ms = math.nan
        return self.bundle.guess(samples, at_ms, self._last_kind if last else NO_GUESS.kind, gap_ms)

    def _answer(self, sound: _Sounding, offset: Offset, broken_off: bool) -> list[Heard]:
        samples, early = self._recent.between(sound.onset, offset.time), sound.first
        score = self.bundle.score(samples) if self.bundle else None
        masked = self._masks.touch(sound.onset, offset.time)
        # Our own sound spoils the final answer, but the early one may have come before it.
        self._last_kind = score.kind if score and not masked else sound.first_kind
        cut = broken_off or offset.forced or self._follows_break(sound)
        if offset.forced:
            self._broke_at = offset.time
        self._last = rendition = Rendition(
            at=offset.at,
            onset=sound.onset,
            offset=offset.time,
            bout=self._bouts.number_at(sound.onset),
            syllable=score.syllable if score else OTHER,
            predicted_age=score.predicted_age if score else math.nan,
            loudness_db=loudness_db(samples),
            masked=masked,
            cut=cut,
            bundle=self.bundle.id if self.bundle else "",
            latent=score.latent if score else np.empty(0, np.float32),
            sound=samples,
            early_at=early.at if early else -1,
            early_syllable=early.syllable if early else "",
            early_age=early.predicted_age if early else math.nan,
            distance=score.distance if score else math.nan,
            picture_us=score.picture_us if score else 0.0,
            model_us=score.model_us if score else 0.0,
        )
        rendition = replace(rendition, song_score=self._bouts.add(rendition))
        singing = rendition.song_score >= SONG
        return [Song(offset.at, rendition.bout), rendition] if singing else [rendition]


def _rises(sound: Samples, rate: int) -> bool:
    return bool(sound[: to_samples(_CUT_WITHIN_MS, rate)].std() < sound.std() / 2)
