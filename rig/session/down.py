"""Notes from a study to the monitor about boxes that are down, which no session may show."""

import hashlib
from contextlib import suppress
from pathlib import Path

import platformdirs


def note_down(sessions: Path, box: str, message: str) -> None:
    """An empty message removes the box's note."""
    note = _folder(sessions) / _key(box)
    with suppress(OSError):
        if message:
            note.parent.mkdir(parents=True, exist_ok=True)
            note.write_text(f"{box}: {message}", encoding="utf-8", errors="replace")
        else:
            note.unlink()


def boxes_down(sessions: Path) -> list[str]:
    messages = []
    for note in _folder(sessions).glob("*"):
        with suppress(OSError):
            messages.append(note.read_text(encoding="utf-8", errors="replace"))
    return sorted(filter(None, messages))


def forget_down(sessions: Path) -> None:
    for note in _folder(sessions).glob("*"):
        with suppress(OSError):
            note.unlink()


def _folder(sessions: Path) -> Path:
    return platformdirs.user_state_path("songrig") / ".down" / _key(sessions.resolve())


def _key(name: object) -> str:
    return hashlib.sha256(ascii(name).encode()).hexdigest()[:16]
