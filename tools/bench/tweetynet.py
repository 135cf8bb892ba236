"""TweetyNet as a peer: vak's own network, fetched from PyPI into the benchmark's folder.

It has vak's default spectrogram and the settings of its tutorial, and sees a whole file at once.
vak's own trainer needs some sixty more packages, so the few lines of training are here.
"""

import subprocess
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np
import torch
from scipy.signal import butter, sosfilt, spectrogram

from rig.audio.recording import Recording
from tools.labelled_birds import Marked

PACKAGE = "vak==1.0.4.post1"
WINDOW, HOP, BAND_HZ = 512, 64, (500, 10_000)
STEPS, BATCH, FRAMES, HIDDEN = 400, 8, 176, 256
SHORTEST_S = 0.006


def trained(recordings: Marked, folder: Path) -> Callable[[Recording], np.ndarray]:
    """It learns each label's name, as users have it do. Names are then set aside."""
    names = sorted({label.name for _, marks in recordings for label in marks.labels})
    frames, targets = [], []
    for recording, marks in recordings:
        times_s, levels = _spectrogram(recording)
        kinds = np.full(len(times_s), -100 if marks.stated_s else 0)  # -100 is not learnt from
        for start_s, stop_s in marks.stated_s or ():
            kinds[slice(*times_s.searchsorted([start_s, stop_s]))] = 0
        for x in marks.labels:
            kinds[slice(*times_s.searchsorted([x.onset_s, x.offset_s]))] = 1 + names.index(x.name)
        frames.append(levels[:, kinds >= 0])
        targets.append(kinds[kinds >= 0])
    every, answers = torch.cat(frames, 1), torch.from_numpy(np.concatenate(targets))
    mean, spread = every.mean(1, keepdim=True), every.std(1, keepdim=True)
    torch.manual_seed(0)
    network = _tweetynet(folder)(len(names) + 1, num_freqbins=len(every), hidden_size=HIDDEN)
    optimizer = torch.optim.Adam(network.parameters(), 1e-3)
    for starts in torch.randint(len(answers) - FRAMES, (STEPS, BATCH)):
        windows = starts[:, None] + torch.arange(FRAMES)
        batch = (every[:, windows].transpose(0, 1) - mean) / spread
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(network(batch[:, None]), answers[windows]).backward()
        optimizer.step()

    @torch.no_grad()
    def cut(recording: Recording) -> np.ndarray:
        times_s, levels = _spectrogram(recording)
        sounding = network(((levels - mean) / spread)[None, None])[0].argmax(0).numpy() > 0
        runs = np.flatnonzero(np.diff(np.r_[False, sounding, False])).reshape(-1, 2)
        found_s = times_s[0] + (runs - 0.5) * HOP / recording.rate
        return found_s[np.diff(found_s)[:, 0] >= SHORTEST_S][:, [0, 1, 1]]

    return cut


def _spectrogram(recording: Recording) -> tuple[np.ndarray, torch.Tensor]:
    rate = recording.rate
    wave = sosfilt(butter(5, BAND_HZ, "bandpass", fs=rate, output="sos"), recording.read(rate))
    hz, times_s, power = spectrogram(wave, rate, "hann", WINDOW, WINDOW - HOP)
    inside = (hz >= BAND_HZ[0]) & (hz <= BAND_HZ[1])
    return times_s, torch.from_numpy(np.log10(power[inside] + 1e-9)).float()


def _tweetynet(folder: Path) -> type[torch.nn.Module]:
    if not (home := folder / "vak").exists():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
        subprocess.run([*pip, "--target", folder, PACKAGE], check=True)
    # Empty packages stand in for those whose `__init__` would import the rest of vak.
    for name in ("vak", "vak.nets", "vak.nn"):
        sys.modules[name] = ModuleType(name)
        sys.modules[name].__path__ = [str(home.joinpath(*name.split(".")[1:]))]
    return import_module("vak.nets.tweetynet").TweetyNet
