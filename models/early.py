"""The early model: taught by a finished bundle, and by labels where there are any."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.stats import spearmanr
from torch import Tensor, nn

from rig.ear.early import DEFAULT_EARLY_MS
from rig.ear.glance import MOMENTS_MS, columns_by

from .early_age import EarlyAge
from .early_names import Namer, hints
from .glances import Glances, faint, heard, varied
from .openings import Opening

_SHORT_MS = 20  # most lessons end here, since the first moments are the hard ones
_SHORT_TO_LONG = 4
_VIEWS_A_STEP = 8
_RIVALS = 1.5
# The first few milliseconds say less than the network believes, so there its place counts double.
_HINT_WEIGHTS = np.interp(MOMENTS_MS, [7, DEFAULT_EARLY_MS], [2, 1])
_REPORTED_MS = (7, DEFAULT_EARLY_MS, 20, 30, 45, 60, 100)


class EarlyModel(nn.Module):
    """A glance and its place in; its type (one past the last for `other`) and age out."""

    hints: Tensor
    hint_weights: Tensor

    def __init__(self, namer: Namer, hints: Tensor, age: EarlyAge | None) -> None:
        super().__init__()
        self.namer, self.age = namer, age
        self.register_buffer("hints", hints)
        self.register_buffer("hint_weights", torch.tensor(_HINT_WEIGHTS).float())

    def forward(self, glance: Tensor, moment: Tensor, place: Tensor) -> tuple[Tensor, Tensor]:
        kind = (self.namer.latest(glance) + self.hints[place] * self.hint_weights[moment]).argmax(1)
        return kind, self.age(glance, moment, kind) if self.age else moment * math.nan

    @torch.no_grad()
    def answers(self, glances: Glances, places: Tensor, at_ms: float) -> tuple[Tensor, Tensor]:
        """The kinds and the ages at one time, asked for one by one as the ear does."""
        answers = [self(*question) for question in questions(glances, places, at_ms)]
        kinds, ages = map(torch.cat, zip(*answers, strict=True))
        return kinds, ages


def questions(glances: Glances, places: Tensor, at_ms: float) -> Iterator[tuple[Tensor, ...]]:
    """The model's inputs for each glance."""
    moment = torch.tensor([columns_by(at_ms) - 1])
    so_far = (torch.arange(glances.columns.shape[1]) <= moment)[:, None].float()
    for columns, place in zip(glances.columns, places.split(1), strict=True):
        yield columns * so_far, moment, place


@dataclass(frozen=True)
class Agreement:
    """Early answers at one time against final ones. A figure that cannot be had is NaN."""

    at_ms: float
    reached: float  # the share of syllables that last this long
    same_name: float  # the share of those whose early name is their final one
    extra: float  # other sounds that were named as syllables, for each syllable
    age_spearman: float
    age_spread_days: float  # the standard deviation of early minus final


@dataclass(frozen=True)
class Taught:
    model: EarlyModel
    agreements: tuple[Agreement, ...]  # on held-out song, before the model learnt from it
    examples: Glances
    places: Tensor

    def lines(self) -> Iterator[str]:
        aged = self.model.age is not None
        yield "Early answers on the same sounds, against the final ones:"
        yield "  at_ms  still sounding  same name  extra" + aged * "  age: Spearman  ± days"
        for a in self.agreements:
            if math.isfinite(a.same_name):
                ages = f"{a.age_spearman:15.2f}{a.age_spread_days:8.2f}" * aged
                yield f"  {a.at_ms:5g}{a.reached:16.0%}{a.same_name:11.1%}{a.extra:7.1%}{ages}"


def teach(
    openings: Sequence[Opening],
    types: int,
    first_held_out: int,
    rate: int,
    steps: int,
    rng: np.random.Generator,
) -> Taught:
    """Learn from the corpus's rows before `first_held_out`; be judged on the rest; learn all."""
    kinds, finals, places, rows = torch.tensor(
        [(o.kind, o.final_kind, o.place, o.row) for o in openings]
    ).T
    ages, every = torch.tensor([o.final_age for o in openings]), range(len(openings))
    plain = Glances.of(openings, every, heard, rate, rng)
    aged = [plain, Glances.of(openings, every, faint, rate, rng)] if ages.isfinite().any() else []
    drawn = torch.multinomial(_shares(kinds, types, plain), steps * _VIEWS_A_STEP, True).tolist()
    short = Glances.of(openings, drawn, varied, rate, rng, _SHORT_MS)
    long = Glances.of(openings, drawn[:: 2 * _SHORT_TO_LONG], varied, rate, rng)
    namer = Namer(types + 1, plain)

    def learn_from(chosen: Tensor, steps: int, speed: float) -> EarlyModel:
        lessons = [short[chosen[short.origins]]] * _SHORT_TO_LONG + [long[chosen[long.origins]]]
        namer.learn(lessons, kinds, steps, speed)
        age = EarlyAge(aged, torch.where(chosen, finals, -1), ages, types, rate) if aged else None
        return EarlyModel(namer, hints(places[chosen], kinds[chosen], types + 1), age)

    held = rows >= first_held_out
    model = learn_from(~held, steps * 2 // 3, 6e-3)
    agreements = tuple(
        _agreement(model, at_ms, plain[held], places[held], finals[held], ages[held])
        for at_ms in _REPORTED_MS
    )
    return Taught(learn_from(held | ~held, steps // 3, 3e-3), agreements, plain, places)


def _shares(kinds: Tensor, other: int, plain: Glances) -> Tensor:
    """Halfway to equal shares, so that a rare syllable gets a hearing and stays rare.

    Calls and knocks count apart from mere clicks, and for more, since few and varied as they are,
    each one that is named may fire a stimulus.
    """
    rivals = (kinds == other) & plain.sounding[:, columns_by(DEFAULT_EARLY_MS) - 1]
    groups = kinds + rivals
    return groups.bincount()[groups] ** -0.5 * torch.where(rivals, _RIVALS, 1)


def _agreement(
    model: EarlyModel, at_ms: float, glances: Glances, places: Tensor, finals: Tensor, ages: Tensor
) -> Agreement:
    kinds, early_ages = model.answers(glances, places, at_ms)
    other = model.hints.shape[1] - 1
    song, reached = (finals >= 0) & (finals < other), glances.sounding[:, columns_by(at_ms) - 1]
    same = song & reached & (kinds == finals)
    both = same & (early_ages + ages).isfinite()
    early, final = early_ages[both], ages[both]
    varies = len(early) > 2 and early.std() > 0 and final.std() > 0
    return Agreement(
        at_ms,
        reached=float((song & reached).sum() / song.sum()),
        same_name=float(same.sum() / (song & reached).sum()),
        extra=float((~song & reached & (kinds < other)).sum() / song.sum().clamp(min=1)),
        age_spearman=float(spearmanr(early, final).statistic) if varies else math.nan,
        age_spread_days=float((early - final).std()) if varies else math.nan,
    )
