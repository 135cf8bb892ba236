"""The final answer as one network: a spectrogram in; its latent, type, age and distance out."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from sklearn.linear_model import Ridge
from torch import Tensor, nn

from rig.ear.picture import MEASURES

from .age.regression import LEAST_RENDITIONS, Array, fit_age
from .age.thesis import AgeNetworks
from .age.verdict import Forecaster, Mask
from .classifier import Classifier
from .clusters import Numbers
from .pitch_track import PitchTrack
from .sketch import Sketch
from .vae import LATENT_SIZE
from .vae.conditional import SPREAD, Encoder, fit_encoder, imitate
from .vae.features import Cosines
from .vae.thesis import ThesisVae
from .views import Pictures, Views, in_batches

_MOST_STUDIED = 500
_CLASSIFIER_STEPS_AN_AGE_STEP = 30
_TYPES_APART = 4 * SPREAD  # for each unit of distance between their sketches


@dataclass(frozen=True)
class Lesson:
    """What a scorer learns from. Each has a row for every sound."""

    views: Views
    kinds: Numbers
    types: int
    ages: Array  # NaN where the sound is not to teach age
    scores: Array  # the predicted ages of the bundle that training began from, or NaN


class Scorer(nn.Module, ABC):
    """Every recipe names a sound in the same way. They differ in latent and age."""

    usual_distance: Tensor

    def __init__(self, sketch: Sketch, lesson: Lesson, steps: int) -> None:
        super().__init__()
        self.sketch = sketch
        views, kinds, types = lesson.views, lesson.kinds, range(lesson.types)
        heard, faint, grown, strange = (
            in_batches(lambda *inputs: torch.cat([sketch(*inputs[:2]), inputs[1]], 1), pictures)
            for pictures in (views.heard, views.faint, views.grown, views.strange)
        )
        # A syllable that is not yet in these recordings borrows a sound, and is never named.
        self.members = [np.flatnonzero(kinds == k) if k in kinds else np.r_[0] for k in types]
        self.classifier = Classifier(heard, faint, grown, strange, kinds, self.members, steps)
        self.register_buffer("usual_distance", torch.ones(1))
        # Each type's age is learnt from the sounds that the classifier will send to it.
        named = torch.cat([self.classifier(x, x[:, : Sketch.size])[0] for x in heard.split(256)])
        self.named = [np.flatnonzero(named.numpy() == kind) for kind in types]
        self.dated = [rows[np.isfinite(lesson.ages[rows])] for rows in self.named]

    def forward(self, pixels: Tensor, measures: Tensor, ava: Tensor) -> tuple[Tensor, ...]:
        """The type is one past the last for `other`, whose age is void."""
        sketch = self.sketch(pixels, measures)
        features = torch.cat([sketch, measures], 1)
        kind, stand_in, distance = self.classifier(features, sketch)
        latent, age = self._read(pixels, ava, features, kind, stand_in)
        return latent, kind, age, distance / self.usual_distance

    @abstractmethod
    def forecaster(self, lesson: Lesson, kind: int) -> Forecaster:
        """Learns one type's age anew, from some of its `dated` rows."""

    @abstractmethod
    def redraw(self, pictures: Pictures, rows: Numbers) -> tuple[Tensor, Tensor]:
        """Those rows as seen and as drawn from their latents, by sound, frequency and time."""

    @abstractmethod
    def _read(
        self, pixels: Tensor, ava: Tensor, features: Tensor, kinds: Tensor, stand_ins: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The latent and the age. `stand_ins` is as `kinds`, with a type in place of `other`."""


class CompactScorer(Scorer):
    """The conditional VAE, and a weighted sum of its latent.

    A type's latents are centred on its mean sketch, so that types lie apart in a map of them all.
    `other` has no VAE of its own, and its latent is its sketch.
    """

    encoders: Tensor
    offsets: Tensor
    age_weights: Tensor
    age_biases: Tensor

    def __init__(self, sketch: Sketch, lesson: Lesson, steps: int) -> None:
        super().__init__(sketch, lesson, steps)
        heard, self.cosines = lesson.views.heard, Cosines()
        self.pitch = None  # an adult is spared its time, since only age has need of it
        if np.isfinite(lesson.ages).any():
            studied = (rows[:: len(rows) // _MOST_STUDIED + 1] for rows in self.members)
            self.pitch = PitchTrack([heard.pixels[r].float() for r in studied], lesson.views.rate)
        encoders, offsets, weights, biases = zip(
            *(self._learn(lesson, kind) for kind in range(lesson.types)), strict=True
        )
        of_other = _TYPES_APART * np.eye(len(encoders[0]), LATENT_SIZE)
        for name, table in (
            ("encoders", [*encoders, of_other]),
            ("offsets", [*offsets, np.zeros(LATENT_SIZE)]),
            ("age_weights", weights),
            ("age_biases", biases),
        ):
            self.register_buffer(name, torch.tensor(np.array(table)).float())

    def forecaster(self, lesson: Lesson, kind: int) -> Forecaster:
        rows = self.dated[kind]

        def forecast(learnt: Mask) -> Array:
            heard, faint = self._both_views(lesson.views, rows, kind)
            ages = lesson.ages[rows][learnt]
            encode = fit_encoder(heard[learnt], faint[learnt], ages)
            return fit_age(encode(heard[learnt]), ages)(encode(heard[~learnt]))

        return forecast

    def redraw(self, pictures: Pictures, rows: Numbers) -> tuple[Tensor, Tensor]:
        """A linear VAE's decoder is the regression of what it sees on its latent."""
        table = in_batches(lambda *inputs: torch.cat(self(*inputs)[:2], 1), pictures).numpy()
        latents, kinds, pixels = table[:, :-1], table[:, -1], pictures.pixels.float()
        drawn = []
        for row in rows:
            own = kinds == kinds[row]
            decoder = Ridge(SPREAD**2).fit(latents[own], pixels.flatten(1).numpy()[own])
            drawn.append(decoder.predict(latents[[row]]))
        return pixels[rows].mT, torch.tensor(np.array(drawn)).view_as(pixels[rows]).mT

    def _read(
        self, pixels: Tensor, ava: Tensor, features: Tensor, kinds: Tensor, stand_ins: Tensor
    ) -> tuple[Tensor, Tensor]:
        tracks = [self.pitch(pixels, stand_ins.flatten())] if self.pitch else []
        seen, own = torch.cat([features, self.cosines(pixels), *tracks], 1), kinds.flatten()
        latent = (seen[:, None] @ self.encoders[own]).flatten(1) + self.offsets[own]
        ages = nn.functional.linear(latent, self.age_weights, self.age_biases)
        return latent, ages.gather(1, stand_ins)

    def _learn(self, lesson: Lesson, kind: int) -> tuple[Array, Array, Array, float]:
        """One type's encoder and its offset, as `_read` uses them, and its age model."""
        views, named = lesson.views, self.named[kind]
        choices = self.dated[kind], named, self.members[kind]
        rows = next((rows for rows in choices if len(rows) >= LEAST_RENDITIONS), choices[-1])
        ages = lesson.ages[rows] if rows is choices[0] else np.full(len(rows), np.nan)
        scored = named[np.isfinite(lesson.scores[named])]
        before = imitate(self._features(views.heard[scored], kind), lesson.scores[scored])
        heard, faint = self._both_views(views, rows, kind)
        encode = fit_encoder(heard, faint, ages, before)
        sketches = in_batches(lambda *inputs: self.sketch(*inputs[:2]), views.heard[rows])
        place = _TYPES_APART * sketches.mean(0)[:LATENT_SIZE].double().numpy()
        dated = np.isfinite(ages)
        age = fit_age(encode(heard[dated]) + place, ages[dated])
        return self._folded(encode, kind), place - encode.centre @ encode.matrix, *age

    def _folded(self, encode: Encoder, kind: int) -> Array:
        """All that is linear becomes one matrix, since each step costs time when he is singing."""
        cosines, measures, pitch = np.split(encode.matrix, [Cosines.size, Cosines.size + MEASURES])
        tracks = [self.pitch.summaries[kind].double().numpy().T @ pitch] if self.pitch else []
        return np.concatenate([np.zeros((Sketch.size, LATENT_SIZE)), measures, cosines, *tracks])

    def _both_views(self, views: Views, rows: Numbers, kind: int) -> tuple[Array, Array]:
        return self._features(views.heard[rows], kind), self._features(views.faint[rows], kind)

    def _features(self, pictures: Pictures, kind: int) -> Array:
        """As `fit_encoder` takes them."""

        def features(pixels: Tensor, measures: Tensor, ava: Tensor) -> Tensor:
            parts = [self.cosines(pixels), measures]
            if self.pitch:
                tracks = self.pitch(pixels, torch.full((len(pixels),), kind))
                parts.append(tracks @ self.pitch.summaries[kind].T)
            return torch.cat(parts, 1)

        return in_batches(features, pictures).double().numpy()


class ThesisScorer(Scorer):
    def __init__(self, sketch: Sketch, lesson: Lesson, steps: int, vae: ThesisVae) -> None:
        super().__init__(sketch, lesson, steps)
        self.vae = vae
        self._latents: Sequence[Tensor] = [
            in_batches(lambda *inputs: vae(inputs[-1]), lesson.views.heard[rows])
            for rows in self.dated
        ]
        ages = (torch.from_numpy(lesson.ages[rows]) for rows in self.dated)
        examples = list(zip(self._latents, ages, strict=True))
        self.age = AgeNetworks(examples, steps // _CLASSIFIER_STEPS_AN_AGE_STEP)

    def forecaster(self, lesson: Lesson, kind: int) -> Forecaster:
        """The thesis's networks level off after the last day, so only the latent is tested."""
        latents, ages = self._latents[kind].numpy(), lesson.ages[self.dated[kind]]
        return lambda learnt: fit_age(latents[learnt], ages[learnt])(latents[~learnt])

    def redraw(self, pictures: Pictures, rows: Numbers) -> tuple[Tensor, Tensor]:
        return self.vae.redraw(pictures[rows])

    def _read(
        self, pixels: Tensor, ava: Tensor, features: Tensor, kinds: Tensor, stand_ins: Tensor
    ) -> tuple[Tensor, Tensor]:
        latent = self.vae(ava)
        return latent, self.age(latent, stand_ins.flatten())
