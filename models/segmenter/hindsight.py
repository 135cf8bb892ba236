"""Model-made labels for song that nobody has labelled.

The live segmenter must announce each edge within a few milliseconds. With a whole recording to
hand, the same network can wait for its last word on every frame, and so cuts better. Learning from
those cuts teaches it to make them promptly for this one bird.
"""

import numpy as np
from numpy.typing import NDArray

from rig.ear.segmenter.bands import BANDS, FEATURES, band_features, frame_length, new_filters
from rig.ear.segmenter.edges import SHORTEST
from rig.ear.segmenter.network import LAGS, MOST_FRAMES, Weights, log_odds, new_history
from rig.units import Samples

from .songs import Spans

_LATE_LAGS = range(LAGS // 2, LAGS - 2)
_MAYBE, _LIKELY, _CERTAIN = -0.5, 1.0, 6  # log odds
_WHOLE_BAND, _AUDIBLE = BANDS + 14, 6 / 24  # the feature of all bands, and 6 dB over its floor
_SURE_GAP = 3  # the sum over its frames of their odds under `_MAYBE`; a syllable may have a dip


def in_hindsight(samples: Samples, rate: int, weights: Weights) -> Spans:
    features = _features(samples, rate)
    odds = _late_odds(features, weights)
    likely = (odds > _LIKELY) & (features[: len(odds), _WHOLE_BAND] > _AUDIBLE)
    joined: list[list[int]] = []
    for start, stop in np.flatnonzero(np.diff(np.r_[0, odds > _MAYBE, 0])).reshape(-1, 2):
        if joined and (_MAYBE - odds[joined[-1][1] : start]).sum() < _SURE_GAP:
            joined[-1][1] = stop
        else:
            joined.append([start, stop])
    # Each ends where doubt or silence begins. Taught later offsets, the network would wait longer.
    sounds = [
        (start + (own > 0).argmax(), stop - likely[start:stop][::-1].argmax())
        for start, stop in joined
        if stop - start >= SHORTEST and (own := odds[start:stop]).mean() > _LIKELY
    ]
    return np.asarray(np.reshape(sounds, (-1, 2)) * frame_length(rate) / rate)


def _features(samples: Samples, rate: int) -> NDArray[np.float32]:
    hop = frame_length(rate)
    count = len(samples) // hop
    frames = np.array(samples[: count * hop]).reshape(count, hop)
    features = np.empty((count, FEATURES), np.float32)
    band_features(new_filters(rate)[0], frames, np.zeros(count, bool), features)
    return features


def _late_odds(features: NDArray[np.float32], weights: Weights) -> NDArray[np.float32]:
    """For each frame, but the last few."""
    count, history = len(features), new_history()
    odds = np.empty((count, LAGS), np.float32)
    for first in range(0, count, MOST_FRAMES):
        rows = slice(first, first + MOST_FRAMES)
        log_odds(weights, history, first, features[rows], odds[rows])
    late = [odds[lag:, lag][: max(count - LAGS, 0)] for lag in _LATE_LAGS]
    return np.asarray(np.mean(late, axis=0).clip(-_CERTAIN, _CERTAIN))
