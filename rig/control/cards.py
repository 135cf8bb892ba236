"""The sound cards of a study. Boxes that name the same device share one stream."""

import multiprocessing
import time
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


@dataclass
class _Open:
    card: Card
    lines: dict[_Wiring, Line]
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
            self._widen(self._open[wiring.device], wiring)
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
        while True:
            lines = {each: _line(each) for each in sharers}
            try:
                card = open_card(experiment, list(lines.values()))
            except SongrigError:
                # Another box may name a channel that the card lacks. That must not stop this one.
                if not (others := sharers - {wiring}):
                    raise
                sharers.remove(max(others, key=lambda each: max({each.channel, *each.speakers})))
            else:
                card.start()
                return _Open(card, lines)

    def _widen(self, shared: _Open, wiring: _Wiring) -> None:
        """A stream's channels are fixed, so it is opened anew. The other boxes log a short gap."""
        lines = shared.lines | {wiring: _line(wiring)}
        rates = [shared.card.identity["rate"]]
        shared.card.close()
        try:
            shared.card = Card(wiring.device or None, rates, wiring.block, list(lines.values()))
            shared.lines = lines
            shared.card.start()
        except SongrigError:
            shared.card.revive()
            raise
        finally:
            shared.moved_s = time.monotonic()


def _line(wiring: _Wiring) -> Line:
    return Line(wiring.channel, sorted(wiring.speakers))
