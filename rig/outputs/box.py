"""The box file: what is wired to one bird's box, and what it may do to him."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from rig.outputs.boxchannel import CHANNELS
from rig.outputs.device import Limits
from rig.settings import Lower, Name, NotNegative, Positive, Settings, lower_keys, nearest

Channel = Annotated[int, Field(ge=0, le=255)]
Level = Annotated[float, Field(ge=-120, le=0)]


class Audio(Settings):
    device: str | None = None
    """Words from the sound card's name. Left out: the system's default."""
    channel: Channel = 0
    rate: Annotated[int, Field(ge=16_000, le=192_000)] | None = None
    """Left out: the bundle's if the card has it, or else the card's own."""
    block: Annotated[int, Field(ge=0, le=4096)] = 0
    """Samples a callback. 0 leaves it to the driver, which is the quickest."""
    keep: Annotated[Literal["all", "sounds"], Lower] = "all"


class TriggerBoxPort(Settings):
    port: Name
    sync: bool = False
    """Open the box for its sync pulses even when the protocol gives no light."""


class OpenEphys(Settings):
    address: Annotated[str, Field(pattern=r"^tcp://[^:/]+:\d+$")] = "tcp://127.0.0.1:5556"
    """Of its Network Events plug-in."""
    record: bool = False
    """Start its recording with the run, and stop it at the end."""


class Light(Settings):
    power_mw: Positive
    """Measured at the fibre's tip."""
    max_pulse_ms: Positive
    min_gap_ms: NotNegative
    max_duty: Annotated[float, Field(gt=0, le=1)]
    duty_window_s: Positive = 60.0
    daily_light_s: Positive

    @property
    def limits(self) -> Limits:
        return Limits(self.max_pulse_ms, self.min_gap_ms, self.max_duty, self.duty_window_s)


class BoxLight(Light):
    kind: Literal["trigger_box"]
    channel: Annotated[int, Field(ge=1, le=CHANNELS)]


class ZmqLight(Light):
    kind: Literal["zmq"]
    address: Annotated[str, Field(pattern=r"^(tcp://[^:/]+:\d{1,9}|ipc://.+)$")]


class Speaker(Settings):
    kind: Literal["speaker"]
    channel: Channel = 0
    level_db: Level
    """RMS relative to full scale, for rules that set none."""
    max_level_db: Level
    max_duration_ms: Annotated[float, Field(gt=0, le=10_000)] = 1000.0
    ramp_ms: Annotated[float, Field(ge=0.1, le=100)] = 1.0

    @model_validator(mode="after")
    def _under_its_ceiling(self) -> Self:
        if self.level_db > self.max_level_db:
            raise ValueError("`level_db` is above `max_level_db`")
        return self


Output = BoxLight | ZmqLight | Speaker
KINDS = ("trigger_box", "zmq", "speaker")


def _with_kind(table: Any) -> Any:
    table = lower_keys(table)
    if not isinstance(table, dict):
        return table
    kind = str(table.get("kind", "")).lower()
    if kind not in KINDS:
        raise ValueError(f"`kind` is {kind or 'missing'}; {nearest(kind, KINDS)}")
    return table | {"kind": kind}


def _fit_for_a_folder(name: str) -> str:
    if not re.fullmatch(r"\w[\w .-]{0,63}", name):
        raise ValueError(f"use up to 64 letters, digits, spaces, dots and dashes, not {name!r}")
    return name


class Box(Settings):
    name: Annotated[str, AfterValidator(_fit_for_a_folder)]
    """Different for each box on the computer."""
    alarm: list[str] = []
    """A command and its arguments, run for each fault with the message on its input."""
    all_well: list[str] = []
    """A command and its arguments, run now and then while the box records with no fault."""
    all_well_every_s: Annotated[float, Field(ge=1, le=86_400)] | None = None
    """Left out: 120."""
    audio: Audio = Audio()
    trigger_box: TriggerBoxPort | None = None
    open_ephys: OpenEphys | None = None
    outputs: Annotated[
        dict[str, Annotated[Output, Field(discriminator="kind"), BeforeValidator(_with_kind)]],
        BeforeValidator(lower_keys),
    ] = {}

    @model_validator(mode="after")
    def _wired_once(self) -> Self:
        # Two names for one laser would each get the whole of its limits.
        wires: dict[tuple[str, int | str], str] = {}
        for name, output in self.outputs.items():
            wire = (output.kind, output.address if isinstance(output, ZmqLight) else output.channel)
            if wires.setdefault(wire, name) != name:
                raise ValueError(f"outputs `{wires[wire]}` and `{name}` are both on {wire[1]}")
            if isinstance(output, BoxLight) and not self.trigger_box:
                raise ValueError(f"output `{name}` needs a [trigger_box] table with its `port`")
        return self


VIRTUAL_BOX = """\
name = "virtual"

[outputs.laser]
kind = "zmq"
address = "tcp://unused:0"
power_mw = 15
max_pulse_ms = 3600000
min_gap_ms = 0
max_duty = 1
daily_light_s = 86400

[outputs.speaker]
kind = "speaker"
level_db = -20
max_level_db = 0
max_duration_ms = 10000
"""
"""The box of a dry run that names none. Its limits do not bind."""
