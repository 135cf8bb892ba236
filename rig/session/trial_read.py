"""Reading a session's sealed hours in a process that can be spared.

One damaged byte can make HDF5 crash, or loop for ever, and Python can catch neither.
"""

import faulthandler
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import h5py

HUNG_S = 8  # An hour's tables take a small fraction of a second.
TABLES = ("anchors", "decisions", "stimuli", "requests", "end")


def fatal_damage(folder: Path) -> str:
    """In words, if any. Damage that merely raises an exception is left to the real reader."""
    if not any(folder.glob("[0-9]*.h5")):
        return ""
    command = [sys.executable, "-P", "-m", __name__, str(folder), str(HUNG_S)]
    trial = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if trial.returncode and (names := trial.stdout.splitlines()):
        return f"{folder / names[-1]} is damaged: reading it hangs or crashes HDF5"
    return ""


def _read(path: Path) -> None:
    with suppress(Exception), path.open("rb") as stream, h5py.File(stream) as file:
        with suppress(Exception):
            dict(file.attrs)
        with suppress(Exception):
            file["header"][()]
        for table in TABLES:
            with suppress(Exception):
                for column in file[table].values():
                    column[()]


if __name__ == "__main__":
    for path in sorted(Path(sys.argv[1]).glob("[0-9]*.h5")):
        print(path.name, flush=True)
        faulthandler.dump_traceback_later(float(sys.argv[2]), exit=True)
        _read(path)
