"""Undoing the selection that contingent feedback makes among his renditions.

A hit's own stimulus spoils it, and it is left out. If the rule hits the least mature 30%, the rest
look older and less variable than his song is. The catches are a random sample of the hits, so
keeping the same share of the escapes gives a fair sample of all that he sang.
"""

import numpy as np
import pandas as pd

from rig.session import provenance, tables
from rig.session.reader import Session
from rig.session.stretch import PREMOTOR_S

_MATCHES = ("hit", "catch", "refractory")


def noise_in_audio(session: Session) -> tables.Spans:
    """A simulation stores its bird's song without the noise that he heard."""
    masks = session.table("masks")
    spans = np.column_stack([masks["start"], masks["stop"]])
    if provenance.is_virtual(session):
        return spans
    return np.concatenate([spans, tables.given(session, light=False)])


def surplus_escapes(session: Session) -> tables.Spans:
    """The escapes to leave out, from onset to offset. Each rule, syllable and day is balanced."""
    if not session.header.reached_bird:
        return provenance.inherited(session, surplus_escapes)
    made = pd.DataFrame(session.table("decisions", "at", "onset", "rule", "syllable", "outcome"))
    made = made[made["outcome"].isin([*_MATCHES, "escape"])]
    made = made.merge(pd.DataFrame(session.table("renditions", "onset", "offset")), on="onset")
    light = tables.given(session, light=True) + round(PREMOTOR_S * session.rate)
    stimuli = np.concatenate([light, noise_in_audio(session)])

    # What an earlier stimulus had spoiled was lost whatever its score.
    scored = np.column_stack([made["onset"], np.minimum(made["at"], made["offset"])])
    made = made[tables.share_under(scored, stimuli) == 0]
    made = made.assign(
        clean=tables.share_under(made[["onset", "offset"]].to_numpy(), stimuli) == 0,
        escaped=made["outcome"] == "escape",
        day=session.times(made["onset"].to_numpy()).astype("datetime64[D]").astype(np.int64),
    )
    surplus = [np.empty((0, 2), np.int64)]
    for _, rows in made.groupby(["rule", "syllable", "day"]):
        matches, escapes = rows[~rows["escaped"]], rows[rows["escaped"]]
        spans = escapes.loc[escapes["clean"], ["onset", "offset"]].to_numpy()
        if len(matches) and len(spans):
            share = matches["clean"].mean() / escapes["clean"].mean()
            kept_so_far = np.floor(np.arange(len(spans) + 1) * share + 0.5)  # evenly over the day
            surplus.append(spans[np.diff(kept_so_far) == 0])
    return np.concatenate(surplus)
