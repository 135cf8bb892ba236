"""The thesis VAE's fits as entries of the cache, so that a repeated training skips them."""

import hashlib
from collections.abc import Iterable

import torch
from torch import Tensor

from rig.work.cache import Cache, Shelf, encoded

from ..progress import Progress
from ..views import Views
from .thesis import ThesisVae

_RANDOM = "random state"


def learn_once(vae: ThesisVae, views: Views, steps: int, progress: Progress, cache: Cache) -> None:
    """As `vae.learn`, down to the state that it leaves torch's random numbers in."""
    seen = (views.heard, views.faint, views.grown, views.strange)
    inputs = [*_state(vae).values(), *(tensor for each in seen for tensor in vars(each).values())]
    settings = type(vae), steps, torch.__version__, torch.cuda.is_available()
    shelf, key = Shelf(cache, *settings).refresh(), _fingerprint(inputs)
    if kept := shelf.get(key):
        progress.say(f"Resuming with the VAE that was trained on these {len(views):,} sounds")
        state = {name: torch.from_numpy(values) for name, values in kept.items()}
        torch.set_rng_state(state.pop(_RANDOM))
        vae.eval().load_state_dict(state)
    else:
        vae.learn(views, steps, progress)
        shelf.put({key: encoded({name: x.numpy() for name, x in _state(vae).items()})})


def _state(vae: ThesisVae) -> dict[str, Tensor]:
    return {**vae.state_dict(), _RANDOM: torch.get_rng_state()}


def _fingerprint(tensors: Iterable[Tensor]) -> bytes:
    digest = hashlib.sha256()
    for tensor in tensors:
        digest.update(repr(tensor.shape).encode())
        digest.update(tensor.numpy().ravel().data)
    return digest.digest()[:16]
