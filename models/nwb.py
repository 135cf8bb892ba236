"""A session as one NWB file.

pynwb lays the file out, and its datasets are then filled an hour at a time.
"""

import shutil
import uuid
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, time
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from ndx_sound import AcousticWaveformSeries
from pynwb import NWBHDF5IO, H5DataIO, NWBFile
from pynwb.core import ElementIdentifiers, VectorData
from pynwb.epoch import TimeIntervals
from pynwb.file import Subject

from rig.errors import SongrigError
from rig.newfile import new_file
from rig.session.events import Table
from rig.session.export.hours import Hour, Say, counted, latent_width
from rig.session.header import KIND_NOTICES
from rig.session.reader import Session
from rig.session.sealed import CHUNK, PACKED
from rig.session.timeline import Timeline
from rig.units import FULL_SCALE
from rig.work.bar import bar

from .nwb_tables import COLUMNS, TABLES, intervals

NO_DATE = datetime(1970, 1, 1, tzinfo=UTC)
"""NWB requires a start. This stands for one that is not known, and the file's notes say so."""

_BIRDS = "http://purl.obolibrary.org/obo/NCBITaxon_8782"  # Aves: a session names no species
_ROWS_A_CHUNK = 1024
_SPARE_BYTES = 2**24


def to_nwb(session: Session, out: Path, say: Say = lambda line: None) -> str:
    if out.is_dir():
        out = out / f"{session.name}.nwb"
    with new_file(out) as draft:
        # HDF5 does not survive a full disk, so it is not let near one.
        needed = sum(file.stat().st_size for file in session.path.glob("*.*")) * 1.2 + _SPARE_BYTES
        if shutil.disk_usage(out.parent).free < needed:
            raise SongrigError(f"{out} may need {needed / 1e9:.2f} GB, and the disk has less")
        timeline = Timeline.of(session.events("anchors"), session.rate)
        hours = Hour.each_of(session)
        width = latent_width(hours, say)
        nwb, takes = _described(session, timeline), list(_takes(session, timeline))
        for series, _, _ in takes:
            nwb.add_acquisition(series)
        for name in TABLES:
            hourly = (intervals(name, hour, timeline, width) for hour in hours)
            if example := next((rows for rows in hourly if len(rows["start_time"])), None):
                nwb.add_time_intervals(_laid_out(name, example))
        with NWBHDF5IO(file=h5py.File(draft, "w-"), mode="w") as io:
            io.write(nwb)
        with h5py.File(draft, "r+") as file:
            _fill_audio(file, session, takes, say)
            for name, group in file.get("intervals", {}).items():
                for hour in counted(f"Writing {name}", hours, say):
                    _append(group, intervals(name, hour, timeline, width))
    return "" if timeline.started else f"Its time is not known, so it starts on {NO_DATE:%Y-%m-%d}."


def _described(session: Session, timeline: Timeline) -> NWBFile:
    header, hatch = session.header, session.hatch
    started = timeline.started or NO_DATE
    age: dict[str, Any] = {"age": "P0D/"}  # any
    if hatch:
        age = {"date_of_birth": datetime.combine(hatch, time(), started.tzinfo)}
        if timeline.started and hatch <= started.date():
            age["age"] = f"P{(started.date() - hatch).days}D"
    notes = [
        "Syllables and scores are a model's, as they were logged during the session.",
        KIND_NOTICES[header.kind],
        f"The session's time is not known: {NO_DATE:%Y-%m-%d} only stands in for it."
        * (not timeline.started),
    ]
    return NWBFile(
        session_description=f"Song recorded by songrig, under the protocol {header.protocol_name}",
        identifier=str(uuid.uuid4()),
        experiment_description=header.protocol_name,
        session_id=session.name,
        session_start_time=started,
        notes=" ".join(filter(None, notes)),
        protocol=header.protocol,
        data_collection=header.box,
        keywords=["birdsong"],
        was_generated_by=[list(pair) for pair in header.versions.items()],
        subject=Subject(
            subject_id=header.bird or "unknown",
            description="The bird in the box. Species and sex were not recorded.",
            species=_BIRDS,
            sex="U",
            **age,
        ),
    )


def _takes(session: Session, timeline: Timeline) -> Iterator[tuple[Any, int, int]]:
    """A series for each take, with its first sample and its stop."""
    edges = [*timeline.starts.tolist(), session.length]
    for n, source in enumerate(timeline.sources):
        if length := edges[n + 1] - edges[n]:
            undated = " Its time is not known, so it is put straight after what came before."
            series = AcousticWaveformSeries(
                name=f"audio_{n:05}",
                description=f"From {source}.{undated * (not timeline.dated[n])}",
                data=H5DataIO(
                    shape=(length,), dtype=np.dtype("<i2"), chunks=(min(CHUNK, length),), **PACKED
                ),
                conversion=1 / FULL_SCALE,
                starting_time=float(timeline.starts_s[n]),
                rate=float(session.rate),
            )
            yield series, edges[n], edges[n + 1]


def _fill_audio(
    file: h5py.File, session: Session, takes: Sequence[tuple[Any, int, int]], say: Say
) -> None:
    with bar("Writing audio", session.length, say) as advance:
        for series, start, stop in takes:
            data, done = file["acquisition"][series.name]["data"], 0
            for block in session.blocks(start, stop):
                data[done : done + len(block)] = block
                done += len(block)
                advance(len(block))


def _laid_out(name: str, example: Table) -> TimeIntervals:
    def growing(values: np.ndarray) -> H5DataIO:
        row = values.shape[1:]
        shapes = {"maxshape": (None, *row), "chunks": (_ROWS_A_CHUNK, *row)}
        return H5DataIO(_storable(values[:1]), **shapes, **PACKED)

    columns = [
        VectorData(name=key, description=COLUMNS[key], data=growing(values))
        for key, values in example.items()
    ]
    ids = ElementIdentifiers(name="id", data=growing(np.array([-1])))
    return TimeIntervals(name=name, description=TABLES[name], columns=columns, id=ids)


def _append(group: h5py.Group, rows: Table) -> None:
    """The first row takes the place of the example, whose id is -1."""
    first = int(group["id"][-1]) + 1
    if count := len(rows["start_time"]):
        for key, values in (rows | {"id": first + np.arange(count)}).items():
            group[key].resize(first + count, axis=0)
            group[key][first:] = _storable(values)


def _storable(values: np.ndarray) -> Any:
    return values.tolist() if values.dtype.kind == "U" else values
