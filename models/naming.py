"""Other names for a bundle's syllables. Its models are not touched, so this needs no torch."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from rig.ear.bundle import Bundle
from rig.ear.heard import OTHER
from rig.errors import SongrigError
from rig.newfile import new_file
from rig.settings import nearest

LONGEST_NAME = 40


def rename(
    bundle: Bundle,
    out: Path | str,
    renames: Iterable[tuple[str, str]] = (),
    merges: Iterable[Sequence[str]] = (),
    ignores: Iterable[str] = (),
) -> Bundle:
    """Write a new bundle. A merged type takes the name of its first, or what that is renamed to.

    All changes are made at once, so names can be swapped. A type goes by its present name or,
    where no other has that, by the name that it was learnt as.
    """
    learnt, names = bundle.manifest.syllables, bundle.manifest.names[:-1]
    changed: dict[int, str] = {}

    def kinds_of(name: str) -> list[int]:
        for known in (names, learnt):
            if name in known and name != OTHER:
                return [kind for kind, each in enumerate(known) if each == name]
        raise SongrigError(f"{bundle.path} has no `{name}`; {nearest(name, bundle.syllables)}")

    def change(name: str, to: str) -> None:
        for kind in kinds_of(name):
            if changed.setdefault(kind, to) != to:
                raise SongrigError(f"`{name}` cannot become both `{changed[kind]}` and `{to}`")

    renames = list(renames)
    for name, to in renames:
        change(name, _checked(to))
    for name in ignores:
        change(name, OTHER)
    renamed = dict(enumerate(names)) | changed
    for first, *rest in merges:
        to = (dict(enumerate(names)) | changed)[kinds_of(first)[0]]
        for name in (first, *rest):
            change(name, to)
    for name, to in renames:
        if {kind for kind in renamed if renamed[kind] == to} - set(kinds_of(name)):
            raise SongrigError(f"`{to}` would name two types; to join them, use --merge")

    renamed |= changed
    if set(renamed.values()) == {OTHER}:
        raise SongrigError(f"{bundle.path} would have no syllable left")
    differing = {learnt[kind]: to for kind, to in renamed.items() if to != learnt[kind]}
    manifest = bundle.manifest.model_copy(update={"renamed": differing})
    new = bundle.with_manifest(manifest, Path(out))
    with new_file(new.path) as draft:
        draft.write_bytes(new.content)
    return new


def _checked(name: str) -> str:
    """A rule's `after` reads names with spaces between, so no name may hold one."""
    if name == OTHER:
        raise SongrigError(f"`{OTHER}` is the name of what is no syllable; use --ignore")
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable() and " " not in name):
        raise SongrigError(f"{name!r}: a name has 1 to {LONGEST_NAME} characters, and no space")
    return name
