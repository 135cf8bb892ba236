"""Greeting what the box file connects to. Nothing here gives an order, so nothing can light."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any

from rig.control.experiment import Experiment
from rig.control.hardware import Hardware
from rig.doctor.finding import Finding
from rig.errors import SongrigError
from rig.outputs.box import Box, BoxLight, OpenEphys, TriggerBoxPort, ZmqLight
from rig.outputs.boxport import steady_name, usb_ports
from rig.outputs.device import Device
from rig.outputs.zmq_sender import ZmqSender
from rig.session.alarm import Alarm, AllWell
from rig.session.openephys import NetworkEvents

WATCH_S = 0.5  # longer than a silent trigger box takes to be noticed
PATIENCE_S = 1.5


def trigger_box(experiment: Experiment, port: TriggerBoxPort) -> Iterator[Finding]:
    if (steady := steady_name(port.port)) != port.port and len(usb_ports()) > 1:
        risk = f"After a restart, {port.port} may be another bird's box."
        yield Finding("port", "FAIL", f'{risk} Set `port = "{steady}"`.')
    box = experiment.box.model_copy(update={"trigger_box": port.model_copy(update={"sync": True})})
    lights = {name: each for name, each in box.outputs.items() if isinstance(each, BoxLight)}
    with ExitStack() as stack:
        hardware = Hardware(replace(experiment, box=box, outputs=dict(lights)), stack)
        hardware.open_lights("doctor")
        trouble = _trouble(next(iter(hardware.devices.values())))
    identity = hardware.identity["trigger_box"]
    yield Finding("firmware", "ok", f"Version {identity['firmware_version']}, on {port.port}.")
    for name, limits in identity["outputs"].items():
        yield Finding("limits", "ok", f"`{name}` reads back {_in_words(**limits)}.")
    if trouble:
        yield Finding("interlock", "FAIL", trouble)
    else:
        yield Finding("interlock", "ok", "It is closed. Open it, and this check should fail.")


def receiver(name: str, light: ZmqLight) -> Iterator[Finding]:
    with closing(ZmqSender(light.address, "doctor")) as sender:
        if trouble := _trouble(sender):
            raise SongrigError(f"`{name}`: {trouble}. Start its program, or correct `address`.")
    yield Finding("receiver", "ok", f"`{name}` is listening at {light.address}.")


def open_ephys(link: OpenEphys) -> Iterator[Finding]:
    with closing(NetworkEvents(link.address)) as line:
        acquiring = line.ask("IsAcquiring") == "1"
    if acquiring or link.record:
        yield Finding("Open Ephys", "ok", f"It answers at {link.address}.")
    else:
        yield Finding("Open Ephys", "note", "It answers, but drops labels until it is acquiring.")


def alarm(box: Box) -> Iterator[Finding]:
    if not box.alarm:
        yield Finding("alarm", "note", "There is none, so nobody is told of a fault. Set `alarm`.")
        return
    failures: list[str] = []
    Alarm(box.alarm, box.name, failures.append).run("a test by `songrig doctor`")
    if failures:
        raise SongrigError(f"{failures[0]}. Try it in a terminal, and correct `alarm`.")
    yield Finding("alarm", "ok", "The command ran, with a test message. See that it reached you.")


def all_well(experiment: Experiment) -> Iterator[Finding]:
    if not experiment.box.all_well:
        risk = "There is none, so nobody is told if this computer dies."
        yield Finding("all_well", "note", f"{risk} Set `all_well`.")
        return
    failures: list[str] = []
    with closing(AllWell(experiment.box_text, failures.append)) as command:
        command.tick(well=True)
        while command.is_running:
            time.sleep(0.02)
            command.tick(well=False)
    if failures:
        raise SongrigError(f"{failures[0]}. Try it in a terminal, and correct `all_well`.")
    yield Finding("all_well", "ok", "The command ran. See that the other end heard of it.")


def _trouble(device: Device) -> str | None:
    """Drive it as the loop does. A busy computer's stall may upset it, and then it mends."""
    began_s = time.monotonic()
    while time.monotonic() - began_s < (PATIENCE_S if device.trouble else WATCH_S):
        device.tick()
        time.sleep(0.005)
    return device.trouble


def _in_words(**limits: Any) -> str:
    return (
        f"channel {limits['channel']}, pulses up to {limits['max_pulse_us'] / 1e3:g} ms, "
        f"gaps from {limits['min_gap_us'] / 1e3:g} ms, "
        f"and {limits['budget_us'] / 1e6:g} s of light in any {limits['window_us'] / 1e6:g} s"
    )
