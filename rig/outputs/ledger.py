"""What a box remembers between runs, wherever their sessions are.

The user's state folder has a folder for each box's name, and one for each port, address and
speaker. Everything is written under the name and under the wires, so that either may change.
"""

import hashlib
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import platformdirs
from filelock import FileLock, Timeout

from rig.errors import SongrigError, in_words
from rig.newfile import sync_folder

Wires = dict[str, list[str]]
"""For each output of a box, every name of the wire that it is on."""
ON_CHANNEL = " channel "
ARMED, DISARMED, LAST_SESSION = "armed", "disarmed", "last_session"
BY_WIRE = "counted_by_wire"  # marks a folder that a release after 0.2.0 has run in


@dataclass
class Ledger:
    name: str
    wires: Wires = field(default_factory=dict)
    used: Collection[str] = ()
    """The outputs that this run really drives."""
    root: Path = field(default_factory=lambda: platformdirs.user_state_path("songrig"))
    trouble: str = ""
    """Why the state folder cannot be relied on in this run."""

    @classmethod
    @contextmanager
    def claim(
        cls,
        name: str,
        wires: Mapping[str, list[str]] = {},
        used: Collection[str] = (),
        lights: Collection[str] = (),
    ) -> Iterator[Self]:
        """Lock the box, and the wires of these `lights`, against any other songrig."""
        ledger = cls(name, dict(wires), used)
        with ExitStack() as locks:
            for folder in ledger.folders(lights):
                with ledger.noting_trouble():
                    folder.mkdir(parents=True, exist_ok=True)
                    try:
                        locks.enter_context(FileLock(folder / "lock", timeout=0))
                    except Timeout:
                        raise SongrigError(ledger._in_use(folder)) from None
            yield ledger

    @contextmanager
    def noting_trouble(self) -> Iterator[None]:
        """A state folder that fails must not keep the bird from being recorded."""
        try:
            yield
        except OSError as error:
            self.trouble = self.trouble or f"{self.root} cannot be used ({in_words(error)})"

    @property
    def folder(self) -> Path:
        return self.root / self.name.lower()

    def folders(self, outputs: Iterable[str]) -> list[Path]:
        """The folder of the box's name, and those of these outputs' wires."""
        return self.folders_of(wire for output in outputs for wire in self.wires[output])

    def folders_of(self, wires: Iterable[str]) -> list[Path]:
        """A trigger box has one folder for all its channels."""
        ports = sorted({wire.rpartition(ON_CHANNEL)[0] or wire for wire in wires})
        return [self.folder, *(self.root / "@wires" / _folder_name(port) for port in ports)]

    def boxes_without_wires(self) -> list[Path]:
        """The folders of the boxes that were last run by release 0.2.0, which knew only names."""
        notes = self.root.glob(f"*/{LAST_SESSION}")
        return [note.parent for note in notes if not note.with_name(BY_WIRE).exists()]

    def disarmed_ns(self) -> int | None:
        """When the box, or a wire that it uses, was disarmed. None if none of them is."""
        return self._latest(DISARMED)

    def armed_ns(self) -> int | None:
        """When a person last armed it: 0 if nobody had to, and None if that is not known."""
        return self._latest(ARMED)

    def switch(self, to: str, when_ns: int) -> None:
        """Arm or disarm the name and every wire. One folder that fails stops no other."""
        failure = None
        for folder in self.folders(self.wires):
            try:
                _set_switch(folder, to, when_ns)
            except OSError as error:
                failure = error
        if failure:
            raise failure

    def begin(self, session: Path) -> None:
        for folder in self.folders(self.wires):
            if not ((folder / ARMED).exists() or (folder / DISARMED).exists()):
                _set_switch(folder, ARMED, 0)
        for folder in self.folders(self.used):
            (folder / LAST_SESSION).write_bytes(os.fsencode(session.resolve()))
            (folder / BY_WIRE).touch()

    def _latest(self, position: str) -> int | None:
        times = []
        for folder in self.folders(self.used):
            with suppress(FileNotFoundError):
                times.append((folder / position).stat().st_mtime_ns)
        return max(times, default=None)

    def _in_use(self, folder: Path) -> str:
        if folder == self.folder:
            return (
                f"box `{self.name}` is in use by another songrig. If this is a different box, "
                "give it a `name` of its own."
            )
        output = next(name for name in self.wires if folder in self.folders([name]))
        return (
            f"the port or address of `{output}` is in use by another songrig. "
            "Each box needs its own, since light is counted by the wire. One ZMQ receiver can "
            "bind a port for each."
        )


def last_session(folder: Path) -> Path | None:
    """The last session of one of a ledger's folders. ValueError if the note of it is damaged."""
    try:
        note = (folder / LAST_SESSION).read_bytes()
    except FileNotFoundError:
        return None
    if b"\0" in note or not (path := Path(os.fsdecode(note))).is_absolute():
        raise ValueError(f"{folder / LAST_SESSION} is damaged")
    return path


def _set_switch(folder: Path, to: str, when_ns: int) -> None:
    """The switch is the name of an empty file: a full disk can rename it, and it has no byte
    that could be damaged."""
    try:
        (folder / (ARMED if to == DISARMED else DISARMED)).replace(folder / to)
    except FileNotFoundError:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / to).touch()
    os.utime(folder / to, ns=(when_ns, when_ns))
    sync_folder(folder)


def _folder_name(wire: str) -> str:
    legible = re.sub(r"[^a-z0-9]+", "_", wire.lower())[-40:]
    return f"{legible}_{hashlib.sha256(os.fsencode(wire)).hexdigest()[:12]}"
