import json

import pytest

from rig.errors import SongrigError
from rig.protocol.schema import Protocol
from tests.support import PROTOCOLS, protocol_text

SCORED = {"on": "end", "score": "predicted_age", "below_percentile": 30}


def parse(*rules, more=""):
    return Protocol.parse(protocol_text(*rules, more=more), "p.toml")


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ({"probabilty": 0.1}, "rule 1: unknown key `probabilty`; did you mean `probability`?"),
        ({"refractory": 10}, "did you mean `refractory_ms`?"),
        ({"probability": 15}, "rule 1 probability: should be less than or equal to 1, not 15"),
        ({"probability": "0.1"}, "probability"),
        ({"probability": True}, "probability"),
        ({"duration_ms": None}, "rule 1 duration_ms is missing"),
        ({"duration_ms": -5}, "duration_ms"),
        ({"duration_ms": float("nan")}, "duration_ms"),
        ({"duration_ms": float("inf")}, "duration_ms"),
        ({"on": "start"}, "'song', 'early', 'end' or 'yoked', not 'start'"),
        ({"on": "early"}, "needs `at_ms`"),
        ({"at_ms": 30}, '`at_ms` needs `on = "early"`'),
        ({"syllables": ["a"]}, "`syllables` needs"),
        ({"on": "end", "syllables": []}, "syllables"),
        ({"on": "end", "below": 3}, "`below` needs a `score`"),
        ({"on": "end", "score": "predicted_age"}, "give one of below_percentile"),
        (SCORED | {"above": 3}, "give one of below_percentile"),
        (SCORED | {"score": "pitch"}, "did you mean `pitch_hz`?"),
        (SCORED | {"below_percentile": 0.0}, "below_percentile"),
        (SCORED | {"on": "early", "at_ms": 20, "score": "duration_ms"}, "syllable is over"),
        (SCORED | {"score": "latent"}, "one of `latent` and `direction`"),
        (SCORED | {"on": "early", "at_ms": 20, "score": "pitch_hz", "span_ms": [10, 30]}, "end by"),
        (SCORED | {"window": 20, "warmup": 30}, "`warmup` cannot be more"),
        ({"pulses": 3, "period_ms": 50}, "longer than its `duration_ms`"),
        ({"period_ms": 100}, "`period_ms` needs `pulses`"),
        ({"output": ["laser", "Laser"]}, "twice"),
        ({"phases": ["light"]}, "no phase is called `light`"),
        ({"ON": "song"}, "`ON` is given twice"),
    ],
)
def test_a_mistake_is_refused_with_its_file_and_key(rule, words):
    with pytest.raises(SongrigError, match=r"^p\.toml: ") as refusal:
        parse(rule)
    assert words in str(refusal.value)


def test_two_rules_may_not_share_a_name():
    with pytest.raises(SongrigError, match="two rules"):
        parse({"name": "a"}, {"name": "a"})


def test_a_calendar_that_no_rule_follows_is_refused():
    with pytest.raises(SongrigError, match="no rule follows the calendar"):
        parse({}, more='[[phase]]\nname = "light"\nuntil_age = 80')


def test_a_file_as_windows_saves_it_reads_the_same(tmp_path):
    text = protocol_text(SCORED | {"syllables": "B"})
    typed = text.replace("[[rule]]", "\n\n[[Rule]]").replace("on = 'end'", "ON = 'End'")
    typed = typed.replace("'laser'", "'Laser'").replace("'predicted_age'", "'Predicted_Age'")
    (tmp_path / "p.toml").write_bytes(typed.replace("\n", "\r\n").encode("utf-8-sig"))
    read = Protocol.read(tmp_path / "p.toml")
    assert read == Protocol.parse(text, "clean")
    assert read.rules[0].syllables == ["B"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"name = ", "not valid TOML"),
        ("name = 'é'".encode("utf-16"), "UTF-8"),
        (b"", "name is missing"),
    ],
)
def test_a_file_that_is_no_protocol_is_refused(tmp_path, content, words):
    (tmp_path / "p.toml").write_bytes(content)
    with pytest.raises(SongrigError, match=words):
        Protocol.read(tmp_path / "p.toml")


def test_the_published_json_schema_is_current():
    """Renew it with `python -m tools.schema`."""
    published = json.loads((PROTOCOLS / "protocol.schema.json").read_text(encoding="utf-8"))
    assert published == Protocol.model_json_schema()
