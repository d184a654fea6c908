"""The two stages of fine-tuning: CSA^T, then OMNR (Algorithm 2 of the paper)."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import torch

from ledcli.calibration.tiles import Tile
from ledcli.calibration.variations import brightened
from ledcli.model.checkpoint import DomainName
from ledcli.model.device import Device
from ledcli.model.domain import Linear, Stabilized
from ledcli.model.repnr import Network
from ledcli.sensor.defects import repair_defects
from ledcli.training.loop import train
from ledcli.training.losses import Batch, Loss, l1, viewed_error
from ledcli.training.randomness import BatchRandom

BATCH, CROP = 4, 128
BRIGHTENED = 0.25  # of the samples; tuning on dark frames alone would harm bright ones


@dataclass(frozen=True)
class Stage:
    name: Literal["CSA^T", "OMNR"]
    steps: int
    rate: float


@dataclass(frozen=True)
class Tuning:
    stages: tuple[Stage, ...]
    loss: Loss
    as_published: bool  # no dark pattern, no extra exposures, no decay, and every stage is kept
    from_average: bool = True  # how CSA^T starts; else as the identity

    def lasting(self, steps: int) -> "Tuning":
        """The same schedule, scaled to `steps` in all."""
        total = sum(stage.steps for stage in self.stages)
        scaled = (replace(stage, steps=max(1, round(stage.steps * steps / total))) for stage in self.stages)
        return replace(self, stages=tuple(scaled))


TUNINGS = {
    "default": Tuning(
        (Stage("CSA^T", 200, 1e-3), Stage("OMNR", 200, 1e-5)), viewed_error, as_published=False
    ),
    "paper": Tuning((Stage("CSA^T", 1000, 1e-4), Stage("OMNR", 500, 1e-5)), l1, as_published=True),
}


def run_stage(
    network: Network,
    domain: DomainName,
    tiles: Sequence[Tile],
    tuning: Tuning,
    stage: Stage,
    device: Device,
    seed: int,
) -> Iterator[torch.Tensor]:
    """Train the parameters of one stage and no others, yielding each step's loss."""
    if stage.name == "CSA^T":
        parameters = network.begin_csa_stage(tuning.from_average)
    else:
        parameters = network.begin_omnr_stage()

    def batch_at(step: int) -> Batch:
        random = BatchRandom((seed, tuning.stages.index(stage), step))
        rng, samples = random.numpy, []
        for index in rng.integers(len(tiles), size=BATCH):
            sample = tiles[index].crop(CROP, rng)
            if not tuning.as_published and rng.random() < BRIGHTENED:
                sample = brightened(sample, rng.random(), random)
            samples.append(sample)
        return _to_batch(samples, domain)

    def rate_at(step: int) -> float:
        return 1.0 if tuning.as_published else (1 + math.cos(math.pi * step / stage.steps)) / 2

    optimizer = torch.optim.Adam(parameters, stage.rate, fused=True)
    return train(network, device, [optimizer], batch_at, tuning.loss, rate_at, range(stage.steps))


def _to_batch(tiles: Sequence[Tile], domain: DomainName) -> Batch:
    """The tiles as the pipeline hands them to the network."""

    def column(values: Sequence[float]) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.float32).view(-1, 1, 1, 1)

    noisy, conditions = np.stack([tile.corrected() for tile in tiles]), [t.pair.conditions for t in tiles]
    for planes, each in zip(noisy, conditions):
        repair_defects(planes, each.layout, each.noise)
    linear = Linear(column([tile.ratio / each.saturation.span for tile, each in zip(tiles, conditions)]))
    stabilized = Stabilized(
        column([c.noise.gain for c in conditions]), column([c.noise.sigma for c in conditions])
    )
    return Batch(
        torch.from_numpy(noisy).float(),
        torch.from_numpy(np.stack([tile.clean for tile in tiles])).float(),
        linear if domain == "linear" else stabilized,
        highlights=column([tile.highlights for tile in tiles]),
    )
