"""How a replay differs from the log."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from rig.control.replay import TOLERANCE, Replay
from rig.session.events import Collector, Table, as_table, joined, select
from rig.session.reader import Session
from rig.session.summary import DOSE_COLUMNS, dose, how_many, outcomes
from rig.session.tables import last_word

TIMINGS = ("picture_us", "model_us")
SAME_MOMENT_S = 0.05


def discrepancies(session: Session, replay: Replay) -> list[str]:
    """Those of the first hour that has any. Empty if every rendition and decision is reproduced."""
    made_again = ("decisions",) if replay.from_log else ("renditions", "decisions")
    pairs = {name: (_Pending(name), _Pending(name)) for name in made_again}
    for part, replayed in zip(session.parts, replay.hours, strict=True):
        # What comes at the very end of an hour may be in the next on either side.
        until = math.inf if part is session.parts[-1] else part.stop - session.rate
        found = [
            f"{name}: {line}"
            for name, (then, now) in pairs.items()
            for line in _first(
                then.take(part.table(name), until),
                now.take(replayed.table(name), until),
                session.rate,
            )
        ]
        if found:
            return found
    return []


def preview(session: Session, replay: Replay) -> Iterator[str]:
    """What was done beside what would have been, rule by rule and output by output."""
    decided, ordered = ("at", "rule", "outcome"), DOSE_COLUMNS
    hourly = [
        (_only(hour.table("decisions"), decided), _only(hour.table("stimuli"), ordered))
        for hour in chain([Collector()], replay.hours)
    ]
    now, would = map(joined, zip(*hourly, strict=True))
    then, given = (
        session.table("decisions", *decided),
        last_word(session.table("stimuli", *ordered)),
    )
    for rule in sorted({*then["rule"].tolist(), *now["rule"].tolist()}):
        old, new = select(then, then["rule"] == rule), select(now, now["rule"] == rule)
        yield f"Rule {rule}"
        yield f"  logged:   {outcomes(old)}"
        yield f"  would be: {outcomes(new)}"
        old_s = old["at"][old["outcome"] == "hit"] / session.rate
        new_s = new["at"][new["outcome"] == "hit"] / replay.rate
        gone, added = _unmatched(old_s, new_s), _unmatched(new_s, old_s)
        yield f"  {how_many(gone, 'hit')} would go, and {added} be new."
    for output in sorted({*given["output"].tolist(), *would["output"].tolist()}):
        power_mw = getattr(replay.experiment.outputs.get(output), "power_mw", None)
        yield f"Output {output}"
        yield f"  logged:   {dose(select(given, given['output'] == output), power_mw)}"
        yield f"  would be: {dose(select(would, would['output'] == output), power_mw)}"


class _Pending:
    """The rows of a table that have not been compared yet."""

    def __init__(self, name: str) -> None:
        self._rows = as_table(name, [])

    def take(self, more: Table, until: float) -> Table:
        """Those before that sample, in order of time and then of rule."""
        rows = joined([self._rows, more])
        rows = select(rows, np.lexsort((rows.get("rule", rows["at"]), rows["at"])))
        self._rows = select(rows, rows["at"] >= until)
        return select(rows, rows["at"] < until)


def _only(table: Table, columns: Sequence[str]) -> Table:
    return {column: table[column] for column in columns}


def _first(logged: Table, replayed: Table, rate: int) -> Iterator[str]:
    lengths = len(logged["at"]), len(replayed["at"])
    if lengths[0] != lengths[1]:
        last_s = max(each["at"].max(initial=0) for each in (logged, replayed)) / rate
        yield "in the hour up to {:.3f} s, {} were logged, and {} replayed".format(last_s, *lengths)
    found, both = [], joined([logged, replayed])  # which makes their latents equally wide
    for column in both.keys() - TIMINGS:
        then, now = (side[: min(lengths)] for side in np.split(both[column], lengths[:1]))
        close = then.dtype.kind == "f"
        same = np.isclose(then, now, 0, TOLERANCE, equal_nan=True) if close else then == now
        if not same.all():
            row = np.argwhere(~same)[0]
            found.append((row[0], column, then[tuple(row)], now[tuple(row)]))
    if found:
        row, column, was, is_now = min(found, key=lambda each: each[:2])
        yield f"at {logged['at'][row] / rate:.3f} s, `{column}` was {was} and replays as {is_now}"


def _unmatched(these_s: np.ndarray, those_s: np.ndarray) -> int:
    low = np.searchsorted(those_s, these_s - SAME_MOMENT_S)
    return int((low == np.searchsorted(those_s, these_s + SAME_MOMENT_S)).sum())
