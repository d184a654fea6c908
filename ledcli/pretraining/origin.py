"""What a pre-training run builds on: the model that it goes on from, and the one that it learns from."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import torch

from ledcli.errors import LedError, ModelError, one_of
from ledcli.files import PathLike
from ledcli.model.checkpoint import ARCHITECTURES, Checkpoint, DomainName, load_checkpoint
from ledcli.model.device import Device
from ledcli.model.domain import predict, present
from ledcli.model.networks import NETWORKS, checkpoint_to_network
from ledcli.model.repnr import Network
from ledcli.model.unet import UNet
from ledcli.model.xtrans import XTransUNet
from ledcli.pretraining.pruning import pruned
from ledcli.pretraining.recipes import Recipe
from ledcli.training.losses import Batch

CONTINUED_RATE = 0.3  # of the recipe's, for a network that is already trained
TEACHER_SHARE = 0.5


@dataclass(frozen=True)
class Origin:
    start: Checkpoint | None
    teacher: Checkpoint | None
    domain: DomainName
    levels: int | None = None  # how many of the finest learn, if not all
    widths: tuple[int, ...] | None = None  # to which `start` is pruned

    @classmethod
    def load(
        cls,
        start: PathLike | None,
        teacher: PathLike | None,
        domain: DomainName,
        levels: int | None,
        widths: Sequence[int] | None,
    ) -> Self:
        def checked(path: PathLike | None) -> Checkpoint | None:
            if (model := load_checkpoint(Path(path)) if path else None) and model.domain != domain:
                recipe = "paper" if model.domain == "linear" else "default"
                raise ModelError(model.path, f"takes {model.domain} input. Use --recipe {recipe} with it.")
            return model

        return cls(checked(start), checked(teacher), domain, levels, tuple(widths) if widths else None)

    @property
    def files(self) -> list[Path]:
        return [model.path for model in (self.start, self.teacher) if model]

    @property
    def facts(self) -> dict[str, object]:
        facts: dict[str, object] = {"from": None, "teacher": None, "levels": self.levels}
        facts |= {"pruned_to": list(self.widths)} if self.widths else {}
        for role, model in ("from", self.start), ("teacher", self.teacher):
            if model:
                facts |= {role: model.fingerprint} | model.licence
        return facts

    def network(self, arch: str | None, cameras: int, seed: int) -> Network:
        if self.start:
            network = self._continued(self.start, arch or self.start.network_name, cameras)
        else:
            network = self._new_network(one_of(arch or "unet", ARCHITECTURES, "architecture"), cameras, seed)
        if self.teacher and self.teacher.layout != network.layout:
            problem = f"is for {self.teacher.layout.kind} sensors. Give a teacher for {network.layout.kind}."
            raise ModelError(self.teacher.path, problem)
        if self.widths or self.levels is not None:
            self._check_part(network)
        if self.levels and isinstance(network, UNet):
            network.train_finest(self.levels)
        return network

    def _check_part(self, network: Network) -> None:
        """That `levels` or `widths` suit the network."""
        option, own = "--widths" if self.widths else "--levels", network.widths
        if not (self.start and isinstance(network, UNet)):
            raise LedError(f"{option} needs a trained UNet. Name one with --from.")
        if self.widths and self.levels is not None:
            raise LedError("After pruning, every level learns. Leave out either --widths or --levels.")
        if self.levels is not None and not 0 < self.levels <= len(own):
            raise ModelError(self.start.path, f"has {len(own)} levels. Give --levels 1 to {len(own)}.")
        if self.widths and (
            len(self.widths) != len(own)
            or self.widths == own
            or not all(0 < new <= old for new, old in zip(self.widths, own))
        ):
            remedy = f"Give {len(own)} widths below its {','.join(map(str, own))}; some may stay as they are."
            raise ModelError(self.start.path, f"cannot be pruned to those --widths. {remedy}")

    def narrowed(self, network: Network, batches: Iterable[Batch], cameras: int) -> Network:
        """Pruned so that it does much the same to these batches, and with new CSAs."""
        assert isinstance(network, UNet) and self.widths
        inputs = [present(network, b.domain, b.domain.encode(b.noisy), (0, 0)).cpu() for b in batches]
        narrow = pruned(network.fold(), self.widths, inputs)
        for block in narrow.blocks():
            block.reset_csa(cameras)
        return narrow

    def rate(self, plan: Recipe, usual: Recipe) -> float:
        """The learning rate's factor. Small batches would undo what coarse levels know, if those learn."""
        if not self.start:
            return 1
        return CONTINUED_RATE * (
            1 if self.levels else math.sqrt(plan.batch / usual.batch) * plan.crop / usual.crop
        )

    def teaching(self, device: Device) -> Callable[[Batch], Batch]:
        """A function that moves a batch's truth towards the teacher's result, which is a steadier target."""
        if not self.teacher:
            return lambda batch: batch
        network = checkpoint_to_network(self.teacher).fold()
        network.to(device.place, device.dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        compiled = device.compiled(network)

        def taught(batch: Batch) -> Batch:
            batch = batch.to(device.place)
            theirs = batch.domain.decode(predict(network, batch.domain, batch.noisy, compiled))
            return replace(batch, clean=batch.clean.lerp(theirs, TEACHER_SHARE))

        return taught

    @staticmethod
    def _continued(start: Checkpoint, arch: str, cameras: int) -> Network:
        """A model keeps its CSAs if it has one for each camera. Otherwise it is folded, and gets new ones."""
        network = checkpoint_to_network(start)
        if type(network) is UNet and arch == start.network_name.replace("unet", XTransUNet.architecture):
            network = XTransUNet.from_bayer(network)
        elif arch != start.network_name:
            raise LedError(f"--from holds a {start.network_name}, not a {arch}. Leave out --arch.")
        if network.cameras != cameras:
            for block in network.fold().requires_grad_().blocks():
                block.reset_csa(cameras)
        return network

    def _new_network(self, arch: str, cameras: int, seed: int) -> Network:
        architecture, widths = ARCHITECTURES[arch]
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            network = NETWORKS[architecture](widths).initialize(cameras)
        if self.domain == "stabilized":  # the output is added to the input, so this starts from no change
            for parameter in network.head.parameters():
                torch.nn.init.zeros_(parameter)
        return network
