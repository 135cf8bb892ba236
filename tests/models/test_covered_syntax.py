"""A bird who always sings `ee`, with noise on the first of them."""

import json

import numpy as np
import pytest

from rig.cli.syntax import syntax
from rig.models.sequences import read_syntax
from rig.models.syntax import Comparison, Syntax
from tests.support import write

MOTIFS = {"abdeefg": 0.7, "abdxfg": 0.3}


def song(heard_as, share, bouts=600):
    """`heard_as` stands for this share of the `dee`s. In it, `?` is covered."""
    rng = np.random.default_rng(0)
    motifs = rng.choice(list(MOTIFS), (bouts, 3), p=list(MOTIFS.values()))
    return [
        "ii" + "".join(m.replace("dee", heard_as) if rng.random() < share else m for m in bout)
        for bout in motifs
    ]


def syntax_of(bouts):
    return Syntax.of([None if name == "?" else name for name in bout] for bout in bouts)


def table(path, bouts):
    names = {"?": "unknown", "-": "other"}
    rows = (
        f"{file},{n / 10},{(n + 1) / 10},{names.get(name, name)}\n"
        for file, bout in enumerate(bouts)
        for n, name in enumerate(bout)
    )
    return write(path, "file,onset_s,offset_s,syllable\n" + "".join(rows))


@pytest.mark.parametrize("heard_as", ["de?", "de?e", "dee?", "de?e?"])
def test_catches_give_the_true_probabilities_whatever_the_noise_hides(heard_as):
    comparison = Comparison(syntax_of(song("", 0)), syntax_of(song(heard_as, 0.9)))
    before, during = comparison.probabilities
    e = comparison.syllables.index("e")
    assert before[e, e] == 0.5
    assert during == pytest.approx(before, abs=0.01)
    assert min(comparison.scores.values()) > 0.995
    assert comparison.entropies[1] == pytest.approx(comparison.entropies[0], abs=0.002)


def test_a_row_that_noise_never_came_near_is_just_as_it_was_counted():
    """Though the one catch does not show that half of his bouts end at `f`."""
    bouts = ["iiiade?fgiade?f"] * 10 + ["iiiadeefgiade?f"]
    assert syntax_of(bouts).probabilities("ia")[0] == pytest.approx([0.5, 0.5])


def test_a_real_change_still_shows_through_the_noise():
    changed = [bout.replace("dee", "de") for bout in song("de?", 0.9)]
    assert syntax_of(changed).probabilities("ef")[0].tolist() == [0, 1]


@pytest.mark.parametrize(("heard_as", "unknown"), [("de?", "e"), ("de?e", "e"), ("d?", "dex")])
def test_with_no_catches_a_row_is_unknown_and_moves_no_score(heard_as, unknown):
    plain, noisy = song("", 0), song(heard_as, 1)
    if heard_as == "d?":
        noisy = [bout.replace("x", "?") for bout in noisy]
    comparison = Comparison(syntax_of(plain), syntax_of(noisy))
    assert comparison.unknown == (set(), set(unknown))
    assert min(comparison.scores.values()) > 0.99
    assert comparison.entropies[1] == pytest.approx(comparison.entropies[0], abs=0.002)


def test_a_syllable_that_is_heard_only_after_noise_is_unknown_if_its_place_matters():
    comparison = Comparison(syntax_of(["deefg"] * 9), syntax_of(["d?efg"] * 9))
    assert comparison.unknown[1] == {"d", "e"}


def test_a_row_is_unknown_if_noise_took_one_of_its_successors_before_that_was_named(tmp_path):
    assert read_syntax(table(tmp_path / "t.csv", song("d-?", 0.9, 100))).unknown == {"d"}


def test_the_command_says_what_was_left_out_and_what_is_unknown(tmp_path, capsys):
    sides = table(tmp_path / "a.csv", ["deef"] * 5), table(tmp_path / "b.csv", ["de?ef"] * 5)
    syntax(*sides)
    said = capsys.readouterr().out
    assert "covered 5 stretches of song, and the 10 transitions" in said
    assert ["e", "?", "?", "?"] in [line.split() for line in said.splitlines()]
    syntax(*sides, json=True)
    during = json.loads(capsys.readouterr().out)["b"]
    assert during["counts"] == [[0, 5, 0], [0, 0, 5], [0, 0, 0]]
    assert (during["unknown"], during["probabilities"][1]) == (["e"], [None] * 3)


def test_a_table_of_release_0_2_is_read_as_covered_after_each_sound_under_noise(tmp_path):
    rows = ["0,.1,d,d,1,0", ".1,.4,other,e,9,1", ".5,.6,f,f,1,0"]
    head = "file,onset_s,offset_s,syllable,early_syllable,distance,noise\n"
    old = read_syntax(write(tmp_path / "t.csv", head + "".join(f"x,{row}\n" for row in rows)))
    assert (old.transitions, old.covered) == ({("d", "e"): 1}, 1)
