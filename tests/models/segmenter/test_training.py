import numpy as np
import torch

from rig.audio.recording import Recording
from rig.ear.ear import Ear
from rig.ear.heard import Rendition
from rig.ear.segmenter.bands import FEATURES
from rig.ear.segmenter.network import LAGS, MOST_FRAMES, log_odds, new_history, shipped_weights
from rig.models.labels import Annotation, Label
from rig.models.progress import Progress
from rig.models.segmenter.network import SegmenterNetwork
from rig.models.segmenter.training import adapt
from rig.virtual.juvenile import Juvenile

BIRD = Juvenile()


def test_the_ear_runs_the_very_network_that_torch_trains():
    features = np.random.default_rng(0).normal(size=(5 * MOST_FRAMES, FEATURES)).astype(np.float32)
    odds, history = np.empty((len(features), LAGS), np.float32), new_history()
    for first in range(0, len(features), MOST_FRAMES):
        rows = slice(first, first + MOST_FRAMES)
        log_odds(shipped_weights(), history, first, features[rows], odds[rows])
    trained = SegmenterNetwork(shipped_weights())(torch.from_numpy(features)[None])[0]
    np.testing.assert_allclose(odds, trained.detach(), rtol=1e-3, atol=1e-3)


def test_it_learns_where_a_lab_puts_its_offsets_and_still_hears_what_they_left_out(tmp_path):
    """This lab marks each offset 8 ms late, and leaves out the introductory notes."""
    written, first = BIRD.write(tmp_path, [70], 5), BIRD.syllables[0].name
    marks = [
        Annotation(
            path,
            [
                Label(s.onset_s, s.offset_s + 0.008, s.kind)
                for s in bout.sounds
                if s.is_song and s.kind != first
            ],
        )
        for path, bout in written
    ]
    sources, rng = [Recording.open(path) for path, _ in written], np.random.default_rng(0)
    torch.manual_seed(0)
    weights = adapt(sources, marks, BIRD.rate, 60, rng, Progress(len))

    bout = BIRD.bout(71.5)
    heard = [
        e for e in Ear(BIRD.rate, segmenter=weights).hear(bout.samples) if type(e) is Rendition
    ]
    late_ms = {
        s: [
            1000 * (r.offset / BIRD.rate - s.offset_s)
            for r in heard
            if abs(r.onset / BIRD.rate - s.onset_s) < 0.004
        ]
        for s in bout.sounds
        if s.is_song
    }
    assert {len(each) for each in late_ms.values()} == {1}
    assert 5 < np.median([each for s, each in late_ms.items() if s.kind != first]) < 10
