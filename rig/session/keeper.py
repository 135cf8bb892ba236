"""The process that does the loop's waiting for it: disk, screen, alarms and Open Ephys.

It outlives a loop that is killed, and then finishes the session by itself.
"""

import json
import multiprocessing
import shutil
import signal
import socket
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import TYPE_CHECKING

from rig.errors import SongrigError
from rig.session import letters
from rig.session.events import Fault
from rig.session.header import Header
from rig.session.journal import Page
from rig.session.status import Status
from rig.session.tally import Tally
from rig.session.writer import Writer, write_lock

if TYPE_CHECKING:  # Most keepers never need pydantic and ZMQ, which would add 20 MB to each.
    from rig.outputs.box import OpenEphys
    from rig.session.openephys import Labeller

FROZEN_S = 3
RETRY_S = 0.25
LOW_DISK_BYTES = 2**30


def keep(
    folder: Path,
    loop: socket.socket,
    post: letters.Post,
    alarm: Sequence[str],
    open_ephys: "OpenEphys | None",
) -> None:
    _ignore_stop_signals()
    loop.setblocking(True)
    header = Header.read(folder)
    status = Status(header, alarm)
    labeller = None
    if open_ephys:
        from rig.session.openephys import Labeller

        labeller = Labeller(open_ephys, folder.name, header.rate)
    try:
        with write_lock(folder):
            Keeper(Writer(folder), loop, post, status, labeller).run()
    except (OSError, SongrigError) as error:
        status.fault("log", f"cannot finish the session: {error}")
    finally:
        if labeller:
            labeller.close()
            status.fault("open_ephys", labeller.trouble)
        status.close()


class Keeper:
    def __init__(
        self,
        writer: Writer,
        loop: socket.socket,
        post: letters.Post,
        status: Status,
        labeller: "Labeller | None",
    ) -> None:
        self._writer = writer
        self._loop = loop
        self._post = post
        self._tally = Tally(post.ledger)
        self._status = status
        self._labeller = labeller
        self._writing = threading.Lock()
        self._done = threading.Event()
        self._waiting_since = time.monotonic()
        self._faults: dict[str, str] = {}
        self._sealer: BaseProcess | None = None
        self._sealing: list[Path] = []

    def run(self) -> None:
        if self._writer.count:  # It replaces a keeper that died.
            self._faults = self._status.resume(self._writer.folder)
        minder = threading.Thread(target=self._mind, daemon=True)
        minder.start()
        self._pass_on_requests()
        self._tell(kept=self._writer.last_page)
        with self._loop.makefile("rb") as pages, suppress(ConnectionError):
            while page := Page.read(pages):
                if page.number > self._writer.last_page:  # or a keeper before us kept it
                    self._keep(page)
                self._pass_on_requests()  # first, so that no held loop resumes before it obeys
                self._tell(kept=page.number, trouble=self._tally.trouble)
        self._done.set()
        minder.join()
        self._tally.sync()
        death = "the loop's process died"
        if not self._writer.ended:
            self._status.fault("loop", death)
        self._writer.finish(death)

    def _keep(self, page: Page) -> None:
        rows = page.rows()
        self._tally.add(rows)
        while True:
            try:
                with self._writing:
                    self._writer.append(page)
                break
            except OSError as error:
                trouble = f"cannot write the session: {error.strerror}"
                self._status.fault("log", trouble)
                if not self._tell(trouble=trouble):
                    raise
                time.sleep(RETRY_S)
            finally:
                self._waiting_since = time.monotonic()
        self._status.count = page.stop
        for table, row in rows:
            self._writer.ended |= table == "end"
            self._status.see(table, row)
            if self._labeller:
                self._labeller.see(table, row)
            if table == "requests":
                letters.done(self._writer.folder, row["id"])

    def _pass_on_requests(self) -> None:
        for request in self._post.collect():
            self._tell(request=asdict(request))

    def _tell(self, **news: object) -> bool:
        try:
            self._loop.sendall(json.dumps(news).encode() + b"\n")
        except OSError:
            return False
        return True

    def _mind(self) -> None:
        """Once a second, whatever is too slow to do between pages."""
        while not self._done.wait(1):
            frozen = (
                time.monotonic() - self._waiting_since > FROZEN_S and not self._writing.locked()
            )
            self._report("loop", "the loop has frozen" * frozen)
            if self._labeller:
                self._report("open_ephys", self._labeller.trouble)
            self._status.ring()
            self._tally.sync()
            self._report("journal", self._sync())
            with suppress(OSError):
                low = shutil.disk_usage(self._writer.folder).free < LOW_DISK_BYTES
                self._report("disk", "less than 1 GB of disk is left" * low)
                self._seal_finished_hours()

    def _sync(self) -> str:
        try:
            self._writer.sync()
        except OSError as error:
            return f"the disk may have lost what was written: {error.strerror}"
        return ""

    def _seal_finished_hours(self) -> None:
        if self._sealer:
            if self._sealer.is_alive():
                return
            failed = any(path.exists() for path in self._sealing)
            self._report("seal", "a journal could not be sealed, and is kept as it is" * failed)
            self._sealer = None
        with self._writing:
            finished = self._writer.finished_journals()
        if finished and finished != self._sealing:  # After a failure, wait for the next hour.
            self._sealing = finished
            self._sealer = multiprocessing.get_context("spawn").Process(
                target=_seal, args=(finished,), name="sealer"
            )
            self._sealer.start()

    def _report(self, source: str, message: str) -> None:
        if self._faults.get(source, "") != message:
            self._status.fault(source, message)
            with self._writing, suppress(OSError):
                self._writer.note([Fault(self._writer.count, source, message)])
                self._faults[source] = message


def _seal(journals: list[Path]) -> None:
    from rig.session.sealed import seal

    _ignore_stop_signals()
    with suppress(OSError, SongrigError):  # The keeper sees that the journal is still there.
        seal(journals)


def _ignore_stop_signals() -> None:
    """Ctrl-C and systemd signal every process of a run. These end when the loop has."""
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
