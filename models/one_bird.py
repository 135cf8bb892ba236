"""A bundle is of one bird: which of the inputs are his, and what he is called."""

from collections.abc import Callable, Sequence

from rig.audio.source import Source
from rig.errors import SongrigError
from rig.inputs import bird_of
from rig.session.provenance import same_bird
from rig.session.stretch import singer

_MOST_LISTED = 12


def one_bird(
    sources: Sequence[Source], names: Sequence[str], old_bird: str, say: Callable[[str], None]
) -> tuple[list[Source], str]:
    """His sources, and his name for the bundle, or "" if he has no single name.

    `names` are all that he goes by, from --bird. `old_bird` is the bird of --from.
    """
    kept = song_of(sources, names, say)
    birds = _distinct([*filter(None, {singer(source) for source in kept})])
    if not names and len(birds) > 1:
        raise SongrigError(
            f"the input holds {len(birds)} birds, {_listed(birds)}, and a bundle is of one. Pick "
            f"him, as with --bird {birds[0]}. If several of these names are his, give --bird for "
            "each"
        )
    called = [*names, *birds]
    if old_bird and called and not any(same_bird(old_bird, name) for name in called):
        raise SongrigError(
            f"the bundle of --from was trained on {old_bird}, but this is the song of {called[0]}. "
            f"Train without --from; or, if both names are his, give --bird {old_bird} --bird "
            f"{called[0]}"
        )
    if len(birds) > 1:  # Such names tell nothing, and later commands would refuse all but one.
        return kept, old_bird
    heard = bird_of(kept)  # which also refuses sessions whose birds hatched on different days
    return kept, old_bird or heard or next(iter(names), "")


def song_of(
    sources: Sequence[Source], names: Sequence[str], say: Callable[[str], None]
) -> list[Source]:
    """The sources of the bird with these names, from --bird. With no names, all of them."""
    if not all(name.strip() for name in names):
        raise SongrigError("--bird needs a name")
    singers = [singer(source) for source in sources]
    found = [name for name in dict.fromkeys(singers) if name]
    his = [name for name in found if not names or any(same_bird(name, each) for each in names)]
    if his == found:
        return list(sources)
    if not his:
        raise SongrigError(f"--bird {names[0]}: the input holds only {_listed(_distinct(found))}")
    # Among several birds, a recording that names none could be of any of them.
    others = [name or "no name" for name in dict.fromkeys(singers) if name not in his]
    say(f"Using the song of {_listed(_distinct(his))}, and not the song of {_listed(others)}.")
    return [source for source, name in zip(sources, singers, strict=True) if name in his]


def _distinct(names: Sequence[str]) -> list[str]:
    """One name for each bird. It stops at 1,000, since each is compared with all before it."""
    birds: list[str] = []
    for name in sorted(names, key=lambda name: (-len(name), name)):
        if len(birds) < 1000 and not any(same_bird(name, bird) for bird in birds):
            birds.append(name)
    return sorted(birds)


def _listed(names: Sequence[str]) -> str:
    *most, last = [*names[:_MOST_LISTED], "others"] if len(names) > _MOST_LISTED else names
    return f"{', '.join(most)} and {last}" if most else last
