"""What the analyses found, and what they could not do."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from rig.csvfile import write_csv
from rig.work.bar import bar

from .intervals import Estimate, average
from .study import LeftOut, Study, TooLittle

Found = TypeVar("Found")

ALL = "(all)"
"""In place of a syllable's name: the mean over syllables."""
INPUTS = "inputs"
"""In place of an analysis's name: what concerns all of them."""
UNDATED = "their time is not known"

COLUMNS = {
    "effects": "analysis measure syllable estimate low high p count basis",
    "predicted_age": "syllable age hour renditions predicted_age date",
    "predicted_age_days": "syllable age renditions predicted_age low high date",
    "shuffles": "model syllable song renditions loss overall_loss overall_p "
    "within_day_loss within_day_p",
    "overnight": "syllable age percentile shift_days bins date",
    "entropy": "syllable age hour entropy components window_h date",
    "fixed_entropy": "syllable age percentile shift_days simulation date",
    "light": "syllable on partial off catch",
    "treatment": "syllable age hour treated renditions error_days date",
    "scores": "rule score syllable age renditions mean low high date",
    "notes": "analysis note",
    "inputs": "source kind bird duration_s",
    "left_out": "analysis what count of why",
}


@dataclass(frozen=True)
class Results:
    """Each table of `COLUMNS`, by its name. A table with no rows still has its columns."""

    tables: Mapping[str, pd.DataFrame]

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self.tables[name]

    def write_tables(self, folder: Path) -> None:
        for name, table in self.tables.items():
            columns = {key: table[key].to_numpy() for key in table}
            if "p" in columns:  # which six decimals would round to nothing
                columns["p"] = table["p"].map(lambda p: f"{p:.3g}" if p == p else "").to_numpy()
            write_csv(folder / f"{name}.csv", [columns])


@dataclass
class Findings:
    """Gathers results while the analyses run."""

    say: Callable[[str], None] = lambda line: None
    analysis: str = ""
    _parts: dict[str, list[pd.DataFrame]] = field(default_factory=lambda: defaultdict(list))

    def add(self, name: str, rows: Any, **constants: object) -> None:
        if len(rows := pd.DataFrame(rows)):
            self._parts[name].append(rows.assign(**constants))

    def note(self, text: str) -> None:
        self.say(f"  {text}")
        self.add("notes", [{"analysis": self.analysis, "note": text}])

    def left_out(self, left: LeftOut) -> None:
        if left.count:
            self.say(f"  {left}")
            self.add("left_out", [asdict(left)], analysis=self.analysis)

    def without(
        self, rows: pd.DataFrame, what: str, reasons: Mapping[str, pd.Series]
    ) -> pd.DataFrame:
        """The rows to which no reason applies. Each other is counted under the first that does."""
        kept = pd.Series(True, rows.index)
        for why, applies in reasons.items():
            self.left_out(LeftOut(what, int((kept & applies).sum()), len(rows), why))
            kept &= ~applies
        return rows[kept]

    def dark_and_dated(self, study: Study) -> None:
        """Count what an analysis by age does not look at."""
        song = study.renditions
        reasons = {UNDATED: song["age"].isna(), "they were under light": song["light"] != "off"}
        self.without(song[[]], "renditions", reasons)

    @contextmanager
    def attempt(self, what: str = "Not done") -> Iterator[None]:
        try:
            yield
        except TooLittle as lack:
            self.note(f"{what}: {lack}.")

    def each(
        self, what: str, song: pd.DataFrame, work: Callable[[pd.DataFrame], Found]
    ) -> dict[str, Found]:
        """`work` on each syllable that has the data for it."""
        found, lacking = {}, defaultdict[str, dict[str, int]](dict)
        with bar(f"{self.analysis.capitalize()}, {what}", len(song), self.say) as advance:
            for syllable, rows in song.groupby("syllable", observed=True):
                try:
                    found[syllable] = work(rows)
                except TooLittle as lack:
                    lacking[str(lack)][syllable] = len(rows)
                advance(len(rows))
        for why, syllables in lacking.items():
            share = f"{sum(syllables.values()):,} of {len(song):,} renditions"
            self.note(f"Too little data for {what} of {', '.join(syllables)} ({share}): {why}.")
        return found

    def effect(
        self, measure: str, song: pd.DataFrame, work: Callable[[pd.DataFrame], Estimate], basis: str
    ) -> dict[str, Estimate]:
        """Estimate and record one measure, for each syllable and for their mean."""
        return self.record(measure, self.each(measure, song, work), basis)

    def record(self, measure: str, found: dict[str, Estimate], basis: str) -> dict[str, Estimate]:
        if len(found) > 1:
            found = found | {ALL: average([*found.values()])}
        rows = [{"syllable": name, "count": e.count, **e.summary()} for name, e in found.items()]
        self.add("effects", rows, analysis=self.analysis, measure=measure, basis=basis)
        return found

    def record_plain(self, measure: str, found: dict[str, float], basis: str) -> None:
        """A measure that has no interval."""
        if len(found) > 1:
            found = found | {ALL: sum(found.values()) / len(found)}
        rows = [{"syllable": name, "estimate": value} for name, value in found.items()]
        self.add("effects", rows, analysis=self.analysis, measure=measure, basis=basis)

    def results(self, study: Study) -> Results:
        tables = {}
        for name, columns in COLUMNS.items():
            table = pd.concat(self._parts[name] or [pd.DataFrame()], ignore_index=True)
            if "age" in table and "date" not in table:
                table["date"] = dates(study, table["age"])
            tables[name] = table.reindex(columns=columns.split())
            if "age" in table and not study.hatched:
                tables[name]["age"] = float("nan")
        return Results(tables)


def dates(study: Study, ages: pd.Series) -> pd.Series:
    return (pd.Timestamp(study.origin) + pd.to_timedelta(ages, "D")).dt.strftime("%Y-%m-%d")
