"""Labels in text: Audacity, Raven, DAS, vak, CSV and JSON files are all tables of onset, offset
and name. crowsetta reads these only as their programs wrote them, and not once a spreadsheet has.
"""

import csv
import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from rig.errors import SongrigError

from .annotation import UNTYPED, Row
from .layout import (
    UNHEADED,
    find_header,
    find_numbers,
    is_content,
    is_number,
    plain,
    tidy,
    time_columns,
)

_MAX_BYTES, _START_CHARACTERS = 300_000_000, 1_000_000
_OWN_COLUMNS = {"decideds", "dues", "message"}  # of scores, stimuli and faults
_NAME_COLUMNS = (  # the likeliest first
    *("label", "labels", "syllablelabel", "annotation", "syllabletype", "type", "syllable"),
    *("syllablename", "syll", "syl", "calltype", "soundtype", "class", "category", "cluster"),
    *("clusters", "species", "commonname", "speciescode", "name", "text", "tag", "tags"),
)
_FILE_COLUMNS = (  # whole paths first
    *("notatedpath", "audiopath", "beginpath", "filepath", "path", "audiofile", "beginfile"),
    *("file", "files", "filename", "soundfiles", "wavfile"),
)
_NO_TIME = ("", "None", *UNTYPED)


class NotLabels(SongrigError):
    """The file is something else, such as notes."""


def read_text(path: Path) -> str:
    if path.stat().st_size > _MAX_BYTES:
        raise SongrigError(f"{path}: is over {_MAX_BYTES // 10**6} MB; split it by day or by bird")
    return read_start(path, _MAX_BYTES)


def read_start(path: Path, characters: int = _START_CHARACTERS) -> str:
    """Enough to tell labels from another kind of file, which may be huge."""
    with path.open("rb") as file:
        encoding = json.detect_encoding(file.read(4))  # Praat and Excel also write UTF-16
    # Notes may be in any encoding. In labels, what cannot be decoded is refused by line.
    with path.open(encoding=encoding, errors="replace") as text:
        return text.read(min(characters, path.stat().st_size))


def syllable_tier(tiers: Sequence[tuple[str, int]]) -> int:
    """Which of Praat's tiers holds the syllables, given each one's name and number of labels."""
    ranks = [(count > 0 and "syl" in name.lower(), count) for name, count in tiers]
    return ranks.index(max(ranks))


@dataclass(frozen=True)
class Table:
    """A text file's rows by their place in it, under column names reduced to lower-case letters."""

    path: Path
    columns: list[str]
    lines: dict[str, list[str]]

    @classmethod
    def read(cls, path: Path, may_be_other: bool = False) -> "Table":
        """With `may_be_other`, an empty file or one of songrig's own tables is `NotLabels`."""
        text = read_start(path)
        if "\0" in text:
            raise SongrigError(f"{path}: is not UTF-8 text; save it as UTF-8, or move it away")
        lines = text.split("\n")
        if found := find_header(lines) or find_numbers(lines):
            skipped, separator, columns = found
            if may_be_other and _OWN_COLUMNS & {*columns}:
                raise NotLabels(f"{path}: is one of songrig's own tables")
        elif not (text.strip() or may_be_other):  # Audacity's file for no labels
            return cls(path, [], {})
        elif "onsets/offsets" in lines[0].lower() and not "".join(lines[1:]).strip():  # and AVA's
            return cls(path, list(UNHEADED), {})
        else:
            raise NotLabels(
                f"{path}: holds no labels: expected rows of onset, offset and name, "
                "in that order or under a header such as onset_s,offset_s,label"
            )
        rest = (f"{line}\n" for line in read_text(path).split("\n")[skipped:])
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True)
        rows = {}
        try:
            for cells in filter(is_content, map(tidy, reader)):
                rows[f"line {skipped + reader.line_num}"] = cells
        except csv.Error as error:
            raise SongrigError(f"{path}, line {skipped + reader.line_num}: {error}") from error
        return cls(path, columns, rows)

    @classmethod
    def read_json(cls, path: Path) -> "Table":
        """A list for each column, as WhisperSeg writes, or an object for each row."""
        text = read_text(path)
        try:
            found = json.loads(text, parse_int=str, parse_float=str, parse_constant=str)
        except (ValueError, RecursionError) as error:
            kind = SongrigError if '"onset' in text else NotLabels
            raise kind(f"{path}: is not valid JSON ({error})") from error
        if isinstance(found, dict):  # The rows may be under a key, beside facts about the file.
            found = next(filter(_is_rows, found.values()), found)
        if _is_rows(found):
            found = {key: [row.get(key) for row in found] for key in list(found[0])[:100]}
        items = found.items() if isinstance(found, dict) else ()
        lists = {plain(key): cells for key, cells in items if isinstance(cells, list)}
        times = time_columns(list(lists))
        if "onset" not in times:
            raise NotLabels(f"{path}: holds no labels: expected lists of onset, offset and cluster")
        timed = [list(lists)[index] for index, _ in times.values()]
        lists = {k: v for k, v in lists.items() if k in (*timed, *_NAME_COLUMNS, *_FILE_COLUMNS)}
        if len({len(cells) for cells in lists.values()}) > 1:
            lengths = ", ".join(f"{len(cells)} of {key}" for key, cells in lists.items())
            raise SongrigError(f"{path}: its lists differ in length: {lengths}")
        rows = {
            f"sound {number}": [cell.strip() if isinstance(cell, str) else "" for cell in cells]
            for number, cells in enumerate(zip(*lists.values(), strict=True), 1)
        }
        return cls(path, list(lists), rows)

    def by_recording(self) -> dict[str, list[Row]]:
        """The rows in seconds, under each recording's name, or under "" if it names none."""
        if not self.lines:
            return {"": []}
        times = time_columns(self.columns)
        if "onset" not in times or len(times) < 2:
            raise SongrigError(
                f"{self.path}: needs columns for onset and offset in seconds or milliseconds, "
                f"such as onset_s and offset_s; it has {', '.join(self.columns)}"
            )
        files = self._first_filled(_FILE_COLUMNS)
        several = len(set(files) - {""}) > 1
        if several and "selection" in self.columns and "fileoffsets" not in self.columns:
            raise SongrigError(
                f"{self.path}: its times run on through several recordings; "
                "in Raven, add the measurement File Offset (s)"
            )
        # vak numbers its recordings in a column that it calls `annotation`.
        unwanted = "annotation" if "notatedpath" in self.columns else ""
        names = self._first_filled([name for name in _NAME_COLUMNS if name != unwanted])
        if not any(names):
            names = self._names_by_content()
        found: dict[str, list[Row]] = {file: [] for file in files if file} or {"": []}
        for (place, cells), file, name, channel, wanted in zip(
            self.lines.items(), files, names, self._channels(), self._sounds(names), strict=True
        ):
            where = f"{self.path}, {place}"
            if len(cells) > len(self.columns):
                raise SongrigError(f"{where}: {len(cells)} cells for {len(self.columns)} columns")
            if "\ufffd" in name:
                raise SongrigError(f"{where}: the label is not in UTF-8; save the file as UTF-8")
            if "\n" in name:
                raise SongrigError(f"{where}: a label runs over several lines; is a quote open?")
            if wanted and (span_s := self._span_s(cells, times, where)):
                if several and not file:
                    raise SongrigError(f"{where}: names no recording, though other rows do")
                found[file or next(iter(found))].append(Row(place, *span_s, name, channel))
        return found

    def _span_s(
        self, cells: list[str], times: dict[str, tuple[int, bool]], where: str
    ) -> tuple[float, float] | None:
        """None for the row that DAS gives an unused type, and vak a recording with no sounds."""
        end = "offset" if "offset" in times else "duration"
        first, last = (_cell(cells, times[role][0]) for role in ("onset", end))
        if first in _NO_TIME and (last in _NO_TIME or not last.strip("0.,")):
            return None
        onset_s, end_s = (_seconds(cells, *times[role], where) for role in ("onset", end))
        offset_s = end_s if end == "offset" else onset_s + end_s
        if "fileoffsets" not in self.columns:
            return onset_s, offset_s
        # In a sequence of files, Raven's Begin Time counts from the start of the first.
        within_s = _seconds(cells, self.columns.index("fileoffsets"), False, where)
        return within_s, round(within_s + offset_s - onset_s, 9)

    def _channels(self) -> list[int | None]:
        """Each row's, from 0, or None for all. Only Raven's is trusted if all rows have one."""
        first = int("selection" in self.columns)  # Raven counts from 1
        cells = self._first_filled(["channel"])
        numbers = (re.fullmatch(r"(\d{1,4})([.,]0*)?", cell) for cell in cells)
        channels = [int(number[1]) - first if number else None for number in numbers]
        return channels if first or len(set(channels) - {None}) > 1 else [None] * len(channels)

    def _sounds(self, names: list[str]) -> list[bool]:
        """Which rows are sounds: Praat's tables also have one for each gap, and other tiers."""
        if not (tiers := self._column("tier")):
            return [True] * len(names)
        named = [name not in ("", "?") for name in names]
        counts = list(
            Counter(t for t, is_named in zip(tiers, named, strict=True) if is_named).items()
        )
        chosen = counts[syllable_tier(counts)][0] if counts else None
        return [is_named and tier == chosen for tier, is_named in zip(tiers, named, strict=True)]

    def _names_by_content(self) -> list[str]:
        """Raven and spreadsheets let people call the column anything. Names of syllables are
        short words that recur, and that keep changing from one row to the next."""
        for index, column in enumerate(self.columns):
            cells = [_cell(row, index) for row in self.lines.values()]
            words = [cell for cell in cells if re.fullmatch(r"\w{1,20}", cell)]
            numbers = all(map(is_number, words)) and not column.startswith(_NAME_COLUMNS)
            changes = sum(one != other for one, other in pairwise(words))
            if (
                column not in (*_FILE_COLUMNS, "tier")
                and not numbers
                and len(set(words)) < len(words) >= len(cells) / 2
                and changes >= len(words) / 4
            ):
                return cells
        return [""] * len(self.lines)

    def _first_filled(self, names: Sequence[str]) -> list[str]:
        return next(filter(any, map(self._column, names)), [""] * len(self.lines))

    def _column(self, name: str) -> list[str]:
        if name not in self.columns:
            return []
        index = self.columns.index(name)
        return [_cell(cells, index) for cells in self.lines.values()]


def _is_rows(value: object) -> bool:
    """Whether it is a JSON list with an object for each sound."""
    if not (isinstance(value, list) and value and all(isinstance(row, dict) for row in value)):
        return False
    return "onset" in time_columns([*map(plain, value[0])])


def _seconds(cells: list[str], index: int, in_ms: bool, where: str) -> float:
    text = _cell(cells, index)
    if not is_number(text):
        raise SongrigError(f"{where}: column {index + 1} should be a time, but is '{text[:40]}'")
    if in_ms and re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise SongrigError(f"{where}: the comma in {text} is ambiguous; use a point, or no mark")
    return float(text.replace(",", ".")) / (1000 if in_ms else 1)


def _cell(cells: list[str], index: int) -> str:
    return cells[index] if index < len(cells) else ""
