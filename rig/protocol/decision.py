"""What a rule made of one moment of song."""

from dataclasses import dataclass
from typing import Literal

Outcome = Literal[
    "hit",  # matched, and to be stimulated
    "catch",  # matched, and left alone by the draw: the control for a hit
    "escape",  # did not match
    "refractory",  # matched, too soon after the rule's last stimulus
    "warmup",  # too few renditions stand behind the percentile
    "masked",  # our own sound was in it, or covered what `after` depends on
    "unscored",  # the score could not be measured
    "off",  # outside the rule's phases
]


@dataclass(frozen=True, slots=True)
class Decision:
    at: int
    rule: str
    bout: int  # -1 for a yoked rule, which does not listen
    outcome: Outcome
    score: float  # NaN for a rule without one, as is the threshold
    threshold: float
    syllable: str
    onset: int  # of the rendition; -1 where there is none
    due: int  # when the stimulus is, or would have been, to start
    draws: int  # how many random draws the rule has made, in this session and those before it
