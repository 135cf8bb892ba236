"""The birds that the segmenter learns from and is measured on. docs/ear.md credits them."""

from dataclasses import dataclass, replace
from pathlib import Path

from rig.audio.recording import Recording
from rig.models.labels import Annotation, LabelFinder
from rig.models.segmenter.excerpts import labelled_excerpts
from rig.models.segmenter.songs import Labelled

Marked = list[tuple[Recording, Annotation]]


@dataclass(frozen=True)
class Bird:
    name: str
    pattern: str  # under the folder that holds data/ and corpus/
    cage_noise: str | None = None  # the label that marks it, if any does
    licensed: bool = True  # if not, no weights that we ship may learn from him
    only_motif: bool = False  # his other syllables were left unlabelled

    def recordings(self, shared: Path) -> Marked:
        finder, found = LabelFinder(), []
        for path in sorted(shared.glob(self.pattern)):
            if annotation := finder.of(path):
                labels = [each for each in annotation.labels if each.name != self.cage_noise]
                found.append((Recording.open(path), replace(annotation, labels=labels)))
        if not found:
            raise SystemExit(f"No labelled recordings at {shared / self.pattern}")
        return found

    def excerpts(self, shared: Path) -> list[Labelled]:
        recordings = self.recordings(shared)
        return labelled_excerpts(recordings, recordings[0][0].rate, most_s=3600)


PAIRS = (
    (
        Bird("Zebra finch G402", "data/zebra/*/*.wav", cage_noise="n"),
        Bird("Bengalese finch of Moove", "data/formats/bout_1.wav"),
    ),
    (
        Bird("Bengalese finch gy6or6", "data/bengalese/*/*.cbin"),
        Bird("Zebra finch g17y2", "corpus/birds/g17y2/*.wav"),
    ),
    (
        Bird("Canary llb3", "corpus/birds/canary/*.wav"),
        Bird("Juvenile R3428", "data/juvenile/*R3428*.wav"),
    ),
    (
        Bird("Zebra finch g19o10", "corpus/birds/g19o10/*.wav"),
        Bird("Juvenile R3406", "data/juvenile/R3406*.wav"),
    ),
)
"""Each pair is left out in turn. The method was chosen by these birds' figures."""
LAST_PAIR = (
    Bird("Bengalese finch of Koumura", "corpus/birds/koumura/Wave/*.wav"),
    Bird("Zebra finch of DAS", "corpus/birds/das/*.wav", licensed=False, only_motif=True),
)
"""Only the network that ships learns from these, so that the others are of eight birds at most."""
BIRDS = tuple(bird for pair in (*PAIRS, LAST_PAIR) for bird in pair)
