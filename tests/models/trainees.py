"""The virtual bird that the training tests share, and how they question his bundles."""

from dataclasses import replace

import numpy as np

from rig.ear.ear import Ear
from rig.ear.heard import Rendition
from rig.models.recipes import QUICK
from rig.virtual import juvenile

FINAL_ONLY = replace(QUICK, segmenter_steps=0, most_early_sounds=60, early_steps=21)
"""For tests that do not judge the early answer."""
TOKEN = replace(FINAL_ONLY, classifier_steps=60)
"""For tests that judge no answer."""

BIRD = juvenile.Juvenile(seed=3)


def answers(bundle, samples, marks, early=False):
    """The name and age of the rendition at each mark's middle."""
    heard = [e for e in Ear(bundle.rate, bundle).hear(samples) if isinstance(e, Rendition)]
    for mark in marks:
        middle = (mark.onset_s + mark.offset_s) / 2 * bundle.rate
        found = [
            (r.early_syllable, r.early_age) if early else (r.syllable, r.predicted_age)
            for r in heard
            if r.onset < middle < r.offset
        ]
        yield found[0] if found else ("missed", np.nan)


def day(bundle, age, bouts=30, gain_db=0, through=lambda samples: samples, early=False):
    """Columns: true kind, maturity, name and predicted age, for the song of one day."""
    rows = []
    for bout in (BIRD.bout(age + part, gain_db) for part in np.linspace(0.3, 0.85, bouts)):
        song = [sound for sound in bout.sounds if sound.is_song]
        got = answers(bundle, through(bout.samples), song, early)
        rows += [(s.kind, s.maturity_days, *a) for s, a in zip(song, got, strict=True)]
    return tuple(map(np.array, zip(*rows, strict=True)))
