"""A folder's label files: those named after a recording, and those that name their recordings."""

import os
import re
import time
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PureWindowsPath

from rig.audio.find import SUFFIXES, is_recording, walk
from rig.errors import SongrigError

from .formats import Entry, read_entries

# After the recording's stem or name. Files with the second kind of ending may be something else.
_LABEL_ENDINGS = (
    *(".not.mat", ".TextGrid", ".selections.txt", ".audacity.txt", ".labels.txt", "_labels.txt"),
    ".BirdNET.selection.table.txt",
    *(f".Table.{number}.selections.txt" for number in range(1, 10)),
)
_SHARED_ENDINGS = (
    *(".txt", ".csv", ".tsv", ".json"),
    *(".labels.csv", "_labels.csv", "_annotations.csv", ".annot.csv"),
)

_ENDINGS = sorted(
    (end.lower() for end in (*_LABEL_ENDINGS, *_SHARED_ENDINGS)), key=len, reverse=True
)
_AUDIO_ENDING = re.compile(
    rf"({'|'.join(map(re.escape, SUFFIXES))})(\.spect\.\w+)?$", re.IGNORECASE
)
_NAMES_RECORDINGS = re.compile(rb"file|path", re.IGNORECASE)
_COARSEST_CLOCK_S = 2  # of a file system's modification times


def stems_of(label_file: str) -> list[str]:
    """Of the recordings that a file's name may be meant for, the likeliest first."""
    fronts = (label_file[: -len(end)] for end in _ENDINGS if label_file.lower().endswith(end))
    return [_stem(front) for front in fronts]


def may_be_other(file: Path) -> bool:
    return not file.name.lower().endswith(tuple(end.lower() for end in _LABEL_ENDINGS))


class Folder:
    """It is listed once, and a file that labels many recordings is read once."""

    def __init__(self, path: Path) -> None:
        self.path, self._listed_at, self._times = path, time.time(), {path: _modified(path)}
        names = []
        with suppress(OSError):  # whoever reads the audio reports this
            names = sorted(file.name for file in path.iterdir() if not file.name.startswith("."))
        self.recordings = {_stem(name): name for name in names if is_recording(name)}
        self.others = [name for name in names if not is_recording(name)]
        self.unclear: dict[Path, str] = {}
        """Tables that name a recording in a way that fits several, and what to say of each."""
        self._by_stem = defaultdict(list)
        for name in self.others:
            for stem in stems_of(name):
                self._by_stem[stem.casefold()].append((stem, name))

    def is_current(self) -> bool:
        return all(
            then == _modified(path) and abs(then - self._listed_at) > _COARSEST_CLOCK_S
            for path, then in self._times.items()
        )

    def named_after(self, recording: str) -> list[Path]:
        """Letter case is ignored, unless it tells two recordings apart."""
        own = _stem(recording)
        files = (
            self.path / name
            for stem, name in self._by_stem.get(own.casefold(), ())
            if (stem == own or stem not in self.recordings) and self._is_for(name, recording)
        )
        return [file for file in dict.fromkeys(files) if file not in self.tables]

    def _is_for(self, name: str, recording: str) -> bool:
        """song.cbin.not.mat serves song.wav, unless song.cbin is still there."""
        suffixes = (suffix for suffix in SUFFIXES if f"{suffix}." in name.lower())
        meant = next((Path(recording).stem + suffix for suffix in suffixes), recording)
        return meant.lower() == recording.lower() or not (self.path / meant).exists()

    @cached_property
    def tables(self) -> dict[Path, dict[str, Entry]]:
        """The files that say which recordings they label."""
        found = {}
        for name in self.others:
            file = self.path / name
            with suppress(SongrigError, OSError):  # `LabelFinder.unused` tells of these
                if _may_name_recordings(file):
                    entries = read_entries(file, may_be_other=True)
                    if "" not in entries and not self._is_beside(name, list(entries)):
                        found[file], self._times[file] = entries, _modified(file)
        return found

    def _is_beside(self, name: str, named: list[str]) -> bool:
        """A table of one recording goes by its own name, so that the pair can be renamed."""
        stems, meant = stems_of(name), _stem(PureWindowsPath(named[0]).name)
        is_here = any(stem in self.recordings for stem in stems)
        return len(named) == 1 and (meant in stems or (is_here and meant not in self.recordings))

    @cached_property
    def entries(self) -> dict[Path, list[Entry]]:
        """What those tables say of each recording at or below this folder, or of an absent one."""
        if not self.tables:
            return {}
        by_stem = defaultdict(list)
        for here, _, names in walk(self.path):
            for name in filter(is_recording, names):
                by_stem[_stem(name).casefold()].append(here / name)
        found = defaultdict(list)
        for file, entries in self.tables.items():
            for recording, name in self._matched(file, list(entries), by_stem):
                found[recording].append(entries[name])
        return dict(found)

    def _matched(
        self, file: Path, names: list[str], by_stem: dict[str, list[Path]]
    ) -> Iterator[tuple[Path, str]]:
        """Folders get moved, so a name is of the recording whose path ends most like it."""
        groups = defaultdict(list)
        for name in names:
            groups[_stem(PureWindowsPath(name).name).casefold()].append(name)
        for stem, group in groups.items():
            endings = defaultdict(list)
            for recording in by_stem.get(stem, ()):
                for ending in _endings(recording.parts, len(self.path.parts)):
                    endings[ending].append(recording)
            claims = defaultdict(list)
            for name in group:
                parts = PureWindowsPath(name).parts
                fits = [(len(end), endings[end]) for end in _endings(parts) if end in endings]
                depth, recordings = fits[-1] if fits else (0, [self.path / name])
                # A path that holds good is meant as it stands, whatever others are so called.
                stated = self.path.joinpath(*parts)
                if stated in recordings[:2]:
                    depth, recordings = len(parts) + 2, [stated]
                elif stated.parent != self.path and self._has_folder(stated.parent):
                    recordings = [each for each in recordings if each.parent == stated.parent]
                    recordings = recordings or [stated]
                if len(recordings) > 1:
                    self.unclear[file] = f"'{name}' could be {recordings[0]} or {recordings[1]}"
                else:
                    claims[recordings[0]].append((depth, name))
            for recording, claim in claims.items():
                (depth, name), *rest = sorted(claim, reverse=True)
                if rest and rest[0][0] == depth:
                    self.unclear[file] = f"{recording} could be '{name}' or '{rest[0][1]}'"
                else:
                    yield recording, name

    def _has_folder(self, path: Path) -> bool:
        return path.is_relative_to(self.path) and os.access(path, os.F_OK)


def _endings(parts: tuple[str, ...], above: int = 0) -> Iterator[tuple[str, ...]]:
    """Of a path, ever longer: its stem, then its name, then with each folder above it."""
    stem = _stem(parts[-1]).casefold() if parts else ""
    yield (stem,)
    for first in range(len(parts) - 1, max(above - 2, -1), -1):
        yield stem, *(part.casefold() for part in parts[first:])


def _stem(name: str) -> str:
    return unicodedata.normalize("NFC", _AUDIO_ENDING.sub("", name))


def _may_name_recordings(file: Path) -> bool:
    if file.suffix.lower() not in (".csv", ".tsv", ".txt", ".xml", ".json") or not file.is_file():
        return False
    with file.open("rb") as opened:
        return bool(_NAMES_RECORDINGS.search(opened.read(4096).replace(b"\0", b"")))


def _modified(path: Path) -> float:
    return path.stat().st_mtime if os.access(path, os.F_OK) else 0.0
