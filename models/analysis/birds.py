"""A study's table of birds: each one's name, group, and the folder that `analyze` wrote."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rig.errors import SongrigError
from rig.settings import read_text

_SEPARATORS = ",;\t|"
_HEADINGS = {
    "bird": r"(bird|animal|subject)s?(id|name)?",
    "group": r"(group|condition)s?(name)?",
    "folder": r"(analysis|results?)?(folder|path|dir|directory)s?|analysis",
}
_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "-")


@dataclass(frozen=True)
class Bird:
    name: str
    group: str
    folder: Path

    @property
    def is_current(self) -> bool:
        """Release 0.2.0 did not write down what its inputs were."""
        return (self.folder / "inputs.csv").is_file()


def read_birds(path: Path) -> list[Bird]:
    """Folders count from the table's own. Without a `group` column, all are one group."""
    birds: list[Bird] = []
    for line, row in _rows(path):
        where = f"{path}, line {line}"
        for key, cell in row.items():
            if cell.lower() in _MISSING:
                raise SongrigError(f"{where}: the {key} is missing")
            if "\n" in cell:
                raise SongrigError(f"{where}: the {key} runs over several lines; is a quote open?")
        folder = (path.parent / Path(row["folder"].replace("\\", "/")).expanduser()).resolve()
        if not (folder / "effects.csv").is_file():
            raise SongrigError(f"{where}: {folder} is not a folder that `songrig analyze` wrote")
        if twin := next((b for b in birds if b.name == row["bird"] or b.folder == folder), None):
            raise SongrigError(f"{where}: the same bird or folder as {twin.name}; list each once")
        group = row.get("group", "all")
        group = next((b.group for b in birds if b.group.lower() == group.lower()), group)
        birds.append(Bird(row["bird"], group, folder))
    if len(birds) < 2:
        raise SongrigError(f"{path}: an analysis across birds needs two or more")
    return birds


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    lines = read_text(path).splitlines(keepends=True)
    if "\0" in "".join(lines):
        raise SongrigError(f"{path} is not UTF-8 text. Save it as UTF-8.")
    try:
        above, separator, width, columns = _header(lines, path)
        reader = csv.reader(lines[above:], delimiter=separator, skipinitialspace=True)
        for cells in reader:
            cells, line = [cell.strip() for cell in cells], above + reader.line_num
            if not any(cells) or (cells[0].startswith("#") and not any(cells[1:])):
                continue
            if any(cells[width:]):
                raise SongrigError(f"{path}, line {line}: more cells than the header has")
            cells += [""] * width
            yield line, {key: cells[column] for key, column in columns.items()}
    except csv.Error as error:
        raise SongrigError(f"{path}: is not a CSV table: {error}") from error


def _header(lines: list[str], path: Path) -> tuple[int, str, int, dict[str, int]]:
    """The header's line and separator, how many cells it has, and where our columns are."""
    for number, line in enumerate(lines, 1):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            found = [
                (key, column)
                for key, heading in _HEADINGS.items()
                for column, cell in enumerate(cells)
                if re.fullmatch(heading, re.sub(r"[\W_]", "", cell.lower()))
            ]
            if {"bird", "folder"} <= (columns := dict(found)).keys():
                if len(columns) < len(found):
                    raise SongrigError(f"{path}, line {number}: two columns mean the same")
                if "group" not in columns and sum(map(bool, cells)) > 2:
                    raise SongrigError(
                        f"{path}, line {number}: which column is the group? Head it `group`"
                    )
                return number, separator, len(cells), columns
    raise SongrigError(f"{path}: needs a header row such as bird,group,folder")
