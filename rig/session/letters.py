"""Requests to a running rig. Each is a letter: a small file in its session's inbox."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

from rig.newfile import new_file
from rig.outputs.ledger import ARMED, DISARMED, Ledger
from rig.session.events import Request, RequestKind

INBOX = "inbox"
SWITCHES = {"arm": ARMED, "disarm": DISARMED}


def leave(folder: Path, request_id: int, kind: RequestKind, text: str) -> Path:
    if kind == "disarm":  # An empty file, which a full disk still has room for.
        (folder / INBOX).mkdir(exist_ok=True)
        (letter := folder / INBOX / f"{request_id}.disarm").touch()
        return letter
    with new_file(letter := folder / INBOX / f"{request_id}.json") as draft:
        draft.write_text(json.dumps([kind, text]), encoding="utf-8")
    return letter


def waiting(folder: Path, known: set[int]) -> list[Request]:
    """The requests that are not yet `known`, oldest first. They have no sample yet."""
    requests = []
    for letter in sorted((folder / INBOX).glob("[0-9]*")):
        with suppress(OSError, ValueError, TypeError):
            if int(letter.stem) not in known:
                empty = letter.suffix == ".disarm"
                kind, text = json.loads(b'["disarm", ""]' if empty else letter.read_bytes())
                if kind in get_args(RequestKind):
                    requests.append(Request(-1, int(letter.stem), kind, text))
    return requests


def done(folder: Path, request_id: int) -> None:
    for letter in (folder / INBOX).glob(f"{request_id}.*"):
        with suppress(OSError):
            letter.unlink()


@dataclass
class Post:
    """Collects a run's requests for its keeper, and keeps the run and the ledger in step."""

    folder: Path
    ledger: Ledger | None
    disarmed: bool
    _collected: set[int] = field(default_factory=set)

    def collect(self) -> list[Request]:
        disarmed_ns = None
        with suppress(OSError):  # Before the letters, which `tell` writes first.
            disarmed_ns = self.ledger.disarmed_ns() if self.ledger else None
        requests = waiting(self.folder, self._collected)
        if disarmed_ns is not None and not (self.disarmed or requests):
            requests = [Request(-1, disarmed_ns, "disarm", "")]  # No letter could be left.
        for request in requests:
            self._collected.add(request.id)
            self.follow(request)
            # The sender may be another user, whose order went to another state folder.
            overruled = request.kind == "arm" and request.id < (disarmed_ns or 0)
            if self.ledger and request.kind in SWITCHES and not overruled:
                with suppress(OSError):
                    self.ledger.switch(SWITCHES[request.kind], request.id)
        return requests

    def follow(self, request: Request) -> None:
        if request.kind in SWITCHES:
            self.disarmed = request.kind == "disarm"
