"""A session's tables as people want them: in seconds and days, with what follows from the log.

Each is a dict of arrays, which `pandas.DataFrame` takes as it is.
"""

from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rig.outputs.stimulus import GIVEN
from rig.session import provenance
from rig.session.covered import as_known, named_as_hit, named_early
from rig.session.events import Table, as_table, joined, select
from rig.session.reader import Session

Spans = NDArray[np.int64]
"""Rows of start and stop, in samples."""


def rendition_columns(
    logged: Table, rate: int, file: str, times: NDArray[np.datetime64], hatch: date | None
) -> Table:
    """The columns that `score` and a session share. `times` are those of the onsets."""
    return {
        "file": np.full(len(times), file),
        "onset_s": logged["onset"] / rate,
        "offset_s": logged["offset"] / rate,
        "syllable": logged["syllable"],
        "predicted_age": logged["predicted_age"],
        "age": (times - np.datetime64(hatch, "us")) / np.timedelta64(1, "D"),
        "decided_s": logged["at"] / rate,
        "early_s": _seconds(logged["early_at"], rate),
        "early_syllable": logged["early_syllable"],
        "early_age": logged["early_age"],
        "loudness_db": logged["loudness_db"],
        "distance": logged["distance"],
        "bout": logged["bout"],
        "time": times,
        "cut": logged["cut"],
        "bundle": logged["bundle"],
    }


def renditions(session: Session) -> Table:
    logged = sounds(session, *as_table("renditions", []).keys() - {"latent"})
    spans = np.column_stack([logged["onset"], logged["offset"]])
    times = session.times(logged["onset"])
    lit = share_under(spans, given(session, light=True))
    return rendition_columns(logged, session.rate, session.name, times, session.hatch) | {
        "lit": np.where(share_under(spans, provenance.unknown(session)) > 0, np.nan, lit),
        "noise": logged["masked"] | (share_under(spans, given(session, light=False)) > 0),
        "damaged": share_under(spans, damage(session)) > 0,
    }


def latents(session: Session) -> NDArray[np.float32]:
    """A row for each row of `renditions`."""
    return sounds(session, "latent")["latent"]


def sounds(session: Session, *columns: str) -> Table:
    """The rows of `renditions` on the sample clock: `onset`, `offset`, `syllable`, `masked` and
    these logged columns. `rig.session.covered` says how they differ from the log."""
    needed = ("at", "onset", "offset", "syllable", "masked", "early_syllable")
    logged = session.table("renditions", *{*needed, *columns})
    if logged["masked"].any():
        logged = named_as_hit(named_early(logged), hits(session))
    # An hour of an export sees its neighbour's masks too, and must not give them rows again.
    own = getattr(session, "start", 0), getattr(session, "stop", session.length)
    return as_known(logged, heard_masks(session), session.rate, own)


def hits(session: Session) -> Table:
    """The `onset` and `syllable` of each rendition that earned a hit."""
    logged = session.table("decisions", "outcome", "onset", "syllable")
    return select(logged, (logged.pop("outcome") == "hit") & (logged["onset"] >= 0))


def heard_masks(session: Session) -> Spans:
    """When the ear had our own sound in it, real or virtual, up to the end of each recording."""
    logged = joined([session.table(name, "start", "stop") for name in ("masks", "virtual_sounds")])
    anchors = session.table("anchors", "at", "broken")
    ends = np.append(anchors["at"][anchors["broken"]], session.length)
    end = ends[np.searchsorted(ends[:-1], logged["start"], "right")]
    spans = np.column_stack([logged["start"], np.minimum(logged["stop"], end)])
    return spans[spans[:, 0] < spans[:, 1]]


def decisions(session: Session) -> Table:
    logged = session.table("decisions")
    logged = select(logged, np.argsort(logged["at"], kind="stable"))
    return {
        "time_s": logged["at"] / session.rate,
        **{key: logged[key] for key in ("rule", "bout", "outcome", "score", "threshold")},
        "syllable": logged["syllable"],
        "onset_s": _seconds(logged["onset"], session.rate),
        "due_s": logged["due"] / session.rate,
    }


def stimuli(session: Session) -> Table:
    logged, rate = last_word(session.table("stimuli")), session.rate
    lasted_ms = (logged["end"] - logged["start"]) * 1000 / rate + logged["lost_ms"]
    ordered_ms = logged["duration_ms"]
    return {
        "output": logged["output"],
        "start_s": logged["start"] / rate,
        "duration_ms": np.where(
            logged["status"] == "cut", np.fmin(lasted_ms, ordered_ms), ordered_ms
        ),
        "status": logged["status"],
        "end_s": logged["end"] / rate,
        "due_s": logged["due"] / rate,
        **{key: logged[key] for key in ("rule", "pulses", "period_ms", "light", "reason")},
        "virtual": np.full(len(ordered_ms), session.header.dry),
        "reached_bird": np.full(len(ordered_ms), session.header.reached_bird),
    }


def faults(session: Session) -> Table:
    """Each fault, from its beginning to its end; NaN for one that outlasted the session."""
    logged = session.table("faults")
    ends = np.full(len(logged["at"]), np.nan)
    for source in set(logged["source"]):
        rows = np.flatnonzero(logged["source"] == source)
        ends[rows[:-1]] = logged["at"][rows[1:]]
    table = {
        "start_s": logged["at"] / session.rate,
        "end_s": ends / session.rate,
        "time": session.times(logged["at"]),
        "source": logged["source"],
        "message": logged["message"],
        "damages": logged["damages"],
    }
    return select(table, logged["message"] != "")


def last_word(logged: Table) -> Table:
    """One row for each stimulus: the last that was logged of it."""
    _, from_end = np.unique(logged["id"][::-1], return_index=True)
    return select(logged, len(logged["id"]) - 1 - from_end)


def given(session: Session, light: bool) -> Spans:
    """When light or sound was on the bird. A train counts from its first edge to its last."""
    if session.header.reached_bird:
        return _spans(_given(session), light)
    return provenance.inherited(session, lambda original: given(original, light))


def damage(session: Session) -> Spans:
    """Dropouts, and the times when the microphone was at fault."""
    at = session.table("dropouts")["at"]
    table = faults(session)
    seconds = np.column_stack([table["start_s"], np.fmin(table["end_s"], session.duration_s)])
    samples = np.rint(seconds[table["damages"]] * session.rate).astype(np.int64)
    inherited = provenance.inherited(session, damage)
    return np.concatenate([np.column_stack([at - 1, at + 1]), samples, inherited])


def share_under(spans: NDArray[Any], covers: NDArray[Any]) -> NDArray[np.float64]:
    """For each span, the share of it that lies under any of the covers."""
    if not len(covers):
        return np.zeros(len(spans))
    covers = covers[np.argsort(covers[:, 0])]
    stops = np.maximum.accumulate(covers[:, 1])
    starts = np.maximum(covers[:, 0], np.concatenate([covers[:1, 0], stops[:-1]]))
    # Both ends of a gap get the very same total, so that rounding puts nothing in it under cover.
    totals = np.repeat(np.cumsum(np.append(0, stops - starts)), 2)[1:-1]
    covered = np.interp(spans, np.column_stack([starts, stops]).ravel(), totals)
    return np.asarray((covered[:, 1] - covered[:, 0]) / (spans[:, 1] - spans[:, 0]))


def _given(session: Session) -> Table:
    logged = last_word(session.table("stimuli", "id", "status", "light", "start", "end"))
    return select(logged, np.isin(logged["status"], GIVEN))


def _spans(stimuli: Table, light: bool) -> Spans:
    wanted = select(stimuli, stimuli["light"] == light)
    return np.column_stack([wanted["start"], wanted["end"]])


def _seconds(samples: NDArray[np.int64], rate: int) -> NDArray[np.float64]:
    return np.where(samples < 0, np.nan, samples / rate)
