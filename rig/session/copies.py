"""Song that was given twice, and which of the two counts."""

from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from pathlib import Path

from rig.audio.find import is_recording
from rig.audio.source import Source
from rig.session.provenance import named_bird, same_bird
from rig.session.reader import Session
from rig.session.stretch import Stretch, sessions_of, singer

_SLACK_S = 0.05  # for resampling, and for a time that went through a file's name
_LONG_S = 600


def second_copies(sources: Sequence[Source]) -> Iterator[tuple[Stretch, Path]]:
    """Each stretch whose song another source holds, with the path of the one that counts.

    Of a session and its copy, the longer counts. A real session or a recording counts before any
    rehearsal of it, whose audio may hold the rehearsal's own noise.
    """
    sessions = sessions_of(sources)
    longer = _longer_copies(sessions)
    made = {each.path: each.path.stat().st_mtime for each in sessions}
    named = {each.path: named_bird(each) for each in sessions}
    rivals = []
    for source in sources:
        if isinstance(source, Stretch) and source.path in longer:
            yield source, longer[source.path]
        else:
            rivals.append(source)
    if all(each.header.reached_bird for each in sessions):
        return

    def precedence(source: Source) -> tuple[float, ...]:
        if not isinstance(source, Stretch):
            return (1,)
        header = source.session.header
        if header.kind != "rehearsal":
            return (0, not header.reached_bird)
        second_hand = not is_recording(source.origin)
        return 2, second_hand, -round(source.duration_s, 1), header.dry, -made[source.path]

    def repeats(stretch: Stretch, other: Source) -> bool:
        """Given that the other's time includes its own. Two birds may sing at once."""
        birds = singer(stretch), singer(other)
        if stretch.session.header.live:
            return isinstance(other, Stretch) and all(birds) and same_bird(*birds)
        if isinstance(other, Stretch):
            if other.session.header.kind != "rehearsal":
                return not all(birds) or same_bird(*birds)
            names = named[stretch.path], named[other.path]
            if all(names) and not same_bird(*names):
                return False
        if stretch.origin == _file_name(other):
            return True
        # Some names give only the minute, so a start alone does not tell recordings apart.
        as_long = abs(stretch.duration_s - other.duration_s) < 0.01
        return stretch.started == other.started and (as_long or not is_recording(stretch.origin))

    kept = _Kept()
    for source in sorted(rivals, key=precedence):
        if isinstance(source, Stretch) and not source.session.header.reached_bird:
            others = (each for each in kept.around(source) if each.path != source.path)
            if first := next((each for each in others if repeats(source, each)), None):
                yield source, first.path
                continue
        kept.add(source)


class _Kept:
    """Sources by their time or, where that is not known, by their file's name."""

    def __init__(self) -> None:
        self._short: list[tuple[float, int, Source]] = []  # in order, for there may be 100,000
        self._long: list[Source] = []
        self._undated: dict[str, list[Source]] = defaultdict(list)

    def add(self, source: Source) -> None:
        if not source.started:
            self._undated[_file_name(source)].append(source)
        elif source.duration_s > _LONG_S:
            self._long.append(source)
        else:
            insort(self._short, (_start_s(source), len(self._short), source))

    def around(self, source: Source) -> Iterator[Source]:
        """Those that begin with it, or whose time includes its own."""
        if not source.started:
            alike = self._undated[_file_name(source)]
            yield from (o for o in alike if abs(o.duration_s - source.duration_s) < _SLACK_S)
            return
        start_s = _start_s(source)
        first, last = (bisect_right(self._short, (start_s + s,)) for s in (-_LONG_S, _SLACK_S))
        for other in [*self._long, *(each for *_, each in self._short[first:last])]:
            after_s = start_s - _start_s(other)
            spare_s = other.duration_s - after_s - source.duration_s
            if abs(after_s) < _SLACK_S or (after_s > 0 and spare_s > -_SLACK_S):
                yield other


def without_copied_recordings(
    sources: Sequence[Source], skip: Callable[[str], None]
) -> list[Source]:
    """One bird's sources, less the recordings that lie within a session, as its exports do, and
    those that have another's name, time and length, as a backup or a converted file has."""
    sessions, recordings = _Kept(), set[tuple[str, datetime, float]]()
    for source in sources:
        if isinstance(source, Stretch) and source.session.header.kind != "rehearsal":
            sessions.add(source)
    kept, copies = list[Source](), list[Source]()
    for source in sources:
        is_copy = False
        if source.started and not isinstance(source, Stretch):
            identity = source.path.stem, source.started, round(source.duration_s, 2)
            is_copy = identity in recordings or any(sessions.around(source))
            recordings.add(identity)
        (copies if is_copy else kept).append(source)
    if copies:
        skip(
            f"{len(copies):,} recordings, such as {copies[0].path}, whose song is in a session or "
            "in another file too"
        )
    return kept


def _longer_copies(sessions: Sequence[Session]) -> dict[Path, Path]:
    """For each session that is a copy of another, or of its beginning, that other."""
    found: dict[Path, Path] = {}
    by_header: dict[str, list[Session]] = defaultdict(list)
    for session in sorted(sessions, key=lambda each: -each.length):
        alike = by_header[session.header.text()]
        if whole := next((each for each in alike if _begins(each, session)), None):
            found[session.path] = whole.path
        else:
            alike.append(session)
    return found


def _begins(whole: Session, part: Session) -> bool:
    """Rehearsals of different files may have the same header, but not the same anchors."""
    return all(
        a == b for a, b in zip(whole.events("anchors"), part.events("anchors"), strict=False)
    )


def _file_name(source: Source) -> str:
    return source.origin if isinstance(source, Stretch) else source.path.name


def _start_s(source: Source) -> float:
    assert source.started
    return (source.started - datetime(2000, 1, 1)).total_seconds()
