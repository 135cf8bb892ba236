"""What a user names as input: recordings, folders, batch files and sessions."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import cache, partial
from itertools import groupby
from pathlib import Path

from rig.audio.find import find_recordings, is_recording, walk
from rig.audio.recording import Recording
from rig.audio.source import Source
from rig.errors import SongrigError
from rig.session.copies import second_copies
from rig.session.header import HEADER
from rig.session.provenance import is_virtual, named_bird, notices, same_bird
from rig.session.reader import Session, is_session
from rig.session.stretch import Stretch, sessions_of, singer, stretches_of
from rig.work.bar import Advance, bar
from rig.work.cores import spread

_FILES_AT_ONCE = 200  # which take about as long to open as one session
_PROCESS_FILES = 3000  # enough to be worth one more process
_ONE_BIRD = "analyse one bird, or train on one, at a time"
_SAME_BIRD = "`train` and `analyze` take --bird NAME to pick one; if both names are his, give each."


def open_inputs(
    paths: Sequence[Path],
    channel: int = 0,
    skip: Callable[[str], None] = lambda message: None,
    say: Callable[[str], None] = lambda line: None,
) -> list[Source]:
    """All the song once, in time order, with the undated last. `skip` is told of each second copy,
    and of a bad file among good ones."""
    sources = once(open_all(paths, channel, skip, say), skip)
    for notice in notices(sessions_of(sources)):
        say(notice)
    return sources


def open_all(
    paths: Sequence[Path], channel: int, skip: Callable[[str], None], say: Callable[[str], None]
) -> list[Source]:
    """The same, but with the second copies."""
    real = cache(os.path.realpath)  # of folders, which many files share
    found = {_real(path, real): path for given in paths for path in _expand(Path(given))}
    batches = list(_batches(found.values()))
    most = len(batches) * _FILES_AT_ONCE // _PROCESS_FILES
    sources: list[Source] = []
    faults: list[str] = []
    with bar("Opening", len(found), say) as advance:
        for opened, failed in spread(partial(_open, channel), batches, most, advance):
            sources += opened
            faults += failed
    if not sources:
        others = f" (and {len(faults) - 1} more files cannot be read)" * (len(faults) > 1)
        raise SongrigError(faults[0] + others if faults else "the input holds no audio")
    for fault in faults:
        skip(fault)
    return sorted(sources, key=lambda source: source.started or datetime.max)


def once(sources: Sequence[Source], skip: Callable[[str], None]) -> list[Source]:
    """Without second copies, such as a rehearsal of a session or a recording that is given too."""
    copies: dict[Path, list[tuple[Stretch, Path]]] = defaultdict(list)
    for stretch, first in second_copies(sources):
        copies[stretch.path].append((stretch, first))
    for path, pairs in copies.items():
        seconds, firsts = sum(each.duration_s for each, _ in pairs), [first for _, first in pairs]
        others = " and others" * (len(set(firsts)) > 1)
        skip(f"{seconds:,.0f} s of {path}: a second copy of the song in {firsts[0]}{others}")
    dropped = {id(stretch) for pairs in copies.values() for stretch, _ in pairs}
    return [each for each in sources if id(each) not in dropped]


def bird_of(
    sources: Sequence[Source],
    model_bird: str = "",
    model: object = "the bundle",
    names: Sequence[str] = (),
) -> str:
    """The name of the one bird whose song the sources hold; empty if nothing names him.

    A mix of birds is refused, and so is any bird but `model_bird`, whom `model` was trained on.
    `names` are several that the user says are all his.
    """

    @cache
    def usual(name: str) -> str:
        return names[0] if name and any(same_bird(name, each) for each in names) else name

    sessions, model_bird = sessions_of(sources), usual(model_bird)
    _one_name({usual(named_bird(each)): each.path for each in sessions})
    bird, path = _one_name({usual(singer(each)): each.path for each in sources})
    hatches = {each.hatch: each.path for each in sessions if each.hatch}
    if len(hatches) > 1:
        (first, one), (second, other), *_ = hatches.items()
        raise SongrigError(
            f"the bird of {one} hatched on {first}, and that of {other} on {second}; {_ONE_BIRD}"
        )
    _refuse_simultaneous(sources)
    borrowed = any(map(is_virtual, sessions))  # A simulation's bird has no bundle of his own.
    if bird and model_bird and not borrowed and not same_bird(bird, model_bird):
        raise SongrigError(
            f"{model} was trained on {model_bird}, but {path} is of {bird}; "
            "each bird needs a bundle of his own. If both names are his, give --bird for each."
        )
    return bird


def in_parts(sources: Sequence[Source], each_s: int) -> Iterator[Source]:
    """With a session's long stretches cut up, for work that can spare a sound at each cut."""
    for source in sources:
        if isinstance(source, Stretch) and source.duration_s > each_s:
            cuts_s = range(0, math.ceil(source.duration_s), each_s)
            yield from (source.part(cut_s, cut_s + each_s) for cut_s in cuts_s)
        else:
            yield source


def file_names(sources: Sequence[Source]) -> dict[Path, str]:
    """As a table gives them: the whole path only where two have the same name."""
    paths = {source.path for source in sources}
    uses = Counter(path.name for path in paths)
    return {path: path.name if uses[path.name] == 1 else str(path) for path in paths}


def other_channels(sources: Sequence[Source]) -> str:
    """What to add on finding no song."""
    several = any(isinstance(each, Recording) and each.channels > 1 for each in sources)
    return " Is the song on another channel? --channel picks one." * several


def start_s(source: Source) -> float:
    """Where it begins in its file or session."""
    return source.start / source.rate if isinstance(source, Stretch) else 0.0


def usual_rate(sources: Sequence[Source]) -> int:
    """The rate at which most of the audio was recorded."""
    seconds: dict[int, float] = defaultdict(float)
    for source in sources:
        seconds[source.rate] += source.duration_s
    return max(seconds, key=seconds.__getitem__)


def spoiled(source: Source) -> list[tuple[float, float]]:
    """The seconds of a source that are under our own stimuli, or damaged."""
    return list(source.spoiled_s) if isinstance(source, Stretch | Recording) else []


def _one_name(named: dict[str, Path]) -> tuple[str, Path | None]:
    bird = max(named, key=len, default="")
    for other in filter(None, named):
        if not same_bird(bird, other):
            raise SongrigError(
                f"{named[bird]} is of {bird}, and {named[other]} of {other}; {_ONE_BIRD}. "
                f"{_SAME_BIRD}"
            )
    return bird, named.get(bird)


def _refuse_simultaneous(sources: Sequence[Source]) -> None:
    """Where names do not tell birds apart, their being in two places at once does."""
    last_place: object = None
    last_end, last_path = datetime.min, Path()
    for each in sources:
        if not (isinstance(each, Stretch) and each.started):
            continue
        header = each.session.header
        if header.kind == "simulation" or (header.live and not header.bird):
            place = header.box_name if header.live else each.path
            if place != last_place and each.started < last_end:
                raise SongrigError(
                    f"{last_path} and {each.path} were recorded at the same time, and so are of "
                    f"two birds; {_ONE_BIRD}"
                )
            last_place, last_path = place, each.path
            last_end = each.started + timedelta(seconds=each.duration_s)


def _open(channel: int, paths: list[Path], advance: Advance) -> tuple[list[Source], list[str]]:
    sources: list[Source] = []
    faults = []
    for path in paths:
        try:
            if path.is_dir() and is_session(path):
                session = Session(path)
                if not session.length:
                    raise SongrigError(f"{path}: holds no audio; has 00000.h5 been moved away?")
                sources += stretches_of(session)
            else:
                sources.append(Recording.open(path, channel))
        except SongrigError as error:
            faults.append(str(error))
    advance(len(paths))
    return sources, faults


def _batches(paths: Iterable[Path]) -> Iterator[list[Path]]:
    for are_files, run in groupby(paths, lambda path: is_recording(path.name)):
        together, size = list(run), _FILES_AT_ONCE if are_files else 1
        yield from (together[first : first + size] for first in range(0, len(together), size))


def _real(path: Path, real_folder: Callable[[str], str]) -> str:
    folder, name = os.path.split(path)
    if is_recording(name) and not path.is_symlink():
        return os.path.normcase(f"{real_folder(folder)}{os.sep}{name}")
    return os.path.normcase(path.resolve())


def _expand(path: Path) -> Iterator[Path]:
    sessions = []
    for folder, subfolders, names in walk(path):
        if HEADER in names or "00000.h5" in names:
            sessions.append(folder)
            subfolders.clear()
    yield from sorted(sessions)
    try:
        recordings = find_recordings(path)
    except SongrigError:
        if not sessions:
            raise
        recordings = []
    # A session keeps a copy of the sounds that it played, which are not song.
    inside = tuple(f"{session}{os.sep}" for session in sessions)
    yield from (file for file in recordings if not str(file).startswith(inside))
