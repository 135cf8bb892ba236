"""Keeping a process running for a user's score function, and ending it when it misbehaves."""

import json
import pickle
import subprocess
import sys
import threading
import time
from contextlib import suppress
from queue import Empty, SimpleQueue

import psutil

LOADING_S = 30.0
MOST_GB = 2.0
LOOK_S = 0.05
RESTART_S, RELOAD_S = 0.2, 5.0  # the second is for code that did not load


class Lost(str):
    """Why a process ended. Any other string in a reply is from a process that lives on."""


Reply = float | str
"""A score, or what went wrong."""


class Worker:
    """One thread talks to the process, since a pipe can block. Another watches its time and
    memory. No method waits."""

    def __init__(self, path: str, code: bytes, function: str) -> None:
        """Every new process gets this same `code`, whatever has become of its file."""
        self.is_idle = False
        self.lost: Lost | None = None  # why the last process ended, until another replies
        self.first_load: SimpleQueue[Reply] = SimpleQueue()
        self._code = path, code, function
        self._requests: SimpleQueue[tuple[object, float, SimpleQueue[Reply]] | None] = SimpleQueue()
        self._closed = threading.Event()
        self._process: _Process | None = None
        threading.Thread(target=self._keep_running, daemon=True).start()

    def ask(self, request: object, limit_s: float) -> SimpleQueue[Reply]:
        """Where the reply will come. A late one is thus never taken for the next sound's."""
        replies: SimpleQueue[Reply] = SimpleQueue()
        self.is_idle = False
        self._requests.put((request, limit_s, replies))
        return replies

    def close(self) -> None:
        self._closed.set()
        self._requests.put(None)
        if self._process:
            self._process.kill("was stopped")

    def _keep_running(self) -> None:
        loaded = self.first_load
        while not self._closed.is_set():
            try:
                self._process = _Process()
                reply = self._process.exchange(self._code, LOADING_S)
            except OSError as error:
                reply = f"cannot be started: {error}"
            loaded.put(reply)
            loaded = SimpleQueue()
            if isinstance(reply, str):
                self._refuse(Lost(reply))
            else:
                self._answer()
            if self._process:
                self._process.close()
            self._closed.wait(RELOAD_S if isinstance(reply, str) else RESTART_S)

    def _answer(self) -> None:
        assert self._process
        self.is_idle = True
        while asked := self._requests.get():
            request, limit_s, replies = asked
            reply = self._process.exchange(request, limit_s)
            self.lost = reply if isinstance(reply, Lost) else None
            self.is_idle = not self.lost
            replies.put(reply)
            if isinstance(reply, Lost):
                return

    def _refuse(self, why: Lost) -> None:
        self.lost = why
        with suppress(Empty):
            if asked := self._requests.get_nowait():
                asked[-1].put(why)


class _Process:
    def __init__(self) -> None:
        self._popen = subprocess.Popen(
            [sys.executable, "-P", "-m", "rig.control.own_score.process"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        assert self._popen.stdin and self._popen.stdout
        self._input, self._output = self._popen.stdin, self._popen.stdout
        self._asked: tuple[float, float] | None = None  # when, and how long it may take
        self._killed_for = ""
        # It says its own id, since on Windows the process that we started only launches Python.
        pid = int(self._output.readline() or self._popen.pid)
        threading.Thread(target=self._watch, args=(pid,), daemon=True).start()

    def exchange(self, request: object, limit_s: float) -> Reply:
        self._asked = time.monotonic(), limit_s
        try:
            self._input.write(pickle.dumps(request))
            self._input.flush()
            reply: Reply = json.loads(self._output.readline())
        except (OSError, ValueError):
            status = self._popen.wait()
            reply = Lost(self._killed_for or f"ended its process, with status {status}")
        self._asked = None
        return reply

    def kill(self, why: str) -> None:
        self._killed_for = why
        if self._popen.poll() is None:
            with suppress(psutil.Error):
                for child in psutil.Process(self._popen.pid).children(recursive=True):
                    child.kill()
            self._popen.kill()

    def close(self) -> None:
        self.kill("was stopped")
        with suppress(OSError):
            self._input.close()
        self._output.close()
        self._popen.wait()

    def _watch(self, pid: int) -> None:
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            while self._popen.poll() is None:
                asked = self._asked
                if asked and time.monotonic() - asked[0] > asked[1]:
                    self.kill(f"did not finish in {asked[1]:g} s")
                elif process.memory_info().rss > MOST_GB * 2**30:
                    self.kill(f"took over {MOST_GB:g} GB of memory")
                time.sleep(LOOK_S)
