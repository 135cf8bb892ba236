"""The process that runs one box of a study, and the shared memory through which the two talk."""

import ctypes
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from rig.control.cards import Tap
from rig.control.experiment import Experiment
from rig.control.loop import Loop
from rig.control.run import run
from rig.control.watch import Danger
from rig.errors import SongrigError, in_words

FROZEN_S = 20
"""A loop that has not turned for this long is killed."""
SLOW_START_S = 120
"""A box that is not listening by then is at fault, and one that shows no life at all is killed."""
LONGEST_START_S = 1800  # It may have weeks of decisions to read.
LONGEST_END_S = 240  # to seal its last hour
TRIAL_S = 60
TEXT_BYTES = 2000
BEAT_S = 0.1


class _Shared(ctypes.Structure):
    """No lock guards it, since a process that is killed would keep the lock."""

    _fields_ = (
        ("beats", ctypes.c_int64),  # These three are written by the box,
        ("listened", ctypes.c_bool),
        ("failure", ctypes.c_char * TEXT_BYTES),
        ("stop_reason", ctypes.c_char * TEXT_BYTES),  # and these three by the study.
        ("dark", ctypes.c_bool),
        ("trouble", ctypes.c_char * TEXT_BYTES),
    )


class BoxProcess:
    """The study's end."""

    def __init__(self, job: Callable[..., None], *arguments: object) -> None:
        context = multiprocessing.get_context("spawn")
        self._shared = context.RawValue(_Shared)
        self._process = context.Process(target=_main, args=(self._shared, job, *arguments))
        self._process.start()
        self._beats, self._still_s, self._killed_for = 0, 0.0, ""
        self._started_s = self._looked_s = time.monotonic()

    @property
    def listened(self) -> bool:
        return bool(self._shared.listened)

    @property
    def is_slow_to_start(self) -> bool:
        return not self.listened and time.monotonic() - self._started_s > SLOW_START_S

    @property
    def age_s(self) -> float:
        return time.monotonic() - self._started_s

    @property
    def was_told_to_stop(self) -> bool:
        return bool(self._shared.stop_reason)

    def report(self, trouble: str, dark: bool) -> None:
        """Have the box log this fault, show it and raise its alarm; or end it, if it is empty.
        A `dark` box gives no stimuli meanwhile."""
        self._shared.dark = dark
        if self._shared.trouble != (text := _encoded(trouble)):
            self._shared.trouble = text

    def stop(self, reason: str) -> None:
        if not self.was_told_to_stop:
            self._shared.stop_reason = _encoded(reason)
            if not self.listened:
                self._process.terminate()

    def kill(self, why: str) -> None:
        """The firmware then darkens the box, and the session's writer seals it."""
        self._killed_for = why
        with suppress(psutil.Error):  # Whatever suspended the loop may have suspended the writer.
            for child in psutil.Process(self._process.pid).children():
                with suppress(psutil.Error):
                    child.resume()
        self._process.kill()

    def has_ended(self) -> bool:
        """Call this often: it is also what kills a process that has frozen."""
        # Time in which the study did not look either, as when the computer slept, does not count.
        now_s, beats = time.monotonic(), self._shared.beats
        self._still_s = (
            0 if beats != self._beats else self._still_s + min(1, now_s - self._looked_s)
        )
        self._beats, self._looked_s = beats, now_s
        if self._still_s > (FROZEN_S if beats else SLOW_START_S):
            self.kill("it had frozen, and was ended")
        return not self._process.is_alive()

    @property
    def failure(self) -> str:
        """Why it ended; empty if that was as it should be."""
        status = self._process.exitcode
        said = self._killed_for or self._shared.failure.decode(errors="replace")
        return said or (f"its process ended with status {status}" if status else "")


class Link:
    """The box's end. It beats for as long as the box makes progress, and is the run's `Watcher`."""

    def __init__(self, shared: _Shared) -> None:
        self._shared = shared
        self._loop: Loop | None = None
        self._turned = False
        self._trouble: str | None = None
        self._busy_until_s = time.monotonic() + LONGEST_START_S
        threading.Thread(target=self._beat, daemon=True).start()

    def allow(self, seconds: float) -> None:
        """Count as frozen if there is no loop after this long."""
        self._busy_until_s = time.monotonic() + seconds

    @property
    def trouble(self) -> str | None:
        self._turned = True
        return self._trouble

    @contextmanager
    def watching(self, loop: Loop) -> Iterator[None]:
        self._loop, self._shared.listened = loop, True
        try:
            yield
        finally:
            self.allow(LONGEST_END_S)
            self._loop = None
        # Ctrl-C reaches the study and its boxes together, so the study's word may still be coming.
        deadline_s = time.monotonic() + 2
        while not self._shared.stop_reason:
            if time.monotonic() > deadline_s:
                raise SongrigError(f"it was ended by {loop.stop_reason}, and not by the study")
            time.sleep(BEAT_S)

    def _beat(self) -> None:
        shared = self._shared
        while True:
            trouble = shared.trouble.decode(errors="replace")
            self._trouble = Danger(trouble) if trouble and shared.dark else trouble or None
            if loop := self._loop:
                # On a full disk the loop waits on purpose, and holds audio that a kill would lose.
                shared.beats += self._turned or loop.log.is_full
                self._turned = False
                if shared.stop_reason and not loop.stop_reason:
                    loop.stop_reason = shared.stop_reason.decode(errors="replace")
            else:
                shared.beats += time.monotonic() < self._busy_until_s
            time.sleep(BEAT_S)


def run_box(link: Link, experiment: Experiment, out: Path, tap: Tap, dry: bool) -> None:
    os.environ["TERM"] = "dumb"  # Several status lines cannot share one line of the screen.
    run(experiment, out, tap=tap, dry=dry, watcher=link, say=lambda text: print(text, flush=True))


def try_scores(link: Link, experiment: Experiment) -> None:
    """Load the user's own code here, where it cannot harm the study or the running box."""
    assert experiment.bundle
    link.allow(TRIAL_S)
    experiment.scorers(experiment.bundle.rate)


def _main(shared: _Shared, job: Callable[..., None], *arguments: object) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Until it listens; the study will tell it.
    try:
        job(Link(shared), *arguments)
    except (Exception, SystemExit) as error:
        shared.failure = _encoded(described(error))
        sys.exit(1)


def described(error: BaseException) -> str:
    return in_words(error) if isinstance(error, SongrigError | OSError) else repr(error)


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace").replace(b"\0", b"")[: TEXT_BYTES - 1]
