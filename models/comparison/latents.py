"""All the birds' song in one latent space: one VAE for syllables, and one for shotgun windows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch

from rig.ear.spectra import Floats

from ..progress import Progress
from ..vae.convolutional import Vae
from .bouts import Bout, find_phrases
from .pictures import SHOT_S, STEP_S, Spectrogram, window_starts
from .room import moved, noisiest

_BATCH = 32
_COLUMNS = ["bird", "bout", "phrase", "syllable", "onset_s", "offset_s"]

Draw = Callable[[Spectrogram, float, float], Floats]


@dataclass(frozen=True, eq=False)
class Points:
    """Pieces of song, in order of time within each bout. Times count from the bout's start."""

    rows: pd.DataFrame
    latents: Floats

    def __getitem__(self, chosen: object) -> "Points":
        chosen = np.asarray(chosen)
        return Points(self.rows.iloc[chosen].reset_index(drop=True), self.latents[chosen])

    def __len__(self) -> int:
        return len(self.rows)

    def at_most(self, count: int, by: list[str], rng: np.random.Generator) -> "Points":
        shuffled = self.rows.sample(frac=1, random_state=rng)
        return self[np.sort(shuffled.groupby(by).head(count).index)]


@dataclass(frozen=True, eq=False)
class Song:
    """What is to be encoded. Bouts are numbered across all the birds."""

    bouts: list[Bout]
    spectrograms: list[Spectrogram]
    syllables: pd.DataFrame  # as the ear cut them, and again with a name where labels cut them
    windows: pd.DataFrame

    def of(self, birds: Sequence[str]) -> "Song":
        """These birds' bouts that are still heard as song in the shared room."""
        bouts = self.windows.loc[self.windows["bird"].isin(birds), "bout"].unique()
        tables = (rows[rows["bout"].isin(bouts)] for rows in (self.syllables, self.windows))
        return Song(self.bouts, self.spectrograms, *(own.reset_index(drop=True) for own in tables))


def prepare(birds: Mapping[str, Sequence[Bout]], rate: int, rng: np.random.Generator) -> Song:
    """Cut the song only once it is in the shared room, since noise moves boundaries too."""
    shared = noisiest([bout.room for bout in bouts] for bouts in birds.values())
    every = [(bird, bout) for bird, bouts in birds.items() for bout in bouts]
    spectrograms, syllables, windows = [], list[tuple[object, ...]](), list[tuple[object, ...]]()
    for number, (bird, bout) in enumerate(every):
        samples = moved(bout.samples, bout.room, shared, rng)
        spectrograms.append(Spectrogram.of(samples, shared, rate))
        phrases = [phrase / rate for phrase in find_phrases(samples, rate)]
        for n, (phrase, starts) in enumerate(zip(phrases, window_starts(phrases), strict=True)):
            syllables += [(bird, number, n, "", *span) for span in phrase]
            windows += [(bird, number, n, "", start, start + SHOT_S) for start in starts]
        syllables += [
            (bird, number, -1, own.name, own.onset_s - bout.start_s, own.offset_s - bout.start_s)
            for own in bout.labels
        ]
    tables = (pd.DataFrame(rows, columns=_COLUMNS) for rows in (syllables, windows))
    return Song([bout for _, bout in every], spectrograms, *tables)


def encode_syllables(
    song: Song, steps: int, rng: np.random.Generator, progress: Progress
) -> Points:
    return _encode("syllables", song, song.syllables, Spectrogram.syllable, 0, steps, rng, progress)


def encode_windows(song: Song, steps: int, rng: np.random.Generator, progress: Progress) -> Points:
    """In training each window is moved by up to a step, so that any start is as likely."""
    return _encode("windows", song, song.windows, Spectrogram.window, STEP_S, steps, rng, progress)


def _encode(
    what: str,
    song: Song,
    rows: pd.DataFrame,
    draw: Draw,
    jitter_s: float,
    steps: int,
    rng: np.random.Generator,
    progress: Progress,
) -> Points:
    bouts, spans = rows["bout"].to_numpy(), rows[["onset_s", "offset_s"]].to_numpy()

    def pixels(chosen: Sequence[int], most_s: float) -> torch.Tensor:
        moves = spans[chosen] + rng.uniform(0, most_s, (len(chosen), 1))
        pairs = zip(bouts[chosen], moves.tolist(), strict=True)
        return torch.from_numpy(np.stack([draw(song.spectrograms[b], *span) for b, span in pairs]))

    # Each bird is seen as often, however much he sang.
    chances = 1 / rows.groupby("bird")["bout"].transform("size").to_numpy()
    batches = rng.choice(len(rows), (steps, _BATCH), p=chances / chances.sum()).tolist()
    vae = Vae()
    counted = progress.each(f"Training the VAE on {len(rows):,} {what}", batches)
    vae.fit(((seen, seen) for seen in (pixels(each, jitter_s) for each in counted)), steps, 3e-3)

    parts = [part.tolist() for part in np.array_split(np.arange(len(rows)), len(rows) // 128 + 1)]
    with torch.no_grad():
        latents = [vae(pixels(part, 0)) for part in progress.each(f"Encoding the {what}", parts)]
    return Points(rows, torch.cat(latents).numpy())
