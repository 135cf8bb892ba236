"""What a label file holds, for one recording or for many, whichever program wrote it."""

import io
import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from rig.errors import SongrigError

from .annotation import SAME_WITHIN_S, Annotation, Row, Span, checked, merged
from .tables import NotLabels, Table, read_start, read_text, syllable_tier

_SLIPS_AT_MOST = 0.05
_KOUMURA_RATE = 32_000  # of the published set, for when its recordings are absent
_MOST_INTERVALS = 20_000  # crowsetta compares each of a TextGrid's with all the others
_EXPONENT = re.compile(r"(?<![^ \n])\d[\d.]{0,30}e[-+]?\d\d?(?= *$)", re.MULTILINE)


@dataclass(frozen=True)
class Entry:
    """What a file says of one recording."""

    file: Path
    rows: list[Row] = field(default_factory=list)
    stretches: list[Span] | None = None
    in_samples: bool = False

    @property
    def channels(self) -> list[int]:
        return sorted({row.channel for row in self.rows if row.channel is not None})

    def annotation(self, channel: int | None = None, rate: int | None = None) -> Annotation:
        """Without a `channel`, that of the first channel that has labels."""
        per_s = (rate or _KOUMURA_RATE) if self.in_samples else 1
        wanted = (None, min(self.channels, default=None) if channel is None else channel)
        rows = (
            Row(row.place, row.onset / per_s, row.offset / per_s, row.name)
            for row in self.rows
            if row.channel in wanted
        )
        places = checked(self.file, rows)
        spans_s = [(start / per_s, stop / per_s) for start, stop in self.stretches or []]
        stated_s = None if self.stretches is None else merged(spans_s, SAME_WITHIN_S)
        return Annotation(self.file, list(places), stated_s, places=places)


def read_entries(path: Path, may_be_other: bool = False) -> dict[str, Entry]:
    """By the recording's name as the file gives it, which is "" if the file names none."""
    try:
        match path.suffix.lower():
            case ".mat":
                return {"": Entry(path, _not_mat(path))}
            case ".textgrid":
                return {"": _text_grid(path)}
            case ".xml":
                return _koumura(path)
            case ".json":
                table = Table.read_json(path)
            case _:
                table = Table.read(path, may_be_other)
    except OSError as error:
        raise SongrigError(f"{path}: {error.strerror or error}") from error
    return {name: Entry(path, rows) for name, rows in table.by_recording().items()}


@contextmanager
def _parsing(path: Path, kind: str) -> Iterator[None]:
    """The libraries raise errors of many kinds on a damaged file."""
    try:
        yield
    except Exception as error:
        cause = str(error).partition("\n")[0][:100]
        raise SongrigError(f"{path}: is damaged, or no {kind} ({cause})") from error


def _not_mat(path: Path) -> list[Row]:
    from pymatreader import read_mat  # slow to import, and absent from the base install

    wanted = ("onsets", "offsets", "labels")
    with _parsing(path, "MATLAB file"):
        fields = read_mat(path, variable_names=wanted)
    if missing := [name for name in wanted if name not in fields]:
        raise SongrigError(f"{path}: has no '{missing[0]}', so is no .not.mat file")
    with _parsing(path, ".not.mat file"):
        onsets_s, offsets_s = (np.ravel(fields[key]).astype(float) / 1000 for key in wanted[:2])
        names = _characters(fields["labels"], len(onsets_s))
    if not len(onsets_s) == len(offsets_s) == len(names):
        counts = f"{len(onsets_s)} onsets, {len(offsets_s)} offsets and {len(names)} labels"
        raise SongrigError(f"{path}: has {counts}")
    rows = [
        Row(f"sound {i + 1}", float(onsets_s[i]), float(offsets_s[i]), name * (name not in "-0x "))
        for i, name in enumerate(names)
    ]
    # Published sets hold the odd boundary dragged past its partner, which no text editor can mend.
    slips = [row for row in rows if row.offset < row.onset]
    if len(slips) > _SLIPS_AT_MOST * len(rows):
        return rows
    for place, *_ in slips:
        logging.getLogger(__name__).warning("%s, %s: ends before it starts; left out", path, place)
    return [row for row in rows if not row.offset < row.onset]


def _characters(labels: object, sounds: int) -> list[str]:
    """MATLAB holds them as text, as a cell for each, or (once edited) as character codes."""
    if isinstance(labels, str):
        return [labels] if sounds == 1 else list(labels)  # a lone cell comes as text
    if isinstance(labels, list):
        return ["".join(np.ravel(cell)) for cell in labels]
    codes = np.ravel(np.asarray(labels))
    if codes.dtype.kind == "U":
        return list("".join(codes))
    return [chr(int(code)) if code >= ord(" ") else str(int(code)) for code in codes]


def _text_grid(path: Path) -> Entry:
    from crowsetta.formats.seq.textgrid.parse import parse_fp

    text = read_text(path)
    if len(re.findall(r'"[^"\n]+"', text)) > _MOST_INTERVALS:
        raise SongrigError(
            f"{path}: has over {_MOST_INTERVALS:,} labels; in Praat, save it as a table (CSV)"
        )
    # Praat writes a small time as 5e-05, which crowsetta would read as 5.
    text = _EXPONENT.sub(lambda number: f"{float(number[0]):.9f}", text)
    with _parsing(path, "TextGrid in Praat's text format"):
        tiers = [t for t in parse_fp(io.StringIO(text))["tiers"] if hasattr(t, "intervals")]
    if not tiers:
        raise SongrigError(f"{path}: has no interval tier")
    tier = tiers[syllable_tier([(tier.name, len(tier.intervals)) for tier in tiers])]
    rows = [
        Row(f"the interval at {each.xmin:g} s", each.xmin, each.xmax, each.text.strip())
        for each in tier.intervals
        if each.text.strip()
    ]
    if any("\ufffd" in row.name for row in rows):
        raise SongrigError(f"{path}: a label is not in UTF-8; save the file as UTF-8")
    return Entry(path, rows)


def _koumura(path: Path) -> dict[str, Entry]:
    if "<WaveFileName>" not in read_start(path):
        raise NotLabels(f"{path}: holds no labels: it is not like Koumura's Annotation.xml")
    from crowsetta.formats.seq.birdsongrec import parse_xml

    with _parsing(path, "Annotation.xml"):
        sequences = parse_xml(path)
        rows, stretches = defaultdict(list), defaultdict(list)
        for number, sequence in enumerate(sequences, 1):
            start, name = float(sequence.position), sequence.wav_file.strip()
            stretches[name].append((start, start + sequence.length))
            for note in sequence.syls:
                onset = start + note.position
                rows[name].append(Row(f"sequence {number}", onset, onset + note.length, note.label))
    return {name: Entry(path, rows[name], stretches[name], in_samples=True) for name in stretches}
