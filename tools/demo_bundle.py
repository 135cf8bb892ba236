"""Train the bundle that the demo ships with: `python -m tools.demo_bundle`."""

import io
import tempfile
from pathlib import Path

import numpy as np

from rig.ear.bundle import FINAL_MODEL, SEGMENTER, pack
from rig.ear.early import EARLY_MODEL
from rig.models.past import PAST_TABLE
from rig.models.train import train
from rig.virtual import demo

BOUTS_PER_DAY = 24

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        song, bundle = Path(scratch, "song"), Path(scratch, "demo.bundle")
        demo.BIRD.write(song, demo.TRAINING_DAYS, BOUTS_PER_DAY)
        whole = train([song], bundle, hatch=demo.BIRD.hatch, card=False, say=print).bundle
    # The rest is most of the file, and is only for retraining and for the card.
    parts = {name: whole.parts[name] for name in (SEGMENTER, FINAL_MODEL, EARLY_MODEL)}
    # From these two columns `check` knows how long each syllable lasts.
    with np.load(io.BytesIO(whole.parts[PAST_TABLE])) as past:
        np.savez(lengths := io.BytesIO(), stops=past["stops"], kinds=past["kinds"])
    parts[PAST_TABLE] = lengths.getvalue()
    # People try their own bird files with this model, so it names no bird.
    demo.BUNDLE.write_bytes(pack(whole.manifest.model_copy(update={"bird": ""}), parts))
