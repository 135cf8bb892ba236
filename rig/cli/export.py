from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Literal

from rig.cli.screen import say
from rig.errors import SongrigError

Format = Literal["csv", "wav", "audacity", "raven", "notmat", "nwb"]


def export(session: Path, /, *, to: Format, out: Path) -> None:
    """Write a session out in another format.

    Args:
        session: The session's folder.
        to: csv is its tables, and wav a file for each bout. audacity, raven and notmat are those
            files with labels beside them, and notmat with EvTAF's .rec too.
            nwb is one file with all of it.
        out: A new folder for the files; for nwb, the new file.
    """
    from rig.session.header import KIND_NOTICES
    from rig.session.reader import Session

    write, opened = _writer(to), Session(session)
    if not opened.length:
        raise SongrigError(f"{session} holds no audio, so there is nothing to export")
    remark = write(opened, out, say)
    say(f"Wrote {out}" + f". {remark}" * bool(remark))
    if notice := KIND_NOTICES[opened.header.kind]:
        say(notice)


def _writer(to: Format) -> Callable[..., str | None]:
    """Each imports only its own: the ear, scipy and pynwb take a second each."""
    write: Callable[..., str | None]
    match to:
        case "csv":
            from rig.session.export.spreadsheets import to_csv

            write = to_csv
        case "notmat":
            from rig.models.notmat import to_notmat

            write = to_notmat
        case "nwb":
            from rig.models.nwb import to_nwb

            write = to_nwb
        case _:
            from rig.session.export.labels import audacity, raven
            from rig.session.export.wav import to_wav

            write = partial(to_wav, annotate={"audacity": audacity, "raven": raven}.get(to))
    return write
