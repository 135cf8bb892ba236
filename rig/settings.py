"""Strict reading of the TOML files that people write: protocols, boxes and birds."""

import difflib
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
    model_validator,
)

from rig.errors import SongrigError

MAX_BYTES = 1_000_000
FIRST_YEAR, LAST_YEAR = 1900, 2200
UNQUOTED = ("bool_type", "date_type", "float_type", "int_type")

Lower = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
_Listed = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
_OrJustOne = GetPydanticSchema(
    get_pydantic_json_schema=lambda core, make: {"anyOf": [make(core), make(core)["items"]]}
)
Item = TypeVar("Item")
OneOrMore = Annotated[list[Item], _Listed, _OrJustOne]
Name = Annotated[str, Field(min_length=1, max_length=200)]
Positive = Annotated[float, Field(gt=0)]
NotNegative = Annotated[float, Field(ge=0)]


def _plausible(day: date) -> date:
    if not FIRST_YEAR <= day.year <= LAST_YEAR:
        raise ValueError(f"the year must be from {FIRST_YEAR} to {LAST_YEAR}, not {day.year}")
    return day


Day = Annotated[date, AfterValidator(_plausible)]


def nearest(word: str, choices: Iterable[str]) -> str:
    """The end of a message about a word that is not among `choices`."""
    choices = list(choices)
    close = [choice for choice in choices if choice.startswith(f"{word}_")]
    close = close or difflib.get_close_matches(word, choices, n=1)
    if close:
        return f"did you mean `{close[0]}`?"
    return f"the choices are {', '.join(choices)}" if choices else "there are none"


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
    if path.stat().st_size > MAX_BYTES:
        raise SongrigError(f"{path} is over 1 MB, too large for a settings file")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise SongrigError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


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
                raise ValueError(f"unknown key `{key}`; {nearest(key, known)}")
        return table

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.parse(read_text(path), path)

    @classmethod
    def parse(cls, text: str, origin: Path | str) -> Self:
        try:
            return cls.model_validate(tomllib.loads(text))
        except tomllib.TOMLDecodeError as error:
            raise SongrigError(f"{origin} is not valid TOML: {error}") from None
        except ValidationError as error:
            raise SongrigError(f"{origin}: {_first_fault(error)}") from None


def _first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    place = " ".join(str(part + 1) if isinstance(part, int) else part for part in fault["loc"])
    if fault["type"] == "missing":
        return f"{place} is missing"
    if fault["type"] == "value_error":
        reason = str(fault["ctx"]["error"])
    elif isinstance(fault["input"], dict):
        reason = fault["msg"]
    else:
        reason = f"{fault['msg'].removeprefix('Input ')}, not {fault['input']!r}"
        if fault["type"] in UNQUOTED and isinstance(fault["input"], str):
            reason += "; write it without quotes"
    return f"{place}: {reason}" if place else reason
