"""What a pre-training run builds on: the model that it goes on from, and the one that it learns from."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import torch

from ledcli.errors import LedError, ModelError, one_of
from ledcli.files import PathLike
from ledcli.model.checkpoint import ARCHITECTURES, Checkpoint, DomainName, load_checkpoint
from ledcli.model.device import Device
from ledcli.model.domain import predict
from ledcli.model.networks import NETWORKS, checkpoint_to_network
from ledcli.model.repnr import Network
from ledcli.pretraining.recipes import Recipe
from ledcli.training.losses import Batch

CONTINUED_RATE = 0.3  # of the recipe's, for a network that is already trained
TEACHER_SHARE = 0.5


@dataclass(frozen=True)
class Origin:
    start: Checkpoint | None
    teacher: Checkpoint | None
    domain: DomainName

    @classmethod
    def load(cls, start: PathLike | None, teacher: PathLike | None, domain: DomainName) -> Self:
        def checked(path: PathLike | None) -> Checkpoint | None:
            if (model := load_checkpoint(Path(path)) if path else None) and model.domain != domain:
                recipe = "paper" if model.domain == "linear" else "default"
                raise ModelError(model.path, f"takes {model.domain} input. Use --recipe {recipe} with it.")
            return model

        return cls(checked(start), checked(teacher), domain)

    @property
    def files(self) -> list[Path]:
        return [model.path for model in (self.start, self.teacher) if model]

    @property
    def facts(self) -> dict[str, str | None]:
        facts: dict[str, str | None] = {"from": None, "teacher": None}
        for role, model in ("from", self.start), ("teacher", self.teacher):
            if model:
                facts |= {role: model.fingerprint} | model.licence
        return facts

    def network(self, arch: str | None, cameras: int, seed: int) -> Network:
        """A model keeps its CSAs if it has one for each camera. Otherwise it is folded, and gets new ones."""
        if not self.start:
            return self._new_network(one_of(arch or "unet", ARCHITECTURES, "architecture"), cameras, seed)
        if arch not in (None, self.start.network_name):
            raise LedError(f"--from holds a {self.start.network_name}, not a {arch}. Leave out --arch.")
        network = checkpoint_to_network(self.start)
        if network.cameras != cameras:
            for block in network.fold().requires_grad_().blocks():
                block.reset_csa(cameras)
        return network

    def rate(self, plan: Recipe, usual: Recipe) -> float:
        """The learning rate's factor. At the usual rate, small batches would undo what a network knows."""
        return (
            CONTINUED_RATE * math.sqrt(plan.batch / usual.batch) * plan.crop / usual.crop if self.start else 1
        )

    def teaching(self, device: Device) -> Callable[[Batch], Batch]:
        """A function that moves a batch's truth towards the teacher's result, which is a steadier target."""
        if not self.teacher:
            return lambda batch: batch
        network = checkpoint_to_network(self.teacher).fold()
        network.to(device.place, device.dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        denoise = device.compiled(lambda domain, noisy: domain.decode(predict(network, domain, noisy)))

        def taught(batch: Batch) -> Batch:
            batch = batch.to(device.place)
            return replace(batch, clean=batch.clean.lerp(denoise(batch.domain, batch.noisy), TEACHER_SHARE))

        return taught

    def _new_network(self, arch: str, cameras: int, seed: int) -> Network:
        architecture, widths = ARCHITECTURES[arch]
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            network = NETWORKS[architecture](widths).initialize(cameras)
        if self.domain == "stabilized":  # the output is added to the input, so this starts from no change
            for parameter in network.head.parameters():
                torch.nn.init.zeros_(parameter)
        return network
