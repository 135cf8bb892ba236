"""Final answers to many pictures, from a network in torch or from a finished bundle."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import torch

from rig.ear.bundle import Bundle

from .age.regression import Array
from .clusters import Numbers
from .scorer import Scorer
from .views import Pictures, in_batches


@dataclass(frozen=True)
class Answers:
    latents: Array
    kinds: Numbers  # one past the last type for `other`
    ages: Array  # void for `other`
    distances: Array

    @classmethod
    def of_scorer(cls, scorer: Scorer, pictures: Pictures) -> Self:
        table = in_batches(lambda *inputs: torch.column_stack(scorer(*inputs)), pictures)
        return cls._of_table(table.double().numpy())

    @classmethod
    def of_bundle(cls, bundle: Bundle, pictures: Pictures, types: int) -> Self:
        """`types` may be more than the bundle has, where later ones have been added."""
        rows = (pictures[row : row + 1].inputs() for row in range(len(pictures)))
        answers = (bundle.answer(*(x.numpy() for x in inputs)) for inputs in rows)
        table = np.concatenate([np.column_stack(answer) for answer in answers])
        table[table[:, -3] == len(bundle.manifest.syllables), -3] = types
        return cls._of_table(table)

    @classmethod
    def _of_table(cls, table: Array) -> Self:
        return cls(table[:, :-3], table[:, -3].astype(np.int64), table[:, -2], table[:, -1])

    def __getitem__(self, rows: slice) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))
