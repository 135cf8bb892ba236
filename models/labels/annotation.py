"""The labels of one recording, and the checks that they pass whatever their format."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from rig.ear.heard import OTHER
from rig.errors import SongrigError

SAME_WITHIN_S = 0.001
COVERED = "?"
UNTYPED = ("-", COVERED, "NA", "N/A", "n/a", "#N/A", "NaN", "nan")

_NO_SOUND = ("sil", "silence", "total")  # a labelled gap, or the last row of a spreadsheet
_GAP_NAMES = ("", "unlabeled", "unlabelled", "background")
_TOUCHING_S = 0.003  # a time bin of vak's spectrograms
_RUN_GAP_S = 0.1  # an unlabelled syllable and its two gaps seldom fit into less

Span = tuple[float, float]
"""A start and a stop, in seconds."""


class Row(NamedTuple):
    """A label as a file gives it, and where in the file it stands, such as "line 3"."""

    place: str
    onset: float
    offset: float
    name: str
    channel: int | None = None


@dataclass(frozen=True, order=True, slots=True)
class Label:
    """A sound that someone marked. Its name is "" if they left it untyped."""

    onset_s: float
    offset_s: float
    name: str
    covered: bool = False
    """Marked `?`: what was sung here is not known, as under a rig's own noise."""

    @property
    def is_typed(self) -> bool:
        return self.name not in ("", OTHER)


@dataclass(frozen=True)
class Annotation:
    """One recording's labels, in order of onset."""

    file: Path
    labels: list[Label]
    stated_s: list[Span] | None = None
    """The stretches that were labelled, in order, if the file says that it covers only those."""
    exported: list[Label] | None = None
    """The labels that `songrig export` gave this recording, if it came from there."""
    places: dict[Label, str] = field(default_factory=dict, compare=False, repr=False)

    @property
    def by_model(self) -> bool:
        """Whether it names the same sounds in the same way as when `songrig export` wrote it.

        Saving the file again, in any format, or moving an edge is no sign that names were checked.
        """
        return (
            self.exported is not None
            and len(self.exported) == len(self.labels)
            and all(
                (now.name == then.name or not (now.is_typed or then.is_typed))
                and now.onset_s < then.offset_s + SAME_WITHIN_S
                and then.onset_s < now.offset_s + SAME_WITHIN_S
                for now, then in zip(self.labels, self.exported, strict=True)
            )
        )

    @property
    def stretches_s(self) -> list[Span]:
        """Where a sound with no label is surely no syllable. Elsewhere it may just be unlabelled.

        Most formats cannot say whether only the motif was labelled, so for them these are the runs
        of labels that follow each other closely. A file with no labels covers all its recording.
        """
        if self.stated_s is not None:
            return self.stated_s
        spans = ((label.onset_s, label.offset_s) for label in self.labels)
        return merged(spans, _RUN_GAP_S) or [(0.0, math.inf)]

    def by_stretch(self) -> list[list[Label]]:
        """The labels, split wherever the file says that it passes over some of the recording."""
        pieces: dict[int, list[Label]] = {}
        for label in self.labels:
            pieces.setdefault(self._stretches_begun(label.onset_s), []).append(label)
        return list(pieces.values())

    def name_of(self, onset_s: float, offset_s: float) -> str | None:
        """The name of the label that is, for the most part, this very sound.

        It is "" if the sound was given none, and None if it is covered or outside the stated
        stretches.
        """
        middle_s = (onset_s + offset_s) / 2
        after = bisect_right(self.labels, middle_s, key=lambda label: label.onset_s)
        for label in self.labels[max(0, after - 2) : after]:
            shared_s = min(offset_s, label.offset_s) - max(onset_s, label.onset_s)
            if shared_s > 0.5 * max(offset_s - onset_s, label.offset_s - label.onset_s):
                return None if label.covered else label.name
        if self.stated_s is None:
            return ""
        begun = self._stretches_begun(middle_s)
        return "" if begun and middle_s <= self.stated_s[begun - 1][1] else None

    def _stretches_begun(self, time_s: float) -> int:
        return bisect_right(self.stated_s or [], time_s, key=lambda span: span[0])


def merged(spans: Iterable[Span], gap_s: float) -> list[Span]:
    """In order, with those joined that are at most `gap_s` apart."""
    joined: list[Span] = []
    for start_s, stop_s in sorted(spans):
        if joined and start_s - joined[-1][1] <= gap_s:
            joined[-1] = joined[-1][0], max(joined[-1][1], stop_s)
        else:
            joined.append((start_s, stop_s))
    return joined


def checked(path: Path, rows: Iterable[Row]) -> dict[Label, str]:
    """The sounds among rows that are timed in seconds, each with its place in the file."""
    # Keyed by time, since Raven gives a selection a row for each view, and AVA repeats its first.
    sounds: dict[Span, tuple[str, str]] = {}
    covered = set()
    for place, onset_s, offset_s, name, _ in rows:
        if not -SAME_WITHIN_S <= onset_s <= offset_s < math.inf:
            cause = "ends before it starts" if offset_s < onset_s else "is not within the recording"
            raise SongrigError(f"{path}, {place}: {onset_s:g} s to {offset_s:g} s {cause}")
        if onset_s == offset_s or name.lower() in _NO_SOUND:  # the first is a bookmark
            continue
        if name == COVERED:
            covered.add((onset_s, offset_s))
        name = "" if name in UNTYPED else name
        known, known_place = sounds.get((onset_s, offset_s), ("", ""))
        if known and name and name != known:
            raise SongrigError(f"{path}, {place}: '{name}' is '{known}' at {known_place}")
        if not known:
            sounds[onset_s, offset_s] = name, place
    labels = {
        Label(*times, name, not name and times in covered): place
        for times, (name, place) in sorted(sounds.items())
    }
    if _labels_its_gaps(list(labels)):
        return {label: place for label, place in labels.items() if label.name not in _GAP_NAMES}
    return labels


def _labels_its_gaps(labels: Sequence[Label]) -> bool:
    """vak and Praat cut a whole recording into intervals, and leave the silent ones untyped."""
    gaps = [label.name in _GAP_NAMES for label in labels]
    return (
        len(labels) > 1
        and (labels[0].onset_s <= _TOUCHING_S or (gaps[0] and gaps[-1]))
        and not any(one and other for one, other in pairwise(gaps))
        and all(abs(b.onset_s - a.offset_s) <= _TOUCHING_S for a, b in pairwise(labels))
    )
