"""The sound cards of a study. Boxes that name the same device share one stream."""

import multiprocessing
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from rig.audio.card import Card
from rig.audio.line import Line
from rig.control.experiment import Experiment
from rig.errors import SongrigError
from rig.outputs.box import Box, Speaker

REVIVE_S = 2


@dataclass(frozen=True)
class Tap:
    """One box's line to a card that another process keeps open."""

    line: Line
    identity: dict[str, Any]

    def while_silent(self) -> None:
        supervisor = multiprocessing.parent_process()
        if not (supervisor and supervisor.is_alive()):
            raise SongrigError("the study's process has died, and its sound card with it")


def line_for(experiment: Experiment, speakers: list[Speaker]) -> Line:
    return Line(experiment.box.audio.channel, [speaker.channel for speaker in speakers])


def open_card(experiment: Experiment, lines: list[Line]) -> Card:
    audio, bundle = experiment.box.audio, experiment.bundle
    rates = [audio.rate] if audio.rate else [bundle.rate, 0] if bundle else [0]
    return Card(audio.device, rates, audio.block, lines)


@dataclass(frozen=True)
class _Wiring:
    """What a box asks of a card. It has all of his speakers, so that his protocol may change."""

    device: str
    rate: int | None
    block: int
    channel: int
    speakers: frozenset[int]

    def fits(self, card: Card) -> bool:
        inputs, outputs = card.identity["channels"]
        return bool(self.channel < inputs and all(each < outputs for each in self.speakers))


@dataclass
class _Open:
    card: Card
    block: int
    lines: dict[_Wiring, Line]
    refused: dict[_Wiring, str] = field(default_factory=dict)
    written: int = 0
    moved_s: float = field(default_factory=time.monotonic)


class Cards:
    """A card is open for as long as some box uses it. Boxes go by the names of their files."""

    def __init__(self, dry: bool) -> None:
        self._dry = dry
        self._expected: dict[str, _Wiring] = {}
        self._users: dict[str, _Wiring] = {}
        self._open: dict[str, _Open] = {}

    def expect(self, name: str, box: Box) -> None:
        """Open this box's channels with the others', so that he can join without a gap."""
        self._expected[name] = self._wiring(box)

    def check(self, name: str, box: Box) -> None:
        """Refuse a box that does not fit beside those that are running."""
        mine = self._wiring(box)
        if (shared := self._open.get(mine.device)) and not mine.fits(shared.card):
            inputs, outputs = shared.card.identity["channels"]
            raise SongrigError(
                f"{name} names a `channel` that its card lacks: the card has {inputs} in and "
                f"{outputs} out, counted from 0"
            )
        if shared and mine in shared.refused:  # Each new try would be a gap for the others.
            raise SongrigError(f"{name}: {shared.refused[mine]}")
        for other, theirs in self._users.items():
            if other == name or theirs.device != mine.device:
                continue
            if (theirs.rate, theirs.block) != (mine.rate, mine.block):
                raise SongrigError(
                    f"{name} shares a card with {other}, and so must have the same `rate` and "
                    "`block`. To change them for both, start the study again"
                )
            if theirs.channel == mine.channel or theirs.speakers & mine.speakers:
                raise SongrigError(f"{name} and {other} are on the same `channel` of one card")

    def tap(self, name: str, experiment: Experiment) -> Tap:
        self.check(name, experiment.box)
        wiring = self._expected[name] = self._wiring(experiment.box)
        if wiring.device not in self._open:
            self._open[wiring.device] = self._first_open(wiring, experiment)
        elif wiring not in self._open[wiring.device].lines:
            _widen(self._open[wiring.device], wiring.device, {wiring})
        self._users[name], shared = wiring, self._open[wiring.device]
        return Tap(shared.lines[wiring], shared.card.identity)

    def release(self, name: str) -> None:
        wiring = self._users.pop(name, None)
        if wiring and all(other.device != wiring.device for other in self._users.values()):
            self._open.pop(wiring.device).card.close()

    def mind(self) -> None:
        for shared in self._open.values():
            written = next(iter(shared.lines.values())).state.written
            stalled = written == shared.written
            if stalled and time.monotonic() - shared.moved_s < REVIVE_S:
                continue
            if stalled:
                shared.card.revive()
            shared.written, shared.moved_s = written, time.monotonic()

    def close(self) -> None:
        for shared in self._open.values():
            shared.card.close()

    def _wiring(self, box: Box) -> _Wiring:
        audio, outputs = box.audio, () if self._dry else box.outputs.values()
        speakers = frozenset(each.channel for each in outputs if isinstance(each, Speaker))
        device = (audio.device or "").lower()
        return _Wiring(device, audio.rate, audio.block, audio.channel, speakers)

    def _first_open(self, wiring: _Wiring, experiment: Experiment) -> _Open:
        sharers = {each for each in self._expected.values() if each.device == wiring.device}
        try:
            return _opened(experiment, sharers)
        except SongrigError:
            if sharers == {wiring}:
                raise
        # Another box may name a channel that the card lacks, which must not stop this one.
        shared = _opened(experiment, {wiring})
        if others := {each for each in sharers - {wiring} if each.fits(shared.card)}:
            with suppress(SongrigError):
                _widen(shared, wiring.device, others)
        return shared


def _opened(experiment: Experiment, wirings: set[_Wiring]) -> _Open:
    lines = {each: _line(each) for each in wirings}
    card = open_card(experiment, list(lines.values()))
    card.start()
    return _Open(card, experiment.box.audio.block, lines)


def _widen(shared: _Open, device: str, more: set[_Wiring]) -> None:
    """A stream's channels are fixed, so it is opened anew. The other boxes log a short gap."""
    lines = shared.lines | {each: _line(each) for each in more}
    rates = [shared.card.identity["rate"]]
    shared.card.close()
    try:
        shared.card = Card(device or None, rates, shared.block, list(lines.values()))
    except SongrigError as error:  # `mind` opens it again as it was.
        shared.refused |= dict.fromkeys(more, str(error))
        raise
    finally:
        shared.moved_s = time.monotonic()
    shared.lines = lines
    shared.card.start()


def _line(wiring: _Wiring) -> Line:
    return Line(wiring.channel, sorted(wiring.speakers))
