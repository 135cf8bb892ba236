"""The files of evsonganaly and Moove: a .not.mat with a character for each sound, and a .rec."""

from collections.abc import Iterable
from itertools import chain, count
from pathlib import Path
from string import ascii_letters, digits

import numpy as np
from scipy.io import savemat

from rig.audio.evtaf import write_rec
from rig.ear.heard import OTHER
from rig.protocol.pattern import UNKNOWN
from rig.session.export.excerpts import Excerpt
from rig.session.export.hours import Hour, Say, counted
from rig.session.export.wav import to_wav
from rig.session.reader import Session

_UNTYPED = "-0x? "
_NAMES = (("renditions", "syllable"), ("renditions", "early_syllable"), ("decisions", "syllable"))
_SEGMENTING = {"min_int": 5.0, "min_dur": 18.0, "threshold": 1500.0, "sm_win": 2.0}
"""Evsonganaly keeps these in each file. They apply only if it segments the sound afresh."""


def characters(names: Iterable[str]) -> dict[str, str]:
    """A name that is no character, or one that means "untyped", gets one that is free."""
    names = sorted(set(names) - {OTHER, UNKNOWN, ""})
    chosen = {n: n for n in names if len(n) == 1 and n.isascii() and n not in _UNTYPED}
    for name in (name for name in names if name not in chosen):
        own = (letter for letter in name + name.swapcase() if letter in ascii_letters)
        choices = chain(own, ascii_letters, digits, map(chr, count(0x100)))
        chosen[name] = next(c for c in choices if c not in _UNTYPED and c not in chosen.values())
    return chosen | {OTHER: "-", UNKNOWN: "?"}


def to_notmat(session: Session, out: Path, say: Say = lambda line: None) -> str:
    hours = counted("Reading", Hour.each_of(session), say)
    hourly = (hour.logged(table)[column] for hour in hours for table, column in _NAMES)
    key = characters(name for names in hourly for name in np.unique(names).tolist())

    def annotate(wav: Path, excerpt: Excerpt) -> list[str]:
        sounds, rate = excerpt.sounds, excerpt.rate
        labels = [key[name] for name in sounds["syllable"]]
        fields = {
            "Fs": float(rate),
            "fname": wav.name,
            "onsets": sounds["onset_s"] * 1000,
            "offsets": sounds["offset_s"] * 1000,
            "labels": "".join(labels),
            "syllables": sounds["syllable"].astype(object),
        }
        savemat(f"{wav}.not.mat", fields | _SEGMENTING, oned_as="column")
        no_feedback = not excerpt.reached_bird
        write_rec(wav, rate, excerpt.samples, excerpt.started, excerpt.triggers, no_feedback)
        return labels

    renamed = ", ".join(f"`{name}` is `{to}`" for name, to in key.items() if name != to)
    return f"{to_wav(session, out, say, annotate)} In the labels, {renamed}."
