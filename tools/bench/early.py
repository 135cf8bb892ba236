"""How soon and how well the early answer names syllables, beside Moove, and how it ranks age.

Both programs train on each bird's train/ with its labels, and hear its test/ 64 samples at a time.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.stats import spearmanr

from rig.audio.recording import Recording
from rig.ear.bundle import Bundle
from rig.ear.ear import Ear
from rig.ear.early import DEFAULT_EARLY_MS
from rig.ear.heard import OTHER, Early, Rendition
from rig.virtual.juvenile import Juvenile
from tools.bench import moove
from tools.bench.figure import Figure
from tools.bench.moove_run import BLOCK
from tools.bench.stock import Stock

BIRDS = {"zebra": "zebra finch", "bengalese": "Bengalese finch"}
LATE_S = 0.015  # a short syllable may be named this long after its end
NAME_TIMES_MS = (7, DEFAULT_EARLY_MS)
AGE_TIMES_MS = (DEFAULT_EARLY_MS, 20, 30, 45)

Calls = list[tuple[float, str]]


def calls_of(bundle: Bundle, recording: Recording, at_ms: float) -> Calls:
    ear = Ear(bundle.rate, bundle, early_ms=[at_ms])
    samples = recording.read(bundle.rate)
    return [
        (ear.count / ear.rate, heard.syllable)
        for start in range(0, len(samples), BLOCK)
        for heard in ear.hear(samples[start : start + BLOCK])
        if isinstance(heard, Early) and heard.syllable != OTHER
    ]


def marks(each_file: Sequence[Calls], test: moove.Labelled) -> tuple[float, float, float]:
    """The percentages of syllables missed or misnamed and of extra calls, and the median lag in ms.

    A syllable's answer is the first call within it. An extra call is any other call, but for the
    first in a sound that was marked and left untyped.
    """
    typed = right = extra = 0
    lags_ms = []
    for calls, (_, labels) in zip(map(list, each_file), test, strict=True):
        for label in labels:
            call = next((c for c in calls if label.onset_s < c[0] < label.offset_s + LATE_S), None)
            typed += bool(label.name)
            if call:
                calls.remove(call)
            if call and label.name:
                right += call[1] == label.name
                lags_ms.append(1000 * (call[0] - label.onset_s))
        extra += len(calls)
    return 100 * (1 - right / typed), 100 * extra / typed, float(np.median(lags_ms))


def age_ranks(bird: Juvenile, bundle: Bundle) -> list[float]:
    """Spearman's correlation with hidden maturity on day 75: at each early time, and at the end."""
    pairs: dict[float | None, list[tuple[float, float]]] = {ms: [] for ms in (*AGE_TIMES_MS, None)}
    for hour in np.linspace(7, 21, 40):
        bout = bird.bout(75 + hour / 24)
        for event in Ear(bird.rate, bundle, early_ms=AGE_TIMES_MS).hear(bout.samples):
            if isinstance(event, Early | Rendition):
                truth = min(bout.sounds, key=lambda s: abs(s.onset_s - event.onset / bird.rate))
                at_ms = event.at_ms if isinstance(event, Early) else None
                pairs[at_ms].append((event.predicted_age, truth.maturity_days))
    return [spearmanr(each, nan_policy="omit").statistic for each in pairs.values()]


def figures(stock: Stock) -> Iterator[Figure]:
    for bird, name in BIRDS.items():
        test = moove.labelled(stock.data / bird / "test")
        bundle = Bundle.open(stock.real_bundle(bird))
        peer = marks([run.calls for run in moove.runs(stock, bird, paced=False)], test)
        for at_ms in NAME_TIMES_MS:
            own = marks([calls_of(bundle, recording, at_ms) for recording, _ in test], test)
            work = f"Onset to name at `at_ms = {at_ms:g}`, {name}"
            yield Figure.of_ratio(work, own[2], "Moove", peer[2], "ms", 2)
            for what, ours, theirs in zip(
                ("missed or misnamed", "extra calls"), own, peer, strict=False
            ):
                yield Figure(f"… {what}", f"{ours:.1f}%", f"Moove: {theirs:.1f}%")
    *early, final = age_ranks(stock.bird, Bundle.open(stock.bundle()))
    yield Figure(
        f"Spearman with hidden maturity at {', '.join(f'{ms:g}' for ms in AGE_TIMES_MS)} ms",
        ", ".join(f"{rank:.2f}" for rank in early),
        f"at the end: {final:.2f}",
    )
