"""A WAV file for each bout, with its labels beside it if they are wanted."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import soundfile

from rig.audio.export_note import ExportNote
from rig.audio.names import read_name, sap_name
from rig.errors import SongrigError
from rig.newfile import unused
from rig.session.export.clips import clips
from rig.session.export.excerpts import Excerpt, Excerpts
from rig.session.export.folder import whole_folder
from rig.session.export.hours import Say
from rig.session.export.trial import Clip
from rig.session.reader import Session

Annotate = Callable[[Path, Excerpt], Sequence[str]]
"""Writes the labels of a WAV file's sounds, and returns the name that it gave each."""

_MOST_IN_A_WAV = 2**31 - 2**10  # samples: its header counts bytes in 32 bits


def to_wav(
    session: Session,
    out: Path,
    say: Say = lambda line: None,
    annotate: Annotate | None = None,
) -> str:
    """Returns what the user should know of the files."""
    excerpts, files, unfaithful = Excerpts(session), 0, []
    with whole_folder(out) as folder:
        for files, clip in enumerate(clips(session, say), 1):
            excerpt, labels = excerpts.of(clip), None
            bird = _fit_for_a_name(excerpt.bird)
            name = sap_name(bird, clip.started) if clip.started else f"{bird}_bout{files:07}.wav"
            path = unused(folder / name)  # Recordings may have been named to the minute.
            _write(path, session, clip)
            if annotate:
                times_s = (excerpt.sounds[edge].tolist() for edge in ("onset_s", "offset_s"))
                labels = tuple(zip(*times_s, annotate(path, excerpt), strict=True))
            ExportNote(excerpt.masks_s, excerpt.spoiled_s, labels).append_to(path)
            if not clip.faithful:
                unfaithful.append(path.name)
    if not unfaithful:
        return f"{files:,} WAV files."
    return (
        f"{files:,} WAV files. In {len(unfaithful):,}, such as {unfaithful[0]}, `songrig score` "
        "will not find quite the sounds that were logged: score the session itself for those."
    )


def _fit_for_a_name(bird: str) -> str:
    """With nothing that could lead out of the folder, hide the file, or pass for its date."""
    plain = re.sub(r"[^\w-]+", "_", bird)[:40].strip("_-")
    return plain if plain and not read_name(plain).started else "bird"


def _write(path: Path, session: Session, clip: Clip) -> None:
    kind = "WAV" if clip.stop - clip.start <= _MOST_IN_A_WAV else "RF64"
    try:
        with soundfile.SoundFile(path, "x", session.rate, 1, "PCM_16", format=kind) as file:
            for block in session.blocks(clip.start, clip.stop):
                file.write(block)
    except (soundfile.SoundFileError, AssertionError):  # It asserts that all was written.
        raise SongrigError(f"cannot write {path.name}: is the disk full?") from None
