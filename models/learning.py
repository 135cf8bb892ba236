"""From a corpus to a bundle: learn from the earlier song, be judged on the latest, learn all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from pydantic import TypeAdapter

from rig import __version__
from rig.ear.bundle import SEGMENTER, Bundle, Manifest, pack
from rig.ear.picture import WHOLE
from rig.ear.segmenter.network import pack_weights
from rig.errors import SongrigError
from rig.work.workers import Workers

from .age.regression import Array
from .age.verdict import Verdict, judge, together, verdict_lines
from .answers import Answers
from .clusters import Numbers
from .corpus import Corpus, Sound
from .early import teach
from .evaluation import Comparison, Evaluation, agreement, evaluate, first_held_out, spared
from .exhibits import Exhibits
from .export import check, check_early, export, export_early
from .openings import find_openings, remembered_openings
from .past import Past, count_transitions
from .progress import Progress
from .same_bird import why_not_his
from .scorer import CompactScorer, Lesson, Scorer, ThesisScorer
from .sketch import Sketch
from .song_profile import song_profile
from .start import Start, in_proportion
from .syllable_types import LEAST_EXAMPLES, Types, find_types, keep_types
from .vae import LATENT_SIZE
from .vae.stages import learn_once
from .vae.thesis import VAE_WEIGHTS
from .views import Pictures, Views, in_batches
from .voice.repertoire import voice_clusters

_LEAST_SONG = 30
_MOST_SHOWN, _REDRAWN = 1500, 10


@dataclass(frozen=True)
class Trained:
    bundle: Bundle
    evaluation: Evaluation
    comparison: Comparison | None = None  # with the bundle that it began from
    verdicts: tuple[Verdict, ...] = ()  # on each syllable's predicted age


def learn(
    start: Start,
    corpus: Corpus,
    out: Path,
    where: str,
    seed: int,
    rng: np.random.Generator,
    workers: Workers,
) -> Trained:
    progress = Progress(workers.say)
    recipe, rate, past = start.recipe, corpus.rate, start.past.without(corpus.sounds)
    sounds, new = [*past.sounds, *corpus.sounds], len(past.sounds)  # `new` is the first new row
    progress.say(f"Drawing {len(sounds):,} sounds...")
    picture = start.picture or recipe.picture(sounds, rate)
    views = old_views = Views.of(sounds, rate, picture, rng)
    if start.old and start.old.extent != WHOLE:  # it must see the song as it learnt to
        old_views = Views.of(sounds, rate, picture, rng, start.old.extent)
    sketch = Sketch(views.heard)
    types, scores = _types(start, past, corpus, views, old_views, sketch, where, rng)
    ages, count = np.array([sound.age for sound in sounds]), len(types.names)
    _refuse_hopeless(start, types[new:], ages[types.kinds < count], views.heard, where)
    vae = start.vae or (recipe.vae() if recipe.vae else None)
    manifest = Manifest(
        recipe=recipe.name,
        ava=picture,
        rate=rate,
        bird=start.bird,
        hatch=start.hatch,
        syllables=types.names,
        renamed=start.old.manifest.renamed if start.old else {},
        song=song_profile(corpus, types.kinds[new:], count),
        has_age=start.hatch is not None,
        latent_size=vae.latent_size if vae else LATENT_SIZE,
    )
    types = replace(types, names=manifest.names[:-1])
    _describe(types[new:], start, progress)

    def learn_from(stop: int, ages: Array, steps: int) -> tuple[Scorer, Lesson]:
        ages = in_proportion(ages[:stop], types.kinds[:stop], new, rng)
        lesson = Lesson(views[:stop], types.kinds[:stop], count, ages, scores[:stop])
        if not vae:
            return CompactScorer(sketch, lesson, recipe.classifier_steps), lesson
        if steps:
            learn_once(vae, lesson.views, steps, progress, workers.cache)
        return ThesisScorer(sketch, lesson, recipe.classifier_steps, vae), lesson

    first, steps = new + first_held_out(corpus.sounds), recipe.vae_steps(len(sounds))
    unseen = np.r_[np.zeros(new, bool), spared(ages[new:first]), np.ones(len(sounds) - first, bool)]
    trial, _ = learn_from(first, np.where(unseen, np.nan, ages), steps)
    tried = Answers.of_scorer(trial, views.heard[np.flatnonzero(unseen)])
    held = tried[first - len(sounds) :]
    evaluation, comparison = _judge(
        trial, held, start.old, views[first:], old_views[first:], types[first:], ages[first:]
    )
    for line in (*evaluation.lines(), *(comparison.lines() if comparison else ())):
        progress.say(line)

    scorer, lesson = learn_from(len(sounds), ages, steps // 4)
    verdicts = _test_ages(scorer, lesson, sounds, manifest) if start.hatch else ()
    failures = {verdict.syllable: verdict.failure for verdict in verdicts if verdict.failure}
    manifest = manifest.model_copy(update={"age_failures": failures})
    for line in verdict_lines(verdicts, types.names):
        progress.say(line)
    song = (types.kinds[first:] >= 0) & (types.kinds[first:] < count)
    scorer.usual_distance.fill_(np.quantile(held.distances[song | ~song.any()], 0.95) + 1e-6)
    parts = export(scorer, views.heard) | {SEGMENTER: pack_weights(corpus.segmenter)}
    teacher = Bundle(pack(manifest.model_copy(update={"renamed": {}}), parts), out)
    check(teacher, scorer, views.heard)

    progress.say("Teaching the early answer...")
    most = recipe.most_early_sounds
    openings = find_openings(corpus, types[new:], teacher, most, rng)
    openings += remembered_openings(past, teacher)
    taught = teach(openings, count, first - new, rate, recipe.early_steps, rng)
    for line in taught.lines():
        progress.say(line)

    record = {
        "songrig": __version__,
        "seed": seed,
        "sounds": len(corpus.sounds),
        "ages": [np.nanmin(ages), np.nanmax(ages)] if start.hatch else None,
        "evaluation": evaluation,
        "from": comparison,
        "age_tests": verdicts,
        "early": taught.agreements,
    }
    manifest.training.update(TypeAdapter(dict[str, object]).dump_python(record, mode="json"))
    parts |= export_early(taught) | ({VAE_WEIGHTS: vae.weights()} if vae else {})
    remembered = Past.choose(sounds, types.kinds, count, recipe.most_remembered, rng)
    transitions = count_transitions(corpus.sounds, types.kinds[new:], count, rate)
    parts |= replace(remembered, transitions=transitions).parts(rate)
    parts |= _exhibits(scorer, views.heard, ages, tried, ages[unseen], len(held.ages)).parts()
    bundle = Bundle(pack(manifest, parts), out)
    check_early(bundle, taught)
    return Trained(bundle, evaluation, comparison, verdicts)


def _types(
    start: Start,
    past: Past,
    corpus: Corpus,
    views: Views,
    old_views: Views,
    sketch: Sketch,
    where: str,
    rng: np.random.Generator,
) -> tuple[Types, Array]:
    """For remembered and new sounds: their types, and the old bundle's predicted ages or NaN."""
    new = len(past.sounds)
    sketches = in_batches(lambda *inputs: sketch(*inputs[:2]), views.heard[new:]).numpy()
    if not start.old:
        clusters = voice_clusters(corpus, rng) if start.by_voice else None
        return find_types(corpus.sounds, sketches, rng, clusters), np.full(len(views), np.nan)
    other = len(start.old.manifest.syllables)
    old = Answers.of_bundle(start.old, old_views.heard, other)
    if why := why_not_his(start.past, corpus.sounds, old[new:], other, corpus.rate):
        raise SongrigError(
            f"{where}: this seems to be another bird, since {start.old.path} {why}. "
            "If it is his song, train without --from"
        )
    types = keep_types(start.old.manifest, old.kinds[new:], corpus.sounds, sketches, rng)
    kinds = np.r_[np.where(past.kinds == other, len(types.names), past.kinds), types.kinds]
    types = replace(types, kinds=kinds, labelled=np.r_[np.zeros(new, bool), types.labelled])
    return types, np.where((old.kinds == kinds) & (old.kinds < other), old.ages, np.nan)


def _refuse_hopeless(start: Start, new: Types, ages: Array, heard: Pictures, where: str) -> None:
    song = (new.kinds >= 0) & (new.kinds < len(new.names))
    if start.old and song.sum() < max(_LEAST_SONG, 0.01 * len(song)):
        raise SongrigError(
            f"{where}: {start.old.path} knows only {song.sum():,} of these {len(song):,} sounds. "
            "If they are his song, train without --from"
        )
    if not new.names:
        raise SongrigError(f"{where}: no song among {len(song):,} sounds, only calls or noise")
    if start.hatch and np.isfinite(ages).sum() < _LEAST_SONG:
        raise SongrigError(f"{where}: too little dated song to learn ages; leave out --hatch")
    pixels = heard.ava[:: len(heard) // 200 + 1]
    grey, white = ((pixels > 0) & (pixels < 1)).float().mean(), (pixels >= 1).float().mean()
    if start.picture and grey < max(1e-3, 0.1 * float(white)):
        raise SongrigError(
            f"{where}: the pictures are blank. `spec_min_val` and `spec_max_val` are taken at the "
            "scale of 16-bit samples: if AVA read floating-point files, add 10.4 to both"
        )


def _judge(
    scorer: Scorer,
    heard: Answers,
    old: Bundle | None,
    views: Views,
    old_views: Views,
    types: Types,
    ages: Array,
) -> tuple[Evaluation, Comparison | None]:
    evaluation = evaluate(heard, Answers.of_scorer(scorer, views.faint), types, ages)
    if not old:
        return evaluation, None
    seen = old_views.heard, old_views.faint
    was, faint = (Answers.of_bundle(old, pictures, len(types.names)) for pictures in seen)
    alike = agreement(was, heard, len(types.names))
    return evaluation, Comparison(old.id, evaluate(was, faint, types, ages), *alike)


def _test_ages(
    scorer: Scorer, lesson: Lesson, sounds: Sequence[Sound], manifest: Manifest
) -> tuple[Verdict, ...]:
    verdicts = [
        judge(name, [sounds[row] for row in rows], manifest.rate, scorer.forecaster(lesson, kind))
        for kind, (name, rows) in enumerate(zip(manifest.syllables, scorer.dated, strict=True))
    ]
    return together(verdicts)


@torch.no_grad()
def _exhibits(
    scorer: Scorer, heard: Pictures, ages: Array, tried: Answers, true_ages: Array, latest: int
) -> Exhibits:
    """`tried` has the answers to sounds whose ages the trial had not seen, the `latest` last."""
    rows, tests = _some(len(ages), _MOST_SHOWN), _some(len(true_ages), _MOST_SHOWN)
    shown = Answers.of_scorer(scorer, heard[rows])
    last = len(rows) - 1 - np.unique(shown.kinds[::-1], return_index=True)[1][:_REDRAWN]
    seen, drawn = (x.clamp(0, 1).numpy() for x in scorer.redraw(heard[rows], last))
    song = shown.kinds < scorer.classifier.other
    mapped = shown.latents[song | (song.sum() < 2)]  # calls and knocks would take up the whole map
    return Exhibits(
        places=shown.latents @ np.linalg.eigh(np.cov(mapped.T))[1][:, [-1, -2]],
        kinds=shown.kinds,
        ages=ages[rows],
        test_kinds=tried.kinds[tests],
        test_ages=true_ages[tests],
        test_scores=tried.ages[tests],
        test_latest=tests >= len(true_ages) - latest,
        redrawn_kinds=shown.kinds[last],
        redrawn=np.rint(np.stack([seen, drawn]) * 63).astype(np.uint8),
    )


def _some(count: int, most: int) -> Numbers:
    return np.linspace(0, count - 1, min(count, most)).astype(np.int64)


def _describe(types: Types, start: Start, progress: Progress) -> None:
    counts = (f"{name} ({np.sum(types.kinds == kind):,})" for kind, name in enumerate(types.names))
    how = "from labels" if types.labelled.any() else "as before" if start.old else "by clustering"
    progress.say(f"Syllables, {how}: {', '.join(counts)}")
    if types.rare:
        progress.say(f"Left out, with under {LEAST_EXAMPLES} examples: {', '.join(types.rare)}")
