"""A rule's `after`: a regular expression, matched against syllables of which some are unknown.

Python's own matcher backtracks, and one pattern can keep it busy for ever. Here Python only parses.
The pattern becomes an automaton that is in all its possible states at once (Thompson 1968), so the
time grows with the number of syllables times the size of the pattern, and no faster.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any

from rig.protocol.automaton import Automaton, Text, Words

UNKNOWN = "unknown"
"""The name of a stretch that our own sound covered. It may hold any syllables, or none."""
UNTYPED = "-"
"""How a pattern writes a sound of no known type."""

LONGEST, MOST_STEPS = 2000, 2000

_NOT_LINEAR = {
    "GROUPREF": "a back-reference",
    "GROUPREF_EXISTS": "a conditional group",
    "ATOMIC_GROUP": "an atomic group",
    "POSSESSIVE_REPEAT": "a possessive repeat",
}
_BOUNDARIES = {
    "AT_BOUNDARY": r"(?<=\w)(?!\w)|(?<!\w)(?=\w)",
    "AT_NON_BOUNDARY": r"(?<=\w)(?=\w)|(?<!\w)(?!\w)",
}


def separator(syllables: Iterable[str]) -> str:
    """What stands between the names in a sequence."""
    return " " if any(len(name) > 1 for name in syllables) else ""


class Pattern:
    def __init__(self, pattern: str, syllables: Sequence[str] = ()) -> None:
        """`syllables` are the bundle's. A pattern that cannot be used raises ValueError."""
        if len(pattern) > LONGEST:
            raise ValueError(
                f"the pattern has {len(pattern):,} characters; the most is {LONGEST:,}"
            )
        self._names = (*syllables, UNTYPED)
        self._separator = separator(syllables)
        # With long names, "2" must not match the end of "12".
        whole = f"{'(?:^| )' if self._separator else ''}(?:{pattern})"
        shown = repr(pattern if len(pattern) <= 60 else f"{pattern[:57]}...")
        try:
            re.compile(pattern)
            self._automaton = _Builder().automaton(_parser.parse(whole), re.UNICODE, False)
        except (re.error, OverflowError) as error:
            raise ValueError(f"{shown} is not a regular expression: {error}") from None
        except RecursionError:
            raise ValueError(f"{shown} nests its groups too deeply") from None
        except ValueError as error:
            raise ValueError(f"{shown} {error}") from None

    def matches(self, sung: Sequence[str | None]) -> bool | None:
        """Whether it matches up to the end of these names, where None is a covered stretch.

        The answer is None if it depends on what was covered.
        """
        if self._separator and list(sung) == [None]:
            # The first name of a bout has no space before it, so each is tried by itself.
            answers = {self.matches(first) for first in [[], *([n, None] for n in self._names)]}
            return answers.pop() if len(answers) == 1 else None
        may, must = self._automaton.ends(self._text(sung))
        return must[-1] if may[-1] == must[-1] else None

    def can_match(self) -> bool:
        """Whether any sequence of the bundle's syllables could match."""
        return self.matches([None]) is not False

    def _text(self, sung: Sequence[str | None]) -> Text:
        text: list[str | Words] = []
        space, first = self._separator, True
        for name in sung:
            if name is None:
                text.append(tuple(n + space if first else space + n for n in self._names))
            else:
                text += name if first else space + name
                first = False
        return text


class Backtracking:
    """Python's own matcher, for a session of release 0.2.0 whose pattern `Pattern` refuses."""

    def __init__(self, pattern: str, syllables: Sequence[str]) -> None:
        self._separator = separator(syllables)
        self._whole = re.compile(f"{'(?:^| )' if self._separator else ''}(?:{pattern})$")

    def matches(self, sung: Sequence[str | None]) -> bool | None:
        names = [name for name in sung if name is not None]
        return bool(self._whole.search(self._separator.join(names))) if names == [*sung] else None


def matcher(pattern: str, syllables: Sequence[str]) -> Pattern | Backtracking:
    """Only a replay can get the second, since a new experiment with such a pattern is refused."""
    try:
        return Pattern(pattern, syllables)
    except ValueError:
        return Backtracking(pattern, syllables)


class _Builder:
    """Turns Python's parse tree into automata, and counts their steps against the limit."""

    def __init__(self) -> None:
        self._steps = 0

    def automaton(self, tree: Any, flags: int, backwards: bool) -> Automaton:
        automaton = Automaton(backwards)
        automaton.start = self._sequence(automaton, tree, flags, Automaton.END)
        return automaton

    def _sequence(self, automaton: Automaton, tree: Any, flags: int, then: int) -> int:
        """The state from which `tree` leads to the state `then`."""
        self._count()
        for node in list(tree) if automaton.backwards else reversed(list(tree)):
            then = self._node(automaton, node, flags, then)
        return then

    def _node(self, automaton: Automaton, node: Any, flags: int, then: int) -> int:
        self._count()
        kind, value = node[0].name, node[1]

        def build(tree: Any, then: int, flags: int = flags) -> int:
            return self._sequence(automaton, tree, flags, then)

        match kind:
            case "LITERAL" | "NOT_LITERAL" | "ANY" | "IN":
                return automaton.character(_test(node, flags), then)
            case "BRANCH":
                return automaton.choice([build(branch, then) for branch in value[1]])
            case "SUBPATTERN":
                _, added, removed, tree = value
                return build(tree, then, _compiler._combine_flags(flags, added, removed))
            case "MAX_REPEAT" | "MIN_REPEAT":
                least, most, tree = value
                state = then
                if most == _parser.MAXREPEAT:
                    state = automaton.choice(ways := [then])
                    ways.append(build(tree, state))
                else:
                    for _ in range(most - least):
                        state = automaton.choice([then, build(tree, state)])
                for _ in range(least):
                    state = build(tree, state)
                return state
            case "AT" if value.name in _BOUNDARIES:
                return build(_parser.parse(_BOUNDARIES[value.name]), then)
            case "AT":  # ^ has no character before it, and $ none after it
                inner = self.automaton(_parser.parse("(?s:.)"), flags, "END" in value.name)
                return automaton.condition(inner, False, then, edge=True)
            case "ASSERT" | "ASSERT_NOT":
                direction, tree = value
                # A look-ahead holds where its pattern, read backwards, ends.
                inner = self.automaton(tree, flags, backwards=direction > 0)
                return automaton.condition(inner, kind == "ASSERT", then, edge=False)
            case "FAILURE":
                return automaton.choice([])
        raise ValueError(
            f"has {_NOT_LINEAR.get(kind, kind)}, which cannot be matched in a bounded time; "
            "write out the sequences that you mean, as in aa|bb"
        )

    def _count(self) -> None:
        self._steps += 1
        if self._steps > 2 * MOST_STEPS:  # a repeated step is counted with its sequence
            raise ValueError(
                f"is too large: with its repeats written out it may have about {MOST_STEPS:,} "
                "steps. Use + or * for a long run."
            )


def _test(node: Any, flags: int) -> Callable[[str], object]:
    """Python's own test of one character, so that classes and flags mean what they do there."""
    return _compiled(node[0], tuple(node[1]) if isinstance(node[1], list) else node[1], flags)


@lru_cache(maxsize=1024)
def _compiled(kind: Any, value: Any, flags: int) -> Callable[[str], object]:
    tree = _parser.SubPattern(_parser.State(), [(kind, value)])
    test: Callable[[str], object] = _compiler.compile(tree, flags).match
    return test
