import itertools
import re

import pytest

from rig.protocol.pattern import Pattern

PATTERNS = [
    *("", "ab", "a+b|c", "^a*", "[^a]b", "a.*", "(ab){2,}", "a{1,2}?b", "(a|b|)*c", r"\Aab\Z"),
    *("(?<!a)a", "(?<=ab)c", "^(?!.*c).*", "(?=a)..", "(?i:A)b", r"\w-", r"\ba", r"a\Bb", "a$|b"),
]


def as_python_matches(pattern, sung, space):
    start = "(?:^| )" if space else ""
    return bool(re.search(f"{start}(?:{pattern})$", space.join(sung)))


def sequences(names, most):
    return (s for n in range(most + 1) for s in itertools.product(names, repeat=n))


@pytest.mark.parametrize(
    ("pattern", "names"),
    [(each, ["a", "b", "c"]) for each in PATTERNS]
    + [(each, ["1", "2", "12"]) for each in ("2", "1 2", "^12", r"(1 )+\d+", r"\b2", "(?<!1 )2")],
)
def test_a_pattern_means_what_it_does_in_python_and_is_never_wrong_about_covered_song(
    pattern, names
):
    ours, space, every = Pattern(pattern, names), " " * ("12" in names), [*names, "-"]
    for sung in sequences(every, 3):
        assert ours.matches(sung) == as_python_matches(pattern, sung, space), sung
    for before, after in itertools.product(sequences(names, 2), repeat=2):
        if (answer := ours.matches([*before, None, *after])) is not None:
            for hidden in sequences(every, 2):
                assert answer == as_python_matches(pattern, before + hidden + after, space)


@pytest.mark.parametrize(
    ("pattern", "sung", "answer"),
    [
        ("ee", "de?", None),
        ("ee", "de?e", None),
        ("ee", "de?ee", True),
        ("ee", "de?f", False),
        ("^i+", "ia?", False),
        ("a.*", "a?b", True),
        ("(?<!e)e", "?e", None),
    ],
)
@pytest.mark.parametrize("long_names", [[], ["call"]])
def test_the_answer_is_unknown_only_where_it_depends_on_covered_song(
    pattern, sung, answer, long_names
):
    if long_names:
        pattern = {"ee": "e e", "^i+": "^i( i)*", "(?<!e)e": "(?<!e )e"}.get(pattern, pattern)
    names = [None if name == "?" else name for name in sung]
    assert Pattern(pattern, [*"abdefi", *long_names]).matches(names) is answer


@pytest.mark.parametrize("pattern", ["(i*[a-k]+)+k", "((a*)*)*k", "(?=(a+)+k)a", "(a?){64}a{64}k"])
def test_a_pattern_that_would_backtrack_for_ever_is_answered(pattern):
    assert Pattern(pattern, "aik").matches("a" * 64) is False


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        (r"(a)\1", "back-reference"),
        ("a++", "possessive"),
        ("a{1000000000}", "too large"),
        ("((a{99}){99}){99}", "too large"),
        ("(?:){4000000000}", "too large"),
        ("a{99999999999999999999}", "not a regular expression"),
        ("(" * 900 + ")" * 900, "too deeply"),
        ("a" * 2001, "the most is 2,000"),
        ("a)(b", "not a regular expression"),
    ],
    ids=lambda each: each[:20],
)
def test_a_pattern_that_cannot_be_matched_in_bounded_time_is_refused(pattern, words):
    with pytest.raises(ValueError, match=words):
        Pattern(pattern)


def test_it_is_known_whether_any_song_could_match():
    assert not any(Pattern(each, "ab").can_match() for each in ("a b", "[x-z]", "aA"))
    assert all(Pattern(each, "ab").can_match() for each in ("ab-", "^$", "(?<!a)b"))
    long = ["1", "2", "12"]
    assert [Pattern(each, long).can_match() for each in ("^1 2", "21", "1  2")] == [1, 0, 0]
