"""A bundle's model card: one HTML file that shows what it has learnt, and how well."""

import math
from dataclasses import astuple
from pathlib import Path
from typing import Any

import numpy as np

from rig.ear.bundle import Bundle
from rig.ear.heard import OTHER

from .age.regression import bouts_of
from .analysis.shuffles import SHUFFLES, shuffle_ages
from .card_figures import draw_ages, draw_examples, draw_map, draw_redrawn
from .exhibits import Exhibits
from .page import Page, number
from .past import Past

_LEAST_BOUTS = 5


def write_card(bundle: Bundle) -> Path:
    """Write it beside the bundle. Its name holds the bundle's id, so it is no other's card."""
    path = bundle.path.with_name(f"{bundle.path.stem}.{bundle.id}.html")
    if path.exists():
        return path
    page, exhibits = Page(f"Model card: {bundle.path.name}"), Exhibits.of(bundle)
    record: dict[str, Any] = bundle.manifest.training
    _summarise(page, bundle, record)
    if record.get("age_tests"):
        _give_verdicts(page, bundle, record["age_tests"])
    page.heading("Syllables")
    page.figure(
        draw_examples(Past.of(bundle), bundle),
        "Examples of each type, from the earliest to the latest, on one scale of time.",
    )
    _evaluate(page, bundle, record)
    page.heading("The latent space")
    page.figure(
        draw_map(exhibits, bundle),
        f"{len(exhibits.kinds):,} sounds on the first two principal components of the song's "
        f"{bundle.latent_size} latents. Types that overlap here may lie apart on the others.",
    )
    page.figure(
        draw_redrawn(exhibits, bundle),
        "Reconstructions: spectrograms as they were heard, and as drawn from their latents.",
    )
    page.heading("Predicted age")
    if bundle.has_age:
        _test_ages(page, exhibits, bundle)
    else:
        page.text("This bundle was trained without a hatch date, and predicts no age.")
    _early(page, record["early"])
    page.write(path)
    return path


def _summarise(page: Page, bundle: Bundle, record: dict[str, Any]) -> None:
    ages = " Ages run from {:.1f} to {:.1f} days.".format(*record["ages"]) if record["ages"] else ""
    began = f", going on from bundle {record['from']['bundle']}" if record["from"] else ""
    page.text(
        f"Bundle {bundle.id}, trained by songrig {record['songrig']} with the "
        f"{bundle.manifest.recipe} recipe and seed {record['seed']}, on {record['sounds']:,} "
        f"sounds at {bundle.rate:,} Hz{began}.{ages}"
    )


def _give_verdicts(page: Page, bundle: Bundle, tests: list[dict[str, Any]]) -> None:
    page.heading("Does predicted age mean anything?")
    failed = bundle.age_failures
    if passed := [name for name in bundle.syllables if name not in failed]:
        page.text(f"Yes, for {', '.join(passed)}: it follows his age on days that it had not seen.")
    if failed:
        page.warning(
            f"No, for {', '.join(failed)}. The bundle still gives numbers, but they say nothing "
            "about maturity, and a rule on them will be refused."
        )
    page.text(
        "For each syllable, a model learnt from the first two thirds of the days, and read the "
        "last third. The table says how many days older he really was, how many older it read "
        "him, and how many older a control read him from the silences between his sounds."
    )

    def reading(forecast: dict[str, float] | None) -> str:
        return "{read_days:+.1f} ± {read_error_days:.1f}".format(**forecast) if forecast else ""

    rows = (
        [
            _shown(name, test["syllable"]),
            f"{test['song']['older_days']:+.1f}" if test["song"] else "",
            *(reading(test[key]) for key in ("song", "silences")),
            f"Failed: {test['failure']}" if test["failure"] else "Passed",
        ]
        for name, test in zip(bundle.manifest.names, tests, strict=False)
        if name != OTHER
    )
    page.table(["Syllable", "Really (days)", "From the song", "From the silences", "Verdict"], rows)


def _shown(name: str, learnt: str) -> str:
    return name if name == learnt else f"{name} (learnt as {learnt})"


def _evaluate(page: Page, bundle: Bundle, record: dict[str, Any]) -> None:
    evaluation, before = record["evaluation"], record["from"]
    truth = "the labels" if evaluation["against_labels"] else "the model's own types"
    page.heading("On held-out song")
    page.text(
        f"The latest {evaluation['held_out']:,} sounds, before the networks learnt from them. "
        f"“Named” is agreement with {truth}. Age error is predicted minus true age."
    )
    _tabulate(page, bundle, evaluation)
    if before:
        page.text(
            f"The old bundle on the same sounds. The two name {before['same_name']:.1%} alike."
        )
        _tabulate(page, bundle, before["evaluation"])


def _tabulate(page: Page, bundle: Bundle, evaluation: dict[str, Any]) -> None:
    manifest = bundle.manifest
    columns = ["Syllable", "Sounds", "Named", "Age error (days)", "Its SD", "If 5 dB quieter"]
    keys = ("age_bias_days", "age_spread_days", "faint_shift_days")[: 3 * bundle.has_age]
    rows = [
        [
            _shown(name, learnt),
            row["held_out"],
            number(row["named"], ".1%"),
            *(number(row[key], ".2f") for key in keys),
        ]
        for name, learnt, row in zip(
            manifest.names, manifest.syllables, evaluation["types"], strict=False
        )
    ]
    refused = number(evaluation["others_refused"], ".1%")
    rows.append([OTHER, evaluation["others"], refused, *[math.nan] * len(keys)])
    page.table(columns[: 3 + len(keys)], rows)


def _test_ages(page: Page, exhibits: Exhibits, bundle: Bundle) -> None:
    page.figure(
        draw_ages(exhibits, bundle),
        "Renditions whose ages the model had not seen: in colour, bouts set aside from the "
        "training days; in black, the latest song. The line is equality.",
    )
    names, rows = np.array(bundle.manifest.names)[exhibits.test_kinds], list[list[object]]()
    dated = np.isfinite(exhibits.test_ages + exhibits.test_scores)
    for name in bundle.syllables:
        own = dated & (names == name)
        ages, bouts = exhibits.test_ages[own], bouts_of(exhibits.test_ages[own])
        rows.append([name, int(own.sum()), len(set(bouts))])
        if len(set(bouts)) >= _LEAST_BOUTS:
            tests = shuffle_ages(exhibits.test_scores[own], ages, bouts, np.random.default_rng(0))
            rows[-1] += astuple(tests)
        else:
            rows[-1] += ["too few bouts", *[math.nan] * 4]
    page.text(
        f"Shuffle tests on those renditions: the mean squared error in days², and what it becomes "
        f"when whole bouts trade ages, overall or within each day, {SHUFFLES:,} times. A type with "
        f"under {_LEAST_BOUTS} bouts is not tested. On one day's song the two tests are the same."
    )
    tests_of = ["Error", "Shuffled overall", "p", "Shuffled within days", "p"]
    page.table(["Syllable", "Renditions", "Bouts", *tests_of], rows)


def _early(page: Page, agreements: list[dict[str, Any]]) -> None:
    page.heading("The early answer")
    page.text(
        "Its agreement with the final answer on the held-out song, by the types as they were "
        "learnt. “Extra” counts other sounds that it named, for each syllable."
    )
    page.table(
        ["At (ms)", "Still sounding", "Same name", "Extra", "Age: Spearman", "Age: SD (days)"],
        (
            [
                row["at_ms"],
                *(number(row[key], ".1%") for key in ("reached", "same_name", "extra")),
                *(number(row[key], ".2f") for key in ("age_spearman", "age_spread_days")),
            ]
            for row in agreements
        ),
    )
