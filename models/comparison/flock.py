"""The birds of a comparison: their names, their audio, and who tutored whom."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from rig.audio.source import Source
from rig.errors import SongrigError
from rig.inputs import bird_of, open_inputs
from rig.session.copies import without_copied_recordings
from rig.session.provenance import notices
from rig.session.stretch import sessions_of

MOST_BIRDS = 100

Birds = Sequence[Path | str] | Mapping[str, Path | str]


@dataclass(frozen=True)
class Flock:
    sources: Mapping[str, Sequence[Source]]
    tutors: Mapping[str, str]  # by pupil
    notes: Sequence[str]  # on what the inputs are, and what of them was skipped


def open_flock(birds: Birds, tutors: Mapping[str, str], channel: int) -> Flock:
    if not 2 <= len(birds) <= MOST_BIRDS:
        raise SongrigError(f"a comparison takes 2 to {MOST_BIRDS} birds, not {len(birds)}")
    paths = {n: Path(p) for n, p in birds.items()} if isinstance(birds, Mapping) else _named(birds)
    pairs = {_find(pupil, paths): _find(tutor, paths) for pupil, tutor in tutors.items()}
    if len(pairs) < len(tutors):
        raise SongrigError("--tutor: a pupil is listed twice, and can have only one tutor")
    for pupil, tutor in pairs.items():
        if pupil == tutor:
            raise SongrigError(f"--tutor: {pupil} cannot be his own tutor")

    sources, owners, notes = {}, dict[Path, str](), list[str]()
    for name, path in paths.items():
        skipped: list[str] = []
        sources[name] = open_inputs([path], channel, skipped.append)
        bird_of(sources[name])
        sources[name] = without_copied_recordings(sources[name], skipped.append)
        own = [*(f"Skipped {why}" for why in skipped), *notices(sessions_of(sources[name]))]
        notes += [f"{name}: {note}" for note in own]
        for source in sources[name]:
            if (owner := owners.setdefault(source.path.resolve(), name)) != name:
                raise SongrigError(f"{source.path}: is given for both {owner} and {name}")
    return Flock(sources, pairs, notes)


def _named(birds: Sequence[Path | str]) -> dict[str, Path]:
    """Each by the end of his path: as much of it as tells all the birds apart."""
    parts = [Path(os.path.abspath(bird)).parts for bird in birds]  # noqa: PTH100 (keep links' names)
    for depth in range(1, max(map(len, parts)) + 1):
        names = ["/".join(own[-depth:]) for own in parts]
        if len(set(names)) == len(names):
            return dict(zip(names, map(Path, birds), strict=True))
    twice = next(bird for bird, own in zip(birds, parts, strict=True) if parts.count(own) > 1)
    raise SongrigError(f"{twice}: is given twice")


def _find(bird: str, paths: Mapping[str, Path]) -> str:
    if bird in paths:
        return bird
    for name, path in paths.items():
        if path.resolve() == Path(bird).resolve():
            return name
    raise SongrigError(f"--tutor: there is no bird {bird}; the birds are {', '.join(paths)}")
