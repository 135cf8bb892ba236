import numpy as np
import pytest

from rig.ear.picture import BANDS, COLUMNS, Painter, band_centres_hz
from rig.ear.spectra import FRAMES, power_spectra, turns_for


def note(rate=32000, hz=900, ms=100, wobble=0.0, harmonics=(1, 2, 3, 4)):
    time_s = np.arange(rate * ms // 1000) / rate
    phase = 2 * np.pi * np.cumsum(hz * (1 + wobble * np.sin(2 * np.pi * 40 * time_s))) / rate
    ramp = np.minimum(np.minimum(time_s, time_s[::-1]) / 0.005, 1)
    return 1000 * ramp * sum(np.sin(k * phase) for k in harmonics)


@pytest.mark.parametrize("length", [80, 256, 441, 960])
def test_spectra_are_numpys(length):
    rng = np.random.default_rng(0)
    sound, window = rng.normal(size=4000).astype("f4"), rng.random(length).astype("f4")
    starts, turns = rng.integers(0, 3000, FRAMES), turns_for(length)
    frames = sound[starts[:, None] + np.arange(length)] * window
    wanted = 4 * np.abs(np.fft.rfft(frames, 2 * len(turns))[:, :-1].T) ** 2
    got = power_spectra(sound, starts, window, turns, len(turns))
    np.testing.assert_allclose(got, wanted, atol=1e-5 * wanted.max())


@pytest.mark.parametrize("rate", [16000, 24414, 44100, 96000])
def test_a_tone_is_drawn_at_its_frequency(rate):
    pixels = Painter(rate)(note(rate, hz=3000, harmonics=[1])).pixels
    assert band_centres_hz(rate)[pixels[COLUMNS // 2].argmax()] == pytest.approx(3000, rel=0.02)


def test_gain_changes_nothing():
    paint = Painter(32000)
    for quiet, loud in zip(paint(note() / 30), paint(note() * 4), strict=True):
        np.testing.assert_allclose(quiet, loud, atol=2e-3)


def test_silence_inside_the_boundaries_hardly_shows():
    tight, loose = map(Painter(32000), (note(), np.pad(note(), (300, 40))))
    assert np.abs(tight.pixels - loose.pixels).max() < 0.08
    assert loose.measures[0] == pytest.approx(tight.measures[0], abs=0.01)


def test_a_soft_ending_is_drawn_and_does_not_move_the_rest():
    even = np.r_[note(hz=2000, harmonics=[1]), note(hz=4000, harmonics=[1])]
    fading = even * np.repeat([1, 0.15], len(even) // 2)
    for sound in (even, fading):
        hz = band_centres_hz(32000)[Painter(32000)(sound).pixels.argmax(axis=1)]
        assert np.sum(hz > 3000) == pytest.approx(COLUMNS / 2, abs=1)


def test_measures_follow_duration_and_wobble():
    paint = Painter(32000)
    short, long = (paint(note(ms=ms)).measures[0] for ms in (100, 200))
    assert long - short == pytest.approx(np.log(2), abs=0.05)
    steady, some, more = (paint(note(wobble=depth)).measures[3] for depth in (0, 0.01, 0.02))
    assert steady < some / 4
    assert more / some == pytest.approx(2, rel=0.15)


@pytest.mark.parametrize("sound", [[], [5], [0] * 900, [-32768] * 900, [32767, -32768] * 40_000])
def test_any_sound_has_a_finite_picture(sound):
    pixels, measures = Painter(44100)(np.array(sound, np.int16))
    assert pixels.shape == (COLUMNS, BANDS)
    assert np.isfinite(pixels).all()
    assert np.isfinite(measures).all()
