"""What outlasts a run, whatever the next one is: being disarmed, the day's light, a told model."""

import json
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from rig.control.earlier import Earlier
from rig.control.experiment import Experiment
from rig.control.hardware import Hardware
from rig.control.plan import Plan
from rig.ear.bundle import Bundle
from rig.errors import SongrigError
from rig.outputs.daily_light import Count
from rig.outputs.dose import DAY_S, Dose
from rig.outputs.ledger import DISARMED, Ledger, Wires, last_session
from rig.session import letters
from rig.session.header import Header
from rig.session.inbox import wires_in

NAMED_MODEL = "named_model.json"
"""In a session that began with a told model: the id of the one that was named for it."""


class Standing:
    """The state of a real box as a run begins."""

    def __init__(self, ledger: Ledger, plan: Plan, say: Callable[[str], None]) -> None:
        self.ledger, self._lights = ledger, plan.lights
        self.last: list[Path] = []
        """The last sessions of its name and of its wires."""
        self.losses: list[str] = []
        self._older: dict[Path, Wires] = {}
        self._unknown = False  # True if it cannot be told how release 0.2.0 left the box
        with ledger.noting_trouble():
            self._find_older()
        for folder in dict.fromkeys([*ledger.folders(ledger.used), *self._older]):
            try:
                if (last := last_session(folder)) and last.is_dir():
                    self.last.append(last)
                elif last and folder == ledger.folder:
                    say(f"Nothing is carried over from {last}, which is no longer there.")
            except (OSError, ValueError) as error:
                self._unknown |= folder in self._older
                self.losses.append(f"The box's last session cannot be looked up: {error}.")

    def is_disarmed(self, earlier: Earlier) -> bool:
        """By the ledger, or by an order in an earlier session that never reached the ledger."""
        ledger, armed_ns = self.ledger, None
        with ledger.noting_trouble():
            if ledger.disarmed_ns() is not None:
                return True
            armed_ns = ledger.armed_ns()
        beside = earlier.latest(
            lambda folder, old: old.box_name.lower() == ledger.name.lower() and old.uses_box
        )
        orders, unknown = [(armed_ns or 0, "arm")], self._unknown
        for folder in {*self.last, *filter(None, [beside])}:
            logged, whole = earlier.requests(folder)
            told = [*logged, *letters.waiting(folder, set())]
            orders += [(each.id, each.kind) for each in told if each.kind in letters.SWITCHES]
            header = earlier.headers.get(folder)
            if header and header.disarmed:
                began_s = datetime.fromisoformat(header.started).timestamp() if header.live else 1
                orders.append((int(began_s * 1e9), "disarm"))
            unknown |= (armed_ns is None or bool(self._older)) and not (whole and header)
        if unknown and not (armed_ns or ledger.trouble):
            earlier.lose("The last session is too damaged to tell whether the box was disarmed.")
            return True
        return max(orders)[1] == "disarm"

    def count_light(
        self, now_s: float, logged: Mapping[str, Sequence[Dose]]
    ) -> dict[str, list[Dose]]:
        """Each light's doses of yesterday and today, with any that only a session `logged`."""
        self._count = Count(self.ledger, now_s)
        with self.ledger.noting_trouble():
            self._count.read(self._older)
        return {name: self._count.doses(name, logged.get(name, ())) for name in self._lights}

    def begin(self, session: Path, disarmed: bool) -> None:
        with self.ledger.noting_trouble():
            if disarmed:  # so that a new name or wire is disarmed too
                self.ledger.switch(DISARMED, self.ledger.disarmed_ns() or time.time_ns())
            self._count.begin(self._lights)
            self.ledger.begin(session)

    def withhold(self, hardware: Hardware, say: Callable[[str], None]) -> None:
        """When in doubt, stay dark."""
        if trouble := self.ledger.trouble:
            why = (
                f"no stimulus is given, since the state folder {trouble}. It holds the day's light "
                "and whether the box is disarmed. Mend it, and start the run again."
            )
            hardware.withhold(list(hardware.devices), why)
            if not hardware.devices:  # Otherwise each device's fault says it.
                say(f"The state folder {trouble}.")
        elif self._lights and self._count.damaged:
            day, file = max(self._count.damaged.items())
            # That day's last light still counts towards the duty for a while after midnight.
            until_s = (day + 1) * DAY_S + max(each.duty_window_s for each in self._lights.values())
            if (for_s := until_s - self._count.now_s) > 0:
                until = datetime.now() + timedelta(seconds=min(for_s, 366 * DAY_S))
                why = (
                    f"the day's light is in doubt, since {file} is damaged. No light is given "
                    f"until after midnight: it resumes by itself at {until:%Y-%m-%d %H:%M}."
                )
                hardware.withhold(list(self._lights), why, for_s)

    def _find_older(self) -> None:
        """The boxes of release 0.2.0 with this name, or whose last session had these wires."""
        ledger = self.ledger
        own = set(ledger.folders(ledger.used))
        for folder in ledger.boxes_without_wires():
            wires: Wires = {}
            with suppress(SongrigError, OSError, ValueError):
                if last := last_session(folder):
                    wires = wires_in(Header.read(last))
            if own.intersection(Ledger(folder.name, wires, root=ledger.root).folders(wires)):
                self._older[folder] = wires


def with_told_model(plan: Plan, earlier: Earlier) -> Experiment:
    """The experiment with the model that its last run was told to use, unless another model has
    been named since."""
    experiment = plan.experiment

    def fits(folder: Path, old: Header) -> bool:
        same_box = folder in earlier.last or old.box_name == experiment.box.name
        same_bird = not experiment.bird or old.bird in ("", experiment.bird)
        return same_box and same_bird and (old.live, old.dry) == (plan.live, plan.dry)

    folder = earlier.latest(fits)
    if not (folder and _may_have_told_model(folder, earlier.headers[folder])):
        return experiment
    named = experiment.bundle.id if experiment.bundle else ""
    with earlier.or_else(f"The named model is used, and none that was told to {folder}"):
        began = named_then = earlier.headers[folder].bundle
        if (folder / NAMED_MODEL).exists():
            named_then = json.loads((folder / NAMED_MODEL).read_bytes())
        changes = [each.text for each in earlier.requests(folder)[0] if each.kind == "model"]
        told = json.loads(changes[-1])["bundle"] if changes else began
        if told in (named, named_then):
            return experiment
        if named != named_then:
            earlier.say(f"Using model {named or 'none'} as named, in place of the told {told}.")
            return experiment
        bundle = Bundle.open(folder / f"{told}.bundle")
        protocol = (experiment.protocol_path, experiment.protocol_text)
        box = (f"box `{experiment.box.name}`", experiment.box_text)
        experiment = Experiment.of(*protocol, *box, bundle, experiment.bird, experiment.hatch)
        earlier.say(
            f"Using model {told}, which the last run was told to use ({bundle.path}), and not the "
            "one that is named. To change that, use `songrig tell --model` or name another."
        )
    return experiment


def _may_have_told_model(folder: Path, header: Header) -> bool:
    """A session keeps a copy of each model. This saves reading its requests, which is slow."""
    others = [file for file in folder.glob("*.bundle") if file.stem != header.bundle]
    return bool(others or list(folder.glob(NAMED_MODEL)))
