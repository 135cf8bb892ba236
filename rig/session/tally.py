"""Counting the light of a run in its box's ledger, for the keeper."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import fields
from pathlib import Path

from rig.errors import in_words
from rig.newfile import flush
from rig.outputs import daily_light
from rig.outputs.dose import Dose
from rig.outputs.ledger import Ledger
from rig.session.events import Row


class Tally:
    def __init__(self, ledger: Ledger | None) -> None:
        self.trouble: str | None = None
        """Why light cannot be counted now, and so must not be given."""
        self._ledger = ledger
        self._uncounted: list[daily_light.Entry] = []
        self._unsynced: set[Path] = set()

    def add(self, rows: Iterable[tuple[str, Row]]) -> None:
        """Count the light among these rows, and any that could not be counted before."""
        if not (ledger := self._ledger):
            return
        for table, row in rows:
            # A pulse that gets no answer is logged as "sent" a second time, with the reason.
            if (
                table == "stimuli"
                and row["light"]
                and row["status"] == "sent"
                and not row["reason"]
            ):
                dose, output = Dose(*(row[each.name] for each in fields(Dose))), row["output"]
                wires = tuple(ledger.wires[output])
                self._uncounted.append(daily_light.Entry(ledger.folder.name, output, wires, dose))
        try:
            self._unsynced.update(daily_light.write(ledger, self._uncounted))
        except OSError as error:
            self.trouble = (
                f"the day's light cannot be counted in {ledger.root} ({in_words(error)}). "
                "Stimuli resume when it can be written."
            )
        else:
            self._uncounted, self.trouble = [], None

    def sync(self) -> None:
        """Make the count survive a power cut. This may be slow, and may run on another thread."""
        while self._unsynced:
            with suppress(OSError), self._unsynced.pop().open("r+b") as file:
                flush(file)
