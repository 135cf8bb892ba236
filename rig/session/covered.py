"""What is known of the song where our own sound was over it.

The ear reports one long sound there, which may run on through several syllables and which its
model scores as if it were song. Tables show only what is known: the sound up to where ours began,
under the name that it had by then, and after that a stretch named `unknown`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rig.ear.heard import EARLIEST_MS, OTHER
from rig.protocol.pattern import UNKNOWN
from rig.session.events import Table, joined, select
from rig.units import to_samples

_NO_EARLY_ANSWER = {"early_at": -1, "early_syllable": "", "early_age": np.nan}


def as_known(
    logged: Table, masks: NDArray[np.int64], rate: int, within: tuple[float, float] = (0, np.inf)
) -> Table:
    """Logged renditions, with each masked one split where the mask began.

    `masks` has a row of start and stop for each. One in which the ear reported no sound gets a row
    too, if it begins `within` these samples. The name before the mask is taken from `syllable`:
    see `named_early`.
    """
    if not (len(masks) or logged["masked"].any()):
        return logged
    masks = masks[np.argsort(masks[:, 0])]
    masked = select(logged, logged["masked"])
    masked |= {key: np.full_like(masked[key], np.nan) for key in _measures(logged) - {"early_age"}}
    covered = np.maximum(masked["onset"], _first_start(masks, masked["onset"]))
    # The ear's frames can reach a little into a mask that the sound itself does not.
    covered = np.minimum(covered, masked["offset"])
    named = masked["syllable"] != OTHER
    begun = covered - masked["onset"] >= np.where(named, 1, to_samples(EARLIEST_MS, rate))
    heads = select(masked | {"offset": covered}, begun)
    rest = masked | {"onset": np.where(begun, covered, masked["onset"])}
    rest = select(rest, rest["onset"] < rest["offset"])

    sounds = np.column_stack([logged["onset"], logged["offset"]])
    silent = masks[_first_start(sounds, masks[:, 0]) >= masks[:, 1]]
    silent = silent[(silent[:, 0] >= within[0]) & (silent[:, 0] < within[1])]
    unknown = joined([rest, _rows_for(silent, logged)])
    blank = _NO_EARLY_ANSWER | {"syllable": UNKNOWN}
    unknown |= {key: np.full(len(unknown["onset"]), blank[key]) for key in blank if key in logged}
    known = joined([select(logged, ~logged["masked"]), heads, unknown])
    return select(known, np.argsort(known["onset"], kind="stable"))


def named_early(logged: Table) -> Table:
    """With each masked rendition under the name that it had before the mask."""
    early = np.where(logged["early_syllable"] == "", OTHER, logged["early_syllable"])
    return logged | {"syllable": np.where(logged["masked"], early, logged["syllable"])}


def named_as_hit(logged: Table, hits: Table) -> Table:
    """With each masked rendition that earned a hit under the name that earned it.

    That need not be the first of its early names. `hits` has `onset` and `syllable`.
    """
    if not len(hits["onset"]):
        return logged
    hits = select(hits, np.argsort(hits["onset"], kind="stable"))
    row = np.searchsorted(hits["onset"], logged["onset"], "right") - 1
    earned = logged["masked"] & (hits["onset"][row] == logged["onset"])
    return logged | {"syllable": np.where(earned, hits["syllable"][row], logged["syllable"])}


def _measures(logged: Table) -> set[str]:
    return {key for key, column in logged.items() if column.dtype.kind == "f"}


def _first_start(spans: NDArray[np.int64], moments: NDArray[np.int64]) -> NDArray[np.int64]:
    """The start of the first span that is not over at each moment. Spans are in order of start."""
    first = np.searchsorted(np.maximum.accumulate(spans[:, 1]), moments, "right")
    return np.append(spans[:, 0], np.iinfo(np.int64).max)[first]


def _rows_for(masks: NDArray[np.int64], logged: Table) -> Table:
    """Each is in the bout of the sound before it, or else of the first."""
    rows: dict[str, NDArray[Any]] = {
        key: np.zeros((len(masks), *column.shape[1:]), column.dtype)
        for key, column in logged.items()
    }
    for key in _measures(logged):
        rows[key].fill(np.nan)
    if len(logged["onset"]):
        before = np.maximum(np.searchsorted(logged["onset"], masks[:, 0]) - 1, 0)
        rows |= {key: logged[key][before] for key in ("bout", "bundle") if key in logged}
    rows["masked"].fill(True)
    edges = {"onset": masks[:, 0], "offset": masks[:, 1], "at": masks[:, 1]}
    return {key: edges.get(key, column) for key, column in rows.items()}
