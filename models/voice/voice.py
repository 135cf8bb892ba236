"""Recordings in; out, a table of every rendition's features and cluster, and a report."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np

from rig.audio.playlist import mask_spans
from rig.audio.source import Source
from rig.csvfile import write_csv
from rig.ear.ear import Ear
from rig.ear.heard import OTHER, Rendition
from rig.ear.segmenter.network import shipped_weights
from rig.errors import SongrigError
from rig.inputs import file_names, once, open_inputs, start_s, usual_rate
from rig.newfile import new_folder, refuse_used_folder
from rig.scoring import renditions_in
from rig.session.covered import as_known
from rig.session.events import Table

from ..clusters import letters
from ..corpus import gather
from ..progress import Progress
from .features import summary, track
from .repertoire import LEAST_SAMPLE, SAMPLE, Repertoire, check_choices, draw_sample
from .report import Findings, write_report

_GATHERED = 5  # times the sample, so that there is song to favour
_AT_ONCE = 2000  # renditions


def voice(
    inputs: Sequence[Path | str],
    out: Path | str,
    *,
    later: Sequence[Path | str] = (),
    threshold: float | None = None,
    sample: int = SAMPLE,
    channel: int = 0,
    seed: int = 0,
    say: Callable[[str], None] = lambda line: None,
) -> Findings:
    """Cluster a sample of the sounds in `inputs`, and assign all of them, and those in `later`."""
    out, progress = Path(out), Progress(say)
    refuse_used_folder(out)
    check_choices(sample, threshold)
    if seed < 0:
        raise SongrigError(f"--seed {seed}: must be 0 or more")

    def skip(why: str) -> None:
        say(f"Skipped {why}")

    sets = {
        name: once(open_inputs([Path(path) for path in paths], channel, skip, say), skip)
        for name, paths in (("renditions", inputs), ("later", later))
        if paths
    }
    sources, rng = sets["renditions"], np.random.default_rng(seed)
    rate, unlabelled = usual_rate(sources), [None] * len(sources)
    segmenter = shipped_weights()
    corpus = gather(sources, unlabelled, rate, segmenter, None, _GATHERED * sample, rng, progress)
    sounds = [corpus.sounds[row] for row in draw_sample(corpus, sample, rng)]
    if len(sounds) < LEAST_SAMPLE:
        raise SongrigError(
            f"{inputs[0]}: too little song: {len(sounds)} sounds on channel {channel}, "
            f"and clustering needs {LEAST_SAMPLE} or more"
        )
    new_folder(out)
    say(f"Clustering {len(sounds):,} sounds...")
    repertoire = Repertoire.of([track(sound.samples, rate) for sound in sounds], rng, threshold)

    counts = {}
    for name, own in sets.items():
        listener = _Listener(repertoire, rate)
        write_csv(out / f"{name}.csv", listener.tables(own, progress))
        counts[name] = listener.counts
    findings = Findings(repertoire, sounds, rate, counts["renditions"], counts.get("later"))
    files = file_names(sources)
    places = {
        "file": np.array([files[sources[sound.source].path] for sound in sounds]),
        "onset_s": np.array([start_s(sources[s.source]) + s.onset / rate for s in sounds]),
    }
    write_report(findings, places, out)
    return findings


@dataclass(frozen=True)
class _Listener:
    repertoire: Repertoire
    rate: int
    counts: Counter[str] = field(default_factory=Counter)

    def tables(self, sources: Sequence[Source], progress: Progress) -> Iterator[Table]:
        yield self._table("", 0, self._assigned([]))  # the header, should there be no sound at all
        files, bouts = file_names(sources), Counter[Path]()
        for source in progress.each("Assigning", sources):
            path, heard = source.path, renditions_in(source, Ear(self.rate))
            first_bout = bouts[path]  # a session's recordings share a name, but never a bout
            masks, since = mask_spans(source, self.rate), 0
            try:
                while some := list(islice(heard, _AT_ONCE)):
                    until = some[-1].offset
                    known = as_known(self._assigned(some), masks, self.rate, (since, until))
                    known["bout"] += first_bout
                    bouts[path], since = int(known["bout"].max()) + 1, until
                    yield self._table(files[path], start_s(source), known)
            except SongrigError as error:
                progress.say(f"Skipped the rest of {error}")

    def _assigned(self, heard: list[Rendition]) -> Table:
        tracks = [track(each.sound, self.rate) for each in heard]
        found = self.repertoire.assign(tracks)
        nearest = np.array(letters(self.repertoire.merge.count))[found.nearest]
        whole = np.array([not (each.cut or each.masked) for each in heard], bool)
        syllables = np.where(whole & ~found.novel, nearest, OTHER)
        self.counts.update(syllables[whole].tolist())
        return {
            "onset": np.array([each.onset for each in heard], np.int64),
            "offset": np.array([each.offset for each in heard], np.int64),
            "masked": np.array([each.masked for each in heard], bool),
            "syllable": syllables,
            "nearest": nearest,
            "similarity": found.similarity,
            "novel": found.novel & whole,
            "whole": whole,
            "bout": np.array([each.bout for each in heard], np.int64),
            "duration_ms": np.array([len(each.sound) * 1000 / self.rate for each in heard]),
            "loudness_db": np.array([each.loudness_db for each in heard]),
        } | summary(tracks)

    def _table(self, file: str, first_s: float, known: Table) -> Table:
        masked = known.pop("masked")
        known["nearest"] = np.where(masked, "", known["nearest"])
        return {
            "file": np.full(len(masked), file),
            "onset_s": first_s + known.pop("onset") / self.rate,
            "offset_s": first_s + known.pop("offset") / self.rate,
        } | known
