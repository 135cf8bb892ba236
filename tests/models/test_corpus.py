import os
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

from rig.ear.segmenter.network import shipped_weights
from rig.errors import SongrigError
from rig.models import corpus, listening
from rig.models.progress import Progress
from rig.virtual.juvenile import Juvenile

BIRD = Juvenile()
BOUT = BIRD.bout(60.5)


@dataclass
class Take:
    started: datetime | None
    breaks: bool = False
    masks_s: tuple = ()
    duration_s: float = len(BOUT.samples) / BIRD.rate
    fingerprint: bytes = field(default_factory=lambda: os.urandom(16))
    path = Path("take.wav")

    def blocks(self, rate):
        yield BOUT.samples
        if self.breaks:
            raise SongrigError("take.wav: damaged")


def gather(sources, most=10_000, say=print):
    labels, rng = [None] * len(sources), np.random.default_rng(0)
    arguments = BIRD.rate, shipped_weights(), BIRD.hatch, most, rng, Progress(say)
    return corpus.gather(sources, labels, *arguments).sounds


def test_past_the_cap_a_busy_day_does_not_crowd_out_the_others():
    sources = [Take(datetime(2024, 3, day, 12)) for day in [1] * 40 + [2] * 5 + [3] * 5]
    most = 9 * len(BOUT.sounds)
    by_day = Counter(int(sound.age) for sound in gather(sources, most))
    assert by_day.total() <= most
    assert min(by_day[day] for day in (60, 61, 62)) >= most / 5


def test_a_session_that_runs_past_midnight_gives_each_day_its_share():
    class Long(Take):
        def blocks(self, rate):
            return [BOUT.samples] * 12

    long = Long(datetime(2024, 3, 2) - timedelta(seconds=10 * Take.duration_s))
    by_day = Counter(int(sound.age) for sound in gather([long], 4 * len(BOUT.sounds)))
    assert by_day[61] >= 0.8 * by_day[60]


def test_an_undated_recording_gets_no_age():
    sounds = gather([Take(datetime(2024, 3, 1, 12)), Take(None)])
    assert sounds[0].age == pytest.approx(60.5, abs=1e-4)
    assert {(sound.source, bool(np.isnan(sound.age))) for sound in sounds} == {
        (0, False),
        (1, True),
    }


def test_a_file_that_breaks_midway_is_named_and_left_out():
    said = []
    sounds = gather([Take(None, breaks=True), Take(None)], say=said.append)
    assert {sound.source for sound in sounds} == {1}
    assert "Skipped take.wav: damaged" in said


def test_renditions_under_a_stimulus_are_left_out(monkeypatch):
    before = gather([Take(None)])
    lit_s = (before[5].onset + 100) / BIRD.rate
    monkeypatch.setattr(listening, "spoiled", lambda source: [(lit_s, lit_s + 0.001)])
    assert [s.onset for s in gather([Take(None)])] == [s.onset for s in before[:5] + before[6:]]


def test_a_long_source_offers_whole_phrases_from_all_of_it_up_to_a_bound():
    class Long(Take):
        def blocks(self, rate):
            return [BOUT.samples] * 30

    every, some = (
        listening.listen(BIRD.rate, shipped_weights(), n, Long(None), float) for n in (9999, 200)
    )
    assert 150 < len(some["onset"]) <= 200 < len(every["onset"]) / 2
    assert np.array_equal(some["onset"], every["onset"][np.isin(every["phrase"], some["phrase"])])
    assert np.ptp(some["onset"]) > 0.6 * np.ptp(every["onset"])
