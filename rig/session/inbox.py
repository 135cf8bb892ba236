"""How `songrig tell` and the monitor tell a rig something, and disarm or arm its box."""

import time
from contextlib import suppress
from pathlib import Path

from filelock import Timeout

from rig.errors import SongrigError, in_words
from rig.outputs.box import Box
from rig.outputs.ledger import Ledger, Wires, last_session
from rig.outputs.wiring import wires_of
from rig.session import letters
from rig.session.events import RequestKind
from rig.session.header import HEADER, Header
from rig.session.writer import is_unfinished, run_lock


def is_running(folder: Path) -> bool:
    if not is_unfinished(folder):
        return False
    try:
        with run_lock(folder):
            return False
    except Timeout:
        return True


def require_running(folder: Path) -> None:
    if not is_running(folder):
        raise SongrigError(f"{folder} is not the session of a running rig")


def tell(target: Path, kind: RequestKind, text: str = "", timeout_s: float = 5) -> bool:
    """False if a running rig has not yet done it and logged it. It still may.

    To "disarm" or "arm" is an order to the box. It holds from the moment that this returns,
    whether or not a rig answers, and the `target` may be an ended session or a box file.
    """
    if kind in letters.SWITCHES:
        return _switch(target, kind, text, timeout_s)
    require_running(target)
    return _answered(letters.leave(target, time.time_ns(), kind, text), timeout_s)


def is_rehearsal(target: Path) -> bool:
    with suppress(SongrigError, OSError):
        return not Header.read(target).uses_box
    return False


def wires_in(header: Header) -> Wires:
    """Release 0.2.0 did not log them."""
    wires: Wires | None = header.devices.get("wires")
    return wires_of(Box.parse(header.box, HEADER)) if wires is None else wires


def _switch(target: Path, kind: RequestKind, text: str, timeout_s: float) -> bool:
    now_ns, letter = time.time_ns(), None
    running = target if _may_be_running(target) else None
    try:
        ledgers, last = _box_of(target)
    except SongrigError:
        if not running:
            raise
        ledgers, last = [], None  # The running rig will put the order in its ledger.
    running = running or (last if last and _may_be_running(last) else None)
    try:
        letter = letters.leave(running, now_ns, kind, text) if running else None
    except OSError as error:
        if kind == "arm" or not ledgers:  # A rig that finds its ledger disarmed needs no letter.
            raise _not_stored(kind, error) from None
    for ledger in ledgers:
        try:
            ledger.switch(letters.SWITCHES[kind], now_ns)
        except OSError as error:
            if not letter:
                raise _not_stored(kind, error) from None
    return _answered(letter, timeout_s) if letter else not running


def _not_stored(kind: RequestKind, error: OSError) -> SongrigError:
    return SongrigError(f"the order to {kind} could not be stored: {in_words(error)}")


def _box_of(target: Path) -> tuple[list[Ledger], Path | None]:
    """Its ledgers, as the `target` has it wired and as it was last run; and its last session."""
    if target.is_file():
        box = Box.read(target)
        ledgers = [Ledger(box.name, wires_of(box))]
    elif not (target / HEADER).exists():
        raise SongrigError(f"{target} is neither a session nor a box file")
    elif (header := Header.read(target)).uses_box:
        ledgers = [Ledger(Box.parse(header.box, target / HEADER).name, wires_in(header))]
    else:
        raise SongrigError(
            f"{target} is not the session of a running rig, and its outputs were virtual. "
            "To disarm or arm a box, name its box file."
        )
    last = None
    with suppress(SongrigError, OSError, ValueError):
        if last := last_session(ledgers[0].folder):
            ledgers.append(Ledger(ledgers[0].name, wires_in(Header.read(last))))
    return ledgers, last


def _may_be_running(folder: Path) -> bool:
    try:
        return is_running(folder)
    except OSError:  # A disk that is read-only gives no lock.
        return True


def _answered(letter: Path, timeout_s: float) -> bool:
    deadline = time.monotonic() + timeout_s
    while letter.exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    return not letter.exists()
