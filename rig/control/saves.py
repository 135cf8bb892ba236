"""Noticing that a file which a box runs under has been saved."""

import hashlib
import threading
import time
import typing
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from rig.control.loop import Loop
from rig.errors import SongrigError
from rig.protocol.schema import Protocol

SETTLE_S = 2.0  # The first half of a file may be valid, so wait until its writer has finished.
LOOK_S = 0.5
LARGEST_BYTES = 2**30

Digests = dict[Path, str]
"""A hash of each file's content, which is empty for a file that cannot be read."""


def files_of(protocol: Path, *others: Path | None) -> list[Path]:
    """These files, and the sounds and code that the protocol names, if it can be read."""
    names = []
    with suppress(SongrigError, OSError):
        rules = Protocol.read(protocol).rules
        names += [rule.sound for rule in rules if rule.sound]
        names += [rule.own_score[0] for rule in rules if rule.has_own_score]
    return [protocol, *filter(None, others), *(protocol.parent / name for name in names)]


def digests(paths: Iterable[Path]) -> Digests:
    found = dict.fromkeys(paths, "")
    for path in found:
        with suppress(OSError, ValueError):
            if path.is_file() and path.stat().st_size <= LARGEST_BYTES:
                with path.open("rb") as file:
                    found[path] = hashlib.file_digest(file, "sha256").hexdigest()
    return found


def changed(before: Mapping[Path, str], now: Mapping[Path, str]) -> str:
    """The names of the files that are new or different, for a message."""
    return ", ".join(path.name for path in now if now[path] != before.get(path))


class Saves:
    """Tells when some files have been saved, without reading them."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._stamps = {path: _stamp(path) for path in paths}
        self._saved_s: float | None = None

    @property
    def under_way(self) -> bool:
        return self._saved_s is not None

    def settled(self) -> bool:
        """True once after each save, when no file has changed for `SETTLE_S`."""
        stamps = {path: _stamp(path) for path in self._stamps}
        if stamps != self._stamps:
            self._stamps, self._saved_s = stamps, time.monotonic()
        elif self._saved_s is not None and time.monotonic() - self._saved_s >= SETTLE_S:
            self._saved_s = None
            return True
        return False


class Watcher(typing.Protocol):
    """Looks after a run's files from a thread, since the loop must not wait for a disk."""

    @property
    def trouble(self) -> str | None:
        """The loop reads this on every turn, and logs it as a fault of `files`."""

    def watching(self, loop: Loop) -> AbstractContextManager[None]: ...


class FileWatcher:
    """For `songrig run`, which reads its files once. Make it before they are read."""

    def __init__(self, protocol: Path, model: Path | None, *others: Path | None) -> None:
        self.trouble: str | None = None
        paths = files_of(protocol, model, *others)
        self._saves, self._at_start = Saves(paths), digests(paths)
        self._model = model

    @contextmanager
    def watching(self, loop: Loop) -> Iterator[None]:
        done = threading.Event()
        threading.Thread(target=self._watch, args=(loop, done), daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def _watch(self, loop: Loop, done: threading.Event) -> None:
        on_disk, bundle = self._at_start, loop.ear.bundle
        told = ""  # the hash of a model that `songrig tell` has put to use
        while not done.wait(LOOK_S):
            if self._saves.settled():
                on_disk = digests(on_disk)
            if loop.ear.bundle is not bundle and (bundle := loop.ear.bundle):
                told = hashlib.sha256(bundle.content).hexdigest()
            in_use = self._at_start
            if self._model and told and on_disk[self._model] == told:
                in_use = in_use | {self._model: told}
            names = changed(in_use, on_disk)
            advice = "the run goes on as it began. Start it again to use the change, or undo it."
            self.trouble = f"{names} changed, but {advice}" if names else None


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        stat = path.stat()
    except (OSError, ValueError):
        return ()
    return stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size, stat.st_ino
