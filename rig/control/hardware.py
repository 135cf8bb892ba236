"""Opening the hardware that a box file describes."""

import math
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from typing import Any, TypeVar

from rig.audio.microphone import Microphone
from rig.control.cards import Tap, line_for, open_card
from rig.control.experiment import Experiment
from rig.outputs.box import BoxLight, Speaker, ZmqLight
from rig.outputs.device import Device
from rig.outputs.loudspeaker import Loudspeaker
from rig.outputs.triggerbox import Channel, TriggerBox
from rig.outputs.withheld import Withheld
from rig.outputs.zmq_sender import ZmqSender

Kind = TypeVar("Kind")


@dataclass
class Hardware:
    """Whatever is opened here is closed by the `stack`."""

    experiment: Experiment
    stack: ExitStack
    devices: dict[str, Device] = field(default_factory=dict)
    """By the name of the output. Several outputs may share a device."""
    identity: dict[str, Any] = field(default_factory=dict)
    start: Callable[[], None] = lambda: None
    """Lets the audio flow, once there is a loop to hear it."""

    def open_microphone(self, dry: bool, tap: Tap | None) -> Microphone:
        """With a `tap`, the card is a study's. Without, it is opened here."""
        speakers, bundle = {} if dry else self._outputs(Speaker), self.experiment.bundle
        if tap:
            line, self.identity["card"], while_silent = tap.line, tap.identity, tap.while_silent
        else:
            line = line_for(self.experiment, list(speakers.values()))
            card = self.stack.enter_context(closing(open_card(self.experiment, [line])))
            self.identity["card"], while_silent, self.start = card.identity, card.revive, card.start
        rate = bundle.rate if bundle else line.state.rate
        microphone = Microphone(line, self.identity["card"]["name"], rate, while_silent)
        waves = self.experiment.waves(line.state.rate)
        for name, speaker in speakers.items():
            device = Loudspeaker(microphone, speaker.channel, waves[name])
            self._add([name], device)
        return microphone

    def open_lights(self, session_name: str) -> None:
        for name, light in self._outputs(ZmqLight).items():
            self._add([name], ZmqSender(light.address, session_name))
        wired, port = self._outputs(BoxLight), self.experiment.box.trigger_box
        if port and (wired or port.sync):
            channels = {name: Channel(light.channel, light.limits) for name, light in wired.items()}
            box = TriggerBox(port.port, channels)
            self._add(list(wired) or ["sync"], box)
            self.identity["trigger_box"] = box.identity

    def withhold(self, outputs: list[str], why: str, for_s: float = math.inf) -> None:
        """Keep these outputs' devices from giving anything."""
        held = {self.devices[name]: Withheld(self.devices[name], why, for_s) for name in outputs}
        self.devices = {name: held.get(device, device) for name, device in self.devices.items()}

    def _outputs(self, kind: type[Kind]) -> dict[str, Kind]:
        outputs = self.experiment.outputs
        return {name: output for name, output in outputs.items() if isinstance(output, kind)}

    def _add(self, names: list[str], device: Device) -> None:
        self.stack.callback(device.close)
        self.devices |= dict.fromkeys(names, device)
