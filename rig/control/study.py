"""Several boxes on one computer. Each has its own processes, and starts, stops and fails alone."""

import hashlib
import time
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

import platformdirs

from rig.control.box_process import described
from rig.control.cards import Cards
from rig.control.ending import on_stop_signals
from rig.control.saves import Saves
from rig.control.study_box import StudyBox
from rig.control.study_file import Study, alarm_in, box_files_in, name_in
from rig.outputs.box import Box
from rig.session.alarm import REST_S, Alarm
from rig.session.down import forget_down

LOOK_S = 0.2


class Supervisor:
    """Keeps the boxes as the study's files say, and follows changes to those files."""

    def __init__(self, path: Path, dry: bool, say: Callable[[str], None]) -> None:
        self._path, self._dry, self._print = path, dry, say
        self._saves = Saves([path])
        self._boxes: dict[str, StudyBox] = {}
        self._cards = Cards(dry)
        self._trouble = ""  # what is wrong with the study file
        self._stop_reason = ""
        self._sessions: Path | None = None

    def run(self) -> None:
        try:
            with on_stop_signals(self.stop), closing(self._cards):
                self._follow(Study.read(self._path))
                try:
                    while not self._stop_reason:
                        self._look()
                        time.sleep(LOOK_S)
                finally:
                    self._end_all()
        except Exception as error:
            self._raise_every_alarm(described(error))
            raise

    def stop(self, reason: str) -> None:
        """End every box, and then `run`. This is for signal handlers and other threads."""
        self._stop_reason = reason
        for box in list(self._boxes.values()):
            if process := box.process:
                process.stop(reason)

    def _look(self) -> None:
        if self._saves.settled():
            self._read_again()
        self._cards.mind()
        # A new box may be taking over the wires of one that is still ending.
        leaving = any(box.process and not box.entry.enabled for box in self._boxes.values())
        for box in self._boxes.values():
            if not self._stop_reason:
                box.mind(self._trouble, may_join=not leaving)

    def _read_again(self) -> None:
        try:
            study = Study.read(self._path)
            self._refuse_a_bad_swap(study)
        except Exception as error:
            self._trouble = f"{described(error).rstrip('.')}. The boxes go on as they were."
            self._say(f"FAULT: {self._trouble}")
            # A running box raises the alarm itself.
            if not any(box.process for box in self._boxes.values()):
                self._raise_every_alarm(described(error))
            return
        if self._trouble:
            self._say(f"{self._path.name} is in order again.")
        self._trouble = ""
        self._follow(study)

    def _refuse_a_bad_swap(self, study: Study) -> None:
        """A mistyped `box` reads as one box removed and one added. It must not stop the first."""
        before = {name for name, box in self._boxes.items() if box.entry.enabled}
        if before - {entry.box for entry in study.boxes}:
            for entry in study.boxes:
                if entry.enabled and entry.box not in before:
                    entry.load(self._path.parent)

    def _follow(self, study: Study) -> None:
        if (sessions := self._path.parent / study.sessions) != self._sessions:
            self._sessions = sessions
            forget_down(sessions)  # left by a study that was killed
        entries = {entry.box: entry for entry in study.boxes}
        for name, entry in entries.items():
            with suppress(Exception):  # It comes up again when the box is started.
                self._cards.expect(name, Box.read(self._path.parent / name))
            if name not in self._boxes:
                self._boxes[name] = StudyBox(
                    entry, study.sessions, self._path, self._cards, self._dry, self._say
                )
        for name, box in self._boxes.items():
            removed = box.entry.model_copy(update={"enabled": False})
            box.change(entries.get(name, removed), study.sessions)

    def _end_all(self) -> None:
        for box in self._boxes.values():
            box.stop(self._stop_reason or "the study failed")
        running = [box.process for box in self._boxes.values() if box.process]
        while running := [process for process in running if not process.has_ended()]:
            time.sleep(LOOK_S / 4)
        if self._sessions:
            forget_down(self._sessions)

    def _raise_every_alarm(self, why: str) -> None:
        """Each different command once. A service starts a failed study again every few seconds,
        so a file remembers when the last alarm was."""
        files = [*box_files_in(self._path), *(self._path.parent / name for name in self._boxes)]
        alarms = {tuple(words): file for file in files if (words := alarm_in(file))}
        key = hashlib.sha256(ascii((self._path.resolve(), why)).encode()).hexdigest()[:16]
        stamp = platformdirs.user_state_path("songrig") / f".study_alarm_{key}"
        with suppress(OSError):
            if not alarms or (stamp.exists() and 0 <= time.time() - stamp.stat().st_mtime < REST_S):
                return
            stamp.parent.mkdir(parents=True, exist_ok=True)
            stamp.touch()
        for command, file in alarms.items():
            Alarm(command, name_in(file), self._say).run(f"study: no box is running: {why}")

    def _say(self, text: str) -> None:
        with suppress(OSError):  # The terminal may be gone; the study is not.
            self._print(f"{datetime.now():%Y-%m-%d %H:%M:%S} {text}")
