"""The segmenter's network, run as the frames come. `rig.models.segmenter` trains it.

It is a stack of residual causal convolutions, each of width 3 over 32 channels. At each frame it
gives the log odds that the bird was sounding in that frame and in each of the 31 before it, so its
opinion of a frame firms up as more is heard.
"""

import io
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic
from numpy.typing import NDArray

from rig.ear.segmenter.bands import FEATURES

CHANNELS = LAGS = 32
DILATIONS = (1, 2, 4, 8, 16, 32, 64, 1, 6)
"""Of each convolution, in frames. The last gives the log odds."""
TAPS = 3
MOST_FRAMES = 128
"""In one call."""
SHIPPED = Path(__file__).with_name("weights.npy")

Weights = NDArray[np.float32]
"""For the input layer and then each convolution: a row for each input, and then one of biases.
The input layer has fewer inputs, and its spare rows are 0."""
SHAPE = (1 + len(DILATIONS), TAPS * CHANNELS + 1, CHANNELS)

_KEPT = 256  # frames of each layer's input: the most in a call, and the furthest tap


def pack_weights(weights: Weights) -> bytes:
    content = io.BytesIO()
    np.save(content, weights.astype(np.float16))
    return content.getvalue()


def unpack_weights(content: bytes) -> Weights:
    """Raises ValueError for anything but this network's weights."""
    weights = np.frombuffer(content[-2 * np.prod(SHAPE) :], "<f2").reshape(SHAPE)
    if pack_weights(weights) != content or not np.isfinite(weights).all():
        raise ValueError("not the weights of this songrig's segmenter")
    return weights.astype(np.float32)


@cache
def shipped_weights() -> Weights:
    return unpack_weights(SHIPPED.read_bytes())


def new_history() -> NDArray[np.float32]:
    return np.zeros((len(DILATIONS), _KEPT, CHANNELS), np.float32)


def _vector_code(context: Any, total: Any, vector: Any, matrix: Any) -> Any:
    """`total += vector[:32] @ matrix[:32]`, for contiguous float32 arrays 32 wide.

    Spelt out as vector instructions, since numba's own loop takes several times as long, and BLAS
    sums in an order that differs between processors.
    """

    def instructions(context: Any, build: Any, signature: Any, arrays: Any) -> None:
        row, index = ir.VectorType(ir.FloatType(), CHANNELS), ir.IntType(32)
        out, inputs, rows = (
            context.make_array(kind)(context, build, array).data
            for kind, array in zip(signature.args, arrays, strict=True)
        )
        out, rows = build.bitcast(out, row.as_pointer()), build.bitcast(rows, row.as_pointer())
        sums = [build.load(out, align=4), row(None)]  # two, so that neither waits for the other
        for i in range(CHANNELS):
            one = build.insert_element(
                row(None), build.load(build.gep(inputs, [index(i)])), index(0)
            )
            spread = build.shuffle_vector(one, one, ir.VectorType(index, CHANNELS)(None))
            product = build.fmul(spread, build.load(build.gep(rows, [index(i)]), align=4))
            sums[i % 2] = build.fadd(sums[i % 2], product)
        build.store(build.fadd(*sums), out, align=4)

    return types.void(total, vector, matrix), instructions


_add_product: Any = intrinsic(_vector_code)


@njit(cache=True)
def log_odds(weights: Any, history: Any, first: int, features: Any, odds: Any) -> None:
    """Fill a row of `odds` for each row of `features`, the first of which is frame `first`.

    It goes a layer at a time, so that the layer's weights stay in the processor's nearest cache.
    """
    for row in range(len(features)):
        out = history[0, (first + row) % _KEPT]
        for channel in range(CHANNELS):
            out[channel] = weights[0, -1, channel]
        for start in range(0, FEATURES, CHANNELS):
            _add_product(out, features[row, start:], weights[0, start:])
    for layer, dilation in enumerate(DILATIONS):
        own, inputs = weights[1 + layer], history[layer]
        for row in range(len(features)):
            now, total = (first + row) % _KEPT, odds[row]
            for channel in range(CHANNELS):
                total[channel] = own[-1, channel]
            for tap in range(TAPS):
                then = (now - (TAPS - 1 - tap) * dilation) % _KEPT
                _add_product(total, inputs[then], own[tap * CHANNELS :])
            if layer + 1 < len(DILATIONS):
                out = history[layer + 1, now]
                for channel in range(len(out)):
                    out[channel] = inputs[now, channel] + max(total[channel], np.float32(0))
