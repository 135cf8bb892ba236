"""However a run ends, the light goes off first, and then the session is closed."""

import signal
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext

from rig.control.loop import Loop
from rig.control.saves import Watcher
from rig.errors import SongrigError
from rig.session.events import Fault


@contextmanager
def ended_safely(loop: Loop, watcher: Watcher | None = None) -> Iterator[None]:
    signals: list[str] = []

    def stop(name: str) -> None:
        if signals and name == "SIGINT":
            raise KeyboardInterrupt  # A second Ctrl-C is for a loop that is stuck.
        signals.append(name)
        loop.stop_reason = name

    reason, orderly = "error", False
    with on_stop_signals(stop):
        try:
            with watcher.watching(loop) if watcher else nullcontext():
                yield
            reason, orderly = loop.stop_reason or "the input ended", True
            if reason == "SIGHUP":  # A lost SSH connection is nobody's wish.
                loop.log.add([Fault(loop.ear.count, "loop", "stopped, as its terminal was closed")])
        except (Exception, SystemExit) as error:
            loop.dispatcher.hold("the loop failed")
            cause = str(error) if isinstance(error, SongrigError) else repr(error)
            loop.log.add([Fault(loop.ear.count, "loop", f"{cause}\n{traceback.format_exc()}")])
            if isinstance(error, SongrigError):
                raise
            message = f"the run stopped on {cause}. Its traceback is in the session."
            raise SongrigError(message) from None
        finally:
            try:
                loop.log.add(loop.dispatcher.stop(reason))
            finally:
                loop.log.close(reason, orderly)


@contextmanager
def on_stop_signals(stop: Callable[[str], None]) -> Iterator[None]:
    """Call `stop` with the name of any signal that asks this process to end."""

    def handle(number: int, frame: object) -> None:
        stop(signal.Signals(number).name)

    numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        numbers.append(signal.SIGHUP)
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in numbers:
                stack.callback(signal.signal, number, signal.signal(number, handle))
        yield
