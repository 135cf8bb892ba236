"""What `check` and `run` refuse before anything is recorded."""

from pathlib import Path

import numpy as np
import pytest

from rig.control.experiment import Experiment
from rig.control.explain import explain
from rig.ear.bundle import Bundle, pack
from rig.errors import SongrigError
from rig.models.corpus import Sound
from rig.models.past import PAST_TABLE, Past
from rig.virtual.demo import BUNDLE
from tests.support import PROTOCOLS, protocol_text, toml, write

LASTS_MS = (43, 120, 90, 100, 70, 150, 20)  # of a to f, and of other sounds
PITCH = {"score": "pitch_hz", "below_percentile": 30}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """The demo's networks, with renditions remembered as training remembers them."""
    demo, random = Bundle.open(BUNDLE), np.random.default_rng(0)
    kinds = np.repeat(range(len(LASTS_MS)), 20)
    lengths = (np.array(LASTS_MS)[kinds] + np.tile(range(-10, 10), 7) / 2) * demo.rate / 1000
    sounds = [
        Sound(random.integers(-99, 99, int(n), np.int16), np.ones(65), 0, 0, 0, True, 70.0, None)
        for n in lengths
    ]
    parts = demo.parts | Past(sounds, kinds).parts(demo.rate)
    path = tmp_path_factory.mktemp("model") / "r34.bundle"
    path.write_bytes(pack(demo.manifest.model_copy(update={"bird": "R34"}), parts))
    return path


def check(folder, model, *rules, more="", bird=None):
    protocol = write(folder / "p.toml", protocol_text(*rules, more=more))
    bird = write(folder / "bird.toml", bird) if bird else None
    return "\n".join(explain(Experiment.load(protocol, model, bird=bird)))


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ({"on": "early", "at_ms": 60, "syllables": "a"}, "`at_ms` needs 60 .* `a` lasts about 43"),
        ({"on": "early", "at_ms": 60, "syllables": ["b", "a"]}, "`a` lasts about 43"),
        ({"on": "early", "at_ms": 200}, "`f` lasts about 150"),
        ({"on": "early", "at_ms": 47, "syllables": "a"} | PITCH, "10% of the renditions"),
        ({"on": "end", "syllables": "a", "span_ms": [40, 60]} | PITCH, "`span_ms` needs 60"),
        ({"on": "early", "at_ms": 30, "span_ms": [20, 40]} | PITCH, "must end by `at_ms`"),
        ({"on": "end", "after": "a b"}, 'matches no sequence .* nothing between, as in "ab"'),
        ({"on": "end", "after": "a,b"}, "matches no sequence"),
        ({"on": "end", "after": "[xy]"}, "matches no sequence"),
        ({"on": "end", "after": "a("}, "`after`: .* not a regular expression"),
        ({"on": "end", "after": "a{99999999999}"}, "`after`: .* too large"),
        ({"on": "end", "after": "(a{999}){999}"}, "`after`: .* too large"),
        ({"on": "end", "after": "(" * 900 + "a" + ")" * 900}, "`after`: .* too deeply"),
        ({"on": "end", "score": "pitch_hz", "below": 2.5}, "can never match"),
        ({"on": "end", "score": "loudness_db", "above": 70}, "can never match"),
    ],
)
def test_a_rule_that_cannot_work_is_refused(tmp_path, model, rule, words):
    with pytest.raises(SongrigError, match=words):
        check(tmp_path, model, rule)


def test_a_syllable_that_is_sometimes_too_short_is_named(tmp_path, model):
    said = check(tmp_path, model, {"on": "early", "at_ms": 45})
    assert "Only 30% of the renditions of a last long enough" in said
    assert said.count("Only") == 1


def test_a_model_without_renditions_is_held_to_its_table_of_early_answers(tmp_path):
    demo = Bundle.open(BUNDLE)
    early = [{"at_ms": 60, "reached": 0.5}, {"at_ms": 100, "reached": 0.0}]
    manifest = demo.manifest.model_copy(update={"training": {"early": early}})
    parts = {name: part for name, part in demo.parts.items() if name != PAST_TABLE}
    (model := tmp_path / "bare.bundle").write_bytes(pack(manifest, parts))
    assert "whether each syllable lasts" in check(tmp_path, model, {"on": "early", "at_ms": 80})
    with pytest.raises(SongrigError, match=r"none that .* lasts 100 ms"):
        check(tmp_path, model, {"on": "early", "at_ms": 120})


def test_a_session_of_a_futile_rule_still_opens_for_replay(model):
    text = protocol_text({"on": "early", "at_ms": 60, "syllables": "a"})
    usual = Experiment.load(PROTOCOLS / "record.toml")
    old = Experiment.of(Path("old"), text, "box", usual.box_text, Bundle.open(model), "B7", None)
    old.require_runnable()
    assert old.protocol.early_ms == [60]


def test_another_birds_model_is_refused(tmp_path, model):
    with pytest.raises(SongrigError, match=r"trained on R34, but .* is R35"):
        check(tmp_path, model, bird=toml(name="R35"))
    for name in ("r34", "zebra_finch_R34", "bird1"):
        assert "all audio is recorded" in check(tmp_path, model, bird=toml(name=name))


def test_a_phase_that_ends_before_it_begins_is_refused(tmp_path):
    phase = '[[phase]]\nname = "p"\nfrom_age = 60\nuntil_date = 2024-02-01\n'
    with pytest.raises(SongrigError, match="no days: it would begin on 2024-03-01"):
        check(tmp_path, None, {"phases": "p"}, more=phase, bird='name = "b"\nhatch = 2024-01-01')


def test_a_hatch_date_to_come_is_pointed_out(tmp_path):
    assert "has not come yet" in check(tmp_path, None, bird='name = "b"\nhatch = 2124-01-01')
