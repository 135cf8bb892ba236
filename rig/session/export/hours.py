"""A session an hour at a time, so that one of weeks never has to fit in memory."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from typing import Self

import numpy as np

from rig.session import tables
from rig.session.events import Table, select
from rig.session.reader import Session
from rig.work.bar import bar

Say = Callable[[str], None]
"""Takes the lines of progress, where there is no terminal for a bar."""

MARGIN_S = 10  # more than a sound lasts: it is logged in the hour in which it ends
# These can bear on the next hour's sounds.
_SPILLING_OVER = ("dropouts", "masks", "virtual_sounds", "spoiled", "decisions")


class Hour(Session):
    """One file's events, with those of its neighbours that `rig.session.tables` needs to place
    them in time and under stimuli."""

    def __init__(
        self, session: Session, number: int, reach: dict[str, Sequence[int]], faults: Table
    ) -> None:
        """`reach` gives the files to read for the tables that need more than this one."""
        vars(self).update(vars(session))
        self._number, self._reach, self._faults = number, reach, faults
        self.start, self.stop = self.parts[number].start, self.parts[number].stop

    @classmethod
    def each_of(cls, session: Session) -> list[Self]:
        parts, hours = session.parts, []
        first, last = np.array([_span(p.table("stimuli")) for p in parts]).reshape(-1, 2).T
        anchored = [n for n, part in enumerate(parts) if len(part.table("anchors")["at"])]
        faults = session.table("faults")  # few, and one may stand for days
        for n, part in enumerate(parts):
            near = last >= part.start - MARGIN_S * session.rate
            near &= (first <= part.stop) | (n == len(parts) - 1)
            earlier = anchored[: bisect_left(anchored, n)]
            reach: dict[str, Sequence[int]] = {
                "stimuli": np.flatnonzero(near).tolist(),
                "anchors": [*earlier[-2:], n],
                **dict.fromkeys(_SPILLING_OVER, range(max(n - 1, 0), n + 1)),
            }
            hours.append(cls(session, n, reach, faults))
        return hours

    def logged(self, name: str) -> Table:
        """The rows of this hour alone."""
        return self.parts[self._number].table(name)

    def decisions(self) -> Table:
        """Those of this hour alone."""
        return tables.decisions(Hour(self, self._number, {}, self._faults))

    def stimuli(self) -> Table:
        """Those that fell due in this hour, whenever they ended."""
        table = tables.stimuli(self)
        since = (table["due_s"] >= self.start / self.rate) | (self._number == 0)
        until = (table["due_s"] < self.stop / self.rate) | (self._number == len(self.parts) - 1)
        return select(table, since & until)

    def latents(self, width: int) -> np.ndarray:
        latents = tables.latents(self)
        return np.pad(latents, [(0, 0), (0, width - latents.shape[1])], constant_values=np.nan)

    def _hourly(self, name: str, *columns: str) -> Iterator[Table]:
        if name == "faults":
            return iter([self._faults])
        return (self.parts[n].table(name, *columns) for n in self._reach.get(name, [self._number]))


def latent_width(hours: Sequence[Hour], say: Say) -> int:
    """Of the widest bundle that the session used."""
    return max(
        (tables.latents(hour).shape[1] for hour in counted("Reading", hours, say)), default=0
    )


def counted(task: str, hours: Sequence[Hour], say: Say) -> Iterator[Hour]:
    with bar(task, len(hours), say) as advance:
        for hour in hours:
            yield hour
            advance(1)


def _span(stimuli: Table) -> tuple[float, float]:
    moments = np.concatenate([stimuli[key] for key in ("due", "start", "end")]).astype(float)
    return moments.min(initial=np.inf), moments.max(initial=-np.inf)
