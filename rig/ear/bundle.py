"""A bundle: one file with everything that scoring a bird needs.

It is a zip of `manifest.json`, ONNX models and plain arrays, and `sha256`, the hash of all those.
"""

import hashlib
import io
import json
import math
import threading
import zipfile
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from time import perf_counter_ns
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, JsonValue, PositiveInt

from rig.ear.ava_picture import SIDE, AvaPainter, AvaSettings
from rig.ear.early import EARLY_MODEL, NO_GUESS, SHAPES, Guess, Guesser
from rig.ear.heard import LATEST_MS, OTHER
from rig.ear.network import Network, Shape
from rig.ear.own_song import SongProfile
from rig.ear.picture import BANDS, COLUMNS, LOUD_PART, MEASURES, WHOLE, Painter
from rig.ear.segmenter.network import Weights, shipped_weights, unpack_weights
from rig.ear.spectra import Floats
from rig.errors import SongrigError
from rig.units import Samples

FORMAT = 2
FINAL_MODEL, SEGMENTER = "final.onnx", "segmenter.npy"
INPUTS, OUTPUTS = ("pixels", "measures", "ava"), ("latent", "kind", "age", "distance")
LARGEST_MB = 512

_MANIFEST = "manifest.json"
_HASH = "sha256"
_LARGEST_DEFLATED_MB = 8  # larger members are weights, which take seconds and hardly shrink


class Manifest(BaseModel, frozen=True):
    """What a bundle says of itself."""

    format: int = FORMAT
    recipe: str
    ava: AvaSettings | None = None  # where the VAE sees AVA's picture
    rate: PositiveInt
    bird: str = ""  # his name, where the recordings gave one
    hatch: date | None
    syllables: tuple[str, ...]  # as they were learnt, in the order of the models' answers
    renamed: dict[str, str] = {}  # merged ones share a name, and ignored ones are `other`
    song: SongProfile | None = None  # to tell him from a neighbour
    has_age: bool
    # Why the age of a syllable, as it was learnt, failed its test. Release 0.2.0 made no such test.
    age_failures: dict[str, str] = {}
    latent_size: PositiveInt
    training: dict[str, JsonValue] = {}  # for people: scoring reads none of it

    @property
    def names(self) -> tuple[str, ...]:
        """The name to give for each answer of the models."""
        return (*(self.renamed.get(name, name) for name in self.syllables), OTHER)


class Score(NamedTuple):
    """The final answer for one sound, and the time that it took."""

    latent: NDArray[np.float32]
    syllable: str
    predicted_age: float  # NaN without an age model, and for `other`
    picture_us: float
    model_us: float
    distance: float = math.nan  # from his song: 1 is the 95th percentile of held-out syllables
    kind: int = -1  # the models' own answer, which no change of names alters; `other` may be -1


class Bundle:
    """A checked bundle, ready to score."""

    def __init__(self, content: bytes, path: Path) -> None:
        self.content = content
        self.path = path
        self.parts = _unpack(content, path)
        self.id = _digest(self.parts)[:12]
        self.manifest = manifest = _read_manifest(self.parts[_MANIFEST], path)
        self.rate = manifest.rate
        self.segmenter = _read_segmenter(self.parts, path)
        self.hatch = manifest.hatch
        self._names = manifest.names
        self.syllables = tuple(name for name in dict.fromkeys(self._names) if name != OTHER)
        self.has_age = manifest.has_age
        self.latent_size = manifest.latent_size
        self.extent = LOUD_PART if manifest.format == 1 else WHOLE
        self._paint = Painter(self.rate, self.extent)
        self._paint_ava = AvaPainter(manifest.ava, self.rate) if manifest.ava else None
        shapes = [(1, COLUMNS, BANDS), (1, MEASURES), *[(1, SIDE, SIDE)] * bool(manifest.ava)]
        self._final = self.network(FINAL_MODEL, shapes)
        self._pictures = [batch[0] for batch in self._final.inputs]
        self._guesser = None
        if EARLY_MODEL in self.parts:
            self._guesser = Guesser(self.network(EARLY_MODEL, SHAPES), self.rate, self._names)
        self._lock, self._warm = threading.Lock(), False

    @classmethod
    def open(cls, path: Path | str) -> Self:
        path = Path(path)
        if not path.is_file():
            raise SongrigError(f"{path}: no such bundle file; `songrig train` makes one")
        if path.stat().st_size > LARGEST_MB << 20:
            raise SongrigError(f"{path}: not a songrig bundle (over {LARGEST_MB} MB)")
        return cls(path.read_bytes(), path)

    def __reduce__(self) -> tuple[type[Self], tuple[bytes, Path]]:
        """Another process gets these very bytes, whatever has become of the file."""
        return type(self), (self.content, self.path)

    @property
    def age_failures(self) -> dict[str, str]:
        """Why predicted age means nothing, by the syllable's present name."""
        manifest = self.manifest
        failed = {manifest.renamed.get(k, k): why for k, why in manifest.age_failures.items()}
        return {name: failed[name] for name in self.syllables if name in failed}

    def age_warnings(self) -> list[str]:
        """For whoever is given those ages."""
        names = ", ".join(self.age_failures)
        warning = (
            f"The predicted age of {names} failed its test in training, and says nothing about "
            f"maturity. The card of {self.path.name} gives the reason."
        )
        return [warning] if names else []

    @property
    def has_early(self) -> bool:
        return self._guesser is not None

    def network(self, name: str, shapes: Sequence[Shape]) -> Network:
        try:
            return Network(self.parts[name], shapes)
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise SongrigError(f"{self.path}: cannot load {name}: {error}") from error

    def warm(self) -> None:
        """Compile and allocate now, so that the first syllable is as quick as the rest."""
        for _ in range(0 if self._warm else 3):
            sound = (np.arange(self.rate) % 50).astype(np.int16)
            self.score(sound[: self.rate // 10])
            self.guess(sound, LATEST_MS, NO_GUESS.kind, math.inf)
        self._warm = True

    def score(self, sound: Samples) -> Score:
        """Encode, name and age one sound, given from its onset to its offset at `rate`."""
        with self._lock:
            began = perf_counter_ns()
            pixels, measures, *ava = self._pictures
            self._paint.draw(sound, pixels, measures)
            if self._paint_ava:
                ava[0][:] = self._paint_ava(sound)
            painted = perf_counter_ns()
            self._final.run()
            latent, kind, age, distance = self._final.outputs
            syllable = self._names[kind.item()]
            return Score(
                latent.flatten(),
                syllable,
                age.item() if syllable != OTHER and self.has_age else math.nan,
                picture_us=(painted - began) / 1000,
                model_us=(perf_counter_ns() - painted) / 1000,
                distance=distance.item(),
                kind=kind.item(),
            )

    def guess(self, sound: Samples, at_ms: float, after: int, gap_ms: float) -> Guess:
        """The early answer, for a sound that follows one of the kind `after` by `gap_ms`."""
        with self._lock:
            return self._guesser(sound, at_ms, after, gap_ms) if self._guesser else NO_GUESS

    def answer(self, *inputs: Floats) -> list[NDArray[Any]]:
        """The final model's `OUTPUTS`, from as many of one sound's `INPUTS` as it takes."""
        with self._lock:
            return self._final.answer(*inputs)

    def with_manifest(self, manifest: Manifest, path: Path) -> Self:
        """Another bundle, of the same models."""
        return type(self)(pack(manifest, self.parts), path)


def pack(manifest: Manifest, parts: Mapping[str, bytes]) -> bytes:
    """The bytes of a bundle file. The same contents always give the same bytes."""
    members = {**parts, _MANIFEST: manifest.model_dump_json(indent=2).encode()}
    members[_HASH] = _digest(members).encode()
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, member in members.items():
            small = len(member) <= _LARGEST_DEFLATED_MB << 20
            method = zipfile.ZIP_DEFLATED if small else zipfile.ZIP_STORED
            archive.writestr(zipfile.ZipInfo(name), member, method, compresslevel=9)
    return content.getvalue()


def _digest(parts: Mapping[str, bytes]) -> str:
    lines = (f"{hashlib.sha256(parts[name]).hexdigest()}  {name}\n" for name in sorted(parts))
    return hashlib.sha256("".join(lines).encode()).hexdigest()


def _unpack(content: bytes, path: Path) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            ours = {_MANIFEST, _HASH} <= set(archive.namelist())
            small = sum(member.file_size for member in archive.infolist()) <= LARGEST_MB << 20
            parts = {name: archive.read(name) for name in archive.namelist() if ours and small}
    except Exception as error:  # damage surfaces as any of zipfile's, zlib's and struct's errors
        raise SongrigError(f"{path}: not a songrig bundle, or truncated or damaged") from error
    if not parts:
        raise SongrigError(f"{path}: a zip file, but not a songrig bundle")
    if parts.pop(_HASH) != _digest(parts).encode():
        raise SongrigError(f"{path}: altered since it was trained (its hash does not match)")
    return parts


def _read_segmenter(parts: Mapping[str, bytes], path: Path) -> Weights:
    """A bundle of format 1 has none of its own."""
    try:
        return unpack_weights(parts[SEGMENTER]) if SEGMENTER in parts else shipped_weights()
    except ValueError as error:
        raise SongrigError(f"{path}: this songrig cannot read its {SEGMENTER}") from error


def _read_manifest(text: bytes, path: Path) -> Manifest:
    try:
        version = json.loads(text)["format"]
        if version > FORMAT:
            raise SongrigError(
                f"{path}: bundle format {version} is newer than this songrig reads ({FORMAT}); "
                "upgrade songrig"
            )
        return Manifest.model_validate_json(text)
    except (ValueError, KeyError, TypeError) as error:
        raise SongrigError(f"{path}: this songrig cannot read its {_MANIFEST}") from error
