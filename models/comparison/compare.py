"""Several birds' recordings in, tables out. A part that lacks data says so, and the rest run."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from threadpoolctl import threadpool_limits

from rig.audio.source import Source
from rig.errors import SongrigError
from rig.inputs import spoiled
from rig.newfile import new_folder
from rig.session.tables import share_under

from ..progress import Progress
from . import maps, tables
from .bouts import Bout, sample_bouts
from .flock import Birds, Flock, open_flock
from .latents import Points, Song, encode_syllables, encode_windows, prepare
from .mmd import kernel_width
from .motifs import find_motifs
from .report import write_report
from .tutoring import Likeness, across_birds, nearest

LEAST_BOUTS = 4
_MOST_BOUTS, _MOST_IN_ALL = 40, 800
_POINTS_A_BOUT, _MOST_MAPPED = 50, 8000
_HIGHEST_RATE = 32_000  # the pictures end at 10 kHz
_NOISY_DB = 15


def compare(
    birds: Birds,
    out: Path | str | None = None,
    *,
    tutors: Mapping[str, str] | None = None,
    channel: int = 0,
    seed: int = 0,
    steps: int = 1000,
    umap: bool = True,
    say: Callable[[str], None] = lambda line: None,
) -> dict[str, pd.DataFrame]:
    """Compare birds' songs, and return the tables by name. With `out`, write them and the report.

    A bird is a folder, batch file or session, named by his path unless `birds` is a mapping.
    `tutors` gives each pupil's tutor. `steps` is the length of each VAE's training.
    """
    if not 0 <= seed < 2**32:
        raise SongrigError(f"--seed {seed}: must be 0 or more, and under 2^32")
    if steps < 20:
        raise SongrigError(f"--steps {steps}: must be 20 or more")
    flock = open_flock(birds, tutors or {}, channel)
    if out is not None:
        new_folder(Path(out))
    with torch.random.fork_rng(), threadpool_limits(1):  # a rig may share the computer
        torch.manual_seed(seed)
        results = _Comparison(flock, Progress(say), np.random.default_rng(seed)).run(steps, umap)
    if out is not None:
        write_report(results, Path(out))
    return results


@dataclass
class _Comparison:
    flock: Flock
    progress: Progress
    rng: np.random.Generator
    parts: dict[str, list[pd.DataFrame]] = field(default_factory=lambda: defaultdict(list))

    def run(self, steps: int, umap: bool) -> dict[str, pd.DataFrame]:
        for note in self.flock.notes:
            self._note(note)
        song, tutors = self._listen()
        cut = encode_syllables(song, steps, self.rng, self.progress)
        syllables, typed = cut[cut.rows["syllable"] == ""], cut[cut.rows["syllable"] != ""]
        windows = encode_windows(song, steps, self.rng, self.progress)

        self.progress.say("Measuring distances...")
        views = {"syllable": syllables, "shotgun": windows}
        widths = {view: kernel_width(points.latents, self.rng) for view, points in views.items()}
        likes = {
            view: Likeness.of(points.at_most(_POINTS_A_BOUT, ["bout"], self.rng), widths[view])
            for view, points in views.items()
        }
        # One verdict from the two views, or they would be two chances of a small p.
        self._birds(likes | {"both": likes["syllable"].with_(likes["shotgun"])}, tutors)
        self._types(typed, widths["syllable"])
        motifs = self._motifs(windows, widths["shotgun"], tutors)
        if umap:
            self._maps(song, syllables, motifs)
        return {
            name: pd.concat(self.parts[name] or [pd.DataFrame()], ignore_index=True).reindex(
                columns=columns.split()
            )
            for name, columns in tables.COLUMNS.items()
        }

    def _note(self, text: str) -> None:
        self.progress.say(f"  {text}")
        self.parts["notes"].append(pd.DataFrame({"note": [text]}))

    def _listen(self) -> tuple[Song, dict[str, str]]:
        """The song of the birds who have enough, and the tutors among them."""
        sources = self.flock.sources
        rates = {bird: min(source.rate for source in own) for bird, own in sources.items()}
        rate, most = min(_HIGHEST_RATE, *rates.values()), _MOST_IN_ALL // len(sources)
        heard = {
            bird: sample_bouts(bird, own, rate, min(most, _MOST_BOUTS), self.rng, self.progress)
            for bird, own in sources.items()
        }
        birds = pd.DataFrame({"rate_hz": rates}).rename_axis("bird")
        birds["tutor"] = [self.flock.tutors.get(bird, "") for bird in heard]
        birds["song_over_noise_db"] = [_over_noise_db(own, rate) for own in heard.values()]
        birds["bouts"] = [len(own) for own in heard.values()]

        birds["audio_s"] = [sum(each.duration_s for each in own) for own in sources.values()]
        birds["spoiled_s"] = [sum(map(_spoiled_s, own)) for own in sources.values()]
        birds["sampled_s"] = [sum(len(b.samples) for b in own) / rate for own in heard.values()]
        for row in birds[birds["spoiled_s"] > 0].itertuples():
            self._note(
                f"{row.Index}: left out {row.spoiled_s:,.1f} s of {row.audio_s:,.0f} s, which were "
                "under light or our sound, or damaged. A bout ends at the first such moment."
            )

        tried = _enough(birds["bouts"])
        song = prepare({bird: heard[bird] for bird in tried}, rate, self.rng)
        still = song.windows.groupby("bird")["bout"].nunique()  # in the shared room's noise
        birds.loc[tried, "bouts"] = still.reindex(tried, fill_value=0)
        for bird in tried:
            if lost := len(heard[bird]) - birds["bouts"][bird]:
                self._note(
                    f"{bird}: left out {lost} of {len(heard[bird])} bouts, which are not heard as "
                    "song in the noise of the noisiest room."
                )
        kept = _enough(birds["bouts"])
        song = song.of(kept)
        for name, rows in ("syllables", song.syllables), ("windows", song.windows):
            counts = rows.loc[rows["syllable"] == "", "bird"].value_counts()
            birds[name] = counts.reindex(birds.index, fill_value=0)
        self.parts["birds"].append(birds.reset_index())

        for bird, count in birds["bouts"].drop(kept).items():
            self._note(f"{bird} is left out: he has {count} of the {LEAST_BOUTS} bouts needed.")
        if (quality_db := birds["song_over_noise_db"][kept]).min() < _NOISY_DB:
            self._note(
                f"{quality_db.idxmin()} sings only {quality_db.min():.0f} dB over his room's noise."
                " Every bird is heard in that noise, so the rest compare better without him."
            )
        tutors = {p: t for p, t in self.flock.tutors.items() if p in kept and t in kept}
        if not tutors:
            self._note("No test of tutoring: it needs a pupil and his tutor, named by --tutor.")
        return song, tutors

    def _birds(self, views: Mapping[str, Likeness], tutors: Mapping[str, str]) -> None:
        tests = {}
        for view, likeness in views.items():
            distances = likeness.distances()
            pairs = tables.bird_mmd(distances, correct=view == "shotgun")
            self.parts["bird_mmd"].append(pairs.assign(view=view))
            self.parts["nearest"].append(nearest(likeness, tutors).assign(view=view))
            if tutors:
                tests[view] = across_birds(distances, tutors, self.rng)
                self.parts["tutoring"].append(pd.DataFrame([tests[view]]).assign(view=view))
        if tests and (count := tests["both"]["pairings"]) < 20:
            self._note(
                f"Too few birds to show tutoring: p across birds cannot fall below {1 / count:.2g}."
                " Four tutors with a pupil each are enough, or more unrelated adults."
            )

    def _types(self, typed: Points, width: float) -> None:
        common, rare = tables.common_types(typed)
        if rare:
            self._note(f"Too few renditions or bouts to compare the types {'; '.join(rare)}.")
        if len(common):
            self.parts["type_mmd"].append(tables.type_mmd(common, width, self.rng))
        elif not rare:
            self._note("No comparison of syllable types: no typed labels lie beside the audio.")

    def _motifs(self, windows: Points, width: float, tutors: Mapping[str, str]) -> list[Points]:
        motifs = []
        for bird in self.progress.each("Finding motifs", [*windows.rows["bird"].unique()]):
            if found := find_motifs(windows[windows.rows["bird"] == bird], self.rng):
                motifs.append(found)
            else:
                self._note(f"No motif for {bird}: too few of his phrases are long enough.")
        if len(motifs) > 1:
            self.parts["motif_mmd"] += [tables.motif_mmd(_joined(motifs), tutors, width, self.rng)]
        return motifs

    def _maps(self, song: Song, syllables: Points, motifs: Sequence[Points]) -> None:
        self.progress.say("Mapping with UMAP, which takes a while to start...")
        share = _MOST_MAPPED // syllables.rows["bird"].nunique()
        self._map("syllable_map", song, syllables.at_most(share // 2, ["bird"], self.rng))
        if motifs:
            strands = []
            for own in motifs:
                length = own.rows["position_ms"].nunique()
                strands.append(own[np.arange(len(own))[: max(share // length, 1) * length]])
            self._map("shotgun_map", song, _joined(strands))

    def _map(self, name: str, song: Song, points: Points) -> None:
        if len(points) <= maps.NEIGHBOURS:
            self._note(f"No {name.replace('_', ' ')}: there are only {len(points)} points.")
            return
        rows = points.rows
        follows = np.zeros(len(rows), bool) | (rows.get("position_ms", 0) > 0)
        x, y = maps.embed(points.latents, np.asarray(follows), int(self.rng.integers(2**31))).T
        bouts = [song.bouts[number] for number in rows["bout"]]
        times = rows[["onset_s", "offset_s"]].add([bout.start_s for bout in bouts], axis=0)
        files = [bout.file for bout in bouts]
        self.parts[name].append(rows.assign(x=x, y=y, file=files, strand=rows["bout"], **times))


def _enough(bouts: pd.Series) -> list[str]:
    kept = [*bouts.index[bouts >= LEAST_BOUTS]]
    if len(kept) < 2:
        counts = ", ".join(f"{bird} has {count}" for bird, count in bouts.items())
        raise SongrigError(f"too little song: two birds need {LEAST_BOUTS} bouts each; {counts}")
    return kept


def _spoiled_s(source: Source) -> float:
    whole, spans = np.array([[0, source.duration_s]]), np.reshape(spoiled(source), (-1, 2))
    return float(share_under(whole, spans)[0]) * source.duration_s


def _over_noise_db(bouts: Sequence[Bout], rate: int) -> float:
    return float(pd.Series([bout.room.song_over_noise_db(rate) for bout in bouts]).median())


def _joined(parts: Sequence[Points]) -> Points:
    rows = pd.concat([part.rows for part in parts], ignore_index=True)
    return Points(rows, np.concatenate([part.latents for part in parts]))
