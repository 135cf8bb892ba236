"""Networks as a bundle runs them: in ONNX, checked against torch."""

import io
import warnings
from collections.abc import Sequence
from dataclasses import astuple

import numpy as np
import torch
from torch import Tensor, nn

from rig.ear import early
from rig.ear.bundle import FINAL_MODEL, INPUTS, OUTPUTS, Bundle
from rig.ear.early import DEFAULT_EARLY_MS, EARLY_MODEL
from rig.ear.heard import LATEST_MS
from rig.errors import SongrigError

from .answers import Answers
from .early import Taught, questions
from .scorer import Scorer
from .views import Pictures

_CHECKED = 200
_TOLERANCE = 1e-2  # in days, and in the latent's units


def export(scorer: Scorer, example: Pictures) -> dict[str, bytes]:
    """The parts of a bundle, by name."""
    inputs = dict(zip(INPUTS, example[:1].inputs(), strict=True))
    return {FINAL_MODEL: _onnx(scorer, inputs, OUTPUTS)}


def export_early(taught: Taught) -> dict[str, bytes]:
    example = next(questions(taught.examples, taught.places, DEFAULT_EARLY_MS))
    inputs = dict(zip(early.INPUTS, example, strict=True))
    return {EARLY_MODEL: _onnx(taught.model, inputs, early.OUTPUTS)}


def check(bundle: Bundle, scorer: Scorer, pictures: Pictures) -> None:
    """Refuse a bundle whose answers in ONNX Runtime are not those of torch."""
    sample = pictures[:: len(pictures) // _CHECKED + 1]
    ours = Answers.of_scorer(scorer, sample)
    theirs = Answers.of_bundle(bundle, sample, len(bundle.manifest.syllables))
    latents, kinds, ages, distances = (
        np.isclose(a, b, rtol=0, atol=_TOLERANCE, equal_nan=True)
        for a, b in zip(astuple(theirs), astuple(ours), strict=True)
    )
    if not (latents.all() and distances.all() and (~(kinds & ages)).sum() <= 1):  # one close call
        _refuse(bundle)


@torch.no_grad()
def check_early(bundle: Bundle, taught: Taught) -> None:
    """Likewise for the early model, at an early and a late time."""
    rows = torch.arange(0, len(taught.places), 2 * len(taught.places) // _CHECKED + 1)
    model, differences = bundle.network(EARLY_MODEL, early.SHAPES), 0
    for at_ms in (DEFAULT_EARLY_MS, LATEST_MS):
        for question in questions(taught.examples[rows], taught.places[rows], at_ms):
            theirs, ours = model.answer(*map(Tensor.numpy, question)), taught.model(*question)
            differences += not np.allclose(theirs, ours, rtol=0, atol=_TOLERANCE, equal_nan=True)
    if differences > 1:
        _refuse(bundle)


def _refuse(bundle: Bundle) -> None:
    raise SongrigError(
        f"{bundle.path}: not written, since ONNX Runtime and torch disagree about its answers; "
        "try the locked versions of both"
    )


def _onnx(network: nn.Module, example: dict[str, Tensor], outputs: Sequence[str]) -> bytes:
    model = io.BytesIO()
    with warnings.catch_warnings():
        # Its successor takes longer than a quick training does, and needs another package.
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            network.eval(),
            tuple(example.values()),
            model,  # type: ignore[arg-type]
            input_names=list(example),
            output_names=outputs,
            opset_version=17,
            dynamo=False,
        )
    return model.getvalue()
