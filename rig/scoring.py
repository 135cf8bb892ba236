"""Hearing recordings with a bundle, as a table of renditions."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from rig.audio.playlist import mask_spans, masks_of
from rig.audio.source import Source
from rig.ear.bundle import Bundle
from rig.ear.ear import Ear
from rig.ear.heard import Rendition
from rig.ear.segmenter.stream import MEMORY_S, period_s
from rig.errors import SongrigError
from rig.inputs import file_names, start_s
from rig.session.covered import as_known, named_as_hit, named_early
from rig.session.events import Collector, Table, select
from rig.session.reader import Session
from rig.session.stretch import Stretch
from rig.session.tables import hits, rendition_columns
from rig.work.bar import Advance
from rig.work.task import Portion, Task
from rig.work.workers import Workers

PART_S = 7200
_BEYOND_S = 5  # for the last sound of a part to end


def score(
    bundle: Bundle,
    sources: Sequence[Source],
    early_ms: float | None = None,
    latents: bool = False,
    skip: Callable[[str], None] = lambda message: None,
    workers: Workers | None = None,
) -> Iterator[Table]:
    """A table for each source that can be read, in their order; several for a long one."""
    for _, table in scored(bundle, sources, early_ms, skip, workers or Workers()):
        values = table.pop("latent")
        yield table | {f"latent_{n}": each for n, each in enumerate(values.T if latents else ())}


def scored(
    bundle: Bundle,
    sources: Sequence[Source],
    early_ms: float | None,
    skip: Callable[[str], None],
    workers: Workers,
) -> Iterator[tuple[Source, Table]]:
    """The same beside their sources, with the latents as one column, `latent`."""
    times_ms = () if early_ms is None else (float(early_ms),)
    if times_ms:
        Ear(bundle.rate, bundle, early_ms=times_ms)  # a bad time is no fault of each file's
    names, bouts = file_names(sources), Counter[Path]()
    parts = [part for source in sources for part in _parts(source, bundle.rate)]
    task = Task("Scoring", partial(_hear, bundle, times_ms), (bundle.id, times_ms))
    faults, hits_of = [], lru_cache(1)(partial(_hits, bundle))
    for logged, part in zip(workers.each(task, parts), parts, strict=True):
        if isinstance(logged, SongrigError):
            faults.append(str(logged))
            skip(str(logged))
        else:
            logged = _as_known(logged, part, bundle, hits_of)
            logged["bout"] += bouts[part.path]  # a session's bouts are numbered all through it
            bouts[part.path] = int(logged["bout"].max(initial=bouts[part.path] - 1)) + 1
            yield part.source, _placed(logged, bundle, part.source, names[part.path])
    if len(faults) == len(parts):
        raise SongrigError(f"nothing could be scored: {faults[0]}")


def renditions_in(
    source: Source, ear: Ear, advance: Advance = lambda seconds: None
) -> Iterator[Rendition]:
    for mask in masks_of(source, ear.rate, 0):
        ear.mask(mask.start, mask.stop)
    for block in source.blocks(ear.rate):
        yield from (each for each in ear.hear(block) if isinstance(each, Rendition))
        advance(len(block) / ear.rate)
    yield from (each for each in ear.cut() if isinstance(each, Rendition))


@dataclass(frozen=True)
class _Part(Portion):
    """A source is heard whole, for the sounds that begin between two times in it."""

    from_s: float = 0
    until_s: float = math.inf


def _parts(source: Source, rate: int) -> Iterator[_Part]:
    """A microphone's session is weeks without a break, so it is cut up to be shared and resumed.

    Each part begins early enough for the ear to be as it would have been, had it heard all before.
    """
    if not isinstance(source, Stretch) or source.duration_s <= PART_S:
        yield _Part(source)
        return
    each_s, lead_s = (math.ceil(s / period_s(rate)) * period_s(rate) for s in (PART_S, MEMORY_S))
    for cut_s in range(0, math.ceil(source.duration_s), each_s):
        first_s = max(cut_s - lead_s, 0)
        heard = source.part(first_s, cut_s + each_s + _BEYOND_S)
        yield _Part(heard, cut_s - first_s, cut_s + each_s - first_s)


def _hear(bundle: Bundle, early_ms: Sequence[float], part: _Part, advance: Advance) -> Table:
    """What the audio alone decides, and so may be cached. Bout -1 began before the part."""
    collected = Collector()
    collected.add(renditions_in(part.source, Ear(bundle.rate, bundle, early_ms=early_ms), advance))
    logged = collected.table("renditions")
    del logged["bundle"], logged["song_score"], logged["picture_us"], logged["model_us"]
    before = logged["onset"] < part.from_s * bundle.rate
    logged["bout"] -= logged["bout"][before].max(initial=-1) + 1
    return select(logged, ~before & (logged["onset"] < part.until_s * bundle.rate))


def _hits(bundle: Bundle, session: Session) -> Table:
    """A session's hits in order, if their names are this bundle's."""
    logged = hits(session)
    changed = "model" in session.table("requests", "kind")["kind"]
    usable = session.header.bundle == bundle.id and not changed
    return select(logged, np.argsort(logged["onset"], kind="stable")[: None if usable else 0])


def _as_known(
    logged: Table, part: _Part, bundle: Bundle, hits_of: Callable[[Session], Table]
) -> Table:
    source, rate = part.source, bundle.rate
    logged = named_early(logged)
    if isinstance(source, Stretch) and logged["masked"].any():
        earned = hits_of(source.session)
        own = select(earned, np.arange(*earned["onset"].searchsorted([source.start, source.stop])))
        own["onset"] -= source.start
        logged = named_as_hit(logged, own)
    within = part.from_s * rate, part.until_s * rate
    return as_known(logged, mask_spans(source, rate), rate, within)


def _placed(logged: Table, bundle: Bundle, source: Source, name: str) -> Table:
    """With the source's name and time."""
    since = np.rint(logged["onset"] / bundle.rate * 1e6).astype("timedelta64[us]")
    times = np.datetime64(source.started, "us") + since
    logged["bundle"] = np.full(len(times), bundle.id)
    table = rendition_columns(logged, bundle.rate, name, times, bundle.hatch)
    for column in ("onset_s", "offset_s", "decided_s", "early_s"):
        table[column] += start_s(source)
    latents = logged["latent"].reshape(-1, bundle.latent_size)
    return table | {"noise": logged["masked"], "latent": latents}
