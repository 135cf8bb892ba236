"""Keeping an eye on every part of a run that can go wrong."""

from collections.abc import Mapping
from typing import Protocol

from rig.audio.health import Health
from rig.session.events import Fault


class Part(Protocol):
    @property
    def trouble(self) -> str | None: ...


class Danger(str):
    """A trouble that stops all stimulation, whichever part has it."""


class Watch:
    def __init__(self, vital: Mapping[str, Part], others: Mapping[str, Part]) -> None:
        """Trouble in a vital part stops all stimulation. The others stop only themselves."""
        self.danger: str | None = None
        self._vital = vital
        self._parts = {**others, **vital}
        self._troubles: list[str | None] = [None] * len(self._parts)

    def look(self, at: int) -> list[Fault]:
        """What has changed since the last look."""
        troubles = [part.trouble for part in self._parts.values()]
        if troubles == self._troubles:
            return []
        changes = zip(self._parts.items(), troubles, self._troubles, strict=True)
        self._troubles = troubles
        dangers = [part.trouble for part in self._vital.values()]
        dangers += [each for each in troubles if isinstance(each, Danger)]
        self.danger = next(filter(None, dangers), None)
        return [
            Fault(at, name, now or "", isinstance(part, Health) and part.clipping)
            for (name, part), now, before in changes
            if now != before
        ]
