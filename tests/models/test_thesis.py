"""The published networks, and AVA's checkpoints. The one here is made up, in AVA's layout."""

import json
from dataclasses import replace
from datetime import date
from itertools import pairwise

import numpy as np
import pytest
import torch
from torch import nn

from rig.ear.ava_picture import AvaPainter, AvaSettings
from rig.ear.ear import Ear
from rig.ear.heard import Rendition
from rig.errors import SongrigError
from rig.models import recipes
from rig.models.age.thesis import AgeNetworks
from rig.models.ava import from_ava
from rig.models.start import Start
from rig.models.train import train
from rig.models.vae import thesis as thesis_vae
from tests.ear.ava_settings import AVA_SETTINGS
from tests.models.trainees import BIRD
from tests.support import write

BRIEF = {"segmenter_steps": 0, "classifier_steps": 60, "most_early_sounds": 30, "early_steps": 21}


@pytest.fixture(scope="module")
def layers():
    torch.manual_seed(0)
    down = [(1, 8, 1), (8, 8, 2), (8, 16, 1), (16, 16, 2), (16, 24, 1), (24, 24, 2), (24, 32, 1)]
    layers = {f"conv{n}": nn.Conv2d(a, b, 3, s, 1) for n, (a, b, s) in enumerate(down, 1)}
    layers |= {
        f"convt{n}": nn.ConvTranspose2d(b, a, 3) for n, (a, b, _) in enumerate(down[::-1], 1)
    }
    for n, width in enumerate((1, 8, 8, 16, 16, 24, 24, 32, 24, 24, 16, 16, 8, 8), 1):
        layers[f"bn{n}"] = norm = nn.BatchNorm2d(width).eval()
        norm.running_mean.normal_(0, 0.1)
        norm.running_var.uniform_(0.05, 0.2)
    dense = {
        1: (8192, 1024),
        2: (1024, 256),
        **dict(enumerate(pairwise((8, 64, 256, 1024, 8192)), 5)),
    }
    dense |= dict.fromkeys((31, 32, 33), (256, 64)) | dict.fromkeys((41, 42, 43), (64, 8))
    return layers | {f"fc{n}": nn.Linear(*widths) for n, widths in dense.items()}


@pytest.fixture(scope="module")
def lab(layers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    state = {name: layer.state_dict() for name, layer in layers.items()}
    rest = {"loss": {"train": {0: 1.5}, "test": {}}, "z_dim": 8, "epoch": 1, "save_dir": "x"}
    torch.save(state | rest, folder / "checkpoint_001.tar")
    write(folder / "ava.json", json.dumps(AVA_SETTINGS))
    BIRD.write(folder / "song", [60, 62], 2)
    return folder


def renditions(bundle):
    heard = Ear(bundle.rate, bundle).hear(BIRD.bout(63.5).samples)
    return [each for each in heard if isinstance(each, Rendition) and each.syllable != "other"]


def test_the_thesis_recipe_is_the_published_vae_and_runs_through_the_ear(
    lab, tmp_path, monkeypatch
):
    monkeypatch.setattr(thesis_vae, "BATCH", 4)
    recipe = replace(recipes.THESIS, vae_steps=lambda sounds: 2, **BRIEF)
    bundle = train(
        [lab / "song"], tmp_path / "b", hatch=BIRD.hatch, recipe=recipe, card=False
    ).bundle
    again = Start.from_bundle(bundle.path, None, None)
    assert sum(weights.numel() for weights in again.vae.parameters()) == 17_426_323
    assert again.vae.layers["bn1"].num_batches_tracked == 2
    assert (again.recipe.name, again.picture.max_freq) == ("thesis", 8000)
    heard = renditions(bundle)
    assert len(heard) > 5
    assert all(each.latent.shape == (32,) and np.isfinite(each.predicted_age) for each in heard)


def test_an_imported_encoder_gives_avas_latents(lab, layers, tmp_path):
    start = from_ava(lab / "checkpoint_001.tar", lab / "ava.json")
    recipe = replace(start.recipe, **BRIEF)
    bundle = train([lab / "song"], tmp_path / "b", start=start, recipe=recipe).bundle
    heard, paint = renditions(bundle)[:4], AvaPainter(AvaSettings(**AVA_SETTINGS), BIRD.rate)
    with torch.no_grad():
        x = torch.tensor(np.array([paint(each.sound) for each in heard]))[:, None]
        for n in range(1, 8):
            x = layers[f"conv{n}"](layers[f"bn{n}"](x)).relu()
        for name in ("fc1", "fc2", "fc31"):
            x = layers[name](x.flatten(1)).relu()
        wanted = layers["fc41"](x).numpy()
    assert wanted.std(axis=0).mean() > 1e-3
    np.testing.assert_allclose([each.latent for each in heard], wanted, atol=1e-5)


def test_the_age_networks_learn_a_curve_and_not_its_noise():
    torch.manual_seed(0)
    latents = torch.randn(600, 6)
    ages = 70 + 5 * latents[:, 0].tanh() + 2 * latents[:, 1]
    examples = [(latents[:300], ages[:300] + 2 * torch.randn(300)), (latents[:2], ages[:2])]
    networks, kinds = AgeNetworks(examples, 40), torch.zeros(300, dtype=torch.long)
    assert (networks(latents[300:], kinds) - ages[300:]).std() < 0.8
    assert networks(latents[300:], kinds + 1).isnan().all()


@pytest.mark.parametrize(
    ("saved", "message"),
    [({"fc41": date(2024, 1, 1)}, "more than plain weights"), ({"z_dim": 32}, "`fc41` is missing")],
)
def test_a_file_that_is_no_checkpoint_is_refused(lab, tmp_path, saved, message):
    torch.save(saved, tmp_path / "other.tar")
    with pytest.raises(SongrigError, match=rf"other\.tar: .*{message}"):
        from_ava(tmp_path / "other.tar", lab / "ava.json")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"max_dur": None}, r"ava\.json: max_dur"),
        ({"noverlap": 512}, "`noverlap` must be less than `nperseg`"),
        ({"fs": 44100}, "--rate"),
        ({"spec_min_val": -8.4, "spec_max_val": -3.9}, "floating-point"),
    ],
)
def test_settings_that_do_not_fit_are_refused(lab, tmp_path, changes, message):
    settings = write(tmp_path / "ava.json", json.dumps(AVA_SETTINGS | changes))
    with pytest.raises(SongrigError, match=message):
        start = from_ava(lab / "checkpoint_001.tar", settings)
        train([lab / "song"], tmp_path / "b", start=start, recipe=replace(start.recipe, **BRIEF))
