"""Everything that a session records beside its audio. Each kind of event is one table.

Files that were written before a table was added have it empty. A field that is added needs a
default, which is what older files then hold in its column.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import MISSING, dataclass, fields
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from rig.audio.feed import Anchor, Dropout, Mask, Spoiled, VirtualSound
from rig.ear.heard import Early, Rendition, Song
from rig.outputs.stimulus import Stimulus, Sync
from rig.protocol.decision import Decision

ROWS_AT_ONCE = 500

Row = dict[str, Any]
Table = dict[str, NDArray[Any]]
"""Columns of equal length, by name."""


@dataclass(frozen=True, slots=True)
class Fault:
    at: int
    source: str
    message: str  # empty when the fault is over
    damages: bool = False  # the audio is not fit to measure while this fault stands


@dataclass(frozen=True, slots=True)
class Timing:
    """What each stage took, in a turn of the loop that had something to decide."""

    at: int
    ear_us: float
    rules_us: float
    outputs_us: float
    behind_ms: float  # from the arrival of the block's last sample to the end of the turn


@dataclass(frozen=True, slots=True)
class Omitted:
    """Silence that was not kept: the audio has zeros there."""

    start: int
    stop: int


RequestKind = Literal["note", "disarm", "arm", "model"]


@dataclass(frozen=True, slots=True)
class Request:
    """What a person told the running rig, at the sample where it took effect."""

    at: int
    id: int
    kind: RequestKind
    text: str


@dataclass(frozen=True, slots=True)
class End:
    at: int
    reason: str
    orderly: bool  # the ear was told, and finished the sound under way


KINDS: dict[str, type] = {
    "anchors": Anchor,
    "dropouts": Dropout,
    "masks": Mask,
    "virtual_sounds": VirtualSound,
    "spoiled": Spoiled,
    "omitted": Omitted,
    "song": Song,
    "early": Early,
    "renditions": Rendition,
    "decisions": Decision,
    "stimuli": Stimulus,
    "sync": Sync,
    "faults": Fault,
    "timing": Timing,
    "requests": Request,
    "end": End,
}
_NAMES = {kind: name for name, kind in KINDS.items()}
_NUMBERS: dict[object, type] = {int: np.int64, float: np.float64, bool: np.bool_}
# A sound is not stored with its event: it is in the audio.
_COLUMNS = {
    name: {field.name: field for field in fields(kind) if field.name != "sound"}
    for name, kind in KINDS.items()
}
# Release 0.2.0 logged no `damages`. It had one fault that damages audio, always in these words.
_CLIPPING = ("microphone", "the microphone is clipping: turn its gain down")


def as_row(event: object) -> tuple[str, Row]:
    name = _NAMES[type(event)]
    return name, {column: getattr(event, column) for column in _COLUMNS[name]}


def as_table(name: str, rows: Sequence[Row]) -> Table:
    if name == "faults":
        rows = [{"damages": (row["source"], row["message"]) == _CLIPPING} | row for row in rows]
    table: Table = {}
    for column, field in _COLUMNS[name].items():
        if field.default is MISSING:
            values = [row[column] for row in rows]
        else:
            values = [row.get(column, field.default) for row in rows]
        if column == "latent":
            table[column] = _stacked([np.array([value], np.float32) for value in values])
        else:
            table[column] = np.array(values, _NUMBERS.get(field.type, np.str_))
    return table


def completed(name: str, stored: Table) -> Table:
    """A stored table, with whatever has been added since it was written."""
    if stored.keys() == _COLUMNS[name].keys():
        return stored
    return as_table(name, list(rows_of(stored)))


def joined(tables: Sequence[Table]) -> Table:
    return {
        column: (_stacked if column == "latent" else np.concatenate)([t[column] for t in tables])
        for column in tables[0]
    }


def select(table: Table, rows: NDArray[Any]) -> Table:
    return {column: values[rows] for column, values in table.items()}


def rows_of(table: Table) -> Iterator[Row]:
    for values in zip(*(column.tolist() for column in table.values()), strict=True):
        yield dict(zip(table, values, strict=True))


class Collector:
    """Collects events as columns, which take a tenth of the memory."""

    def __init__(self) -> None:
        self._rows: dict[str, list[Row]] = defaultdict(list)
        self._parts: dict[str, list[Table]] = defaultdict(list)

    def add(self, events: Iterable[object]) -> None:
        self.add_rows(map(as_row, events))

    def add_rows(self, rows: Iterable[tuple[str, Row]]) -> None:
        for name, row in rows:
            self._rows[name].append(row)
            if len(self._rows[name]) == ROWS_AT_ONCE:
                self._parts[name].append(as_table(name, self._rows.pop(name)))

    def table(self, name: str) -> Table:
        return joined([*self._parts[name], as_table(name, self._rows[name])])

    def take(self, name: str) -> Table:
        """The rows that have come since the last call."""
        table = self.table(name)
        del self._parts[name], self._rows[name]
        return table


def _stacked(parts: Iterable[NDArray[np.float32]]) -> NDArray[np.float32]:
    """Two bundles may differ in their number of latents, so the narrower is padded with NaN."""
    parts = list(parts)
    shape = (sum(map(len, parts)), max((part.shape[1] for part in parts), default=0))
    whole, row = np.full(shape, np.nan, np.float32), 0
    for part in parts:
        whole[row : row + len(part), : part.shape[1]] = part
        row += len(part)
    return whole
