"""The ways to train, by name. A recipe names its networks and says how long each one learns."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rig.ear.ava_picture import AvaPainter, AvaSettings
from rig.errors import SongrigError

from .corpus import Sound
from .vae.thesis import BATCH, ThesisVae


@dataclass(frozen=True)
class Recipe:
    name: str
    vae: type[ThesisVae] | None  # None for the conditional VAE, which takes no steps
    picture: Callable[[Sequence[Sound], int], AvaSettings | None]  # one beside the compact picture
    segmenter_steps: int
    most_sounds: int
    vae_steps: Callable[[int], int]  # for so many sounds; a quarter as many follow the evaluation
    classifier_steps: int
    most_early_sounds: int
    early_steps: int
    most_remembered: int  # renditions of each type, for the bundle to carry


def _thesis_picture(sounds: Sequence[Sound], rate: int) -> AvaSettings:
    """The thesis tuned the levels by hand. Here AVA's range is moved to the song's peaks."""
    low, high = -10.0, 15.0
    wide = AvaSettings(
        nperseg=512,
        noverlap=256,
        min_freq=400,
        max_freq=8000,
        mel=True,
        spec_min_val=low,
        spec_max_val=high,
        max_dur=float(np.quantile([len(sound.samples) for sound in sounds], 0.995)) / rate,
        time_stretch=True,
        within_syll_normalize=False,
    )
    paint = AvaPainter(wide, rate)
    peaks = [paint(sound.samples).max() for sound in sounds[:: len(sounds) // 500 + 1]]
    top = round(low + (high - low) * float(np.quantile(peaks, 0.9)), 2)
    return wide.model_copy(update={"spec_min_val": top - 4.5, "spec_max_val": top})


COMPACT = Recipe(
    "compact",
    vae=None,
    picture=lambda sounds, rate: None,
    segmenter_steps=150,
    most_sounds=20_000,
    vae_steps=lambda sounds: 0,
    classifier_steps=1500,
    most_early_sounds=6000,
    early_steps=2400,
    most_remembered=300,
)
QUICK = replace(
    COMPACT,
    name="quick",
    segmenter_steps=50,
    most_sounds=2000,
    classifier_steps=300,
    most_early_sounds=600,
    early_steps=240,
    most_remembered=100,
)
THESIS = replace(
    COMPACT,
    name="thesis",
    vae=ThesisVae,
    picture=_thesis_picture,
    vae_steps=lambda sounds: 8 * math.ceil(sounds / BATCH),  # ten epochs in all
    most_remembered=1000,
)
AVA = replace(THESIS, name="ava", vae_steps=lambda sounds: 0)
"""For an imported encoder, which is left as it is."""

RECIPES = (COMPACT, QUICK, THESIS)


def find_recipe(name: str, among: Sequence[Recipe] = RECIPES) -> Recipe:
    for recipe in among:
        if recipe.name == name:
            return recipe
    names = ", ".join(recipe.name for recipe in among)
    raise SongrigError(f"--recipe {name}: no such recipe; there are {names}")
