"""How a text table of labels is laid out: its separator, its header and its columns of times."""

import csv
import re

UNHEADED = ("onset", "offset", "label")

_SEPARATORS = "\t;,| "
_TOP_LINES = 50
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
# A comment (but not a spreadsheet's #DIV/0!), or the frequencies under an Audacity label.
_REMARK = re.compile(r"#(?![A-Z/0]{3,}[!?]?$)|\\")
_TIME_COLUMN = re.compile(
    r"(?:t|time|syllable|syll?)?"
    r"(?:(?P<onset>onset|start|begin|[tx]min|on)|(?P<offset>offset|end|stop|[tx]max|off)"
    r"|(?P<duration>duration|dur|delta|length))(?:times?|s(?=ms|$))?(?:in)?"
    r"(?:s|secs?|seconds?|(?P<ms>ms|msecs?|milliseconds?))?"
)


def find_header(lines: list[str]) -> tuple[int, str, list[str]] | None:
    """The lines up to and including the header, the separator, and the columns."""
    for number, line in enumerate(lines[:_TOP_LINES], 1):
        for separator in _SEPARATORS:
            columns = [plain(cell) for cell in _split(line, separator)]
            below = (_split(other, separator) for other in lines[number : number + _TOP_LINES])
            first_row = next((cells for cells in below if is_content(cells)), [])
            numeric = sum(map(is_number, first_row))
            # A sentence can hold "start" and "end" too, but has no numbers under those words.
            named = {"onset", "offset"} <= time_columns(columns).keys() and separator != " "
            timed = any(
                column.startswith(("onset", "start", "begin", "label")) for column in columns
            )
            if named or (timed and numeric >= 2 and len(columns) >= numeric and line[0] != "#"):
                return number, separator, columns
    return None


def find_numbers(lines: list[str]) -> tuple[int, str, list[str]] | None:
    """The same for a file with no header, most of whose lines are two numbers and a name."""
    for separator in _SEPARATORS:
        rows = enumerate(_split(line, separator) for line in lines[:_TOP_LINES])
        content = {index: cells for index, cells in rows if is_content(cells)}
        fitting = [
            index
            for index, cells in content.items()
            if len(cells) in (2, 3) and is_number(cells[0]) and is_number(cells[1])
        ]
        # Programs write times with decimals, where notes say "3 4 motifs".
        timed = separator == "\t" or any(not "".join(content[i][:2]).isdigit() for i in fitting)
        if timed and fitting and 2 * len(fitting) >= len(content):
            # A title may come first. Columns of other names mean a table of something else.
            above = [cells for index, cells in content.items() if index < fitting[0]]
            if any(is_number(cell) for cells in above for cell in cells[:2]):
                return 0, separator, list(UNHEADED)  # a damaged row, to be named
            if all(len(cells) == 1 for cells in above):
                return fitting[0], separator, list(UNHEADED)
    return None


def time_columns(columns: list[str]) -> dict[str, tuple[int, bool]]:
    """For each of onset, offset and duration: its first column, and whether it is in ms."""
    found: dict[str, tuple[int, bool]] = {}
    for index, column in enumerate(columns):
        if match := _TIME_COLUMN.fullmatch(column):
            role = next(role for role in ("onset", "offset", "duration") if match[role])
            found.setdefault(role, (index, bool(match["ms"])))
    return found


def plain(column: str) -> str:
    return re.sub(r"[\W\d_]", "", column.lower())


def _split(line: str, separator: str) -> list[str]:
    return tidy(next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True)))


def tidy(cells: list[str]) -> list[str]:
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def is_content(cells: list[str]) -> bool:
    return bool(cells) and not _REMARK.match(cells[0])


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))
