"""Running the user's commands: `alarm` when something is wrong, and `all_well` when nothing is."""

import math
import os
import re
import subprocess
import threading
import time
import tomllib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

REST_S = 300  # a flapping fault must not send a mail a second
RETRY_S = 15  # after a command's first failure; each further one doubles it, up to REST_S
ALL_WELL_EVERY_S = 120
TIMEOUT_S = 60


def box_key(text: str, key: str) -> Any:
    """A top-level value of a box file, even of one with a mistake elsewhere; or else None."""
    start = re.search(rf"""(?im)^[ \t]*["']?{key}["']?[ \t]*=""", text)
    lines = text[start.start() :].splitlines()[:200] if start else []
    for count in range(1, len(lines) + 1):  # A list may take several lines.
        with suppress(ValueError, RecursionError):
            return next(iter(tomllib.loads("\n".join(lines[:count])).values()))
    return None


class Alarm:
    def __init__(self, command: Sequence[str], box: str, say: Callable[[str], None]) -> None:
        self.command, self.box, self._say = command, box, say
        self._rung: dict[str, tuple[float, str]] = {}  # for each source: when, and for what
        self._failed: dict[str, tuple[float, float, str]] = {}  # when, how long to wait, the text
        self._lock = threading.Lock()

    def ring(self, faults: Mapping[str, str]) -> None:
        """For each fault that stands and has had no alarm, once its source has rested; and again
        for each alarm whose command failed, even if its fault is over."""
        with self._lock:
            for source, message in faults.items() if self.command else ():
                rung_s, rung_for = self._rung.get(source, (-math.inf, ""))
                if not message:
                    self._rung[source] = (rung_s, "")
                elif message != rung_for and time.monotonic() - rung_s >= REST_S:
                    self._rung[source] = (time.monotonic(), message)
                    summary = message.partition("\n")[0]
                    self._start(source, f"{source}: {summary}", RETRY_S)
            for source, (failed_s, wait_s, text) in list(self._failed.items()):
                if time.monotonic() - failed_s >= wait_s:
                    self._start(source, text, min(2 * wait_s, REST_S))

    def _start(self, source: str, text: str, retry_s: float) -> None:
        def attempt() -> None:
            if not self.run(text):
                with self._lock:
                    self._failed[source] = (time.monotonic(), retry_s, text)

        self._failed.pop(source, None)
        threading.Thread(target=attempt).start()

    def run(self, message: str) -> bool:
        """Whether the command succeeded."""
        text = f"songrig, box {self.box}: {message}".replace("\0", "")
        try:
            subprocess.run(
                self.command,
                input=f"{text}\n".encode(errors="replace"),
                env=os.environ | {"SONGRIG_ALARM": text},
                timeout=TIMEOUT_S,
                check=True,
            )
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            self._say(f"the alarm command failed: {error}")
            return False
        return True


class AllWell:
    """Runs a command now and then, so that another computer can notice when that stops."""

    def __init__(self, box_text: str, say: Callable[[str], None]) -> None:
        # The session's writer does without pydantic, and the run has checked this text already.
        keys = {key.lower(): value for key, value in tomllib.loads(box_text).items()}
        self._command: list[str] = keys.get("all_well", [])
        self._every_s: float = keys.get("all_well_every_s", ALL_WELL_EVERY_S)
        self._say = say
        self._ran_s = -math.inf
        self._failure = ""
        self._process: subprocess.Popen[bytes] | None = None

    def tick(self, well: bool) -> None:
        """Call this every second or so. It never waits for the command."""
        waited_s = time.monotonic() - self._ran_s
        if self._process and (status := self._process.poll()) is not None:
            self._process = None
            self._report(f"its exit status was {status}" if status else "")
        elif self._process and waited_s > TIMEOUT_S:
            self.close()
            self._report(f"it had not ended after {TIMEOUT_S} s")
        if well and self._command and not self._process and waited_s >= self._every_s:
            self._ran_s, null = time.monotonic(), subprocess.DEVNULL
            try:
                self._process = subprocess.Popen(
                    self._command, stdin=null, stdout=null, stderr=null
                )
            except (OSError, ValueError) as error:
                self._report(str(error))

    @property
    def is_running(self) -> bool:
        return self._process is not None

    def close(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            with suppress(subprocess.TimeoutExpired):
                process.wait(1)

    def _report(self, failure: str) -> None:
        if failure and failure != self._failure:
            self._say(f"the all_well command failed: {failure}")
        self._failure = failure
