"""Hearing a study's recordings and sessions, and marking what was done to each rendition."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd

from rig.audio.source import Source
from rig.ear.bundle import Bundle
from rig.errors import SongrigError
from rig.inputs import bird_of, once, open_all, other_channels, spoiled
from rig.scoring import scored
from rig.session import provenance, tables
from rig.session.copies import without_copied_recordings
from rig.session.events import Table, joined, select
from rig.session.reader import Session
from rig.session.stretch import PREMOTOR_S, Stretch, sessions_of
from rig.work.workers import Workers

from ..one_bird import song_of
from .decisions import read_decisions, with_distinct_names
from .selection import noise_in_audio, surplus_escapes
from .study import LeftOut, Study, ages_at, seen_by

_LIGHTS = ("off", "partial", "on")
_WANTED = ("onset_s", "offset_s", "time", "bout", "cut", "noise")
_ANSWERS = ("syllable", "predicted_age", "latent")
_ROWS_AT_ONCE = 20_000
_WHOLLY = 1 - 1e-6
_UNUSABLE = {  # A sound counts under the first that applies.
    "noise": "our own sound covered them",
    "unknown": "they may have been lit, in a session that a rehearsal knows only at second hand",
    "damaged": "a dropout or clipping damaged them",
    "exported": "they were lit or damaged in the session that their file was exported from",
    "cut": "the audio began or broke off inside them",
    "other": "they are calls, or of no known type",
    "surplus": "stimuli spoiled the hits, so only as large a share of the escapes is kept, or else "
    "the rule's own selection would pass for a change in his song",
}


def load(
    bundle: Bundle,
    inputs: Sequence[Path],
    channel: int = 0,
    say: Callable[[str], None] = lambda line: None,
    slurm: bool = False,
    names: Sequence[str] = (),
) -> Study:
    notices = []

    def tell(notice: str) -> None:
        say(notice)
        notices.append(notice)

    def skip(why: str) -> None:
        tell(f"Skipped {why}")

    workers = Workers(say, slurm)
    given = song_of(open_all(inputs, channel, skip, say), names, tell)
    sources = once(given, skip)
    bird = bird_of(sources, bundle.manifest.bird, bundle.path, names)
    sources = without_copied_recordings(sources, skip)
    # A recording outranks a rehearsal's audio, but has no logged scores to put in its place.
    logged = [each for each in given if isinstance(each, Stretch)]
    logged = [each for each in once(logged, lambda why: None) if isinstance(each, Stretch)]
    sessions = sessions_of(logged)
    for notice in [*provenance.notices(sessions), *_unfinished(sessions), *bundle.age_warnings()]:
        tell(notice)
    hatch = bundle.hatch or next((each.hatch for each in sessions if each.hatch), None)
    for session in sessions:
        if session.hatch not in (None, hatch):
            raise SongrigError(
                f"{session.path}: its bird hatched on {session.hatch}, not on {hatch}; "
                "analyse one bird at a time"
            )
    first = min((each.started.date() for each in sources if each.started), default=date.min)
    origin = hatch or first
    if sources[0].started and first < origin:
        raise SongrigError(f"{sources[0].path}: recorded on {first}, before he hatched on {hatch}")

    say("Scoring...")
    reasons = Counter[str]()
    parts = [
        _song(table, bundle, origin, reasons)
        for table in _treated(scored(bundle, sources, None, skip, workers))
    ]
    song = joined(parts)
    del parts
    if not len(song["bout"]):
        say(f"None of his syllables was heard.{other_channels(sources)}")
    latents = song.pop("latent")
    song["bout"] = np.unique(song["bout"], return_inverse=True)[1]
    renditions = pd.DataFrame(song)
    for column, names in (("syllable", sorted(bundle.syllables)), ("light", _LIGHTS)):
        named = pd.Categorical.from_codes(song[column], names)
        renditions[column] = named.remove_unused_categories()
    renditions["place_s"] -= renditions.groupby("bout")["place_s"].transform("min")
    renditions["seen"] = seen_by(bundle, renditions["age"].to_numpy())
    heard = len(renditions) + reasons.total()
    decisions = with_distinct_names(read_decisions(logged, origin, say), renditions)
    return Study(
        renditions,
        latents,
        origin,
        bool(hatch),
        decisions,
        _inputs(sources, sessions, bird),
        notices,
        [LeftOut("sounds", reasons[key], heard, why) for key, why in _UNUSABLE.items()],
    )


def _unfinished(sessions: Sequence[Session]) -> Iterator[str]:
    for session in sessions:
        if not len(session.parts[-1].table("end")["at"]):
            yield (
                f"{session.name} has no end: it is still running, it crashed, or it is a copy made "
                f"in mid-run. Only its first {session.duration_s:,.0f} s are here."
            )


def _inputs(sources: Sequence[Source], sessions: Sequence[Session], bird: str) -> pd.DataFrame:
    seconds: dict[tuple[str, str], float] = {(str(s.path), s.header.kind): 0 for s in sessions}
    files = f"{sum(not isinstance(each, Stretch) for each in sources):,} files", "recordings"
    for each in sources:
        key = (str(each.path), each.session.header.kind) if isinstance(each, Stretch) else files
        seconds[key] = seconds.get(key, 0) + each.duration_s
    rows = [(*key, bird, duration_s) for key, duration_s in seconds.items()]
    return pd.DataFrame(rows, columns=["source", "kind", "bird", "duration_s"])


def _treated(heard: Iterator[tuple[Source, Table]]) -> Iterator[Table]:
    """The renditions and what was done to them, some thousands at a time, with bouts numbered on
    from one file or session to the next. A session may be in many thousands of stretches."""
    bouts = first = 0
    path = None
    for session, run in groupby(heard, lambda pair: getattr(pair[0], "session", None)):
        treat = _Treatments(session).of if session else _untreated
        held, rows = [], 0
        for source, table in run:
            if source.path != path:
                path, first = source.path, bouts
            table["bout"] += first
            bouts = table["bout"].max(initial=bouts - 1) + 1
            spans = np.column_stack([table["onset_s"], table["offset_s"]])
            noted = np.reshape([] if session else spoiled(source), (-1, 2))
            exported = tables.share_under(spans, noted) > 0
            held.append({key: table[key] for key in _WANTED + _ANSWERS} | {"exported": exported})
            rows += len(table["bout"]) + 1
            if rows >= _ROWS_AT_ONCE:
                yield (whole := joined(held)) | treat(whole)
                held, rows = [], 0
        if held:
            yield (whole := joined(held)) | treat(whole)


def _untreated(table: Table) -> Table:
    none = np.zeros(len(table["bout"]), bool)
    flags = dict.fromkeys(("unknown", "damaged", "surplus", "catch"), none)
    return flags | {"light": none.astype(np.int8)}


class _Treatments:
    """When light was on the bird, when it would have been, and when the audio is no use."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._unusable = {
            "unknown": provenance.unknown(session),
            "noise": noise_in_audio(session),
            "damaged": tables.damage(session),
            "surplus": surplus_escapes(session),
        }
        self._lit = tables.given(session, light=True) / session.rate
        self._withheld = _withheld(session) / session.rate

    def of(self, table: Table) -> Table:
        spans, rate = np.column_stack([table["onset_s"], table["offset_s"]]), self._session.rate
        lit = tables.share_under(spans - PREMOTOR_S, self._lit)
        under = {
            key: tables.share_under(spans, at / rate) > 0 for key, at in self._unusable.items()
        }
        return under | {
            "noise": under["noise"] | table["noise"],  # one that our sound cut short ends before it
            "time": self._session.times(np.rint(spans[:, 0] * rate).astype(int)),
            "light": (lit > 1 - _WHOLLY).astype(np.int8) + (lit > _WHOLLY),
            "catch": tables.share_under(spans - PREMOTOR_S, self._withheld) > _WHOLLY,
        }


def _withheld(session: Session) -> tables.Spans:
    """When light would have been on the bird, but for a catch."""
    if not session.header.reached_bird:
        return provenance.inherited(session, _withheld)
    stimuli, decisions = (pd.DataFrame(t(session)) for t in (tables.stimuli, tables.decisions))
    lights = stimuli[stimuli["light"] & (stimuli["status"] == "delivered")]
    usual = lights[["start_s", "end_s"]].sub(lights["due_s"], axis=0).groupby(lights["rule"])
    catches = decisions[decisions["outcome"] == "catch"]
    catches = catches.join(usual.median(), on="rule", how="inner")
    seconds = catches[["start_s", "end_s"]].add(catches["due_s"], axis=0).to_numpy(float)
    return np.asarray(np.rint(seconds * session.rate), np.int64)


def _song(table: Table, bundle: Bundle, origin: date, reasons: Counter[str]) -> Table:
    """The usable renditions. The others are added to `reasons`."""
    flags = table | {"other": ~np.isin(table["syllable"], bundle.syllables)}
    usable = np.ones(len(table["cut"]), bool)
    for key in _UNUSABLE:
        reasons[key] += int((usable & flags[key]).sum())
        usable &= ~flags[key]
    table = select(table, usable)
    return {
        "syllable": np.searchsorted(sorted(bundle.syllables), table["syllable"]).astype(np.int16),
        **{key: table[key] for key in ("predicted_age", "light", "catch", "bout", "latent")},
        "age": ages_at(table["time"], origin),
        "place_s": table["onset_s"],
    }
