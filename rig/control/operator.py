"""What a person can ask of a running rig: to take a note, to disarm or arm, to change its model."""

import json
import math
from collections import deque
from collections.abc import Collection
from dataclasses import asdict, replace
from pathlib import Path

from rig.control.experiment import Experiment
from rig.control.rescore import rescored_windows
from rig.ear.bundle import Bundle
from rig.ear.ear import Ear
from rig.errors import SongrigError
from rig.newfile import new_file
from rig.protocol.judge import Memory
from rig.protocol.rules import Rules
from rig.protocol.scores import scorer
from rig.session.events import Request
from rig.session.reader import Session

DISARMED = "disarmed by hand, until a person arms it: `songrig tell SESSION --arm`"


class Operator:
    """Carries out requests in the loop. While disarmed it is in trouble, which stops stimuli."""

    def __init__(self, folder: Path, disarmed: bool) -> None:
        self.trouble = DISARMED if disarmed else None
        self._folder = folder

    def obey(self, requests: deque[Request], ear: Ear, rules: Rules) -> list[Request]:
        """Those that could be done now. A new model waits for the bout's end."""
        obeyed = []
        for _ in range(len(requests)):
            request = requests.popleft()
            if request.kind == "model":
                if ear.in_bout:
                    requests.append(request)
                    continue
                take_up(request, self._folder, ear, rules, rules.judges)
            elif request.kind != "note":
                self.trouble = DISARMED if request.kind == "disarm" else None
            obeyed.append(replace(request, at=ear.count))
        return obeyed


def model_change(request: Request) -> tuple[str, dict[str, Memory]]:
    """The new bundle's id, and each rule's windows as that bundle scores them."""
    change = json.loads(request.text)
    return change["bundle"], {name: Memory(**each) for name, each in change["windows"].items()}


def take_up(
    request: Request, folder: Path, ear: Ear, rules: Rules, refill: Collection[str]
) -> None:
    """Change the model. Percentile windows begin anew, but for the rules named in `refill`."""
    bundle, windows = model_change(request)
    ear.use(Bundle.open(folder / f"{bundle}.bundle"))
    for name, judge in rules.judges.items():
        judge.refill(windows[name] if name in refill else Memory())


def prepare_model_change(session: Session, experiment: Experiment) -> str:
    """The text of a request for the `experiment`'s bundle. All that is slow or may fail is here."""
    bundle = experiment.bundle
    assert bundle
    if bundle.rate != session.rate:
        raise SongrigError(
            f"{bundle.path} hears at {bundle.rate} Hz, and the run at {session.rate} Hz. "
            "To change the rate, start the run again with this model."
        )
    # The session's copy of a user's code is not run, so such a rule warms up again.
    scorers = {
        rule.name: (lambda heard: math.nan) if rule.has_own_score else scorer(rule, bundle.rate)
        for rule in experiment.protocol.rules
        if rule.score
    }
    windows = rescored_windows(session, experiment, scorers)
    if not (copy := session.path / f"{bundle.id}.bundle").exists():
        with new_file(copy) as draft:
            draft.write_bytes(bundle.content)
    return json.dumps({"bundle": bundle.id, "windows": {n: asdict(w) for n, w in windows.items()}})
