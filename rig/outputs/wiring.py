"""Naming the wires of a box's outputs, so that two spellings of one wire are known to be one."""

import ipaddress
import os
import socket
from contextlib import suppress
from itertools import combinations
from pathlib import Path

from rig.errors import SongrigError
from rig.outputs.box import Box, BoxLight, Speaker, ZmqLight
from rig.outputs.boxport import steady_name
from rig.outputs.ledger import ON_CHANNEL, Wires


def wires_of(box: Box) -> Wires:
    wires = {}
    for name, output in box.outputs.items():
        if isinstance(output, BoxLight):
            assert box.trigger_box
            ports = _port_names(box.trigger_box.port)
            wires[name] = sorted(f"{port}{ON_CHANNEL}{output.channel}" for port in ports)
        elif isinstance(output, ZmqLight):
            wires[name] = sorted(_address_names(output.address))
        elif isinstance(output, Speaker):
            card = " ".join(sorted((box.audio.device or "default").lower().split()))
            wires[name] = [f"speaker {output.channel} of {card}"]
    return wires


def refuse_shared(wires: Wires) -> None:
    """Two names for one laser would each get the whole of its limits."""
    for one, other in combinations(wires, 2):
        if shared := set(wires[one]) & set(wires[other]):
            raise SongrigError(f"the box's outputs `{one}` and `{other}` are both on {min(shared)}")


def _port_names(port: str) -> set[str]:
    """As it is spelled, and the board that this leads to now."""
    if os.name == "nt":
        return {port.removeprefix("\\\\.\\").removesuffix(":").upper()}
    board = steady_name(os.path.realpath(port))
    if board.startswith("/dev/pts/"):  # Its number passes to the next program that asks for one.
        with suppress(OSError):
            board += f" of {Path(board).stat().st_ctime_ns}"
    return {str(Path(port).absolute()), board}


def _address_names(address: str) -> set[str]:
    """Another computer is named as it is spelled, and by each IP address that it has now."""
    if address.startswith("ipc://"):
        path = address.removeprefix("ipc://")
        return {f"ipc://{path if path.startswith('@') else os.path.realpath(path)}"}
    host, _, port = address.removeprefix("tcp://").lower().rpartition(":")
    if not int(port):  # the address of a virtual light
        return set()
    hosts = {host.removesuffix(".")}
    with suppress(OSError, ValueError):
        found = socket.gethostbyname_ex(host)[2]
        hosts = {"localhost"} if any(map(_is_this_computer, found)) else {*hosts, *found}
    return {f"tcp://{each}:{int(port)}" for each in hosts}


def _is_this_computer(ip: str) -> bool:
    if ipaddress.ip_address(ip).is_loopback:
        return True
    with socket.socket(type=socket.SOCK_DGRAM) as own, suppress(OSError):
        own.bind((ip, 0))  # Only our own addresses can be bound. Nothing is sent.
        return True
    return False
