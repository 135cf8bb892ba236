"""What the pages show, as values for JSON."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from rig.ear.heard import OTHER
from rig.errors import SongrigError
from rig.monitor import sonogram
from rig.monitor.aviary import Aviary, Resident
from rig.monitor.day import Day
from rig.session.down import boxes_down
from rig.session.events import Table, select
from rig.session.header import KIND_NOTICES
from rig.session.summary import hit_rate

News = dict[str, Any]
MAX_DOTS = 600
MAX_HAPPENINGS = 200


class Desk:
    """For one thread at a time, but for `folder`."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._aviary = Aviary(folders)
        self._folders = [str(folder) for folder in folders]
        self._residents: dict[str, Resident] = {}

    def overview(self) -> News:
        self._look()
        birds = [_row(resident)[0] for resident in self._residents.values()]
        unreadable = list(self._aviary.unreadable.values())
        down = [note for folder in self._folders for note in boxes_down(Path(folder))]
        return {"folders": self._folders, "birds": birds, "unreadable": unreadable, "down": down}

    def bird(self, key: str) -> News:
        self._look()
        row, day = _row(self._resident(key))
        if not day:
            return row | {"charts": [], "happenings": []}
        happenings = day.happenings()[-MAX_HAPPENINGS:]
        return row | {"charts": list(_charts(day)), "happenings": happenings}

    def song(self, key: str, after: int) -> News:
        session = self._resident(key).latest
        session.catch_up()
        return sonogram.news(session, after)

    def folder(self, key: str) -> Path:
        """Of his latest session. It reads nothing, so an order never waits for a refresh."""
        return self._resident(key).latest.folder

    def _look(self) -> None:
        self._residents = {resident.key: resident for resident in self._aviary.residents()}

    def _resident(self, key: str) -> Resident:
        if not (resident := self._residents.get(key)):
            raise SongrigError("this bird is no longer among the sessions; see the overview")
        return resident


def _row(resident: Resident) -> tuple[News, Day | None]:
    session, header = resident.latest, resident.latest.header
    row: News = {
        "key": resident.key,
        "name": resident.name,
        "box": header.box_name,
        "protocol": header.protocol_name,
        "session": session.folder.name,
        "live": header.live,
        "dry": header.dry,
        "kind": header.kind,
        "notice": KIND_NOTICES[header.kind],
    }
    try:
        now_s = resident.now_s()
        day = Day.of(resident, now_s) if now_s is not None else None
        state = session.state()
        standing = session.faults() if state != "stopped" else []
        faults = {fault["source"]: fault["message"] for fault in standing}
        row |= {
            "state": state,
            "now_s": now_s,
            "disarmed": bool(faults.pop("operator", "")),
            "alarms": [f"{source}: {text.splitlines()[0]}" for source, text in faults.items()],
            "disk_gb": shutil.disk_usage(session.folder).free / 1e9,
            "today": _tallies(day) if day else None,
        }
    except (SongrigError, OSError) as error:  # The other birds are still to be seen.
        return row | {"state": "unreadable", "alarms": [str(error)]}, None
    if day:
        for each in resident.sessions:
            each.forget_before(day.start_s)
    return row, day


def _tallies(day: Day) -> News:
    return {
        "date": day.date and day.date.isoformat(),
        "age": day.age,
        "songs": len(day.songs_s()),
        "rules": [
            {"name": name, "hits": counts["hit"], "rate": hit_rate(counts)}
            for name, counts in day.outcomes().items()
        ],
        "lights": [asdict(exposure) for exposure in day.exposures()],
        "dropped": int(np.isin(day.stimuli()["status"], ("late", "limit", "fault")).sum()),
        "latency_ms": day.latency_ms(),
        "faults": sum(row["kind"] == "fault" for row in day.happenings()),
    }


def _charts(day: Day) -> Iterator[News]:
    """Each rule's scores and thresholds; and predicted age, even if no rule goes by it."""
    rules = {r.name: r.score for each in day.treated for r in each.session.protocol.rules}
    decisions = day.table("decisions", "rule", "syllable", "score", "threshold", "outcome")
    for name, score in rules.items():
        if score:
            series = _series(select(decisions, decisions["rule"] == name))
            yield {"score": score, "rule": name, "series": series}
    if "predicted_age" not in rules.values():
        sounds = day.table("renditions", "syllable", "predicted_age", "masked")
        sounds = select(sounds, ~sounds.pop("masked") & (sounds["syllable"] != OTHER))
        sounds["score"] = sounds.pop("predicted_age")
        yield {"score": "predicted_age", "rule": None, "series": _series(sounds)}


def _series(scored: Table) -> list[News]:
    scored = select(scored, np.isfinite(scored["score"]))
    syllables, series = scored.pop("syllable"), []
    scored.pop("rule", None)
    for name in np.unique(syllables).tolist():
        rows = np.flatnonzero(syllables == name)
        # A power of two, so that the dots that are shown stay the same from one look to the next.
        step = 1 << ((len(rows) - 1) // MAX_DOTS).bit_length()
        dots = sonogram.listed(select(scored, rows[::step]))
        series.append({"syllable": name, "count": len(rows), "dots": dots})
    return series
