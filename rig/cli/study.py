from pathlib import Path

from rig.cli.screen import say


def study(file: Path, /, *, dry: bool = False) -> None:
    """Run every box of a study file, until Ctrl-C. A box that fails is started again.

    Saving any file that a box runs under restarts that box, unless the file has a mistake.

    Args:
        file: The study file.
        dry: Make every output virtual, under the boxes' limits.
    """
    from rig.control.study import Supervisor

    Supervisor(file, dry, say).run()
