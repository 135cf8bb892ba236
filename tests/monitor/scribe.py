"""Sessions written by hand, with a known truth and at a rate that makes hours cheap."""

import itertools

import numpy as np

from rig.audio.feed import Anchor
from rig.ear.heard import Rendition, Song
from rig.outputs.stimulus import Stimulus
from rig.protocol.decision import Decision
from rig.session.events import End, Timing
from rig.session.header import HEADER, Header
from rig.session.journal import Page
from rig.session.sealed import seal
from rig.session.writer import journals, run_lock
from tests.support import protocol_text, toml

RATE = 1000
LIMITS = {"power_mw": 10, "max_pulse_ms": 500, "min_gap_ms": 1, "max_duty": 1, "daily_light_s": 20}
BOX = f'name = "box1"\n[outputs.laser]\n{toml(kind="zmq", address="tcp://unused:0", **LIMITS)}'
RULE = {"on": "end", "score": "predicted_age", "below_percentile": 30, "probability": 0.9}


class Scribe:
    """It holds the run's lock, as a running rig does, until it stops or dies."""

    def __init__(self, folder, started, source="card", **header):
        usual = {"rate": RATE, "live": True, "dry": False, "bird": "or41", "hatch": "2024-01-01"}
        usual |= {"box": BOX, "box_name": "box1", "protocol": protocol_text(RULE)}
        folder.mkdir(parents=True)
        self.folder, self.count = folder, 0
        self._lock = run_lock(folder)
        self._lock.acquire()
        (folder / HEADER).write_text(Header(started=started, **usual | header).text())
        self._hour, self._pages, self._bouts = 0, itertools.count(), itertools.count()
        self._rng = np.random.default_rng(0)
        self.log(Anchor(0, started, source, True))

    def log(self, *events, audio=b""):
        page = Page.of(next(self._pages), self.count, audio, events)
        with (self.folder / f"{self._hour:05}.journal").open("ab") as file:
            file.write(bytes(page))
        self.count = page.stop

    def listen(self, seconds, rms=50):
        self.log(audio=self._rng.normal(0, rms, seconds * RATE).astype("<i2").tobytes())

    def sing(self, outcome="escape", syllable="a"):
        """A bout of 1 s. Its answer comes 10 + 2 ms after its end, and a hit's light 13 ms."""
        bout, onset, offset, at = next(self._bouts), *(self.count + n for n in (700, 800, 810))
        self.listen(1)
        heard = (at, onset, offset, bout, syllable, 70.0, -20.0, False, False, "model")
        self.log(
            Song(at, bout),
            Song(at + 100, bout),
            Rendition(*heard, latent=np.zeros(2, np.float32), sound=None, distance=0.5),
            Decision(at, "rule0", bout, outcome, 70.0, 69.0, syllable, onset, at, 0),
            Timing(at, 1, 1, 1, 2.0),
        )
        for status in ("sent", "delivered") * (outcome == "hit"):
            shape = (at, at + 3, at + 503, 500.0, 1, 0.0)
            self.log(Stimulus(bout, "rule0", "laser", True, *shape, status, "", 0.0))

    def next_hour(self):
        self._hour += 1

    def seal(self):
        seal(journals(self.folder)[:-1])

    def stop(self):
        self.log(End(self.count, "SIGINT", True))
        seal(journals(self.folder))
        self.die()

    def die(self):
        self._lock.release()
