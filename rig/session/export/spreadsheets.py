"""A session's tables as CSV files."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from rig.csvfile import write_csv
from rig.session import tables
from rig.session.events import Table
from rig.session.export.folder import whole_folder
from rig.session.export.hours import Hour, Say, counted, latent_width
from rig.session.reader import Session


def to_csv(session: Session, out: Path, say: Say = lambda line: None) -> None:
    with whole_folder(out) as folder:
        hours = Hour.each_of(session)
        makers: dict[str, Callable[[Hour], Table]] = {
            "renditions": partial(_renditions, latent_width(hours, say)),
            "decisions": Hour.decisions,
            "stimuli": Hour.stimuli,
            **{name: partial(_logged, name) for name in ("timing", "sync", "anchors", "requests")},
        }
        for name, make in makers.items():
            write_csv(folder / f"{name}.csv", map(make, counted(f"Writing {name}", hours, say)))
        write_csv(folder / "faults.csv", [tables.faults(session)])


def _renditions(width: int, hour: Hour) -> Table:
    latents = {f"latent_{n}": column for n, column in enumerate(hour.latents(width).T)}
    return tables.renditions(hour) | latents


def _logged(name: str, hour: Hour) -> Table:
    logged = dict(hour.logged(name))
    if name == "requests":  # A change of model carries whole percentile windows.
        logged["text"] = np.where(logged["kind"] == "model", "", logged["text"])
    return {"time_s": logged.pop("at") / hour.rate} | logged
