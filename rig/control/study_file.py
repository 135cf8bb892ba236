"""The study file, and what can still be read from a study whose files have mistakes."""

import re
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from rig.control.experiment import Experiment
from rig.control.saves import files_of
from rig.session.alarm import box_key
from rig.settings import OneOrMore, Settings

SEARCHED_BYTES = 1_000_000
LIMITING = re.compile("max_|min_|daily|duty|limit|prob")
"""Parts of the keys that limit stimuli, so that most misspellings are found too."""


class Entry(Settings):
    """One box of a study. Paths start from the study file's folder."""

    box: str
    protocol: str
    bird: str | None = None
    model: str | None = None
    enabled: bool = True

    def load(self, folder: Path) -> Experiment:
        return Experiment.load(*self._paths(folder))

    def files(self, folder: Path) -> list[Path]:
        return files_of(*self._paths(folder))

    def has_new_limits(self, folder: Path, running: Experiment) -> bool:
        """Whether the protocol or box file has a limit or a probability that `running` lacks.
        They are compared line by line, since they may not be valid TOML."""
        pairs = [(self.protocol, running.protocol_text), (self.box, running.box_text)]
        return any(_limits_in(_text(folder / name)) - _limits_in(text) for name, text in pairs)

    def _paths(self, folder: Path) -> tuple[Path, Path | None, Path, Path | None]:
        model, bird = (folder / name if name else None for name in (self.model, self.bird))
        return folder / self.protocol, model, folder / self.box, bird


class Study(Settings):
    sessions: str = "sessions"
    boxes: Annotated[OneOrMore[Entry], Field(alias="box", min_length=1, max_length=64)]

    @model_validator(mode="after")
    def _each_box_once(self) -> Self:
        if len({entry.box for entry in self.boxes}) < len(self.boxes):
            raise ValueError("it names a `box` twice")
        return self


def alarm_in(box_file: Path) -> list[str]:
    """Its `alarm`, if that much can be read and the command exists."""
    command = box_key(_text(box_file), "alarm")
    words = isinstance(command, list) and all(isinstance(word, str) for word in command)
    return command if words and command and shutil.which(command[0]) else []


def name_in(box_file: Path) -> str:
    return str(box_key(_text(box_file), "name") or box_file.name)


def box_files_in(study_file: Path) -> Iterator[Path]:
    """Whatever may be a box file: each file that a study names, even one that is not valid TOML."""
    lines = [line for line in _text(study_file).splitlines() if not line.lstrip().startswith("#")]
    names = re.findall(r"""=[ \t]*["']?([^"'\n]+)""", "\n".join(lines))
    for name in list(dict.fromkeys(names))[:400]:
        if name.strip().lower().endswith(".toml"):
            yield study_file.parent / name.strip()


def _limits_in(text: str) -> Counter[str]:
    lines = ("".join(line.partition("#")[0].lower().split()) for line in text.splitlines())
    return Counter(filter(LIMITING.search, lines))


def _text(path: Path) -> str:
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                data = file.read(SEARCHED_BYTES)
            is_wide = data.startswith((b"\xff\xfe", b"\xfe\xff"))  # as Notepad may save it
            return data.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")
    return ""
