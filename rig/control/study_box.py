"""Keeping one box of a study running, under the last files that were right."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from rig.control.box_process import BoxProcess, described, run_box, try_scores
from rig.control.cards import Cards
from rig.control.experiment import Experiment
from rig.control.plan import Plan
from rig.control.run import session_name
from rig.control.saves import Digests, Saves, changed, digests
from rig.control.study_file import Entry, alarm_in, box_files_in, name_in
from rig.control.timetable import timetables
from rig.session.alarm import Alarm
from rig.session.down import note_down

FIRST_RETRY_S, LAST_RETRY_S = 5, 300
DARK = "records, but gives no stimuli until this is mended, since its limits have changed"


@dataclass(frozen=True)
class Version:
    """A box's files as they were at one moment."""

    sessions: Path
    digests: Digests
    experiment: Experiment = field(compare=False)


@dataclass
class StudyBox:
    entry: Entry
    sessions: str
    study_file: Path
    cards: Cards
    dry: bool
    say: Callable[[str], None]

    def __post_init__(self) -> None:
        self.process: BoxProcess | None = None
        self._version: Version | None = None  # that of the process
        self._good: Version | None = None  # the last under which the box listened
        self._falling_back = False
        self._trial: tuple[BoxProcess, Version] | None = None
        self._saves = Saves([])
        self._refusal = ""  # why the box is not running under the files as they are now
        self._dark = False  # whether those files may limit its stimuli more
        self._down = ""  # why it is not running at all
        self._noted = ""  # what the monitor has been told of that
        self._alarm = Alarm([], "", self.say)
        self._due_s, self._retry_s = 0.0, FIRST_RETRY_S

    def change(self, entry: Entry, sessions: str) -> None:
        if (entry, sessions) != (self.entry, self.sessions):
            self.entry, self.sessions = entry, sessions
            self._review()

    def mind(self, study_trouble: str, may_join: bool) -> None:
        """Call this often. A box that has not yet run is started only if it `may_join`."""
        if self._saves.settled():
            self._review()
        if self._trial and self._trial[0].has_ended():
            (trial, version), self._trial = self._trial, None
            if trial.failure:
                self._refuse(trial.failure)
            else:
                self._restart(version)
        if self.process:
            self._mind_process(self.process)
        is_due = self.entry.enabled and time.monotonic() >= self._due_s
        if not self.process and is_due and not self._saves.under_way and (may_join or self._good):
            self._start()
        if self.process and not self.process.was_told_to_stop:  # A dark box must end dark.
            self.process.report(self._refusal or study_trouble, self._dark and bool(self._refusal))
        self._alarm.ring({"study": self._down})
        if self._down != self._noted:
            self._noted = self._down
            note_down(self.study_file.parent / self.sessions, self.entry.box, self._down)

    def stop(self, reason: str) -> None:
        self._drop_trial()
        if self.process:
            self.process.stop(reason)

    def _review(self) -> None:
        """Act on files that have been saved."""
        self._drop_trial()
        self._due_s, self._retry_s, self._falling_back = 0, FIRST_RETRY_S, False
        if not self.entry.enabled:
            self._good, self._refusal, self._down = None, "", ""
            if self.process and not self.process.was_told_to_stop:
                self.say(f"Stopping {self.entry.box}, since {self.study_file.name} has changed.")
                self.stop("the study disabled it")
        elif self.process and not self.process.was_told_to_stop and (version := self._read()):
            if version == self._version:
                if self._refusal:
                    self.say(f"The files of {self.entry.box} are in order again.")
                self._refusal = ""
            elif any(rule.has_own_score for rule in version.experiment.protocol.rules):
                self._trial = BoxProcess(try_scores, version.experiment), version
            else:
                self._restart(version)

    def _read(self) -> Version | None:
        """The files as they are now, or None if they would not run."""
        folder = self.study_file.parent
        try:
            paths = self.entry.files(folder)
            self._saves, read = Saves(paths), digests(paths)  # first, so that no save is missed
            experiment = self.entry.load(folder)
            Plan(experiment, (), False, self.dry)
            timetables(experiment, datetime.now().astimezone().isoformat())
            self.cards.check(self.entry.box, experiment.box)
        except Exception as error:  # Whatever is in one box's files, the other boxes go on.
            self._refuse(described(error))
            return None
        return Version(folder / self.sessions, read, experiment)

    def _refuse(self, why: str) -> None:
        self._refusal = why = why.rstrip(".")
        if version := (self._version if self.process else self._good):
            self._dark = self.entry.has_new_limits(self.study_file.parent, version.experiment)
            then = DARK if self._dark else "goes on as it was"
            self._refusal = f"{why}. {self.entry.box} {then}."
            self.say(f"FAULT: {self._refusal}")

    def _restart(self, version: Version) -> None:
        assert self._version
        names = changed(self._version.digests, version.digests) or self.study_file.name
        self.say(f"Restarting {self.entry.box}, since {names} has changed.")
        self._refusal = ""
        self.stop(f"{names} changed")

    def _start(self) -> None:
        fresh = None if self._falling_back else self._read()
        if not (version := fresh or self._good):
            self._failed(self._refusal, listened=False)
            return
        if fresh:
            self._refusal = ""
        self._version, experiment = version, version.experiment
        try:
            tap = self.cards.tap(self.entry.box, experiment)
            out = version.sessions / session_name(experiment)
            self.process = BoxProcess(run_box, experiment, out, tap, self.dry)
        except Exception as error:
            self.cards.release(self.entry.box)
            self._failed(described(error), listened=False)

    def _mind_process(self, process: BoxProcess) -> None:
        if process.has_ended():
            self.process = None
            self.cards.release(self.entry.box)
            if process.age_s > LAST_RETRY_S:
                self._retry_s = FIRST_RETRY_S
            if not process.was_told_to_stop:
                self._failed(process.failure or "its run ended unasked", process.listened)
            elif process.listened and process.failure:
                self.say(f"FAULT: {self.entry.box}, on being stopped: {process.failure}")
        elif process.was_told_to_stop:
            pass
        elif process.listened:
            self._good, self._falling_back, self._down = self._version, False, ""
        elif process.is_slow_to_start and not self._down:
            self.say(f"FAULT: {self.entry.box} is still not listening.")
            self._raise_alarm("it is still not listening")

    def _failed(self, why: str, listened: bool) -> None:
        self._drop_trial()
        # Some mistakes, such as a wrong port, show only once the hardware is free to be opened.
        self._falling_back = bool(not listened and self._good and self._version != self._good)
        if self._falling_back:
            self._refuse(why)
            return
        why = why.rstrip(".")
        self.say(f"FAULT: {self.entry.box}: {why}. It is tried again in {self._retry_s:g} s.")
        self._raise_alarm(why)
        self._due_s = time.monotonic() + self._retry_s
        self._retry_s = min(2 * self._retry_s, LAST_RETRY_S)

    def _raise_alarm(self, why: str) -> None:
        """Its own alarm if that can be read, or else the one it had, or else another box's."""
        own = self.study_file.parent / self.entry.box
        known = self._good.experiment.box.alarm if self._good else []
        others = filter(None, map(alarm_in, box_files_in(self.study_file)))
        self._alarm.command = alarm_in(own) or known or next(others, [])
        self._alarm.box = name_in(own)
        self._down = f"the box is not running: {why}"

    def _drop_trial(self) -> None:
        if self._trial:
            self._trial[0].kill("")
            self._trial = None
