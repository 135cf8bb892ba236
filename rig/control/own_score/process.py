"""The process in which a user's score function runs. `worker.py` is the loop's side of it.

It writes its process id. Then it reads pickled requests, and writes a line of JSON for each: a
score, or a string that says what went wrong. The first request is the code to load.
"""

import faulthandler
import io
import json
import os
import pickle
import signal
import sys
import types
from collections.abc import Callable
from dataclasses import dataclass
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

ORPHAN_S = 90  # The loop ends a hung process long before this, unless the loop has been killed.
MOST_PRINTED = 10_000  # characters


@dataclass(frozen=True, slots=True)
class Sound:
    """What a user's own score function is given."""

    samples: NDArray[np.float32]  # from the onset to now, within ±1
    rate: int
    syllable: str
    predicted_age: float
    latent: NDArray[np.float32] | None  # None for an early answer


class _Screen(io.TextIOBase):
    """Shows the first of what the user's code prints, so that it cannot fill a disk."""

    def __init__(self, screen: TextIO) -> None:
        self._screen, self._left = screen, MOST_PRINTED

    def write(self, text: str) -> int:
        if self._left > 0:
            enough = "\n(the score function's further output is not shown)\n"
            shown = text[: self._left] + enough * (len(text) >= self._left)
            self._left -= len(text)
            try:
                print(shown, end="", file=self._screen, flush=True)
            except OSError:  # The terminal may be gone; the run is not.
                self._left = 0
        return len(text)


def _load(path: str, code: bytes, name: str) -> Callable[[Sound], float] | str:
    module = sys.modules["own_score"] = types.ModuleType("own_score")
    module.__file__ = path
    try:
        exec(compile(code, path, "exec"), vars(module))
    except BaseException as error:
        return f"cannot be run: {error!r:.300}"
    function = getattr(module, name, None)
    return function if callable(function) else f"has no function `{name}`"


def _score(function: Callable[[Sound], float], sound: Sound) -> float | str:
    try:
        return float(function(sound))
    except BaseException as error:
        return f"raised {error!r:.300}"


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the loop.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    screen = os.fdopen(os.dup(2), "w", errors="backslashreplace")
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(nowhere, stream)
    sys.stdout = sys.stderr = _Screen(screen)
    if sys.platform != "win32":  # A fork that held the pipe open would hide this process's end.
        os.register_at_fork(after_in_child=replies.close)
    function = None
    try:
        print(os.getpid(), file=replies, flush=True)
        while request := pickle.load(requests):
            faulthandler.dump_traceback_later(ORPHAN_S, exit=True, file=nowhere)
            if callable(function):
                reply = _score(function, Sound(*request))
            else:
                function = _load(*request)
                reply = function if isinstance(function, str) else 0.0
            print(json.dumps(reply), file=replies, flush=True)
            faulthandler.cancel_dump_traceback_later()
    finally:
        os._exit(0)  # without waiting for any thread that the user's code has left


if __name__ == "__main__":
    main()
