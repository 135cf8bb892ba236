"""Train the segmenter's weights that ship: `python -m tools.segmenter SHARED`.

SHARED holds the folders data/ and corpus/ of labelled song. It takes three minutes on one core.
"""

import argparse
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from rig.ear.segmenter.network import SHIPPED, Weights, pack_weights
from rig.models.progress import Progress
from rig.models.segmenter.training import learn_many
from tools.labelled_birds import BIRDS, Bird

STEPS = 2000


def trained_on(birds: Iterable[Bird], shared: Path) -> Weights:
    torch.manual_seed(0)
    songs = [bird.excerpts(shared) for bird in birds if bird.licensed]
    with threadpool_limits(1):
        return learn_many(songs, STEPS, np.random.default_rng(0), Progress(print))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    SHIPPED.write_bytes(pack_weights(trained_on(BIRDS, parser.parse_args().shared)))
