"""What a bundle keeps for its card, so that the card can be drawn again without torch."""

import io
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rig.ear.bundle import Bundle

EXHIBITS = "card.npz"


@dataclass(frozen=True)
class Exhibits:
    places: NDArray[Any]  # of a sample of sounds, on the latent's first two principal components
    kinds: NDArray[Any]
    ages: NDArray[Any]
    test_kinds: NDArray[Any]  # of sounds whose ages a trial model had not seen
    test_ages: NDArray[Any]
    test_scores: NDArray[Any]
    test_latest: NDArray[Any]  # whether each came after all that the trial learnt from
    redrawn_kinds: NDArray[Any]
    redrawn: NDArray[Any]  # pictures as seen, and as drawn from their latents

    @classmethod
    def of(cls, bundle: Bundle) -> Self:
        with np.load(io.BytesIO(bundle.parts[EXHIBITS])) as arrays:
            return cls(**arrays)

    def parts(self) -> dict[str, bytes]:
        content, arrays = io.BytesIO(), asdict(self).items()
        np.savez(content, **{k: x.astype(np.float32) if x.dtype == float else x for k, x in arrays})
        return {EXHIBITS: content.getvalue()}
