"""An audio file of any depth and rate, read as the 16-bit samples that the ear hears."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from rig.audio.evtaf import Rec
from rig.audio.export_note import ExportNote, Spans
from rig.audio.names import DateOrder, read_name
from rig.audio.source import file_state, fingerprint_of
from rig.errors import SongrigError
from rig.units import FULL_SCALE, Samples

_BLOCK_FRAMES = 1 << 17
_MIN_RATE, _MAX_RATE = 1000, 1_000_000
_SAMPLE_BYTES = {"PCM_U8": 1, "PCM_16": 2, "PCM_24": 3, "PCM_32": 4, "FLOAT": 4, "DOUBLE": 8}
_TAG_BYTES = 4096
_MAX_FRAMES = 1 << 40  # libsndfile reports a length that it does not know as 2**63 - 1


@dataclass(frozen=True, slots=True)
class Recording:
    """One channel of a WAV, FLAC, AIFF or EvTAF .cbin file. It holds no open file."""

    path: Path
    channel: int
    channels: int
    rate: int
    frames: int
    bird: str | None
    started: datetime | None
    why_undated: str
    """Where `started` is None, a message that names the file, the cause and the cure."""
    fingerprint: bytes
    masks_s: Spans = ()
    spoiled_s: Spans = ()
    """As `ExportNote` has them, for a file that was exported from a session."""

    @classmethod
    def open(cls, path: Path | str, channel: int = 0) -> "Recording":
        """Read a file's header and name. Channels count from 0."""
        path = Path(path)
        with _explained(path):
            with path.open("rb") as file:  # where this fails, libsndfile says only "System error"
                head = file.read(8)
            size, state = path.stat().st_size, file_state(path)
            rec, note = Rec.of(path), ExportNote.of(path)
            order: DateOrder | None = "YYMMDD" if rec and rec.by_moove else None
            if _is_cbin(path):
                if rec is None:
                    missing = path.with_suffix(".rec").name
                    raise SongrigError(f"{path}: needs {missing} beside it, for rate and channels")
                rate, channels, order = rec.rate, rec.channels, "DDMMYY"
                frames = size // (2 * channels)
            else:
                with _sound_file(path) as sound:
                    rate, channels, frames = sound.samplerate, sound.channels, sound.frames
                    if _hides_audio(sound, head, size):
                        raise SongrigError(
                            f"{path}: its header does not cover all its audio; "
                            "rewrite it with sox --ignore-length"
                        )
        if not _MIN_RATE <= rate <= _MAX_RATE:
            raise SongrigError(f"{path}: its rate of {rate} Hz is not {_MIN_RATE} to {_MAX_RATE}")
        if not frames:
            raise SongrigError(f"{path}: holds no audio")
        if not 0 <= channel < channels:
            has = "only channel 0" if channels == 1 else f"channels 0 to {channels - 1}"
            raise SongrigError(f"{path}: there is no channel {channel}; it has {has}")
        stamp = read_name(path.stem, rec.created if rec else None, order)
        why_undated = stamp.why_undated and f"{path}: {stamp.why_undated}"
        layout = channel, channels, rate, frames
        fingerprint = fingerprint_of(state, layout)
        spans = note.masks_s, note.spoiled_s
        return cls(path, *layout, stamp.bird, stamp.started, why_undated, fingerprint, *spans)

    @property
    def duration_s(self) -> float:
        return self.frames / self.rate

    def read(self, rate: int) -> Samples:
        """All its samples at `rate`."""
        return np.concatenate([np.empty(0, np.int16), *self.blocks(rate)])

    def blocks(self, rate: int) -> Iterator[Samples]:
        """Its samples at `rate`, some seconds at a time."""
        with self._opened() as sound:
            subtype = sound.subtype
            if subtype == "PCM_16" and rate == self.rate:
                yield from (block for block, _ in self._read(sound, "int16") if len(block))
                return
        gain = self._gain(rate) if subtype in ("FLOAT", "DOUBLE") else FULL_SCALE
        for block in self._floats(rate):
            # Resampling can overshoot full scale, which must not wrap round.
            yield np.rint(block * gain).clip(-FULL_SCALE, FULL_SCALE - 1).astype(np.int16)

    def _gain(self, rate: int) -> float:
        """Full scale, or less for a floating-point file that goes beyond ±1."""
        return (FULL_SCALE - 1) / self._peak(rate) if self._peak(self.rate) > 1 else FULL_SCALE

    def _peak(self, rate: int) -> float:
        peak = float(np.max([np.abs(block).max() for block in self._floats(rate)], initial=0))
        if not np.isfinite(peak):
            raise SongrigError(f"{self.path}: is damaged: some samples are NaN or infinite")
        return peak

    def _floats(self, rate: int) -> Iterator[NDArray[np.float32]]:
        resampler = soxr.ResampleStream(self.rate, rate, 1) if rate != self.rate else None
        hiss = np.random.default_rng(0)
        with self._opened() as sound:
            for block, last in self._read(sound, "float32"):
                if sound.subtype in ("PCM_U8", "PCM_S8"):
                    # Or a room that is fainter than a step is silence, and each flicker a sound.
                    block = block + (hiss.random(len(block), np.float32) - 0.5) / 128
                if resampler:
                    block = resampler.resample_chunk(block, last)
                if len(block):
                    yield block

    def _read(self, sound: soundfile.SoundFile, dtype: str) -> Iterator[tuple[NDArray[Any], bool]]:
        """Each block, and whether it is the last."""
        last = False
        while not last:
            # SoundFile.blocks would fill a short read up with stale samples.
            frames = sound.read(_BLOCK_FRAMES, dtype, always_2d=True)
            last = len(frames) < _BLOCK_FRAMES
            yield np.ascontiguousarray(frames[:, self.channel]), last

    @contextmanager
    def _opened(self) -> Iterator[soundfile.SoundFile]:
        raw = ("r", self.rate, self.channels, "PCM_16", "BIG", "RAW") if _is_cbin(self.path) else ()
        with _explained(self.path), _sound_file(self.path, *raw) as sound:
            yield sound


def _sound_file(path: Path, *raw: object) -> soundfile.SoundFile:
    """A name from an old share need not be UTF-8. Windows alone wants it as text."""
    return soundfile.SoundFile(path if os.name == "nt" else os.fsencode(path), *raw)


def _hides_audio(sound: soundfile.SoundFile, head: bytes, size: int) -> bool:
    """A recorder that crashed, or wrote past 4 GB, leaves lengths that stop short of the end."""
    if not head.startswith(b"RIFF") or sound.subtype not in _SAMPLE_BYTES:
        return bool(sound.frames >= _MAX_FRAMES)
    # Either length alone proves nothing: SAP halves the first, and metadata adds to the second.
    whole = int.from_bytes(head[4:], "little")
    audio = sound.frames * sound.channels * _SAMPLE_BYTES[sound.subtype]
    return bool(max(whole, audio) < size - _TAG_BYTES)


def _is_cbin(path: Path) -> bool:
    return path.suffix.lower() == ".cbin"


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SongrigError(f"{error.filename or path}: {error.strerror}") from error
    except soundfile.LibsndfileError as error:
        cause = error.error_string.rstrip(".")
        raise SongrigError(f"{path}: is damaged, cut short or not audio ({cause})") from error
