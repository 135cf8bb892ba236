"""One page on one bird's day, with what needs a person at its top."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from pathlib import Path

import numpy as np

from rig.monitor.aviary import Resident
from rig.monitor.day import Day, Stint, local_time, median_and_tail, midnight_s
from rig.newfile import unused
from rig.outputs.box import Light
from rig.outputs.dose import DAY_S
from rig.session import series
from rig.session.events import Row, Table, joined, rows_of, select
from rig.session.header import KIND_NOTICES
from rig.session.summary import dose, hit_rate
from rig.work.bar import bar

from ..page import Page, number
from . import figures
from .drift import Drift
from .methods import methods
from .norm import NORM_DAYS, Activity, Norm
from .worries import happenings_of, worries

GAP_S = 0.25
MAX_FAULTS = 40
OUTCOMES = ("hit", "catch", "escape")


def write_report(
    resident: Resident, wanted: date | None, out: Path, say: Callable[[str], None]
) -> tuple[Path, str] | None:
    """The page, and its gist. None if nothing was recorded on that day."""
    when_s = midnight_s(wanted) if wanted else resident.now_s()
    if when_s is None or not (day := Day.of(resident, when_s)):
        return None
    week, drifts = [], []
    with bar(f"Reading the week of {resident.name}", NORM_DAYS + 1, say) as advance:
        for back in range(NORM_DAYS, -1, -1):
            if each := Day.of(resident, when_s - back * DAY_S) if back else day:
                week.append(Activity.of(each))
                drifts.append((each, Drift.by_bundle(each)))
            advance(1)
    norm = Norm.of(week[-1], week[:-1])
    happenings = happenings_of(day)
    lines = [*_kinds(day), *filter(None, worries(resident, day, happenings, norm))]

    header, dated = day.stints[-1].session.header, day.date or "undated"
    page = Page(f"{resident.name}, {dated}")
    age = f"{day.age} days post hatch. " * (day.age is not None)
    page.text(f"{age}In {header.box_name}, under the protocol “{header.protocol_name}”.")
    for line in lines:
        page.warning(line)
    page.heading("Song")
    page.text(f"{norm.count()} {norm.level()}")
    page.figure(
        figures.hours(norm, day.start_s), "Songs in each hour, and the level between sounds."
    )
    if picture := figures.examples(day):
        unreached = not all(stint.session.header.reached_bird for stint in day.stints)
        caption = "His first, middle and last song. Green is light; orange is our sound."
        page.figure(picture, caption + " Those that never reached him are drawn too." * unreached)
    _feedback(page, day)
    _drift(page, drifts)
    _record(page, day, happenings)
    page.heading("Methods")
    for paragraph in methods(day):
        page.text(paragraph)

    stem = re.sub(r"[^\w-]+", "_", resident.name)[:50] + f"_{dated}"
    page.write(path := unused(out / f"{stem}.html", "_"))
    return path, "\n  ".join([norm.count(), *lines])


def _kinds(day: Day) -> Iterator[str]:
    """What its sessions were, if not live."""
    names = defaultdict(list)
    for stint in day.stints:
        names[stint.session.header.kind].append(stint.session.folder.name)
    for kind, own in names.items():
        if notice := KIND_NOTICES[kind]:
            yield notice + f" This is true of {', '.join(own)}." * (len(names) > 1)


def _feedback(page: Page, day: Day) -> None:
    page.heading("Feedback")
    rows, lags = [], {stint.session: _lags(stint) for stint in day.treated}
    for (rule, title), stints in _rules(day).items():
        made = joined([stint.table("decisions", "rule", "outcome") for stint in stints])
        counts = Counter(made["outcome"][made["rule"] == rule].tolist())
        timed = joined([lags[stint.session] for stint in stints])
        lags_ms = timed["lag_ms"][timed["rule"] == rule]
        rest = ", ".join(f"{n:,} {name}" for name, n in counts.items() if name not in OUTCOMES)
        rate, lag = number(hit_rate(counts), ".1%"), _latency(median_and_tail(lags_ms))
        rows.append([title, *(f"{counts[name]:,}" for name in OUTCOMES), rest, rate, lag])
    if rows:
        page.table(["Rule", "Hits", "Catches", "Escapes", "Others", "Hit rate", "Latency"], rows)
    else:
        page.text("The protocol has no rules, and only records.")
    if dry := [stint for stint in day.stints if stint not in day.treated]:
        count = sum(len(stint.table("decisions", "at")["at"]) for stint in dry)
        page.text(f"Left out {count:,} decisions of runs with virtual outputs, and their stimuli.")
    stimuli, exposures = day.stimuli(), {each.output: each for each in day.exposures()}
    outputs = {n: (o, s) for s in day.treated for n, o in s.session.outputs.items()}
    for name, (output, stint) in outputs.items():
        lit = isinstance(output, Light)
        power_mw = (
            output.power_mw if isinstance(output, Light) and not stint.session.header.dry else None
        )
        text = dose(select(stimuli, stimuli["output"] == name), power_mw)
        if lit and (used := exposures[name]).budget_s < DAY_S:
            text += f"; {used.light_s / used.budget_s:.0%} of the day's {used.budget_s:g} s is used"
        unreached = " None of it reached him." * (not stint.session.header.reached_bird)
        page.text(f"Dose from {name}: {text}.{unreached}")
    if answered := day.latency_ms():
        page.text(f"Latency from a sound's true end to its answer: {_latency(answered)}.")
    if any(len(each["rule"]) for each in lags.values()):
        page.text(
            "A rule's latency is the median to its stimulus from the syllable's true end (its "
            "onset, for an early rule), less the rule's own delay."
        )


def _rules(day: Day) -> dict[tuple[str, str], list[Stint]]:
    """The stints of each rule, by its name and its row's title. A rule whose score was defined
    anew during the day has a row for each definition."""
    rules: dict[str, dict[series.Definition, list[Stint]]] = defaultdict(dict)
    for stint in day.treated:
        session = stint.session
        for rule in session.protocol.rules:
            definition = series.definition(rule, session.folder, session.header.bundle)
            rules[rule.name].setdefault(definition, []).append(stint)
    return {
        (name, f"{name}: {label}" if len(own) > 1 else name): own[definition]
        for name, own in rules.items()
        for definition, label in series.labels(own).items()
    }


def _lags(stint: Stint) -> Table:
    """For each real stimulus that answered a sound, how long after it that began."""
    early = {rule.name: rule.on == "early" for rule in stint.session.protocol.rules}
    sounds = stint.table("renditions", "at", "offset")
    offsets = dict(zip(sounds["at"].tolist(), sounds["offset"].tolist(), strict=True))
    decisions = stint.table("decisions", "at", "rule", "outcome", "onset", "due", "bout")
    hits = select(decisions, (decisions["outcome"] == "hit") & (decisions["bout"] >= 0))
    waits = {
        (hit["rule"], hit["due"]): hit["at"] - edge
        for hit in rows_of(hits)
        if (edge := hit["onset"] if early[hit["rule"]] else offsets.get(hit["at"])) is not None
    }
    stimuli = stint.stimuli()
    keys = zip(stimuli["rule"].tolist(), stimuli["due"].tolist(), strict=True)
    lags = np.array([waits.get(key, np.nan) for key in keys]) + stimuli["start"] - stimuli["due"]
    table = {"rule": stimuli["rule"], "lag_ms": lags * 1000 / stint.session.header.rate}
    timed = np.isin(stimuli["status"], ("delivered", "cut")) & (not stint.session.header.dry)
    return select(table, timed & ~np.isnan(lags))


def _latency(figures_ms: tuple[float, float] | None) -> str:
    return "{:.1f} ms (99% in {:.1f})".format(*figures_ms) if figures_ms else "not timed"


def _drift(page: Page, drifts: Sequence[tuple[Day, list[Drift]]]) -> None:
    rows = [
        [
            day.date or "",
            f"{it.syllables:,}",
            f"{it.other:.1%}",
            number(it.distance, ".2f"),
            number(it.predicted_age, ".1f"),
            it.bundle,
            f"{it.left_out:,}",
        ]
        for day, own in drifts
        for it in own
    ]
    if rows:
        page.heading("Drift")
        columns = ["Day", "Syllables in song", "Of no known type", "Distance", "Predicted age"]
        page.table([*columns, "Model", "Left out"], rows)
        page.text(
            "Distance and age are medians. A distance of 1 is the 95th percentile of the model's "
            "training song. Figures from two models are not comparable, so each has its own row. "
            "Left out are the sounds that our own sound covered, or that the audio cut off."
        )


def _record(page: Page, day: Day, happenings: list[Row]) -> None:
    page.heading("Gaps, faults and notes")
    spans_s = np.concatenate([stint.spans_s() for stint in day.stints])
    names = ", ".join(stint.session.folder.name for stint in day.stints)
    heard = (
        f"From {_time(spans_s.min())} to {_time(spans_s.max() - 1e-3)}, in these sessions: {names}."
    )
    events = [(row["when_s"], row["kind"], row["text"]) for row in happenings]
    if day.stints[-1].session.header.live:
        gaps = [
            (end, start - end)
            for end, start in zip(spans_s[:-1, 1], spans_s[1:, 0], strict=True)
            if start - end > GAP_S
        ]
        events += [(when_s, "gap", f"{gap_s:,.1f} s without audio") for when_s, gap_s in gaps]
        dropouts = len(day.table("dropouts")["at"])
        heard += f" Gaps: {len(gaps)}, of {sum(s for _, s in gaps):,.1f} s in all."
        heard += f" Dropouts of a few samples: {dropouts:,}."
    page.text(heard)
    if repeats := ", ".join(session.folder.name for session in day.repeats):
        page.text(f"Left out, because a later rehearsal played song of the same hours: {repeats}.")
    troubles = sorted(event for event in events if event[1] in ("fault", "over", "gap"))
    unlisted = set(troubles[MAX_FAULTS:])
    listed = sorted(
        (event for event in events if event not in unlisted), key=lambda event: event[0]
    )
    if listed:
        page.table(
            ["Time", "What", "Details"], [[_time(when_s), *rest] for when_s, *rest in listed]
        )
    if unlisted:
        page.text(f"{len(unlisted):,} more are in the tables of `songrig export --to csv`.")
    if not events:
        page.text("There were no faults and no notes.")


def _time(when_s: float) -> str:
    return f"{local_time(when_s):%H:%M:%S}"
