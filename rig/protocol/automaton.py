"""A finite automaton over text that has unknown stretches. `pattern.py` builds them.

It follows two sets of states: those that it *may* be in, for some content of the unknown stretches,
and those that it *must* be in, whatever they hold. Where there is doubt the first is too large and
the second too small, so an answer can be needlessly "unknown", but never wrong.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

Words = tuple[str, ...]
"""An unknown stretch, which holds any number of these."""
Text = Sequence[str | Words]
"""Single characters and unknown stretches."""
States = frozenset[int]

_REMEMBERED = 512  # steps; song repeats itself, so nearly every step has been taken before


class Automaton:
    """States are numbers. Each of the three methods that adds a state returns its number."""

    END = 0

    def __init__(self, backwards: bool) -> None:
        self.backwards = backwards
        self.start = self.END
        self._next: list[list[int]] = [[]]
        self._tests: dict[int, Callable[[str], object]] = {}
        self._conditions: dict[int, tuple[Automaton, bool]] = {}
        self._anywhere: set[int] = set()
        self._advance = lru_cache(_REMEMBERED)(self._advanced)
        self._spread = lru_cache(_REMEMBERED)(self._spread_out)

    def choice(self, ways: list[int]) -> int:
        """A state that leads on to any of these. The list may be added to later, for a loop."""
        self._next.append(ways)
        return len(self._next) - 1

    def character(self, test: Callable[[str], object], then: int) -> int:
        state = self.choice([then])
        self._tests[state] = test
        return state

    def condition(self, other: "Automaton", wanted: bool, then: int, edge: bool) -> int:
        """A state that is passed only where a match of `other` ends, or only where none does.

        One for an `edge` holds only at the start or the end of the text.
        """
        state = self.choice([then])
        self._conditions[state] = (other, wanted)
        if not edge:
            self._anywhere.add(state)
        return state

    def ends(self, text: Text) -> tuple[list[bool], list[bool]]:
        """For each place in the text, from before its first item to after its last: whether a match
        may end there, and whether one must. A match can begin anywhere."""
        may_pass: list[set[int]] = [set() for _ in range(len(text) + 1)]
        must_pass: list[set[int]] = [set() for _ in may_pass]
        for state, (other, wanted) in self._conditions.items():
            for place, (may, must) in enumerate(zip(*other.ends(text), strict=True)):
                if may if wanted else not must:
                    may_pass[place].add(state)
                if must if wanted else not may:
                    must_pass[place].add(state)
        return self._run(text, may_pass, sure=False), self._run(text, must_pass, sure=True)

    def _run(self, text: Text, passable: list[set[int]], sure: bool) -> list[bool]:
        order = slice(None, None, -1 if self.backwards else 1)
        first, *others = map(frozenset, passable[order])
        states = self._spread(frozenset(), first)
        ended = [self.END in states]
        for item, conditions in zip(text[order], others, strict=True):
            states = self._spread(self._advance(states, item, sure), conditions)
            ended.append(self.END in states)
        return ended[order]

    def _spread_out(self, states: Iterable[int], conditions: States) -> States:
        """With the start, and all that is reached without reading a character."""
        reached = {*states, self.start}
        waiting = list(reached)
        while waiting:
            state = waiting.pop()
            if state not in self._tests and (state in conditions or state not in self._conditions):
                new = set(self._next[state]) - reached
                reached |= new
                waiting += new
        return frozenset(reached)

    def _advanced(self, states: States, item: str | Words, sure: bool) -> States:
        if isinstance(item, str):
            tests = self._tests
            return frozenset(self._next[s][0] for s in states if s in tests and tests[s](item))
        # Inside an unknown stretch any of these conditions may hold, and none must.
        conditions = frozenset(() if sure else self._anywhere)

        def after(word: str, states: States) -> States:
            for character in reversed(word) if self.backwards else word:
                states = self._spread(self._advance(states, character, sure), conditions)
            return states

        if sure:
            while True:
                kept = states.intersection(*(after(word, states) for word in item))
                if kept == states:
                    return states
                states = kept
        new = states
        while new:
            new = frozenset().union(*(after(word, new) for word in item)) - states
            states |= new
        return states
