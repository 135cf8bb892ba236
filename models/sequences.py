"""Syllables in the order sung, from label files, tables of renditions or sessions."""

import csv
import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TextIO

import numpy as np

from rig.audio.find import SUFFIXES, walk
from rig.csvfile import FORMULA_STARTS
from rig.ear.bouts import SILENCE_MS
from rig.ear.heard import OTHER
from rig.errors import SongrigError
from rig.inputs import bird_of, once
from rig.protocol.pattern import UNKNOWN
from rig.session.events import select
from rig.session.provenance import notices
from rig.session.reader import Session, is_session
from rig.session.stretch import sessions_of, stretches_of
from rig.session.tables import sounds

from .covered_syntax import UNNAMED
from .labels import LabelFinder, read_annotations
from .labels.annotation import SAME_WITHIN_S, UNTYPED, Label
from .syntax import Syntax

MOST_SYLLABLES = 300

_COLUMNS = ("file", "onset_s", "offset_s", "syllable")
_SEPARATORS, _TOP_LINES = ",;\t", 20
_EXPORTED = "renditions.csv"
_log = logging.getLogger(__name__)

Piece = list[Label]
"""Sounds on one clock: those of a recording, or of a bout. A covered stretch is named UNKNOWN."""


def read_syntax(path: Path | str, pause_ms: float = SILENCE_MS) -> Syntax:
    """No transition crosses a file, a silence of `pause_ms`, an untyped sound, an `other`, or what
    the rig's own noise covered."""
    if not pause_ms > 0:
        raise SongrigError(f"--pause-ms {pause_ms:g}: must be more than 0")
    syntax = Syntax.of(run for piece in _pieces(Path(path)) for run in _runs(piece, pause_ms))
    if not syntax.renditions:
        raise SongrigError(f"{path}: holds no sounds that are named as syllables")
    if syntax.covered and not syntax.transitions:
        raise SongrigError(f"{path}: the rig's own noise covered every transition")
    if not syntax.transitions:
        raise SongrigError(f"{path}: no syllable follows another within {pause_ms:g} ms")
    if len(syntax.renditions) > MOST_SYLLABLES:
        raise SongrigError(
            f"{path}: has {len(syntax.renditions):,} different labels, and the limit is "
            f"{MOST_SYLLABLES}; do they name syllable types?"
        )
    return syntax


def _runs(piece: Piece, pause_ms: float) -> Iterator[list[str | None]]:
    run: list[str | None] = []
    quiet_since_s, labels = -math.inf, sorted(piece)
    covered_from_s = [label.onset_s if _is_covered(label) else math.inf for label in labels[1:]]
    for label, next_s in zip(labels, [*covered_from_s, math.inf], strict=False):
        typed, covered = label.name not in ("", OTHER), _is_covered(label)
        interrupted = next_s - label.offset_s < SAME_WITHIN_S
        paused = round((label.onset_s - quiet_since_s) * 1000, 3) >= pause_ms
        if paused or not (typed or covered or interrupted):
            yield run
            run = []
        if covered:
            run.append(None)
        elif typed or interrupted:
            run.append(label.name if typed else UNNAMED)
        quiet_since_s = max(quiet_since_s, label.offset_s)
    yield run


def _is_covered(label: Label) -> bool:
    return label.name == UNKNOWN or label.covered


def _pieces(path: Path) -> Iterable[Piece]:
    if not path.exists():
        raise SongrigError(f"{path}: no such file or folder")
    if path.is_dir():
        return _of_folder(path)
    if path.suffix.lower() in SUFFIXES:
        found = LabelFinder().of(path)
        return found.by_stretch() if found else []
    if _is_table(path):
        return _of_table(path)
    return [piece for each in read_annotations(path) for piece in each.by_stretch()]


def _of_folder(top: Path) -> Iterator[Piece]:
    """Its labels, or else its sessions, or else its tables: they may all be of the same song."""
    finder, named = LabelFinder([top]), False
    sessions, tables = [], []
    for here, subfolders, names in walk(top, _raise):
        if is_session(here):
            sessions.append(here)
            subfolders.clear()
        elif _EXPORTED in names and _is_table(here / _EXPORTED):
            tables.append(here / _EXPORTED)
        else:
            tables += [here / name for name in sorted(names) if _is_table(here / name)]
            for annotation in finder.in_folder(here):
                if not _is_table(annotation.file):
                    named = named or any(label.name for label in annotation.labels)
                    yield from annotation.by_stretch()
    for line in finder.unused():
        _log.warning("%s", line)
    if named:
        return
    yield from _of_sessions([Session(path) for path in sessions])
    for path in [] if sessions else tables:
        yield from _of_table(path)


def _raise(error: OSError) -> None:
    raise error


def _of_sessions(sessions: Sequence[Session]) -> Iterator[Piece]:
    """A recording that was played into several of them counts once."""
    stretches = [stretches_of(session) for session in sessions]
    every = [stretch for own in stretches for stretch in own]
    counted = once(every, partial(_log.warning, "Skipped %s"))
    bird_of(counted)  # which refuses a mix of birds
    for notice in notices(sessions_of(counted)):
        _log.warning("%s", notice)
    kept = set(map(id, counted))
    for session, own in zip(sessions, stretches, strict=True):
        yield from _of_session(session, [(s.start, s.stop) for s in own if id(s) not in kept])


def _of_session(session: Session, copies: Sequence[tuple[int, int]]) -> Iterable[Piece]:
    """`copies` are the spans of samples to leave out, in order."""
    known, bouts = sounds(session, "bout"), defaultdict(list)
    known = select(known, np.ravel(copies).searchsorted(known["onset"], "right") % 2 == 0)
    columns = (known[key].tolist() for key in ("bout", "onset", "offset", "syllable"))
    for bout, onset, offset, name in zip(*columns, strict=True):
        bouts[bout].append(Label(onset / session.rate, offset / session.rate, name))
    return bouts.values()


def _is_table(path: Path) -> bool:
    if path.suffix.lower() not in (".csv", ".tsv"):
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return _header(file) is not None


def _header(file: TextIO) -> tuple[int, str, list[str]] | None:
    """Its line number, separator and columns, as a spreadsheet may have saved them."""
    for number in range(1, _TOP_LINES + 1):
        line = file.readline(100_000).lower()
        for separator in _SEPARATORS:
            columns = [cell.strip().strip('"') for cell in line.split(separator)]
            if {*_COLUMNS} <= {*columns}:
                return number, separator, columns
    return None


def _of_table(path: Path) -> Iterable[Piece]:
    bouts = defaultdict(list)
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            above, separator, columns = _header(file) or (0, ",", [])
            rows = csv.reader(file, delimiter=separator, skipinitialspace=True)
            for cells in (cells for cells in rows if any(map(str.strip, cells))):
                row = dict(zip(columns, cells, strict=False))
                bouts[row["file"], row.get("bout")].extend(_labels(row))
    except UnicodeDecodeError as error:
        raise SongrigError(f"{path}: is not UTF-8 text; save it as UTF-8") from error
    except (ValueError, KeyError, csv.Error) as error:
        line = above + rows.line_num
        raise SongrigError(
            f"{path}, line {line}: needs an onset_s, a later offset_s and a syllable"
        ) from error
    return bouts.values()


def _labels(row: dict[str, str]) -> list[Label]:
    # A sound that got only the early answer has no end, and no final name.
    end = row["offset_s"].strip() or ("" if row["syllable"].strip() else row["onset_s"])
    onset_s, offset_s = (float(time.replace(",", ".")) for time in (row["onset_s"], end))
    if not 0 <= onset_s <= offset_s < math.inf:
        raise ValueError
    # Release 0.2.0 gave a sound under noise one long row, with the final answer for all of it.
    spoiled = row.get("noise") == "1" and row.get("distance") != "" and row["syllable"] != UNKNOWN
    name = row.get("early_syllable", "") if spoiled else row["syllable"]
    if name.strip() in UNTYPED:
        name = ""
    elif name.startswith("'") and name[1:].startswith(FORMULA_STARTS):
        name = name[1:]  # the mark that keeps a spreadsheet from running it
    label, covered = Label(onset_s, offset_s, name.strip()), Label(offset_s, offset_s, UNKNOWN)
    return [label, covered] if spoiled else [label]
