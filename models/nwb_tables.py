"""A session's events as NWB's tables of intervals, in elapsed time."""

import numpy as np

from rig.session import tables
from rig.session.events import Table, select
from rig.session.export.hours import Hour
from rig.session.timeline import Timeline

TABLES = {
    "renditions": "Each sound that was heard, with the model's answers.",
    "decisions": "What each rule decided, from then until its stimulus was or would be due.",
    "stimuli": "Each stimulus that was ordered. `status` and `reached_bird` say what came of it.",
    "sync": "The rising edges of the trigger box's sync pin.",
    "notes": "What people told the running rig.",
    "omitted": "Silence that was not kept. The audio has zeros there.",
}
COLUMNS = {
    "start_time": "Seconds from the session's start.",
    "stop_time": "Seconds from the session's start.",
    "syllable": "Its type; `other` if of no known type; `unknown` under the rig's own sound.",
    "predicted_age": "How old the sound makes the bird seem, in days post hatch.",
    "age": "The bird's true age, in days post hatch.",
    "early_syllable": "The type that was given while it was still sounding.",
    "early_age": "The predicted age that was given while it was still sounding.",
    "loudness_db": "RMS, in decibels relative to full scale.",
    "bout": "The bout's number in the session.",
    "cut": "The audio began or broke off inside it.",
    "bundle": "The model's id. Scores of two models are not comparable.",
    "lit": "The share of it that was under light.",
    "noise": "The rig's own sound touched it.",
    "damaged": "A dropout or heavy clipping touched it.",
    "latent": "Its place in the model's latent space.",
    "rule": "The rule's name in the protocol.",
    "outcome": "A hit is stimulated; a catch matched and was left alone; an escape did not match.",
    "score": "What the rule measured.",
    "threshold": "What the rule held that against.",
    "output": "The output's name in the box file.",
    "duration_ms": "Of each pulse, in milliseconds.",
    "status": "Given if delivered or cut, perhaps if sent, and not if late, limit or fault.",
    "pulses": "The number of pulses.",
    "period_ms": "From the start of one pulse to the start of the next, in milliseconds.",
    "light": "Light, or else sound.",
    "virtual": "It went to no real output.",
    "reached_bird": "False in a dry run or a rehearsal: whatever its status, the bird got none.",
    "reason": "Why it was not given in full.",
    "kind": "A note, or an order to disarm or arm.",
    "text": "The note.",
}


def intervals(name: str, hour: Hour, timeline: Timeline, latent_width: int) -> Table:
    """One hour's rows of one of the `TABLES`."""
    table, start_s, stop_s, of_s = _on_sample_clock(name, hour, latent_width)
    return {
        "start_time": timeline.elapsed_s(start_s, of_s),
        # NWB wants every interval to last, so a moment gets one sample.
        "stop_time": timeline.elapsed_s(np.maximum(stop_s, start_s + 1 / hour.rate), of_s),
        **{key: values for key, values in table.items() if key in COLUMNS},
    }


def _on_sample_clock(
    name: str, hour: Hour, latent_width: int
) -> tuple[Table, np.ndarray, np.ndarray, np.ndarray]:
    """The rows, their starts and stops, and a moment of the take that each belongs to."""
    # What is decided as a recording ends is stamped with the first sample of the next.
    just_s = 0.5 / hour.rate
    match name:
        case "renditions":
            table = tables.renditions(hour)
            table |= {"latent": hour.latents(latent_width)} if latent_width else {}
            return table, table["onset_s"], table["offset_s"], table["onset_s"]
        case "decisions":
            table = hour.decisions()
            at_s = table["time_s"]
            return table, at_s, table["due_s"], at_s - just_s
        case "stimuli":
            table = hour.stimuli()
            return table, table["start_s"], table["end_s"], table["start_s"] - just_s
        case "omitted":
            start_s, stop_s = (hour.logged(name)[key] / hour.rate for key in ("start", "stop"))
            return {}, start_s, stop_s, start_s
        case "notes":
            table = hour.logged("requests")
            table = select(table, table["kind"] != "model")
        case _:
            table = hour.logged(name)
    at_s = table["at"] / hour.rate
    return table, at_s, at_s, at_s
