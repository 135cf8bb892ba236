"""The count of each day's light: a file for each day in a ledger's folders, a line a stimulus."""

import json
import math
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path

from rig.outputs.dose import DAY_S, Dose
from rig.outputs.ledger import Ledger, Wires

IN_DOUBT = '\n"A file with the light of this day was damaged."'


@dataclass(frozen=True)
class Entry:
    box: str
    output: str
    wires: tuple[str, ...] | None
    """None in a line of release 0.2.0."""
    dose: Dose

    def line(self) -> str:
        values = [self.output, *astuple(self.dose), self.box, self.wires]
        return "\n" + json.dumps([*values, _checksum(values)])

    @classmethod
    def parse(cls, line: bytes, box: str) -> "Entry":
        """Raises ValueError or TypeError for a damaged line."""
        values = json.loads(line)
        output, dose, wires = values[0], Dose(*values[1:5]), None
        if len(values) > 5:
            box, listed, checksum = values[5:]
            wires = tuple(listed)
            if checksum != _checksum(values[:-1]):
                raise ValueError(line)
        if not (isinstance(output, str) and is_possible(dose)):
            raise ValueError(line)
        return cls(box, output, wires, dose)


@dataclass
class Count:
    """The light that a box's wires had yesterday and today."""

    ledger: Ledger
    now_s: float
    damaged: dict[int, Path] = field(default_factory=dict)
    """The days whose light is in doubt, each with a file that is to blame."""
    _entries: dict[tuple[str, str, float], Entry] = field(default_factory=dict)
    _adopted: list[Entry] = field(default_factory=list)

    def read(self, older: Mapping[Path, Wires]) -> None:
        """`older` has the folders of release 0.2.0 that concern this box, with their wires."""
        today, found = int(self.now_s // DAY_S), []
        for folder in dict.fromkeys([*self.ledger.folders(self.ledger.used), *older]):
            for day in (today - 1, today, today + 1):  # The clock may have been set back.
                found += [(folder, entry) for entry in self._lines(folder, day, min(day, today))]
        # A stimulus is in several folders, and is counted once.
        for folder, entry in sorted(found, key=lambda pair: pair[1].wires is None):
            if (key := (entry.box, entry.output, entry.dose.clock_s)) not in self._entries:
                if entry.wires is None:
                    wires = self._wires_then(entry.output, older.get(folder, {}))
                    self._adopted.append(entry := replace(entry, wires=wires))
                self._entries[key] = entry

    def doses(self, output: str, logged: Sequence[Dose] = ()) -> list[Dose]:
        """One output's. What the last session `logged` counts too, if the ledger has lost it."""
        entries = self._entries.values()
        known = {entry.dose.clock_s for entry in entries}
        doses = [entry.dose for entry in entries if self._counts_for(entry, output)]
        doses += [dose for dose in logged if is_possible(dose) and dose.clock_s not in known]
        doses.sort(key=lambda dose: dose.clock_s)
        return [replace(dose, clock_s=min(dose.clock_s, self.now_s)) for dose in doses]

    def begin(self, lights: Iterable[str]) -> None:
        """Prove that the ledger can be written, mark the days in doubt in all of the box's
        folders, and copy release 0.2.0's lines, which name no wire, to the wires' folders."""
        for folder in self.ledger.folders(lights):
            today = _page(folder, int(self.now_s // DAY_S))
            _append(today, "" if today.exists() else "\n")
            for day in self.damaged:
                _append(_page(folder, day), IN_DOUBT)
        write(self.ledger, self._adopted)

    def _lines(self, folder: Path, day: int, counts_on: int) -> list[Entry]:
        if not (page := _page(folder, day)).exists():
            return []
        entries, content = [], page.read_bytes()
        if not content:
            self.damaged.setdefault(counts_on, page)
        for line in filter(None, content.splitlines()):
            try:
                entries.append(Entry.parse(line, folder.name))
            except (ValueError, TypeError, LookupError, OverflowError, RecursionError):
                self.damaged.setdefault(counts_on, page)
        return entries

    def _wires_then(self, output: str, then: Wires) -> tuple[str, ...]:
        """An output that is in neither box file was renamed, and may have been on any wire."""
        now = self.ledger.wires
        every = [wire for wires in (*then.values(), *now.values()) for wire in wires]
        return tuple(then.get(output) or now.get(output) or every)

    def _counts_for(self, entry: Entry, output: str) -> bool:
        """Light follows its wire. If the box has that wire no more, it follows the name."""
        wires = set(entry.wires or ())
        on = [name for name, own in self.ledger.wires.items() if wires.intersection(own)]
        return (
            output in on if on else (entry.box, entry.output) == (self.ledger.folder.name, output)
        )


def write(ledger: Ledger, entries: Iterable[Entry]) -> set[Path]:
    """Returns the files that were written. After an OSError it may be called again."""
    lines = defaultdict(list)
    for entry in entries:
        for folder in ledger.folders_of(entry.wires or ()):
            lines[_page(folder, int(entry.dose.clock_s // DAY_S))].append(entry.line())
    for page, new in lines.items():
        _append(page, "".join(new))
    return set(lines)


def is_possible(dose: Dose) -> bool:
    """A damaged number must not lift a limit, as NaN or a negative one would."""
    return all(math.isfinite(value) and value >= 0 for value in astuple(dose))


def _append(page: Path, text: str) -> None:
    """All or nothing: a torn line or an empty file would put the day in doubt."""
    page.parent.mkdir(parents=True, exist_ok=True)
    is_new = not page.exists()
    size = 0 if is_new else page.stat().st_size
    try:
        with page.open("ab") as file:
            file.write(text.encode())
    except OSError:
        if is_new:
            page.unlink(missing_ok=True)
        else:
            with page.open("ab") as file:
                file.truncate(size)
        raise


def _page(folder: Path, day: int) -> Path:
    return folder / f"light_{day}.jsonl"


def _checksum(values: Sequence[object]) -> int:
    return zlib.crc32(json.dumps(values).encode())
