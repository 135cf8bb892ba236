"""The status line and the faults, on the screen and to the user's alarm."""

import os
import queue
import shutil
import sys
import threading
from collections import Counter, deque
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from statistics import mean, median

from rig.ear.heard import OTHER
from rig.errors import SongrigError
from rig.session.alarm import Alarm, AllWell
from rig.session.events import Row, rows_of
from rig.session.header import Header

REFRESH_S = 0.25
LOG_FILE_REFRESH_S = 600
KINDS = {
    "live": "",
    "dry": " (dry run)",
    "rehearsal": " (rehearsal)",
    "simulation": " (simulation)",
}


class Status:
    """Printing is on a thread of its own: a paused terminal must not stop the journal."""

    def __init__(self, header: Header, alarm: Sequence[str]) -> None:
        self.count = 0
        self._header = header
        self._alarm = Alarm(alarm, header.box_name, self._say)
        self._all_well = AllWell(header.box, self._say)
        self._count_at_ring = 0
        self._faults: dict[str, str] = {}
        self._tally: Counter[str] = Counter()
        self._song_bout = -1
        self._latest = ""
        self._sung: deque[tuple[bool, float]] = deque(maxlen=200)  # unnamed, and how far off
        self._messages: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._printer = threading.Thread(target=self._print, daemon=True)
        self._printer.start()

    def resume(self, folder: Path) -> dict[str, str]:
        """Take over the faults that stand in a session whose writer has been replaced."""
        from rig.session.reader import Session  # h5py would add 20 MB to every writer

        faults = {}
        with suppress(SongrigError, OSError):
            rows = rows_of(Session(folder).table("faults"))
            faults = {row["source"]: row["message"] for row in rows}
        for source, message in faults.items():
            self.fault(source, message)
        return faults

    def see(self, table: str, row: Row) -> None:
        if table == "faults":
            self.fault(row["source"], row["message"])
        elif table == "requests":
            self._say(f"told: {row['kind']} {row['text'] if row['kind'] == 'note' else ''}")
        elif table == "decisions":
            self._tally[row["outcome"]] += 1
        elif table == "stimuli" and row["status"] in ("late", "limit", "fault"):
            self._tally["dropped"] += 1
        elif table == "song" and row["bout"] != self._song_bout:
            self._song_bout = row["bout"]
            self._tally["songs"] += 1
        elif table == "renditions":
            self._tally["sounds"] += 1
            if row["bundle"] and row["bout"] == self._song_bout and not row["masked"]:
                self._sung.append((row["syllable"] == OTHER, row["distance"]))
            if row["syllable"] != OTHER:
                age = row["predicted_age"]
                self._latest = f" | last: {row['syllable']}" + f" {age:.1f} d" * (age == age)

    def fault(self, source: str, message: str) -> None:
        if self._faults.get(source, "") == message:
            return
        self._faults = self._faults | {source: message}
        summary = message.partition("\n")[0]
        self._say(f"FAULT ({source}): {summary}" if message else f"{source}: in order again")
        self._alarm.ring(self._faults)

    def ring(self) -> None:
        """Run whichever of the user's commands is due. Call this once a second."""
        faults, count = self._faults, self.count
        self._alarm.ring(faults)
        # A rehearsal must not vouch for a box that may be down.
        recording = self._header.uses_box and count > self._count_at_ring
        self._all_well.tick(well=recording and not any(faults.values()))
        self._count_at_ring = count

    def line(self) -> str:
        minutes, seconds = divmod(self.count // self._header.rate, 60)
        tally = self._tally
        sources = [source for source, message in self._faults.items() if message]
        faults = ", ".join("DISARMED" if each == "operator" else each for each in sources)
        return (
            f"{self._header.box_name} {minutes // 60}:{minutes % 60:02}:{seconds:02} "
            f"{f'FAULT ({faults})' if faults else 'listening'}{KINDS[self._header.kind]} | "
            f"{tally['songs']} songs, {tally['sounds']} sounds | {tally['hit']} hits, "
            f"{tally['catch']} catches, {tally['dropped']} dropped{self._latest}{self._drift()}"
        )

    def _drift(self) -> str:
        if not (sung := self._sung.copy()):
            return ""
        others, distances = zip(*sung, strict=True)
        return f" | {mean(others):.0%} other, distance {median(distances):.1f}"

    def close(self) -> None:
        self._all_well.close()
        self._messages.put(None)
        self._printer.join(2)

    def _say(self, message: str) -> None:
        self._messages.put(f"{datetime.now():%Y-%m-%d %H:%M:%S} {self._header.box_name}: {message}")

    def _print(self) -> None:
        terminal = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        while True:
            try:
                message = self._messages.get(timeout=REFRESH_S if terminal else LOG_FILE_REFRESH_S)
            except queue.Empty:
                message = ""
            if terminal:
                width = shutil.get_terminal_size().columns - 1
                text = f"\r{message:{width}}\n" if message else ""
                text += f"\r{'' if message is None else self.line():{width}.{width}}\r"
            else:
                text = "" if message is None else f"{message or self.line()}\n"
            with suppress(OSError):  # The terminal may be gone; the run is not.
                print(text, end="", file=sys.stderr, flush=True)
            if message is None:
                return
