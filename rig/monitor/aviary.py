"""Finding sessions, and telling whose they are."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from rig.errors import SongrigError
from rig.monitor.follower import Follower
from rig.session.reader import is_session


@dataclass(frozen=True)
class Resident:
    """A bird in his box, with his sessions in order."""

    key: str
    sessions: list[Follower]

    @property
    def latest(self) -> Follower:
        return self.sessions[-1]

    @property
    def name(self) -> str:
        return self.latest.header.bird or self.latest.header.box_name

    def now_s(self) -> float | None:
        """The local time of the last sample that was recorded of him."""
        return next((now for each in self.newest_first() if (now := each.now_s) is not None), None)

    def newest_first(self) -> Iterator[Follower]:
        """Each is read only when its turn comes."""
        for session in reversed(self.sessions):
            session.catch_up()
            yield session


class Aviary:
    """The sessions among some folders and directly inside them, as they come and go."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self.unreadable: dict[Path, str] = {}
        self.copies: dict[Path, Path] = {}  # each with the session that it is a copy of
        self._folders = [folder.resolve() for folder in folders]
        self._known: dict[Path, Follower] = {}

    def residents(self) -> list[Resident]:
        self._look()
        groups: dict[object, list[Follower]] = defaultdict(list)
        for session in sorted(self._without_copies(), key=lambda session: session.order):
            header = session.header
            groups[header.box_name, header.bird, header.live].append(session)
        # A running rig is never hidden behind a later session of the same name.
        for sessions in list(groups.values()):
            for hidden in [session for session in sessions[:-1] if session.running]:
                sessions.remove(hidden)
                groups[hidden.folder] = [hidden]
        keyed = (
            Resident(sha256(ascii(who).encode()).hexdigest()[:12], sessions)
            for who, sessions in groups.items()
        )
        return sorted(keyed, key=lambda each: (each.latest.header.box_name, each.name, each.key))

    def _without_copies(self) -> list[Follower]:
        """Of a session and its copies, which have the same header, the longest counts."""
        alike = defaultdict(list)
        for session in self._known.values():
            header = session.header
            alike[header.started, header.seed, header.box_name, header.bird].append(session)
        self.copies = {}
        for sessions in alike.values():
            for session in sessions if len(sessions) > 1 else ():
                twins = [each for each in sessions if each.header == session.header]
                if (longest := max(twins, key=_extent)) is not session:
                    self.copies[session.folder] = longest.folder
        return [each for each in self._known.values() if each.folder not in self.copies]

    def _look(self) -> None:
        known, self.unreadable = {}, {}
        for folder in self._folders:
            for path in [folder] if is_session(folder) else sorted(folder.glob("*/")):
                try:
                    if path in self._known:
                        known[path] = self._known[path]
                    elif is_session(path):
                        known[path] = Follower(path)
                except (SongrigError, OSError) as error:
                    self.unreadable[path] = str(error)
        self._known = known


def _extent(session: Follower) -> tuple[bool, int, float]:
    """The length, and then the earlier header. A running session outgrows any copy."""
    with suppress(SongrigError, OSError):  # whoever reads it next tells of the damage
        session.catch_up()
    return session.running, session.length, -session.order[1]
