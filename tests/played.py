"""Sessions of any kind without a sound card: recordings go through the loop in its place."""

from dataclasses import replace
from unittest.mock import patch

from rig.control.experiment import Experiment
from rig.control.plan import Plan
from rig.control.run import run
from rig.inputs import open_inputs
from rig.virtual.demo import BUNDLE
from tests.support import protocol_text, write

LIVE, DRY = {"live": True, "dry": False}, {"live": True, "dry": True}


def played(out, inputs, *rules, seed=2, **header):
    """A rehearsal, unless `header` says that it was something else."""
    out.parent.mkdir(exist_ok=True)
    experiment = Experiment.load(write(out.with_suffix(".toml"), protocol_text(*rules)), BUNDLE)
    usual = Plan.header
    with patch.object(Plan, "header", lambda plan, rate: replace(usual(plan, rate), **header)):
        run(experiment, out, open_inputs(inputs), fast=True, seed=seed, fresh=True)
    return out
