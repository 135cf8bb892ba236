"""What a training starts from: nothing, a lab's encoder, or the bird's last bundle."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Self

import numpy as np

from rig.audio.source import Source
from rig.ear.ava_picture import AvaSettings
from rig.ear.bundle import Bundle
from rig.errors import SongrigError
from rig.inputs import usual_rate

from .age.regression import Array
from .clusters import Numbers
from .past import PAST_SOUNDS, PAST_TABLE, Past
from .recipes import AVA, RECIPES, Recipe, find_recipe
from .vae.thesis import VAE_WEIGHTS, ThesisVae

_NEW_DAY_SHARE = 0.25


@dataclass(frozen=True)
class Start:
    """Whatever is None is learnt from the recordings."""

    recipe: Recipe
    hatch: date | None
    rate: int | None = None
    vae: ThesisVae | None = None
    picture: AvaSettings | None = None
    old: Bundle | None = None
    past: Past = field(default_factory=Past)
    bird: str = ""
    by_voice: bool = False  # find types by VoICE, and not by the density of sketches

    @classmethod
    def from_bundle(cls, path: Path | str, recipe: Recipe | None, hatch: date | None) -> Self:
        old = Bundle.open(path)
        if hatch and old.hatch and hatch != old.hatch:
            raise SongrigError(f"--hatch {hatch}: {path} is of a bird that hatched on {old.hatch}")
        if not {PAST_TABLE, PAST_SOUNDS} <= set(old.parts):
            raise SongrigError(f"{path} holds no earlier song to go on from; train without --from")
        own = find_recipe(old.manifest.recipe, (*RECIPES, AVA))
        if recipe and recipe.vae is not own.vae:
            raise SongrigError(
                f"--recipe {recipe.name}: {path} has the networks of the {own.name} recipe; "
                "leave out --recipe or --from"
            )
        vae = own.vae(old.latent_size) if own.vae else None
        if vae:
            vae.load(old.parts[VAE_WEIGHTS])
        hatch, picture = hatch or old.hatch, old.manifest.ava
        return cls(
            recipe or own, hatch, old.rate, vae, picture, old, Past.of(old), old.manifest.bird
        )

    def rate_for(self, sources: Sequence[Source]) -> int:
        rate = usual_rate(sources)
        if not self.rate and self.picture and self.picture.fs not in (None, rate):
            raise SongrigError(
                f"the settings have `fs` {self.picture.fs}, and the recordings are at {rate} Hz; "
                "give the rate of those that AVA learnt from as --rate"
            )
        return self.rate or rate


def in_proportion(ages: Array, kinds: Numbers, past: int, rng: np.random.Generator) -> Array:
    """The ages, thinned with NaN so that no new day swamps the first `past` rows.

    A fit draws its answers towards the ages that it saw: on mostly one day, they would all be that.
    """
    ages, days, new = ages.copy(), np.floor(ages), np.arange(len(ages)) >= past
    for kind in np.unique(kinds[:past]):
        earlier = days[(kinds == kind) & ~new & np.isfinite(days)]
        if len(earlier):
            most = round(len(earlier) * max(_NEW_DAY_SHARE, 1 / len(set(earlier))))
            for day in np.unique(days[new]):
                rows = np.flatnonzero((kinds == kind) & new & (days == day))
                ages[rng.permutation(rows)[max(most, 30) :]] = np.nan
    return ages
