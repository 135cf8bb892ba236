"""How well `train` and `score` recover an age that is planted in real song.

    python -m tools.bench.planted_age FOLDER BIRD... [--ways gain pitch] [--recipe quick]

Each BIRD is a folder of labelled recordings. Days 60 to 74 are made from its `train` folder and
day 75 from its `test` folder or, if it has neither, from the first 70% and the rest of its
recordings. `virtual0` and the like are virtual juveniles, whose age needs no planting. The song is
kept in FOLDER for the next run, and the bundles are made afresh.
"""

import math
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import cyclopts
import numpy as np
import pandas as pd
import soundfile
from scipy import signal
from scipy.stats import spearmanr
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rig.audio.find import find_recordings
from rig.audio.recording import Recording
from rig.ear.bundle import Bundle
from rig.models.labels import labels_beside
from rig.virtual.juvenile import Juvenile
from tools.bench.figure import SONGRIG
from tools.bench.planting import HATCH, TEST_DAY, TRAINING_DAYS, WAYS, Planted, Song, write_days

A_DAY, ON_THE_TEST_DAY = 150, 600  # renditions, at least
LEAST_TESTED = 15  # renditions of a type, for it to count
Many = cyclopts.Parameter(consume_multiple=True)


def songs_in(folder: Path) -> list[Song]:
    found = ((Recording.open(path), labels_beside(path)) for path in find_recordings(folder))
    return [Song(r.read(r.rate), r.rate, labels) for r, labels in found if labels]


def write_song(bird: str, way: str, folder: Path, seed: int) -> pd.DataFrame:
    """Write `train` and `test` under the folder, and return the truth about both."""
    if bird.startswith("virtual"):
        juvenile = Juvenile(int(bird.removeprefix("virtual")), hatch=HATCH)
        written = juvenile.write(folder / "train", TRAINING_DAYS, 8)
        written += juvenile.write(folder / "test", [TEST_DAY], 48)
        return pd.DataFrame(
            Planted(path.name, s.onset_s, s.offset_s, s.kind, age, s.maturity_days)
            for path, bout in written
            for age in [(bout.started - pd.Timestamp(HATCH)) / pd.Timedelta(days=1)]
            for s in bout.sounds
            if s.is_song
        )
    if Path(bird, "train").is_dir():
        first, later = songs_in(Path(bird, "train")), songs_in(Path(bird, "test"))
    else:
        songs = songs_in(Path(bird))
        first, later = songs[: len(songs) * 7 // 10], songs[len(songs) * 7 // 10 :]
    each = np.mean([len(song.labels) for song in first])
    truth = write_days(first, TRAINING_DAYS, math.ceil(A_DAY / each), way, folder / "train", seed)
    count = max(len(later), math.ceil(ON_THE_TEST_DAY / each))
    return pd.DataFrame(truth + write_days(later, [TEST_DAY], count, way, folder / "test", seed))


def write_softer(songs: Path, folder: Path) -> None:
    """The same recordings with 6 dB less gain, under names of their own."""
    folder.mkdir()
    for path in find_recordings(songs):
        samples, rate = soundfile.read(path, dtype="int16")
        soundfile.write(folder / f"softer{path.name}", np.rint(samples / 2).astype(np.int16), rate)


def scored(folder: Path, truth: pd.DataFrame, recipe: str) -> tuple[pd.DataFrame, str]:
    """The truth, beside what `score` says of the sound at each rendition's middle; and how many
    syllables passed training's test of their age."""
    with tempfile.TemporaryDirectory() as scratch:
        bundle, table = Path(scratch, "bundle"), Path(scratch, "scores.csv")
        write_softer(folder / "test", softer := Path(scratch, "softer"))
        songs = folder / "train", folder / "test", softer
        for command in (
            ("train", folder / "train", "--hatch", HATCH, "--recipe", recipe, "--out", bundle),
            ("score", bundle, *songs, "--latents", "--out", table),
        ):
            subprocess.run([SONGRIG, *map(str, command)], check=True, capture_output=True)
        trained = Bundle.open(bundle)
        count = len(trained.syllables)
        passed = f"{count - len(trained.age_failures)} of {count}"
        scores = pd.read_csv(table).filter(regex="file|o.*set_s|predicted_age|latent_")
    scores["file"] = [Path(file).name for file in scores["file"]]
    is_softer = scores["file"].str.startswith("softer")
    softer_scores = scores[is_softer].assign(file=scores["file"].str.removeprefix("softer"))
    softer_ages = at_middles(truth, softer_scores)["predicted_age"]
    return truth.join(at_middles(truth, scores)).assign(softer_age=softer_ages), passed


def at_middles(truth: pd.DataFrame, scores: pd.DataFrame) -> pd.DataFrame:
    middles = truth.assign(middle=(truth["onset_s"] + truth["offset_s"]) / 2).reset_index()
    pairs = middles[["index", "file", "middle"]].merge(scores, on="file")
    pairs = pairs.query("onset_s < middle < offset_s").set_index("index")
    return pairs.filter(regex="predicted_age|latent_")


def spectrograms(folder: Path, truth: pd.DataFrame) -> np.ndarray:
    """Of the true segments: log power in 28 bands by 8 columns, less its mean, and log duration."""
    edges, rows = np.geomspace(700 + 400, 700 + 10_000, 29) - 700, []
    for file, renditions in truth.groupby("file", sort=False):
        samples, rate = soundfile.read(next(folder.glob(f"*/{file}")))
        for onset_s, offset_s in renditions[["onset_s", "offset_s"]].to_numpy():
            wave = np.pad(samples[round(onset_s * rate) : round(offset_s * rate)], 256)
            hz, _, power = signal.spectrogram(wave, rate, "hann", 256, 224, 512)
            bands = np.add.reduceat(power, hz.searchsorted(edges))[:-1]
            columns = np.log([part.mean(1) + 1e-16 for part in np.array_split(bands, 8, axis=1)])
            rows.append(np.r_[(columns - columns.mean()).ravel(), 10 * np.log(offset_s - onset_s)])
    return np.array(rows)


def ranked(table: pd.DataFrame, features: np.ndarray, model) -> float:
    """Spearman on the test day of a regression for each type, as a mean over the types."""
    ranks, usable = [], np.isfinite(features).all(axis=1)
    for label in table["label"].unique():
        own, later = usable & (table["label"] == label), table["age"] >= TEST_DAY
        if (own & later).sum() >= LEAST_TESTED and (own & ~later).sum() > 32:
            model.fit(features[own & ~later], table["age"][own & ~later])
            said = model.predict(features[own & later])
            ranks.append(spearmanr(said, table["maturity"][own & later]).statistic)
    return float(np.mean(ranks))


def best_regression(folder: Path, truth: pd.DataFrame) -> float:
    """The best of four on the true segments, chosen on the test day, which flatters it."""
    models = [Ridge(alpha) for alpha in (30, 300, 3000)] + [make_pipeline(PCA(32), Ridge(1))]
    features = spectrograms(folder, truth)
    return max(ranked(truth, features, model) for model in models)


def figures(table: pd.DataFrame) -> list[str]:
    later = table[table["age"] >= TEST_DAY]
    aged = later.dropna(subset="predicted_age")
    types = [rows for _, rows in aged.groupby("label") if len(rows) >= LEAST_TESTED]
    rank = np.mean([spearmanr(t["predicted_age"], t["maturity"]).statistic for t in types])
    slope = np.mean([np.polyfit(t["maturity"], t["predicted_age"], 1)[0] for t in types])
    ridge = make_pipeline(StandardScaler(), RidgeCV(np.geomspace(0.1, 1000, 9)))
    latent = ranked(table, table.filter(like="latent_").to_numpy(), ridge)
    bias = (aged["predicted_age"] - aged["maturity"]).mean()
    shift = (aged["softer_age"] - aged["predicted_age"]).mean()
    numbers = rank, latent, bias, slope, shift, len(aged) / len(later)
    return list(map(format, numbers, (".3f", ".3f", "+.2f", ".2f", "+.2f", ".0%")))


def main(
    folder: Path,
    birds: list[str],
    /,
    *,
    ways: Annotated[Sequence[str], Many] = tuple(WAYS),
    recipe: str = "compact",
    seed: int = 0,
) -> None:
    print("| Bird | Planted | Best regression | Score | Latent alone | Bias (days) ", end="")
    print("| Days for a day | At -6 dB (days) | Scored | Passed |\n" + "|---" * 10 + "|")
    for bird in birds:
        for way in ["his own"] if bird.startswith("virtual") else ways:
            song = folder / f"{Path(bird).name}-{way}-{seed}".replace(" ", "-")
            if not (song / "truth.csv").exists():
                write_song(bird, way, song, seed).to_csv(song / "truth.csv", index=False)
            truth = pd.read_csv(song / "truth.csv", dtype={"label": str})
            row = [Path(bird).name, way, f"{best_regression(song, truth):.3f}"]
            table, passed = scored(song, truth, recipe)
            print("|", " | ".join([*row, *figures(table), passed]), "|", flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
