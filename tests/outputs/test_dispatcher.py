import math

import numpy as np
import pytest
import soundfile

from rig.audio.feed import VirtualSound
from rig.errors import SongrigError
from rig.outputs.box import Box
from rig.outputs.clock import AudioClock
from rig.outputs.dispatcher import Dispatcher
from rig.outputs.sounds import waveform
from rig.protocol.decision import Decision
from rig.protocol.schema import Protocol
from tests.support import PROTOCOLS, protocol_text

OUTPUTS = Box.read(PROTOCOLS / "box.toml").outputs


def rule(**keys):
    return Protocol.parse(protocol_text(keys), "p").rules[0]


def dispatcher(now=None, **keys):
    sample_at = None if now is None else lambda ns: now
    return Dispatcher([rule(**keys)], OUTPUTS, 1000, AudioClock(1000), sample_at=sample_at)


def hit(due, outcome="hit"):
    return Decision(0, "rule0", 0, outcome, math.nan, math.nan, "", -1, due, 0)


def test_a_delayed_hit_fires_once_on_each_output_when_it_is_due():
    outputs = dispatcher(output=["laser", "speaker"])
    assert outputs.deliver([hit(100), hit(90, "catch")], 99) == []
    stimuli = [each for each in outputs.deliver([], 164) if not isinstance(each, VirtualSound)]
    given = [(each.output, each.start, each.end, each.status) for each in stimuli]
    assert given == [("laser", 100, 150, "delivered"), ("speaker", 100, 150, "delivered")]
    assert outputs.deliver([], 9999) == []


@pytest.mark.parametrize(("now", "status"), [(120, "delivered"), (121, "late")])
def test_a_stimulus_past_its_deadline_is_logged_and_not_given(now, status):
    [stimulus] = dispatcher(now, deadline_ms=20).deliver([hit(100)], 100)
    assert (stimulus.status, stimulus.end > stimulus.start) == (status, status == "delivered")


def test_limits_and_faults_drop_a_stimulus_and_say_why():
    outputs = dispatcher()
    done = outputs.deliver([hit(0), hit(20), hit(55), hit(500)], 100)
    done += outputs.stop("Ctrl-C")
    assert [(each.status, each.reason) for each in done] == [
        ("delivered", ""),
        ("limit", "the output is still on"),
        ("limit", "min_gap_ms"),
        ("fault", "Ctrl-C"),
    ]


def test_noise_is_ramped_and_at_its_level(tmp_path):
    train = rule(output="speaker", level_db=-26, pulses=2, period_ms=100)
    wave = waveform(train, OUTPUTS["speaker"], 32_000, tmp_path)
    assert len(wave) == 4800
    assert 10 * np.log10(np.mean(wave[32:1568] ** 2)) == pytest.approx(-26, abs=0.1)
    assert not wave[1600:3200].any()
    assert np.abs(np.r_[wave[:4], wave[-4:]]).max() < 0.03 * np.abs(wave).max()


def test_a_file_is_played_at_the_cards_rate_and_never_clipped(tmp_path):
    soundfile.write(
        tmp_path / "tone.wav", 0.01 * np.sin(np.arange(4410) * 2 * np.pi / 44.1), 44_100
    )
    wave = waveform(rule(sound="tone.wav"), OUTPUTS["speaker"], 32_000, tmp_path)
    assert np.abs(np.fft.rfft(wave)).argmax() * 32_000 / len(wave) == 1000
    assert wave.max() == pytest.approx(0.1 * 2**0.5, rel=0.02)
    with pytest.raises(SongrigError, match="would clip"):
        waveform(rule(sound="tone.wav", level_db=-1), OUTPUTS["speaker"], 32_000, tmp_path)
