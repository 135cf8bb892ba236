"""Which sessions a report is made from."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from rig.errors import SongrigError
from rig.monitor.aviary import Aviary, Resident
from rig.monitor.follower import Follower
from rig.session.provenance import played_from
from rig.session.reader import Session


def residents_of(aviary: Aviary, skip: Callable[[str], None]) -> list[Resident]:
    """Without the rehearsals of sessions that are there themselves. Real birds come first, so
    that a rehearsal's page never takes the name of theirs."""
    residents = aviary.residents()
    for copy, longest in aviary.copies.items():
        skip(f"{copy}: a second copy of {longest}")
    names = {session.folder.name for each in residents for session in each.sessions}
    names |= {copy.name for copy in aviary.copies}

    def counts(session: Follower) -> bool:
        if session.header.kind == "rehearsal":
            with suppress(SongrigError):  # Its report tells of the damage.
                played = played_from(Session(session.folder))
                if played and names - {session.folder.name} >= set(played):
                    skip(f"{session.folder}: a rehearsal of {played[0]}, which counts in its place")
                    return False
        return True

    kept = (replace(each, sessions=[*filter(counts, each.sessions)]) for each in residents)
    return sorted((e for e in kept if e.sessions), key=lambda each: not each.latest.header.live)
