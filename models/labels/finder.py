"""Finding the labels that people have given a recording's sounds."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

from rig.audio.export_note import ExportNote
from rig.audio.find import walk
from rig.audio.recording import Recording
from rig.errors import SongrigError
from rig.session.reader import is_session

from .annotation import SAME_WITHIN_S, Annotation, Label, Row, checked
from .folder import Folder, may_be_other, stems_of
from .formats import Entry, read_entries
from .tables import NotLabels

_READ = (".not.mat", ".textgrid", ".txt", ".csv", ".tsv", ".json", ".xml")
_OTHER_FORMATS = re.compile(
    r"(\.(eaf|lab|phn|svl|aup3?|jams|table)|(label|annot|selection).*\.(mat|xlsx?|ods|np[yz]|pkl|h5))$"
)
_SPREADSHEETS = (".xlsx", ".xls", ".ods")
_MOST_NAMED = 10
_last_folders: dict[Path, Folder] = {}


class LabelFinder:
    """Gives each recording's labels, and afterwards names the label files that served none.

    A file that labels many recordings is looked for in their folder, in the one above it, and
    further up as far as any of `inputs`.
    """

    def __init__(self, inputs: Iterable[Path | str] = ()) -> None:
        self._tops = {_absolute(path) for path in inputs if Path(path).is_dir()}
        self._folders: dict[Path, Folder] = {}
        self._searched: dict[Path, list[Folder]] = {}
        self._asked: set[Path] = set()
        self._used: set[Path] = set()
        self._passed_over: dict[Path, str] = {}

    def of(self, path: Path, channel: int | None = None) -> Annotation | None:
        """None if it has no label file. Without a `channel`, those of the first that has any."""
        path = _absolute(path)
        if not (entries := self._entries(path)):
            return None
        recording = None
        with suppress(SongrigError):  # whoever reads the audio reports this
            recording = Recording.open(path)
        if recording and recording.channels == 1:  # perhaps cut from the file that was labelled
            channel = None
        found = []
        for entry in entries:
            if channel is None or channel in entry.channels or not entry.channels:
                found.append(entry.annotation(channel, recording.rate if recording else None))
            else:
                self._passed_over[entry.file] = (
                    f"it labels only what is --channel {entry.channels[0]} here, counting from 0"
                )
        if not found:
            return None
        if recording and (written := ExportNote.of(path).labels) is not None:
            exported = list(checked(path, (Row("its note", *label) for label in written)))
            found = [replace(each, exported=exported) for each in found]
            # An editor may save the corrections under another name, and leave our file there.
            edited = [each for each in found if not each.by_model or _moved(each)]
            found = edited or found
        best = max(found, key=lambda each: sum(bool(label.name) for label in each.labels))
        for other in found:
            if places := _disagreement(best, other):
                raise SongrigError(
                    f"{best.file} ({places[0]}) and {other.file.name} ({places[1]}) disagree; "
                    "move the wrong one away"
                )
        if recording:
            _check_times(best, recording)
        return best

    def in_folder(self, path: Path) -> Iterator[Annotation]:
        """Of each recording that a file in this very folder labels, be the audio there or not."""
        folder = self._folder(_absolute(path))
        recordings = dict.fromkeys(folder.path / name for name in folder.recordings.values())
        for name in folder.others:
            stems = stems_of(name)
            if stems and not any(stem in folder.recordings for stem in stems):
                recordings[folder.path / f"{stems[0]}.wav"] = None
        for recording in recordings | dict.fromkeys(folder.entries):
            if recording not in self._asked and (annotation := self.of(recording)):
                yield annotation

    def unused(self) -> list[str]:
        """A line for each file that looks like labels and was not used, up to a screenful."""
        paths = {found[0].path: None for found in self._searched.values()}
        for top in self._tops:
            for here, subfolders, _ in walk(top):
                if is_session(here):
                    subfolders.clear()
                else:
                    paths[here] = None
        lines = [line for path in paths for line in self._unused_in(self._folder(path))]
        for folder in self._folders.values():
            lines += [f"some of {file}: {why}" for file, why in folder.unclear.items()]
        lines += [f"{file}: {why}" for file, why in self._passed_over.items()]
        if len(lines) > _MOST_NAMED:
            lines[_MOST_NAMED:] = [f"{len(lines) - _MOST_NAMED:,} more files that look like labels"]
        return [f"Did not use {line}" for line in lines]

    def _unused_in(self, folder: Folder) -> Iterator[str]:
        # Those of recordings that were left out of the input are left out on purpose.
        beside = {file for name in folder.recordings.values() for file in folder.named_after(name)}
        beside |= {e.file for path, some in folder.entries.items() if path.exists() for e in some}
        for name in folder.others:
            file = folder.path / name
            if file in self._used or file in beside or file in folder.unclear or file.is_dir():
                continue
            if name.lower().endswith(_READ):
                try:
                    read_entries(file, may_be_other(file))
                except NotLabels as error:
                    if re.search("label|annot|selection", name.lower()):
                        yield str(error)
                except SongrigError as error:
                    yield str(error)
                else:
                    yield (
                        f"{file}: none of the recordings that it names is in or below its folder"
                        if file in folder.tables
                        else f"{file}: no recording beside it has its name"
                    )
            elif _OTHER_FORMATS.search(name.lower()) or (
                file.suffix.lower() in _SPREADSHEETS and file.stem in folder.recordings
            ):
                yield f"{file}: songrig does not read this format; save the labels as CSV"

    def _entries(self, recording: Path) -> list[Entry]:
        self._asked.add(recording)
        folders = self._folders_above(recording)
        entries = [entry for folder in folders for entry in folder.entries.get(recording, ())]
        files = folders[0].named_after(recording.name)
        self._used.update(files, (entry.file for entry in entries))
        for file in files:
            try:
                entries += read_entries(file, may_be_other(file)).values()
            except NotLabels:
                if not may_be_other(file):
                    raise
        return entries

    def _folders_above(self, recording: Path) -> list[Folder]:
        if recording.parent not in self._searched:
            above = list(recording.parents)
            reach = max((n + 1 for n, path in enumerate(above) if path in self._tops), default=0)
            self._searched[recording.parent] = [self._folder(p) for p in above[: max(reach, 2)]]
        return self._searched[recording.parent]

    def _folder(self, path: Path) -> Folder:
        if path not in self._folders:
            self._folders[path] = Folder(path)
        return self._folders[path]


def labels_beside(path: Path, channel: int | None = None) -> list[Label] | None:
    """A recording's labels, or None if it has no label file. An empty list means no sounds."""
    # Listing a large folder anew for each of its recordings would take hours.
    finder = LabelFinder()
    finder._folders = {at: folder for at, folder in _last_folders.items() if folder.is_current()}
    annotation = finder.of(path, channel)
    _last_folders.clear()
    _last_folders.update((each.path, each) for each in finder._folders_above(_absolute(path)))
    return annotation.labels if annotation else None


def read_annotations(label_file: Path) -> list[Annotation]:
    """One for each recording that a file labels."""
    return [entry.annotation() for entry in read_entries(label_file).values()]


def read_labels(label_file: Path) -> list[Label]:
    """The sounds of a file that labels one recording, in order of onset."""
    first, *others = read_annotations(label_file)
    if others:
        raise SongrigError(f"{label_file}: covers several recordings; use read_annotations")
    return first.labels


def _absolute(path: Path | str) -> Path:
    return Path(os.path.normpath(Path(path).absolute()))  # a link's labels lie beside the link


def _disagreement(a: Annotation, b: Annotation) -> tuple[str, str] | None:
    """Where in each file they first differ. `b` may leave untyped what `a` names."""
    for one, other in zip_longest(a.labels, b.labels):
        if not (
            one
            and other
            and abs(one.onset_s - other.onset_s) <= SAME_WITHIN_S
            and abs(one.offset_s - other.offset_s) <= SAME_WITHIN_S
            and other.name in ("", one.name)
        ):
            return a.places.get(one, "at its end"), b.places.get(other, "at its end")
    return None


def _moved(annotation: Annotation) -> bool:
    """Whether an edge is no longer where the export put it."""
    return bool(_disagreement(annotation, replace(annotation, labels=annotation.exported or [])))


def _check_times(annotation: Annotation, recording: Recording) -> None:
    """Milliseconds or samples under a bare `onset` overshoot far more than a cut recording does."""
    for label, place in annotation.places.items():
        if label.offset_s > 20 * recording.duration_s:
            raise SongrigError(
                f"{annotation.file}, {place}: ends at {label.offset_s:g} s, but "
                f"{recording.path.name} lasts {recording.duration_s:.3g} s; if times are "
                "milliseconds, head them onset_ms and offset_ms"
            )
    if annotation.labels and annotation.labels[0].onset_s >= recording.duration_s:
        raise SongrigError(
            f"{annotation.file}: its first label is at {annotation.labels[0].onset_s:g} s, but "
            f"{recording.path.name} lasts {recording.duration_s:.3g} s; is it of another recording?"
        )
