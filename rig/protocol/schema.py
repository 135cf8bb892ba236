"""The protocol file. Docstrings here become the help that editors show."""

import re
from collections import Counter
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from rig.ear.heard import EARLIEST_MS, LATEST_MS, SONG
from rig.protocol.calendar import Phase
from rig.settings import (
    Lower,
    Name,
    OneOrMore,
    Positive,
    Settings,
    UnlessStored,
    lower_keys,
    nearest,
)

SCORES = ("predicted_age", "pitch_hz", "duration_ms", "loudness_db", "wiener_entropy", "latent")
THRESHOLDS = ("below_percentile", "above_percentile", "below", "above")
DEFAULT_WARMUP = 50
HOUR_MS = 3_600_000

Percentile = Annotated[float, Field(gt=0, lt=100)]
Milliseconds = Annotated[float, Field(ge=0, le=HOUR_MS)]
Bound = Annotated[float, Field(ge=0, le=1e6), UnlessStored]
Pair = Annotated[list[Bound], Field(min_length=2, max_length=2)]
Names = Annotated[OneOrMore[Name], Field(min_length=1)]


def _score(name: str) -> str:
    if re.fullmatch(r".+\.py:\w+", name):
        return name
    if name.lower() not in SCORES:
        raise ValueError(f"no score is called `{name}`; {nearest(name.lower(), SCORES)}")
    return name.lower()


class Rule(Settings):
    """When to stimulate, and with what."""

    name: Name
    on: Annotated[Literal["song", "early", "end", "yoked"], Lower]
    """Decide while song is under way, inside a syllable, at its end, or by another session."""
    at_ms: Annotated[float, Field(ge=EARLIEST_MS, le=LATEST_MS)] | None = None
    """For `early`: how long after the syllable's onset."""
    sensitivity: Annotated[float, Field(ge=0, le=1)] = 1 - SONG
    """For `song`: at 0 it waits for several clear syllables; at 1 any call of his will do."""
    phases: Names | None = None
    """The phases in which the rule is in force. Left out: always."""

    syllables: Names | None = None
    """Left out: every song syllable."""
    after: str | None = None
    """A regular expression for the syllables just before, in the same bout."""

    score: Annotated[str, AfterValidator(_score)] | None = None
    """predicted_age, pitch_hz, duration_ms, loudness_db, wiener_entropy, latent or file.py:name."""
    span_ms: Pair | None = None
    """The part of the syllable that is measured, from its onset. Left out: all heard so far."""
    range_hz: Pair | None = None
    """For `pitch_hz`: the lowest and highest fundamental to consider."""
    latent: Annotated[int, Field(ge=0)] | None = None
    """For `latent`: which one, counted from 0."""
    direction: list[float] | None = None
    """For `latent`: a direction in latent space, to project onto."""

    below_percentile: Percentile | None = None
    above_percentile: Percentile | None = None
    below: float | None = None
    above: float | None = None
    window: Annotated[int, Field(ge=5, le=100_000)] = 200
    """How many of a syllable's latest renditions its percentile is taken from."""
    warmup: Annotated[int, Field(ge=5)] | None = None
    """How many it needs before the first stimulus. Left out: 50, or a smaller `window`."""

    probability: Annotated[float, Field(ge=0, le=1)] = 1.0
    """The share of matches that are stimulated. The rest are catches."""
    draw: Annotated[Literal["rendition", "bout"], Lower] = "rendition"

    session: str | None = None
    """For `yoked`: the session whose stimuli are given again."""
    follow: Names | None = None
    """For `yoked`: which of that session's rules. Left out: all."""
    align: Annotated[Literal["start", "clock"], Lower] = "start"
    """For `yoked`: at the same time since the start, or the same time of day."""

    output: Annotated[OneOrMore[Annotated[Name, Lower]], Field(min_length=1)]
    """One or more names from the box file."""
    duration_ms: Annotated[Milliseconds, Field(ge=0.1)]
    """Of the stimulus, or of each pulse of a train."""
    pulses: Annotated[int, Field(ge=1, le=10_000)] = 1
    period_ms: Milliseconds = 0.0
    """From the start of one pulse to the start of the next."""
    sound: str | None = None
    """For a speaker: a WAV file. Left out: white noise."""
    level_db: Annotated[float, Field(ge=-200, le=0), UnlessStored] | None = None
    """For a speaker: RMS relative to full scale. Left out: the box file's."""
    delay_ms: Milliseconds = 0.0
    jitter_ms: Milliseconds = 0.0
    """Up to this much is added to the delay, at random."""
    deadline_ms: Annotated[float, Field(gt=0, le=10_000)] = 50.0
    """A stimulus that cannot start within this of its time is logged as late, and not given."""
    refractory_ms: Milliseconds = 0.0
    """Counted from the stimulus's end."""

    @property
    def stimulus_ms(self) -> float:
        return (self.pulses - 1) * self.period_ms + self.duration_ms

    @property
    def match_share(self) -> float | None:
        """The share of renditions that a percentile rule is to match."""
        if self.above_percentile:
            return 1 - self.above_percentile / 100
        return self.below_percentile / 100 if self.below_percentile else None

    @property
    def matches_low(self) -> bool:
        return self.below is not None or self.below_percentile is not None

    @property
    def warmup_count(self) -> int:
        return self.warmup or min(self.window, DEFAULT_WARMUP)

    @property
    def has_own_score(self) -> bool:
        return self.score is not None and self.score not in SCORES

    @property
    def own_score(self) -> tuple[str, str]:
        """The file and the function."""
        file, _, function = (self.score or "").rpartition(":")
        return file, function

    @model_validator(mode="after")
    def _no_key_without_effect(self) -> Self:
        """A key that would be ignored is most likely a misunderstanding, so it is refused."""
        per_syllable = self.on in ("early", "end")
        measured = self.score in ("pitch_hz", "loudness_db", "wiener_entropy")
        for keys, applies, needs in (
            (("at_ms",), self.on == "early", '`on = "early"`'),
            (("sensitivity",), self.on == "song", '`on = "song"`'),
            (("syllables", "after", "score"), per_syllable, '`on = "early"` or `"end"`'),
            (("session", "follow", "align"), self.on == "yoked", '`on = "yoked"`'),
            (THRESHOLDS, self.score, "a `score`"),
            (("span_ms",), measured, "a score of pitch_hz, loudness_db or wiener_entropy"),
            (("range_hz",), self.score == "pitch_hz", '`score = "pitch_hz"`'),
            (("latent", "direction"), self.score == "latent", '`score = "latent"`'),
            (("warmup",), self.match_share, "a percentile"),
            (("period_ms",), self.pulses > 1, "`pulses` above 1"),
        ):
            for key in keys:
                if key in self.model_fields_set and not applies:
                    raise ValueError(f"`{key}` needs {needs}")
        return self

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        thresholds = self.model_fields_set.intersection(THRESHOLDS)
        span, band = self.span_ms or [0, 0], self.range_hz or [100, 101]
        for wrong, message in (
            (self.score and len(thresholds) != 1, f"give one of {', '.join(THRESHOLDS)}"),
            (self.on == "early" and not self.at_ms, '`on = "early"` needs `at_ms`'),
            (self.on == "yoked" and not self.session, '`on = "yoked"` needs `session`'),
            (self.on == "yoked" and self.draw == "bout", "a yoked rule cannot `draw` by bout"),
            (
                self.on == "early" and self.score in ("duration_ms", "latent"),
                f'`{self.score}` is known only once the syllable is over: use `on = "end"`',
            ),
            (
                self.score == "latent" and (self.latent is None) == (self.direction is None),
                "give one of `latent` and `direction`",
            ),
            (self.direction is not None and not any(self.direction), "`direction` is all zeros"),
            (self.span_ms and span[1] - span[0] < 8, "`span_ms` must run forwards, 8 ms or more"),
            (self.at_ms and span[1] > self.at_ms, "`span_ms` must end by `at_ms`"),
            (not 100 <= band[0] < band[1], "`range_hz` must run upwards, from 100 Hz or more"),
            (self.warmup_count > self.window, "`warmup` cannot be more than `window`"),
            (
                self.pulses > 1 and self.period_ms <= self.duration_ms,
                "a train needs a `period_ms` longer than its `duration_ms`",
            ),
            (len(set(self.output)) < len(self.output), "`output` names an output twice"),
        ):
            if wrong:
                raise ValueError(message)
        return self


class TighterLimits(Settings):
    """Limits for one light, tighter than the box file's."""

    max_pulse_ms: Positive | None = None
    min_gap_ms: Positive | None = None
    max_duty: Positive | None = None
    daily_light_s: Positive | None = None


class Protocol(Settings):
    """An experiment. With no rules it only records."""

    name: Name
    rules: Annotated[OneOrMore[Rule], Field(alias="rule", max_length=100)] = []
    phases: Annotated[OneOrMore[Phase], Field(alias="phase", max_length=1000)] = []
    limits: Annotated[dict[str, TighterLimits], BeforeValidator(lower_keys)] = {}

    @property
    def early_ms(self) -> list[float]:
        return sorted({rule.at_ms for rule in self.rules if rule.at_ms})

    @property
    def outputs(self) -> set[str]:
        return {output for rule in self.rules for output in rule.output}

    def phases_of(self, rule: Rule) -> list[Phase]:
        names = set(rule.phases or ())
        return [phase for phase in self.phases if phase.name in names]

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        phases = [phase.name for phase in self.phases]
        for kind, names in (("rule", [rule.name for rule in self.rules]), ("phase", phases)):
            for name, count in Counter(names).items():
                if count > 1:
                    raise ValueError(f"two {kind}s have the `name` {name!r}")
        used = dict.fromkeys(name for rule in self.rules for name in rule.phases or ())
        for name in used:
            if name not in phases:
                raise ValueError(f"`phases`: no phase is called `{name}`; {nearest(name, phases)}")
        if phases and not used:
            # Whoever wrote a calendar does not expect stimuli on every day.
            raise ValueError(f'no rule follows the calendar: give one `phases = ["{phases[0]}"]`')
        return self
