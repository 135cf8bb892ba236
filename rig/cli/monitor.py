from pathlib import Path
from urllib.parse import urlsplit

from rig.cli.screen import say
from rig.errors import SongrigError


def monitor(*folders: Path, port: int = 8642, host: str = "127.0.0.1") -> None:
    """Watch every bird in a browser. It can be stopped and started without touching a run.

    Args:
        folders: Sessions, or folders of them. Left out, sessions.
        port: 0 takes any that is free.
        host: The address to listen on. On a network, the link that is printed holds a token.
    """
    from rig.monitor import server

    for folder in folders:
        if not folder.is_dir():
            raise SongrigError(f"{folder} is not a folder; give sessions, or folders of them")
    listener, address = server.listen(host, port)
    say(f"The monitor is at {address} until Ctrl-C.")
    if urlsplit(address).path != "/":
        say("That link ends in a secret token. Whoever has it can watch, arm and disarm.")
    if listener.getsockname()[0] in ("0.0.0.0", "::"):
        say("In the link, put this computer's IP address in place of the one shown.")
    server.serve(folders or [Path("sessions")], listener, address)
