"""Asking a user's function for a score, and how long to wait for it."""

import math
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import Empty

import numpy as np

from rig.control.own_score.worker import LOOK_S, Lost, Reply, Worker
from rig.ear.heard import Early, Rendition
from rig.errors import SongrigError
from rig.units import FULL_SCALE

WAIT_S = 0.05  # the longest that a loop in real time waits for a score
BRIEF_S = 0.005  # a shorter wait needs no heartbeat
START_S = 10.0  # the longest wait for the file to load, before recording begins
HUNG_S = 5.0  # after which the function's process is ended, and started again
PATIENT_S = 10.0  # the same, for a caller who waits for every score

SKIPPED = (0, 20, 400, 8000)
"""How many renditions such a caller leaves unscored after the first, second and later losses of
the process. Otherwise a function that always hangs would take days."""
FORGIVEN = 100  # scores in a row, after which the losses are counted afresh


class OwnScore:
    """A scorer. When the function fails, the rendition is unscored and `trouble` says why."""

    def __init__(self, file: Path, function: str, rate: int, real_time: bool = False) -> None:
        """A file that cannot be loaded is refused. One that is slow to load is a trouble, in
        `real_time`. Until `join_loop`, every score is waited for."""
        self.trouble: str | None = None
        self._name, self._rate, self._real_time = f"{file.name}:{function}", rate, real_time
        self._hurried = False
        self._while_waiting: Callable[[], object] = lambda: None
        self._losses = self._scored = 0
        self._to_skip = 0.0
        self._worker = Worker(str(file), file.read_bytes(), function)
        self.close = weakref.finalize(self, self._worker.close)
        try:
            loaded = self._worker.first_load.get(timeout=START_S if real_time else None)
        except Empty:
            self.trouble = f"{file.name} has not finished loading after {START_S:g} s"
            self._to_skip = math.inf
        else:
            if isinstance(loaded, str):
                self.close()
                raise SongrigError(f"{file} {loaded}")

    def join_loop(self, while_waiting: Callable[[], object]) -> None:
        """From now on the caller is the loop. It does this during any long wait."""
        self._hurried, self._while_waiting, self._to_skip = self._real_time, while_waiting, 0

    def __call__(self, heard: Early | Rendition) -> float:
        if self._to_skip:
            self._to_skip -= 1
            return math.nan
        samples = (heard.sound / FULL_SCALE).astype(np.float32)
        latent = heard.latent if isinstance(heard, Rendition) else None
        request = (samples, self._rate, heard.syllable, heard.predicted_age, latent)
        reply = self._ask_quickly(request) if self._hurried else self._ask_patiently(request)
        if isinstance(reply, str):
            # The first failure is kept, unless the process has been lost: that says more.
            if isinstance(reply, Lost) or not self.trouble:
                self.trouble = f"{self._name} {reply}"
            return math.nan
        self.trouble = None
        return reply

    def _ask_quickly(self, request: object) -> Reply:
        if not self._worker.is_idle:
            return self._worker.lost or "is still busy"
        replies = self._worker.ask(request, HUNG_S)
        with suppress(Empty):
            return replies.get(timeout=BRIEF_S)
        self._while_waiting()  # The waits for several rules' scores add up.
        try:
            return replies.get(timeout=WAIT_S - BRIEF_S)
        except Empty:
            return self._worker.lost or f"took longer than {WAIT_S * 1000:g} ms"

    def _ask_patiently(self, request: object) -> Reply:
        replies, reply = self._worker.ask(request, PATIENT_S), None
        while reply is None:
            try:
                reply = replies.get(timeout=LOOK_S)
            except Empty:
                self._while_waiting()
        if isinstance(reply, Lost):
            self._to_skip = SKIPPED[min(self._losses, len(SKIPPED) - 1)]
            self._losses, self._scored = self._losses + 1, 0
        else:
            self._scored += 1
            if self._scored == FORGIVEN:
                self._losses = 0
        return reply
