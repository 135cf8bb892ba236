"""Strict reading of the TOML files that people write: protocols, boxes and birds."""

import difflib
import re
import tomllib
from collections.abc import Iterable
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    ValidationError,
    WrapValidator,
    model_validator,
)

from rig.errors import SongrigError

MAX_CHARACTERS = 1_000_000
MAX_TEXT, MAX_ITEMS, MAX_DEPTH = 10_000, 5000, 20
FIRST_YEAR, LAST_YEAR = 1900, 2200
UNQUOTED = ("bool_type", "date_type", "float_type", "int_type")
TOO_DEEP = f"its lists or tables are nested over {MAX_DEPTH} deep"
# tomllib's time and memory grow with the square of the parts of a dotted key, such as a.b.c.
_ENDLESS_KEY = re.compile(
    r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){100}"""
)

Lower = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
UnlessStored = WrapValidator(lambda value, check, info: value if info.context else check(value))
"""For a limit that release 0.2.0 did not have, and so a session's own protocol may exceed."""
_Listed = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
_OrJustOne = GetPydanticSchema(
    get_pydantic_json_schema=lambda core, make: {"anyOf": [make(core), make(core)["items"]]}
)
Place = tuple[int | str, ...]
Item = TypeVar("Item")
OneOrMore = Annotated[list[Item], _Listed, _OrJustOne]
Name = Annotated[str, Field(min_length=1, max_length=200)]
Positive = Annotated[float, Field(gt=0)]
NotNegative = Annotated[float, Field(ge=0)]


def _plausible(day: date) -> date:
    if not FIRST_YEAR <= day.year <= LAST_YEAR:
        raise ValueError(f"the year must be from {FIRST_YEAR} to {LAST_YEAR}, not {day.year}")
    return day


Day = Annotated[date, AfterValidator(_plausible), UnlessStored]


def nearest(word: str, choices: Iterable[str]) -> str:
    """The end of a message about a word that is not among `choices`."""
    choices = list(choices)
    close = [choice for choice in choices if choice.startswith(f"{word}_")]
    close = close or difflib.get_close_matches(word, choices, n=1)
    if close:
        return f"did you mean `{close[0]}`?"
    return f"the choices are {_brief(', '.join(choices), 400)}" if choices else "there are none"


def lower_keys(table: Any) -> Any:
    if not isinstance(table, dict):
        return table
    lowered = {}
    for key, value in table.items():
        if key.lower() in lowered:
            raise ValueError(f"`{key}` is given twice, in different letter case")
        lowered[key.lower()] = value
    return lowered


def read_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except UnicodeDecodeError:
        raise SongrigError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if len(text) > MAX_CHARACTERS:
        raise SongrigError(f"{path} is over 1 MB, too large for a settings file")
    return text


class Settings(BaseModel):
    """A table of a settings file. Keys may be in any letter case; unknown ones are refused."""

    model_config = ConfigDict(
        strict=True,
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        table = lower_keys(table)
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in table if isinstance(table, dict) else ():
            if key not in known:
                raise ValueError(f"unknown key `{_brief(key)}`; {nearest(key, known)}")
        return table

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.parse(read_text(path), path)

    @classmethod
    def parse(cls, text: str, origin: Path | str, *, stored: bool = False) -> Self:
        """A `stored` text is a session's. It has been run, so later limits do not apply to it."""
        table = _table(text, origin)
        if not stored and (excess := _excess(table, ())):
            raise SongrigError(f"{origin}: {excess}")
        try:
            return cls.model_validate(table, context=stored)
        except ValidationError as error:
            raise SongrigError(f"{origin}: {_first_fault(error)}") from None


def _table(text: str, origin: Path | str) -> dict[str, Any]:
    if _ENDLESS_KEY.search(text):
        raise SongrigError(f"{origin}: {TOO_DEEP}")
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        # The line is shown with escapes, for a curly quote or a no-break space is hard to see.
        number = re.search(r"at line (\d+), column \d+\)$", str(error))
        line = ": " + _brief(ascii(text.split("\n")[int(number[1]) - 1])) if number else ""
        raise SongrigError(f"{origin} is not valid TOML: {_brief(str(error), 400)}{line}") from None
    except RecursionError:
        raise SongrigError(f"{origin}: {TOO_DEEP}") from None
    except ValueError:  # from int(), which tomllib lets through
        raise SongrigError(f"{origin} has a number of thousands of digits") from None


def _excess(value: object, place: Place) -> str | None:
    """The first thing in a file that is too large to be meant, whatever its key."""
    if len(place) > MAX_DEPTH:
        return TOO_DEEP
    match value:
        case int() if not -(2**63) <= value < 2**63:
            return f"{_in_words(place)}: the number is too large"
        case str() if len(value) > MAX_TEXT:
            return f"{_in_words(place)}: the text is over {MAX_TEXT:,} characters long"
        case str() if "\0" in value:
            return f"{_in_words(place)}: the text has a NUL character in it"
        case list() | dict() if len(value) > MAX_ITEMS:
            return f"{_in_words(place) or 'the file'} has over {MAX_ITEMS:,} items"
        case list() | dict():
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                if excess := _excess(key, place) or _excess(item, (*place, key)):
                    return excess
    return None


def _in_words(place: Place) -> str:
    return " ".join(str(part + 1) if isinstance(part, int) else _brief(part) for part in place)


def _brief(text: str, most: int = 100) -> str:
    return text if len(text) <= most else f"{text[:most]}..."


def _first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    place = _in_words(fault["loc"])
    if fault["type"] == "missing":
        return f"{place} is missing"
    if fault["type"] == "value_error":
        reason = _brief(str(fault["ctx"]["error"]), 1000)
    elif isinstance(fault["input"], dict):
        reason = fault["msg"]
    else:
        reason = f"{fault['msg'].removeprefix('Input ')}, not {_brief(repr(fault['input']))}"
        if fault["type"] in UNQUOTED and isinstance(fault["input"], str):
            reason += "; write it without quotes"
    return f"{place}: {reason}" if place else reason
