"""The network that pre-training starts from, and the one that it may learn from."""

from dataclasses import replace

import torch

from ledcli.errors import ModelError
from ledcli.model.checkpoint import ARCHITECTURES, Checkpoint, DomainName
from ledcli.model.device import Device
from ledcli.model.domain import predict
from ledcli.model.networks import NETWORKS, checkpoint_to_network
from ledcli.model.repnr import Network
from ledcli.training.losses import Batch

TEACHER_SHARE = 0.5


def new_network(arch: str, domain: DomainName, cameras: int, seed: int) -> Network:
    architecture, widths = ARCHITECTURES[arch]
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = NETWORKS[architecture](widths).initialize(cameras)
    if domain == "stabilized":  # the output is added to the input, so this starts from no change
        for parameter in network.head.parameters():
            torch.nn.init.zeros_(parameter)
    return network


def continued_network(start: Checkpoint, cameras: int) -> Network:
    """With its own CSAs if it has one for each camera, else folded and given new ones."""
    network = checkpoint_to_network(start)
    if network.cameras != cameras:
        for block in network.fold().requires_grad_().blocks():
            block.reset_csa(cameras)
    return network


def require_domain(model: Checkpoint, domain: DomainName) -> None:
    if model.domain != domain:
        recipe = "paper" if model.domain == "linear" else "default"
        raise ModelError(
            model.path, f"takes {model.domain} input, unlike this recipe. Use --recipe {recipe}."
        )


class Teacher:
    """Moves a batch's truth towards what a trained network makes of it, which is a steadier target."""

    def __init__(self, model: Checkpoint, device: Device) -> None:
        network = checkpoint_to_network(model).fold()
        network.to(device.place, device.dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._device = device
        self._denoise = device.compiled(lambda domain, noisy: domain.decode(predict(network, domain, noisy)))

    def __call__(self, batch: Batch) -> Batch:
        batch = batch.to(self._device.place)
        return replace(batch, clean=batch.clean.lerp(self._denoise(batch.domain, batch.noisy), TEACHER_SHARE))
