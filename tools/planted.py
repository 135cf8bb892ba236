"""Plant effects in simulated birds, and print what the analyses recover, and their false alarms.

    python -m tools.planted [RUNS]

The birds are tables of latents and scores, not audio, so that hundreds of them are cheap. Their
bouts have moods of their own, shared by all syllables; they sing most in the morning; and a
rendition's maturity and variability depend on its place in the bout, as does the light.
"""

import sys
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd

from rig.models.analysis.analyze import analyze_study
from rig.models.analysis.cohort import MODELS, between_birds, own_coefficients
from rig.models.analysis.results import Results
from rig.models.analysis.study import Study

FIRST_DAY, TREATED_DAY = 60, 62
SIZES = np.array([1.0, 0.8, 0.6, 0.5, 0.4, 0.3])  # of the latents; the first is maturity
SCATTER_DAYS = 3.0
PER_BOUT = 16


@dataclass(frozen=True)
class Plan:
    days: int = 5
    bouts_per_day: int = 80
    shared: float = 0.3  # the share of variance that a bout's renditions have in common
    entropy_per_hour: float = 0.0
    growth: float = 1.0  # days of maturity a day
    lit_share: float = 0.0
    catches: bool = True
    light_days: float = 0.0
    light_entropy: float = 0.0
    blocked: float = 0.0  # days a day of growth lost on the treated day
    hit_days: float = 0.0  # what a hit does to the syllable's next rendition
    seen: bool = False


def bird(plan: Plan, seed: int) -> Study:
    rng, bouts = np.random.default_rng(seed), plan.days * plan.bouts_per_day
    bout, rank = np.divmod(np.arange(bouts * PER_BOUT), PER_BOUT)
    starts = np.sort(
        FIRST_DAY + np.arange(bouts) % plan.days + (7 + 14 * rng.beta(1, 1.2, bouts)) / 24
    )
    place_s = rank * 0.2 + rng.uniform(0, 0.1, len(rank))
    age = starts[bout] + place_s / 86400
    hour = age % 1 * 24
    window = (place_s > 0.6) & (place_s < rng.uniform(1.6, 2.6, bouts)[bout]) & (hour < 15)
    lit = window & (rng.random(bouts) < plan.lit_share)[bout]

    def noise(*shape: int) -> np.ndarray:
        own, common = rng.normal(size=(len(bout), *shape)), rng.normal(size=(bouts, *shape))
        return np.asarray(own * (1 - plan.shared) ** 0.5 + common[bout] * plan.shared**0.5)

    nats = plan.entropy_per_hour * (hour - 14) + plan.light_entropy * lit + (place_s < 0.8)
    latents = noise(len(SIZES)) * SIZES * np.exp(nats / len(SIZES))[:, None]
    maturity = FIRST_DAY + plan.growth * (age - FIRST_DAY) + latents[:, 0] * SCATTER_DAYS
    maturity += plan.light_days * lit + 3 * np.minimum(place_s, 1) - 2.5
    maturity -= plan.blocked * (age.astype(int) == TREATED_DAY) * (hour - 7) / 24
    latents[:, 0] = (maturity - FIRST_DAY) / SCATTER_DAYS
    score = maturity + rng.normal(0, 0.5, len(bout))
    song = pd.DataFrame(
        {
            "syllable": np.array(["a", "b"])[rank % 2],
            "predicted_age": score,
            "age": age,
            "bout": bout,
            "place_s": place_s,
            "light": np.where(lit, "on", "off"),
            "catch": window & ~lit & plan.catches,
            "seen": plan.seen,
        }
    )
    hit, logged = rng.random(len(bout)) < 0.8, score.copy()
    for turn in range(2, PER_BOUT):
        rows = np.flatnonzero(rank == turn)
        logged[rows] += plan.hit_days * (hit[rows - 2] & (logged[rows - 2] < age[rows - 2] - 1))
    decisions = song[["syllable", "age", "bout", "seen"]].assign(
        rule="immature",
        kind="predicted_age",
        session=0,
        damaged=False,
        repeat=False,
        armed=True,
        given=True,
        score=logged,
        outcome=np.where(logged < age - 1, np.where(hit, "hit", "catch"), "escape"),
    )
    return Study(song, latents.astype(np.float32), date(2024, 1, 1), True, decisions)


def analysed(plan: Plan, seed: int, *only: str) -> Results:
    return analyze_study(bird(plan, seed), [TREATED_DAY], only=only)


def overall(results: Results) -> pd.DataFrame:
    """Each measure's mean over syllables."""
    return results["effects"].drop_duplicates("measure", keep="last").set_index("measure")


def cohort_p(seed: int, difference: float = 0.0) -> float:
    """Eight birds whose entropy slopes scatter, in two groups that differ by this much."""
    rng, tables = np.random.default_rng(seed), []
    for number in range(8):
        hour, syllable = np.tile(np.arange(-5.0, 9), 4), np.repeat(np.arange(4), 14)
        slopes = rng.normal(number % 2 * difference, 0.03) + rng.normal(0, 0.02, 4)
        y = rng.normal(0, 2, 4)[syllable] + slopes[syllable] * hour + rng.normal(0, 0.1, len(hour))
        columns = {"bird": number, "group": "xy"[number % 2], "syllable": syllable, "hour": hour}
        tables.append(pd.DataFrame(columns | {"y": y}))
    *_, difference_of_slopes = between_birds(own_coefficients(pd.concat(tables), MODELS[0]), "xy")
    return float(difference_of_slopes["p"])


PLAIN, LIT = Plan(), Plan(lit_share=0.3)
CASES = [  # an analysis, a bird without the effect, what is planted, and the true sizes
    ("entropy", PLAIN, {"entropy_per_hour": -0.3}, {"entropy_per_hour": -0.3}),
    ("overnight", PLAIN, {"entropy_per_hour": -0.3}, {"shift_by_percentile_days": None}),
    (
        "light",
        LIT,
        {"light_days": -2, "light_entropy": -1},
        {"b2_matched_days": -2, "entropy_change": -1, "b2_days": -2},
    ),
    (
        "light",
        replace(LIT, catches=False, seen=True),
        {"light_days": -2, "light_entropy": -1},
        {"b2_over_b1_days": -2, "entropy_change": -1},
    ),
    ("treatment", PLAIN, {"blocked": 8}, {"growth_change_days_per_day": -8}),
    ("hits against catches", PLAIN, {"hit_days": 1}, {"next_score": 1}),
    ("scores", replace(PLAIN, growth=0), {"growth": 0.5}, {"score_per_day": 0.5}),
]


def main(runs: int) -> None:
    print(f"{'measure':42}{'planted':>8}{'recovered':>10}{'found':>7}   false, of {runs}")
    for analysis, plan, planted, truths in CASES:
        null, real = (
            pd.concat(overall(analysed(each, seed, analysis)) for seed in range(count))
            for each, count in ((plan, runs), (replace(plan, **planted), runs // 10 + 1))
        )
        for measure, truth in truths.items():
            name, rows = measure + " (refitted, no catches)" * plan.seen, real.loc[[measure]]
            print(
                f"{name:42}{truth or '':>8}{rows['estimate'].mean():10.2f}"
                f"{np.mean(rows['p'] < 0.05):7.0%}{np.mean(null.loc[[measure], 'p'] < 0.05):9.1%}",
                flush=True,
            )
    still = replace(PLAIN, growth=0, days=3, bouts_per_day=40)
    tests = pd.concat(
        analysed(still, seed, "predicted age", "entropy")["shuffles"] for seed in range(runs // 2)
    )
    for model, rows in tests.groupby("model"):
        for column in ("overall_p", "within_day_p"):
            print(f"{f'shuffles: {model}, {column}':67}{np.mean(rows[column] < 0.05):9.1%}")
    found, false = (np.mean([cohort_p(n, d) < 0.05 for n in range(runs)]) for d in (0.1, 0))
    print(f"{'groups of four birds':42}{0.1:8}{found:17.0%}{false:9.1%}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 300)
