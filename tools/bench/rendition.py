"""The work for one rendition at song pace, beside the thesis's pipeline.

All take the same sounds in turn, on one thread, each after an idle gap as long as a syllable, so
that their caches are as cold as they are in a live run.
"""

import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from rig.ear.bundle import Bundle
from rig.ear.ear import Ear
from rig.ear.heard import Rendition
from rig.inputs import open_inputs
from rig.units import Samples
from tools.bench.figure import Figure
from tools.bench.published import Published
from tools.bench.stock import Stock

RENDITIONS = 150
GAP_S = 0.1


def sounds_in(folder: Path, bundle: Bundle) -> Iterator[Samples]:
    for source in open_inputs([folder]):
        heard = Ear(bundle.rate, segmenter=bundle.segmenter).hear(source.read(bundle.rate))
        yield from (each.sound for each in heard if isinstance(each, Rendition))


def medians_ms(folder: Path, *paths: Path) -> list[float]:
    """For each bundle, and last for the published pipeline."""
    bundles, published = [Bundle.open(path) for path in paths], Published()
    sounds = list(islice(sounds_in(folder, bundles[0]), RENDITIONS))
    pipelines = [bundle.score for bundle in bundles]
    pipelines.append(lambda sound: published.ages([published.picture(sound, bundles[0].rate)]))
    times_ms = np.empty((len(sounds), len(pipelines)))
    with threadpool_limits(1):
        for score in pipelines * 3:
            score(sounds[0])
        for row, column in np.ndindex(times_ms.shape):
            time.sleep(GAP_S)
            began = time.perf_counter()
            pipelines[column](sounds[row])
            times_ms[row, column] = 1000 * (time.perf_counter() - began)
    return np.median(times_ms, axis=0).tolist()


def figures(stock: Stock) -> Iterator[Figure]:
    work, peer = "Work for one rendition, at song pace", "the thesis pipeline"
    tomorrow = stock.song(16, range(75, 76))
    compact, thesis, published = medians_ms(tomorrow, stock.bundle(), stock.thesis_bundle())
    yield Figure.of_ratio(work, compact, peer, published, "ms", 10)
    yield Figure.of_ratio("… with the `thesis` recipe", thesis, peer, published, "ms", 2)
    compact, published = medians_ms(stock.data / "zebra/test", stock.real_bundle("zebra"))
    yield Figure.of_ratio("… of a real zebra finch", compact, peer, published, "ms", 10)
