"""A lab's AVA checkpoint as the encoder of a bundle."""

from pathlib import Path

import torch
from pydantic import ValidationError

from rig.ear.ava_picture import AvaSettings
from rig.ear.segmenter.stream import RATES
from rig.errors import SongrigError
from rig.settings import read_text

from .recipes import AVA
from .start import Start
from .vae.thesis import ThesisVae


def from_ava(checkpoint: Path | str, settings: Path | str, rate: int | None = None) -> Start:
    """A start for `train`. `settings` is AVA's dictionary of preprocessing parameters, as JSON.

    `rate` is that of the recordings that AVA learnt from, if the new ones have another.
    """
    if rate is not None and rate not in RATES:
        raise SongrigError(f"--rate {rate}: rates run from {RATES[0]:,} to {RATES[-1]:,} Hz")
    picture = _read_settings(Path(settings))
    return Start(AVA, None, rate, _read_checkpoint(Path(checkpoint)), picture)


def _read_settings(path: Path) -> AvaSettings:
    try:
        return AvaSettings.model_validate_json(read_text(path))
    except ValidationError as error:
        fault = error.errors()[0]
        cause = fault["msg"].removeprefix("Value error, ")
        raise SongrigError(": ".join(map(str, (path, *fault["loc"], cause)))) from None


def _read_checkpoint(path: Path) -> ThesisVae:
    with path.open("rb") as file:
        try:
            saved = torch.load(file, map_location="cpu", weights_only=True)
        except Exception as error:  # torch passes on the errors of pickle, zipfile and its own
            raise SongrigError(
                f"{path}: not an AVA checkpoint, or damaged, or it holds more than plain weights"
            ) from error
    name = "fc41"
    try:
        vae = ThesisVae(len(saved[name]["bias"]))
        for name, layer in vae.layers.items():
            layer.load_state_dict(saved[name])
    except (LookupError, TypeError, RuntimeError) as error:
        raise SongrigError(f"{path}: its layer `{name}` is missing, or is not AVA's") from error
    if not all(values.isfinite().all() for values in vae.state_dict().values()):
        raise SongrigError(f"{path}: some weights are not numbers; its training diverged")
    return vae
