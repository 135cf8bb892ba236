"""What defines a rule's score. Scores that are defined differently are different series."""

import hashlib
from collections.abc import Collection
from pathlib import Path, PureWindowsPath

from rig.protocol.schema import Rule

KEYS = ("score", "on", "at_ms", "after", "span_ms", "range_hz", "latent", "direction")
_OF_THE_BUNDLE = ("predicted_age", "latent")  # which mean nothing beyond the bundle that gave them
_LONGEST_VALUE = 40

Definition = tuple[tuple[str, str], ...]
"""Each key with its value, as text."""


def definition(rule: Rule, session: Path, bundle: str) -> Definition:
    """Of the scores that `rule` logged in `session` while the bundle with this id was in use."""
    values = {key: _text(getattr(rule, key)) for key in KEYS}
    uses = rule.score or ""
    if rule.has_own_score:
        code = _code(session, rule.own_score[0])
        # If the session's copy is gone, nothing shows that it was the same as any other.
        values["file"] = _digest(code) if code else f"of {session.name}"
        uses = code
    if any(word in uses for word in _OF_THE_BUNDLE):
        values["bundle"] = bundle
    return tuple(values.items())


def labels(definitions: Collection[Definition]) -> dict[Definition, str]:
    """A name for each series of one rule: its score, with the keys in which they differ."""
    named = {}
    for own in definitions:
        values = dict(own)
        score, bundle = values.pop("score"), values.pop("bundle", "")
        rivals = [other for other in map(dict, definitions) if other["score"] == score]
        differing = [
            f"{key} = {value}"
            for key, value in values.items()
            if any(other[key] != value for other in rivals)
        ]
        keys = f" ({', '.join(differing)})" * bool(differing)
        named[own] = score + keys + f" of bundle {bundle}" * bool(bundle)
    return named


def _code(session: Path, file: str) -> str:
    """The session's copy of a user's file, whichever line endings it was saved with."""
    name = PureWindowsPath(file).name
    copies = (each for each in session.glob("files/*") if each.name.partition("_")[2] == name)
    return "".join(each.read_text("utf-8", "replace") for each in sorted(copies))


def _text(value: object) -> str:
    if isinstance(value, list):
        text = f"[{', '.join(map(_text, value))}]"
        return text if len(text) <= _LONGEST_VALUE else _digest(text)
    if isinstance(value, float):
        return f"{value:.15g}"
    return "not set" if value is None else str(value)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]
