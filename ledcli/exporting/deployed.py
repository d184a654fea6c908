"""A network with its stabilising, as one torch module."""

from pathlib import Path

import torch
from torch import Tensor, nn

from ledcli.denoising.models import ChosenModel, Models
from ledcli.errors import ModelError
from ledcli.files import PathLike
from ledcli.model.checkpoint import load_checkpoint
from ledcli.model.domain import Stabilized, predict
from ledcli.model.networks import checkpoint_to_network
from ledcli.raw.shot import Shot


class Deployed(nn.Module):
    """From (N, 4, H, W) counts above black to the same, clean. H and W are multiples of 16."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        checkpoint = load_checkpoint(path)
        if checkpoint.domain != "stabilized":
            raise ModelError(path, "has linear input, so it takes no gain and sigma. Choose another model.")
        self.network, self.licence = checkpoint_to_network(checkpoint).fold(), checkpoint.licence
        self.eval()

    def forward(self, planes: Tensor, gain: Tensor | float, sigma: Tensor | float) -> Tensor:
        """`gain` and `sigma` are in counts: one of each, or one for each sample."""
        own = (torch.as_tensor(x, dtype=planes.dtype, device=planes.device) for x in (gain, sigma))
        domain = Stabilized(*(value.reshape(-1, 1, 1, 1) for value in own))
        return domain.decode(predict(self.network, domain, planes))


def load_network(camera: str | None = None, *, model: PathLike | None = None, fast: bool = False) -> Deployed:
    """The network of the profile `camera`, of the file `model`, or else the base one; float32, on the CPU."""
    return Deployed(choose(camera, model, fast).network)


def choose(camera: str | None, model: PathLike | None, fast: bool) -> ChosenModel:
    named = camera is not None or bool(model)
    return Models(camera, Path(model) if model else None, fast, "cpu", named).choose(Shot(), fast)
