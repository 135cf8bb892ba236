"""The loop's end of the session. It hands pages to the keeper, and does not wait.

Each page is held until the keeper says that it is in the journal, so a keeper that dies or hangs
is replaced and nothing is lost.
"""

import json
import multiprocessing
import select
import time
from collections import deque
from collections.abc import Iterable, Sequence
from pathlib import Path

from rig.audio.sockets import socket_pair
from rig.errors import SongrigError
from rig.outputs.box import OpenEphys
from rig.session.events import End, Request
from rig.session.journal import Page
from rig.session.keeper import keep
from rig.session.letters import Post
from rig.session.writer import is_unfinished
from rig.units import Samples

PAGE_S = 0.04
PAGE_BYTES = 100_000
BEHIND_S = 0.5  # a page that is not kept by then stops all stimulation
HUNG_S = 5
START_S = 30
GIVE_UP_S = 10
BACKLOG_BYTES = 50_000_000  # about ten minutes of audio


class Log:
    def __init__(
        self,
        folder: Path,
        post: Post | None = None,
        alarm: Sequence[str] = (),
        patient: bool = False,
        open_ephys: OpenEphys | None = None,
    ) -> None:
        """A `patient` log holds its caller back, for audio that can wait."""
        self._patient = patient
        self._given_up = False
        self.requests: deque[Request] = deque()
        self._requested: set[int] = set()
        self.trouble: str | None = None
        self._folder = folder
        self._post = post or Post(folder, None, disarmed=False)
        self._duties = (self._post, alarm, open_ephys)
        self._audio = bytearray()
        self._events: list[object] = []
        self._number = self._start = self._backlog_bytes = 0
        self._unkept: deque[tuple[int, float, bytes]] = deque()
        self._sent_s = 0.0
        self._complaint: str | None = None
        self._start_keeper()
        self._close_page()
        self.drain()  # Nothing is armed until something has been written.

    def add(self, events: Iterable[object]) -> None:
        self._events += events

    def add_audio(self, block: Samples) -> None:
        self._audio += block.tobytes()

    def send(self, at_once: bool = False) -> None:
        """Close the page if it is due, and exchange what can be exchanged without waiting."""
        if at_once or time.monotonic() - self._sent_s >= PAGE_S or len(self._audio) > PAGE_BYTES:
            self._close_page()
            self._exchange()
            if self._patient:
                self.drain(leave=0 if self.trouble else 2)

    @property
    def is_full(self) -> bool:
        """No more should be heard until some has been written."""
        return self._backlog_bytes > BACKLOG_BYTES

    def wait(self, timeout_s: float) -> None:
        select.select([self._socket], [self._socket] * bool(self._outbox), [], timeout_s)
        self._exchange()

    def drain(self, leave: int = 0) -> None:
        """Wait until all pages but `leave` are in the journal."""
        progress = (len(self._unkept), time.monotonic())
        while len(self._unkept) > leave:
            self.wait(PAGE_S)
            if len(self._unkept) < progress[0]:
                progress = (len(self._unkept), time.monotonic())
            elif time.monotonic() - progress[1] > (GIVE_UP_S if self._complaint else START_S):
                self._keeper.kill()
                self._given_up = True
                raise SongrigError(
                    f"{self._folder}: {self.trouble}. What was written is safe: "
                    "look at the disk, and run `songrig recover` on it."
                )

    def close(self, reason: str, orderly: bool) -> None:
        if self._given_up:
            return
        self.add([End(self._start + len(self._audio) // 2, reason, orderly)])
        self._close_page()
        try:
            self.drain()
        finally:
            self._socket.close()
        self._keeper.join()
        if is_unfinished(self._folder):
            raise SongrigError(
                f"{self._folder} is whole but could not be sealed; run `songrig recover` on it"
            )

    def _close_page(self) -> None:
        page = Page.of(self._number, self._start, bytes(self._audio), self._events)
        data = bytes(page)
        self._number, self._start, self._sent_s = page.number + 1, page.stop, time.monotonic()
        self._unkept.append((page.number, self._sent_s, data))
        self._outbox += data
        self._backlog_bytes += len(data)
        self._audio.clear()
        self._events.clear()

    def _start_keeper(self) -> None:
        self._socket, theirs = socket_pair()
        self._keeper = multiprocessing.get_context("spawn").Process(
            target=keep, args=(self._folder, theirs, *self._duties), name="keeper"
        )
        self._keeper.start()
        theirs.close()
        self._socket.setblocking(False)
        self._outbox = bytearray().join(data for _, _, data in self._unkept)
        self._inbox = b""
        self._started_s = time.monotonic()
        self._hung_s = self._started_s + START_S

    def _exchange(self) -> None:
        now = time.monotonic()
        alive = self._talk(now)
        waited_s = now - self._unkept[0][1] if self._unkept else 0
        if not alive or (waited_s > HUNG_S and now > self._hung_s):
            self._complaint = self._complaint or "the session's writer stopped, and is restarted"
            self._keeper.kill()
            if now - self._started_s > 1:
                self._socket.close()
                self._start_keeper()
        if self._complaint or waited_s < BEHIND_S:
            self.trouble = self._complaint
        else:
            self.trouble = self.trouble or "the session's writer is not keeping up"

    def _talk(self, now: float) -> bool:
        """False if the keeper is gone."""
        try:
            if self._outbox:
                del self._outbox[: self._socket.send(self._outbox)]
        except BlockingIOError:
            pass
        except OSError:
            return False
        try:
            received = self._socket.recv(1 << 16)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        *lines, self._inbox = (self._inbox + received).split(b"\n")
        for news in map(json.loads, lines):
            self._hung_s = now + HUNG_S
            if "request" in news:
                request = Request(**news["request"])
                if request.id not in self._requested:  # A new keeper may pass one on again.
                    self._requested.add(request.id)
                    self.requests.append(request)
                    self._post.follow(request)  # for the keeper that may replace this one
                continue
            self._complaint = news.get("trouble")
            while self._unkept and self._unkept[0][0] <= news.get("kept", -1):
                self._backlog_bytes -= len(self._unkept.popleft()[2])
        return bool(received)
