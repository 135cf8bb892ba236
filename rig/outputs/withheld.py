"""A device that is kept from giving stimuli, because it is in doubt what it may still give."""

import math
import time

from rig.outputs.device import Device, Order, Report


class Withheld:
    def __init__(self, device: Device, why: str, for_s: float = math.inf) -> None:
        self._device, self._why = device, why
        # By both clocks, so that setting the computer's forward ends nothing.
        self._until_s = (time.monotonic() + for_s, time.time() + for_s)

    @property
    def trouble(self) -> str | None:
        steady_s, wall_s = self._until_s
        over = time.monotonic() >= steady_s and time.time() >= wall_s
        return self._device.trouble if over else self._why

    def give(self, order: Order) -> None:
        self._device.give(order)

    def tick(self) -> list[Report]:
        return self._device.tick()

    def halt(self) -> None:
        self._device.halt()

    def close(self) -> None:
        self._device.close()
