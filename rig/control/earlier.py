"""Finding the sessions that came before a new run. Any of their files may be damaged."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

from rig.errors import SongrigError, in_words
from rig.session.events import Request, rows_of
from rig.session.header import HEADER, Header
from rig.session.inbox import is_running
from rig.session.journal import Journal
from rig.session.reader import Session
from rig.session.sealed import Sealed
from rig.session.trial_read import fatal_damage
from rig.session.writer import journals, recover

STALE = timedelta(days=7)
IDENTITY = ("box_name", "protocol_name", "bird", "hatch", "live", "dry")


class Earlier:
    """The sessions beside a new one, and the `last` ones of its box, wherever those are."""

    def __init__(self, out: Path, last: Collection[Path], say: Callable[[str], None]) -> None:
        self.last, self.say = last, say
        self.losses: list[str] = []
        self.headers: dict[Path, Header] = {}
        self.requests = cache(self._requests)
        self._fatal_damage = cache(fatal_damage)
        beside = [header.parent for header in out.resolve().parent.glob(f"*/{HEADER}")]
        for folder in sorted({*beside, *last}):
            with self.or_else(f"Nothing is carried over from {folder}", ours=folder in last):
                self.headers[folder] = self._header(folder)
        for folder in self.headers:
            with self.or_else(f"{folder} is left unsealed", ours=folder in last):
                if not is_running(folder) and recover(folder):
                    say(f"Sealed {folder}, which a crash had left open.")

    @contextmanager
    def or_else(self, loss: str, ours: bool = True) -> Iterator[None]:
        """What is wrong with an earlier run must not keep this one from recording. It is among
        the `losses` unless it may be of another box."""
        report = self.lose if ours else self.say
        try:
            yield
        except (SongrigError, OSError) as error:
            report(f"{loss}: {in_words(error).removesuffix('.')}.")
        except Exception as error:  # A damaged byte can cause any.
            report(f"{loss}: a file is damaged ({type(error).__name__}: {error}).")

    def lose(self, message: str) -> None:
        self.losses.append(message)
        self.say(message)

    def latest(self, fits: Callable[[Path, Header], bool]) -> Path | None:
        # Recordings are played in any order, so their dates do not tell which run came last.
        ranks = {
            folder: (folder in self.last and not old.live, _rank(folder, old, folder in self.last))
            for folder, old in self.headers.items()
            if fits(folder, old)
        }
        return max(ranks, key=ranks.__getitem__, default=None)

    def predecessor(self, new: Header) -> Session | None:
        """The latest session of the same experiment whose audio is all before the new one's."""
        if not new.started:
            return None
        start = local_time(new.started)
        alike = [
            (*_rank(folder, old, folder in self.last), folder)
            for folder, old in self.headers.items()
            if old.started and all(getattr(old, key) == getattr(new, key) for key in IDENTITY)
        ]
        for started, *_, folder in sorted(alike, reverse=True):
            if new.live or started < start:  # A live run is the later, whatever its clock says.
                self._require_readable(folder)
                session = Session(folder)
                hourly = (part.table("anchors")["time"] for part in reversed(session.parts))
                last = next((str(times[-1]) for times in hourly if len(times)), "")
                if session.length and last and (new.live or local_time(last) < start):
                    if start - local_time(last) >= STALE:
                        return None
                    for file in folder.glob("*.damaged"):
                        self.say(f"The damaged part of {file} is not carried over.")
                    return session
        return None

    def _header(self, folder: Path) -> Header:
        """From session.json or, if that is damaged, from its copy in a sealed hour."""
        try:
            return _dated(Header.read(folder))
        except (SongrigError, OSError, ValueError):
            if not (sealed := sorted(folder.glob("[0-9]*.h5"))):
                raise
        self._require_readable(folder)
        header = _dated(Sealed(sealed[0]).header())
        self.say(f"{folder / HEADER} is damaged, so its copy in {sealed[0].name} is used.")
        return header

    def _requests(self, folder: Path) -> tuple[list[Request], bool]:
        """Those that a session logged, and whether that is certainly all of them."""
        requests, losses = [], len(self.losses)
        whole = not any(folder.glob("*.damaged"))
        hours = {file.stem: file for file in (*journals(folder), *folder.glob("[0-9]*.h5"))}
        with self.or_else("If the last run was told a new model, it is not carried over"):
            self._require_readable(folder)
            for _, file in sorted(hours.items()):
                with self.or_else(
                    f"If a new model was told in {file.name}, it is not carried over"
                ):
                    part = Sealed(file) if file.suffix == ".h5" else Journal(file)
                    requests += [Request(**row) for row in rows_of(part.table("requests"))]
        return requests, whole and len(self.losses) == losses

    def _require_readable(self, folder: Path) -> None:
        if damage := self._fatal_damage(folder):
            raise SongrigError(damage)


def local_time(time: str) -> datetime:
    return datetime.fromisoformat(time).replace(tzinfo=None)


def _dated(header: Header) -> Header:
    """Raises ValueError now if its date is damaged."""
    if header.started:
        local_time(header.started)
    return header


def _rank(folder: Path, header: Header, is_last: bool) -> tuple[datetime, bool, int]:
    """The later ranks higher, and a session above a copy that was made of it as it ran."""
    size = 0
    with suppress(OSError):
        size = sum(file.stat().st_size for file in folder.glob("*.h5"))
    return local_time(header.started) if header.started else datetime.min, is_last, size
