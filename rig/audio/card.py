"""The sound card, in a process of its own.

There the callback never waits for the interpreter lock, and a driver that hangs or aborts, as
drivers do when a device is unplugged, is killed and started afresh while the run goes on.
"""

import gc
import multiprocessing
import os
import signal
import time
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from rig.audio.devices import find_device, name_after_replugging, portaudio
from rig.audio.echo import LONGEST_TRIP_S
from rig.audio.line import Line
from rig.errors import SongrigError

OPEN_TIMEOUT_S = 20
GAP_NS = 250_000_000  # a longer pause between callbacks breaks the audio
DRIFT = 1e-3  # more than any card's clock differs from the computer's

Names = list[str | None]
"""Of the input device and of the output device."""


class Card:
    """A full-duplex stream on the device called `name`, or on the default one."""

    def __init__(
        self, name: str | None, rates: Sequence[int], block: int, lines: Sequence[Line]
    ) -> None:
        """Open at the first of `rates` that the card has. 0 stands for its own default."""
        self._settings: tuple[Names, int, Sequence[Line]] = ([name, name], block, lines)
        self._rates = rates
        self._reopened = 0.0
        self._spawn()
        try:
            answered = self._answer.poll(OPEN_TIMEOUT_S)
            reply = self._answer.recv() if answered else "it does not answer"
        except (EOFError, OSError):  # On Windows a closed pipe is a broken one.
            reply = "its driver crashed"
        if isinstance(reply, str):
            self.close()
            raise SongrigError(
                f"cannot open the sound card: {reply}. `songrig devices` lists the cards"
            )
        self.identity: dict[str, Any] = reply
        # If it is unplugged, the system's new default must not take its place.
        self._settings = (reply["names"], block, lines)
        self._rates = [reply["rate"]]

    def start(self) -> None:
        with suppress(OSError):  # Then no audio comes, and the card is revived.
            self._answer.send("start")

    def revive(self) -> None:
        """Try again after the stream has stopped. Returns at once; call it every second or so."""
        opening = self._reopened and self._process.is_alive() and not self._answer.poll()
        if not (opening and time.monotonic() - self._reopened < OPEN_TIMEOUT_S):
            self._process.kill()
            self._spawn()
            self.start()
            self._reopened = time.monotonic()

    def close(self) -> None:
        self._answer.close()
        self._process.join(1)
        self._process.kill()

    def _spawn(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._answer, theirs = context.Pipe()
        self._process = context.Process(
            target=_serve, args=(*self._settings, self._rates, theirs), name="card", daemon=True
        )
        self._process.start()
        theirs.close()


def _serve(
    names: Names, block: int, lines: Sequence[Line], rates: Sequence[int], owner: Connection
) -> None:
    # Ctrl-C reaches every process of the run. The loop decides when this one ends.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        stream, identity = _open(names, block, lines, rates)
    except Exception as error:
        owner.send(str(error))
        os._exit(1)
    try:
        owner.send(identity)
        owner.recv()
        gc.disable()
        stream.start()
        owner.poll(None)  # until the owner closes its end, or dies
    finally:
        if hasattr(signal, "alarm"):
            signal.alarm(2)  # A driver may hang on closing, and there may be no owner to kill us.
        stream.close()
        os._exit(0)


def _open(
    names: Names, block: int, lines: Sequence[Line], rates: Sequence[int]
) -> tuple[Any, dict[str, Any]]:
    sd = portaudio()
    source, inputs = find_device(names[0], "input", max(line.channel for line in lines) + 1)
    speakers = [channel for line in lines for channel in line.voices]
    sink, outputs = find_device(names[1], "output", max(speakers) + 1) if speakers else (source, 0)
    failure = None
    for rate in rates:
        rate = rate or round(source["default_samplerate"])
        callback = _Callback(lines, rate, inputs, outputs)
        common = {"samplerate": rate, "blocksize": block, "dtype": "float32", "latency": "low"}
        try:
            if outputs:
                devices, channels = (source["index"], sink["index"]), (inputs, outputs)
                stream = sd.RawStream(
                    device=devices, channels=channels, callback=callback.duplex, **common
                )
            else:
                stream = sd.RawInputStream(
                    device=source["index"], channels=inputs, callback=callback.capture, **common
                )
        except sd.PortAudioError as error:
            failure = f"{source['name']} at {rate} Hz: {error}"
            continue
        latency_s = float(np.sum(stream.latency))
        if not 0 <= latency_s <= LONGEST_TRIP_S:  # PortAudio on JACK can report three days.
            latency_s = 0.0
        for line in lines:
            line.attach(rate, round(latency_s * rate))
        return stream, {
            "name": source["name"],
            "names": [name_after_replugging(device, names[0]) for device in (source, sink)],
            "rate": rate,
            "channels": [source["max_input_channels"], _output_channels(names[1])],
            "latency_ms": latency_s * 1000,
            "library": sd.get_portaudio_version()[1],
        }
    raise SongrigError(failure)


def _output_channels(name: str | None) -> int:
    try:
        return int(find_device(name, "output", 0)[0]["max_output_channels"])
    except SongrigError:
        return 0


class _Callback:
    def __init__(self, lines: Sequence[Line], rate: int, inputs: int, outputs: int) -> None:
        self._lines, self._rate, self._inputs, self._outputs = lines, rate, inputs, outputs

    def duplex(self, heard: Any, played: Any, frames: int, stamps: Any, status: Any) -> None:
        out = np.frombuffer(played, np.float32).reshape(frames, self._outputs)
        out.fill(0)
        for line in self._lines:
            line.play(out)
        self.capture(heard, frames, stamps, status)

    def capture(self, heard: Any, frames: int, _stamps: Any, status: Any) -> None:
        now = time.perf_counter_ns()  # PortAudio's own stamps jump backwards, or are zero.
        block = np.frombuffer(heard, np.float32).reshape(frames, self._inputs)
        lost = status and (status.input_overflow or status.input_underflow)
        for line in self._lines:
            state = line.state
            epoch = now - (state.written + frames) * 10**9 // self._rate
            slip = epoch - state.epoch_ns
            if state.written and (slip > GAP_NS or lost):
                line.mark(slip if slip > GAP_NS else 0)
            elif state.written:
                # Callbacks come late but never early, so the earliest ones tell the true pace.
                epoch = min(epoch, state.epoch_ns + int(DRIFT * frames * 1e9 / self._rate))
            state.epoch_ns = epoch
            line.capture(block)
