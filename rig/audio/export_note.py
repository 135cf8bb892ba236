"""What `songrig export` notes in a WAV file: where our stimuli were, and the labels that it gave.

A label editor rewrites the label file and drops what it does not know, but leaves the audio alone.
So the note is kept in the WAV file, as the comment in a last chunk, and goes wherever that does.
"""

import json
import os
import re
import struct
from dataclasses import asdict, dataclass
from pathlib import Path

from rig.errors import SongrigError

_END = re.compile(rb"\nsongrig (\d{10})\0")  # the length of the JSON before it
_END_BYTES = 20

Spans = tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class ExportNote:
    """Times are in seconds from the file's start."""

    masks_s: Spans = ()
    """When sound that the rig played is in it."""
    spoiled_s: Spans = ()
    """That, and when light was on or the audio was damaged."""
    labels: tuple[tuple[float, float, str], ...] | None = None
    """The onset, offset and name of each, as written beside it."""

    def append_to(self, wav: Path) -> None:
        text = json.dumps(asdict(self)).encode()
        text += b" " * (len(text) % 2)  # a chunk's length is even
        comment = text + b"\nsongrig %010d\0" % len(text)
        info = b"INFOICMT" + struct.pack("<I", len(comment)) + comment
        with wav.open("r+b") as file:
            is_riff = file.read(4) == b"RIFF"  # or else RF64, whose length is in its first chunk
            file.seek(0, os.SEEK_END)
            file.write(b"LIST" + struct.pack("<I", len(info)) + info)
            length = file.tell() - 8
            file.seek(4 if is_riff else 20)
            file.write(struct.pack("<I" if is_riff else "<Q", length))

    @classmethod
    def of(cls, path: Path) -> "ExportNote":
        """An empty one for any other file."""
        with path.open("rb") as file:
            end = file.seek(max(file.seek(0, os.SEEK_END) - _END_BYTES, 0))
            if not (found := _END.fullmatch(file.read())):
                return cls()
            try:
                file.seek(end - int(found[1]))
                values = json.loads(file.read(int(found[1])))
                masks_s, spoiled_s = (
                    tuple((float(start), float(stop)) for start, stop in values[key])
                    for key in ("masks_s", "spoiled_s")
                )
                rows = values["labels"]
                labels = tuple((float(a), float(b), str(name)) for a, b, name in rows or ())
            except (OSError, ValueError, KeyError, TypeError, RecursionError):
                raise SongrigError(f"{path}: its end is damaged; export it again") from None
        return cls(masks_s, spoiled_s, None if rows is None else labels)
