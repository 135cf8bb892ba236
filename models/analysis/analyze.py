"""Every analysis of one bird. One that lacks data says so, and the rest still run."""

from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from threadpoolctl import threadpool_limits

from rig.ear.bundle import Bundle
from rig.errors import SongrigError
from rig.newfile import new_folder, refuse_existing

from .entropy import entropy
from .feedback import hits_against_catches, score_course
from .light import light
from .load import load
from .maturity import predicted_age
from .overnight import overnight
from .report import write_report
from .results import INPUTS, Findings, Results
from .study import Study
from .treatment import treatment

ANALYSES: dict[str, Callable[[Study, Findings, np.random.Generator], None]] = {
    "predicted age": predicted_age,
    "overnight": overnight,
    "entropy": entropy,
    "light": light,
    "hits against catches": hits_against_catches,
    "scores": score_course,
}


def analyze(
    bundle: Path | str,
    inputs: Sequence[Path | str],
    out: Path | str | None = None,
    *,
    treatment_days: Sequence[int | date] = (),
    bird: Sequence[str] = (),
    channel: int = 0,
    slurm: bool = False,
    say: Callable[[str], None] = lambda line: None,
) -> Results:
    """Analyse one bird's recordings and sessions. With `out`, write the tables and report there.

    A treatment day is a date or an age in days; its control is the day before. `bird` picks one
    bird from among several, by all his names.
    """
    model = Bundle.open(bundle)
    if model.hatch:
        _as_ages(treatment_days, model.hatch)  # a mistake should not cost the scoring
    if out is not None:
        new_folder(Path(out))
    study = load(model, [Path(path) for path in inputs], channel, say, slurm, bird)
    results = analyze_study(study, treatment_days, say)
    if out is not None:
        say("Drawing the report...")
        _write(results, study, model, Path(out))
    return results


def _write(results: Results, study: Study, bundle: Bundle, out: Path) -> None:
    """Into a draft first, so that an interrupted command can be given again as it was."""
    with TemporaryDirectory(".draft", ".", out) as temporary:
        draft = Path(temporary, out.resolve().name)  # the report bears the folder's name
        results.write_tables(draft)
        write_report(results, study, bundle, draft)
        for path in sorted(draft.iterdir()):
            refuse_existing(out / path.name)
            path.rename(out / path.name)


def analyze_study(
    study: Study,
    treatment_days: Sequence[int | date] = (),
    say: Callable[[str], None] = lambda line: None,
    only: Sequence[str] = (),
) -> Results:
    """The same for song that is already scored. `only` names some of the analyses."""
    days, found = _as_ages(treatment_days, study.origin), Findings(say, INPUTS)
    found.add("inputs", study.inputs)
    found.add("notes", [{"note": notice} for notice in study.notices], analysis=INPUTS)
    for left in study.left_out:
        found.left_out(left)
    analyses = ANALYSES | {"treatment": lambda study, found, rng: treatment(study, found, days)}
    with threadpool_limits(1):  # the matrices are narrow, and a rig may share the computer
        for name in only or analyses:
            found.analysis = name
            say(f"{name.capitalize()}...")
            with found.attempt():
                analyses[name](study, found, np.random.default_rng(0))
    return found.results(study)


def _as_ages(days: Sequence[int | date], hatch: date) -> list[int]:
    ages = sorted({(day - hatch).days if isinstance(day, date) else day for day in days})
    if clashes := [age for age in ages if age - 1 in ages]:
        raise SongrigError(
            f"--treatment-day: the control of day {clashes[0]} is the day before, "
            "which is a treatment day too"
        )
    return ages
