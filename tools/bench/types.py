"""Both ways of finding syllable types, with labels withheld, against the people's labels.

    python -m tools.bench.types DATA

Each bird under DATA has a `train` and a `test` folder. Types are found in the first, and scored by
V-measure on every typed label of the second; a missed or refused sound counts as one more type.
A bird with neither folder is scored on the recordings in which his types were found.
"""

import csv
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import cyclopts
import numpy as np
from sklearn.metrics import v_measure_score

from rig.audio.find import find_recordings
from rig.csvfile import write_csv
from rig.ear.heard import OTHER
from rig.inputs import open_inputs
from rig.models.labels import labels_beside
from rig.models.train import train
from rig.models.voice.features import track
from rig.models.voice.repertoire import Repertoire
from rig.models.voice.voice import voice
from rig.scoring import score

Many = cyclopts.Parameter(consume_multiple=True)


def agreement(table: Path, folder: Path) -> str:
    """How a table of renditions names the sounds that are labelled in a folder."""
    heard = defaultdict(list)
    with table.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            heard[row["file"]].append((float(row["onset_s"]), float(row["offset_s"]), row))
    pairs = []
    for path in find_recordings(folder):
        for label in (label for label in labels_beside(path) or () if label.name):
            middle_s = (label.onset_s + label.offset_s) / 2
            found = (row["syllable"] for on, off, row in heard[path.name] if on < middle_s < off)
            pairs.append((label.name, next(found, OTHER)))
    labels, names = np.transpose(pairs)
    return (
        f"V-measure {v_measure_score(labels, names):.3f}; {len({*names} - {OTHER})} types for "
        f"their {len({*labels})}; {np.sum(names == OTHER)} of {len(names)} missed or refused"
    )


def main(
    data: Path,
    /,
    *,
    birds: Annotated[Sequence[str], Many] = ("zebra", "bengalese"),
    with_voice: bool = True,
    recipe: str = "compact",
    seed: int = 0,
) -> None:
    for bird in birds:
        first, later = data / bird / "train", data / bird / "test"
        if not first.is_dir():
            first = later = data / bird
        with tempfile.TemporaryDirectory() as folder:
            for types in ("density", "voice")[: 1 + with_voice]:
                out, table = Path(folder, f"{types}.bundle"), Path(folder, f"{types}.csv")
                options = {"recipe": recipe, "seed": seed, "labels": False, "card": False}
                bundle = train([first], out, types=types, **options).bundle
                write_csv(table, score(bundle, open_inputs([later])))
                print(f"{bird:10} train --types {types:8} {agreement(table, later)}", flush=True)
            if not with_voice:
                continue
            found = voice([first], Path(folder, "voice"), later=[later], seed=seed)
            print(
                f"{bird:10} {'voice --later':22}", agreement(Path(folder, "voice/later.csv"), later)
            )
        began = time.process_time()
        tracks = [track(sound.samples, found.rate) for sound in found.sample]
        Repertoire.of(tracks, np.random.default_rng(seed))
        cost_s = time.process_time() - began
        print(f"{bird:10} {len(tracks):,} sounds measured and clustered in {cost_s:.1f} s of CPU")


if __name__ == "__main__":
    cyclopts.run(main)
