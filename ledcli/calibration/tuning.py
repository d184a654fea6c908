"""The two stages of fine-tuning: CSA^T, then OMNR (Algorithm 2 of the paper)."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import torch

from ledcli.calibration.proof import DenoiseTile
from ledcli.calibration.samples import BATCH, Samples
from ledcli.calibration.tiles import Tile
from ledcli.model.checkpoint import DomainName
from ledcli.model.device import Device
from ledcli.model.repnr import Network
from ledcli.training.loop import train
from ledcli.training.losses import Batch, Loss, l1, l1_and_viewed
from ledcli.training.muon import Muon, suits_muon
from ledcli.training.randomness import BatchRandom
from ledcli.work import cores

WIDEST_FOR_MUON = 128  # channels; its cost grows with their cube


@dataclass(frozen=True)
class Stage:
    name: Literal["CSA^T", "OMNR"]
    steps: int
    rate: float  # of Adam
    muon_rate: float = 0.0  # if given, Muon takes the kernels that are narrow enough


@dataclass(frozen=True)
class Tuning:
    stages: tuple[Stage, ...]
    loss: Loss
    as_published: bool  # no dark pattern, no extra exposures, no decay, and every stage is kept
    from_average: bool = True  # how CSA^T starts; else as the identity
    crop: int = 96  # side of a sample's planes

    def lasting(self, steps: int) -> Tuning:
        """The same schedule, scaled to `steps` in all."""
        total = sum(stage.steps for stage in self.stages)
        scaled = (replace(stage, steps=max(1, round(stage.steps * steps / total))) for stage in self.stages)
        return replace(self, stages=tuple(scaled))


TUNINGS = {
    "default": Tuning(
        (Stage("CSA^T", 150, 2e-3), Stage("OMNR", 450, 5e-5, 1.5e-3)), l1_and_viewed, as_published=False
    ),
    "paper": Tuning((Stage("CSA^T", 1000, 1e-4), Stage("OMNR", 500, 1e-5)), l1, as_published=True, crop=128),
}


def run_stage(
    network: Network,
    domain: DomainName,
    tiles: Sequence[Tile],
    tuning: Tuning,
    stage: Stage,
    device: Device,
    seed: int,
    base: DenoiseTile,
) -> Iterator[torch.Tensor]:
    """Train the parameters of one stage and no others, yielding each step's loss."""
    if stage.name == "CSA^T":
        parameters = network.begin_csa_stage(tuning.from_average)
    else:
        parameters = network.begin_omnr_stage()

    samples = Samples(tiles, domain, tuning.crop, None if tuning.as_published else base)

    def batch_at(step: int) -> Batch:
        return samples.batch(BatchRandom((seed, tuning.stages.index(stage), step)))

    def rate_at(step: int) -> float:
        return 1.0 if tuning.as_published else (1 + math.cos(math.pi * step / stage.steps)) / 2

    optimizers = _optimizers(parameters, stage, device)
    workers = max(n for n in range(1, cores() + 1) if BATCH % n == 0) if device.is_cpu else 1
    steps = range(stage.steps)
    return train(network, device, optimizers, batch_at, tuning.loss, rate_at, steps, workers=workers)


def _optimizers(
    parameters: Sequence[torch.Tensor], stage: Stage, device: Device
) -> list[torch.optim.Optimizer]:
    def by_muon(parameter: torch.Tensor) -> bool:
        return bool(stage.muon_rate) and suits_muon(parameter) and len(parameter) <= WIDEST_FOR_MUON

    adam = torch.optim.Adam([p for p in parameters if not by_muon(p)], stage.rate, fused=True)
    kernels = list(filter(by_muon, parameters))
    return [adam, Muon(kernels, stage.muon_rate, decay=0, dtype=device.dtype)] if kernels else [adam]
