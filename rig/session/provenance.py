"""Whose song a session holds, and under which stimuli he sang it.

`Header.kind` says what a session is. A rehearsal's song was sung earlier: if it was played from
another session, its *original*, then the bird and the stimuli that count are the original's.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rig.audio.feed import Anchor
from rig.audio.find import is_recording
from rig.audio.names import read_created, read_name
from rig.errors import SongrigError
from rig.session.header import KIND_NOTICES
from rig.session.reader import Session

Spans = NDArray[np.int64]
"""Rows of start and stop, in samples."""


def bird_in_name(file_name: str) -> str:
    """The bird in a name that SAP, EvTAF or Moove gave a recording, or else an empty string.

    What stands before a date like 2024-03-25 may as well be a counter or a condition.
    """
    stem = file_name.rpartition(".")[0]
    bird = read_name(stem).bird or ""
    return "" if read_created(stem) or bird == "bird" else bird  # a nameless bird's exports


def same_bird(one: str, other: str) -> bool:
    """`R34`, `r34_directed` and `zebra_finch_R34` are one bird."""
    shorter, longer = sorted((_words(one), _words(other)), key=len)
    return longer[len(longer) - len(shorter) :] == shorter


def named_bird(session: Session) -> str:
    """The name in the run's bird file, or an empty string."""
    header = session.header
    if header.kind != "rehearsal":
        return header.bird
    # Without a bird file, the header has whatever the first file's name began with.
    first = next(session.events("anchors"), None)
    guessed = first and header.bird == read_name(first.source.rpartition(".")[0]).bird
    return "" if guessed else header.bird


def singers(session: Session) -> dict[str, str]:
    """The bird's name, or an empty string, for each `source` of the session's anchors.

    A rehearsal may be of any bird's song, so the names of what it played outrank its bird file.
    """
    named, sources = named_bird(session), played_from(session)
    if session.header.kind != "rehearsal":
        return dict.fromkeys(sources, named)
    names = {source: bird_in_name(source) for source in sources if is_recording(source)}
    for source, original in originals(session).items():
        theirs = set(singers(original).values()) if original else set()
        names[source] = theirs.pop() if len(theirs) == 1 else ""
    return {source: name or named for source, name in names.items()}


def is_virtual(session: Session) -> bool:
    """Whether it holds the song of a simulation's bird, at first hand or in a rehearsal."""
    played = (original for original in originals(session).values() if original)
    return session.header.kind == "simulation" or any(map(is_virtual, played))


def notices(sessions: Sequence[Session]) -> Iterator[str]:
    """What a reader must tell the user about those that are not plain live sessions."""
    for kind, notice in KIND_NOTICES.items():
        if notice and (names := [each.name for each in sessions if each.header.kind == kind]):
            more = f" and {len(names) - 3:,} more" * (len(names) > 3)
            yield f"{notice} This is true of {', '.join(names[:3])}{more}."
    for session in sessions:
        for name, original in originals(session).items():
            if not original:
                yield (
                    f"{session.name} was played from the session {name}, which is not found. "
                    "That song may have been sung under light, so training and analyses leave it "
                    f"out. Put {name} beside it, or give {name} itself."
                )
            elif original.header.reached_bird:
                yield f"{session.name} was played from {name}, whose stimuli count in its place."


@lru_cache(maxsize=4)  # Readers ask several times running, and a session is slow to open.
def originals(session: Session) -> dict[str, Session | None]:
    """The sessions that a rehearsal played, by name; None for one that is no longer found."""
    if session.header.kind != "rehearsal":
        return {}
    return {name: _find(session, name) for name in played_from(session) if not is_recording(name)}


def inherited(session: Session, spans_of: Callable[[Session], Spans]) -> Spans:
    """Spans of a rehearsal's originals, such as their light, on the rehearsal's own clock."""
    moved = [np.empty((0, 2), np.int64)]
    for name, original in originals(session).items():
        if not original:
            continue
        spans = spans_of(original)
        spans = spans[np.argsort(spans[:, 0])]
        onsets, reach = spans[:, 0].copy(), np.maximum.accumulate(spans[:, 1])
        starts = {first.time_at(first.at, original.rate): first.at for first in _firsts(original)}
        scale = session.rate / original.rate
        for (first, *_), stop in session.stretches() if len(spans) else ():
            began = first.time_at(first.at, session.rate)
            if first.source == name and began and began in starts:
                start, end = starts[began], starts[began] + round((stop - first.at) / scale)
                near = spans[reach.searchsorted(start, "right") : onsets.searchsorted(end)]
                here = (np.rint((near - start) * scale) + first.at).clip(first.at, stop)
                moved.append(here[here[:, 1] > here[:, 0]].astype(np.int64))
    return np.concatenate(moved)


def unknown(session: Session) -> Spans:
    """A rehearsal's song that may have been lit: its original is gone, or the exported file that
    it came from marks it only as spoiled."""
    lost = {name for name, original in originals(session).items() if not original}
    stretches = session.stretches() if lost else []
    spans = [(first.at, stop) for (first, *_), stop in stretches if first.source in lost]
    spans += [(each.start, each.stop) for each in session.events("spoiled")]
    return np.concatenate([np.array(spans, np.int64).reshape(-1, 2), inherited(session, unknown)])


def _find(rehearsal: Session, name: str) -> Session | None:
    """Where it was at the time, or else beside the rehearsal, as when both have been moved."""
    anchors = (first for first in _firsts(rehearsal) if first.source == name)
    began = {first.time_at(first.at, rehearsal.rate) for first in anchors}
    here = rehearsal.path.resolve()
    places = [path for path in map(Path, rehearsal.header.played) if path.name == name]
    for place in [*places, here.parent / name]:
        with suppress(SongrigError):
            found = Session(place)
            theirs = {first.time_at(first.at, found.rate) for first in _firsts(found)}
            # A later rehearsal of this one may have been given the original's name.
            if began <= theirs and here.name not in played_from(found):
                return found
    return None


def _firsts(session: Session) -> list[Anchor]:
    """The anchor at which each stretch begins."""
    return [anchors[0] for anchors, _ in session.stretches()]


def played_from(session: Session) -> list[str]:
    """The names of the recordings and sessions that it played, or else of its sound card."""
    return list(dict.fromkeys(session.table("anchors", "source")["source"].tolist()))


def _words(name: str) -> list[str]:
    """Up to the last word that has a digit. Any after it name a condition, as in r34_directed."""
    words = re.split("[_ ]+", name.casefold())
    numbered = [n for n, word in enumerate(words) if re.search(r"\d", word)]
    return words[: numbered[-1] + 1] if numbered else words
