"""The two ways to pre-train: led's own, and the paper's."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ledcli.model.checkpoint import DomainName
from ledcli.model.device import Device
from ledcli.model.repnr import Network
from ledcli.pretraining.cameras import Camera, Space, default_space, paper_space
from ledcli.pretraining.exposures import expose_as_published, expose_freely, misjudge
from ledcli.raw.layout import Layout
from ledcli.training.losses import Batch, Loss, l1, l1_and_viewed
from ledcli.training.muon import Muon, suits_muon
from ledcli.training.randomness import BatchRandom

Optimizers = list[torch.optim.Optimizer]


@dataclass(frozen=True)
class Recipe:
    domain: DomainName
    steps: int
    batch: int
    crop: int  # side of a training sample's planes
    space: Space
    expose: Callable[[Tensor, Layout, Camera, BatchRandom], Batch]
    faulty_share: float  # of the batches: these train the average CSA on freely drawn, faulty cameras
    loss: Loss
    optimizers: Callable[[Network, Device], Optimizers]
    rate: Callable[[int, float], float]  # the learning rate's factor, given the step and the share of the run
    max_norm: float | None

    def photograph(self, scenes: Tensor, layout: Layout, cameras: list[Camera], random: BatchRandom) -> Batch:
        """One batch of Algorithm 1: a camera is chosen at random, and so is its CSA."""
        if random.numpy.random() < self.faulty_share:
            return misjudge(
                expose_freely(scenes, layout, self.space(random.uniform), random, faulty=True), random
            )
        chosen = int(random.numpy.integers(len(cameras)))
        return replace(misjudge(self.expose(scenes, layout, cameras[chosen], random), random), camera=chosen)


def _muon_and_adam(network: Network, device: Device) -> Optimizers:
    rate = 3e-3
    trained = [(name, p) for name, p in network.named_parameters() if p.requires_grad]
    others = [(name, p) for name, p in trained if not suits_muon(p)]
    groups = [
        {"params": [p for name, p in others if "csa_" not in name], "lr": 0.1 * rate},
        {"params": [p for name, p in others if "csa_" in name], "lr": 0.03 * rate},
    ]
    dtype = torch.bfloat16 if device.dtype == torch.bfloat16 else torch.float32
    muon = Muon((p for _, p in trained if suits_muon(p)), rate, decay=0.02, dtype=dtype)
    return [muon, torch.optim.Adam(groups, betas=(0.9, 0.99))]


def _warm_up_then_fall(step: int, done: float) -> float:
    """Up for 200 steps, or a tenth of a shorter run."""
    return min(1, max((step + 1) / 200, 10 * done)) * min(1, (1 - done) / 0.85)


def _halve_then_tenth(step: int, done: float) -> float:
    return 1.0 if done < 0.5 else 0.5 if done < 0.9 else 0.1


RECIPES = {
    "default": Recipe(
        domain="stabilized",
        steps=48_000,
        batch=16,
        crop=256,
        space=default_space,
        expose=expose_freely,
        faulty_share=0.5,
        loss=l1_and_viewed,
        optimizers=_muon_and_adam,
        rate=_warm_up_then_fall,
        max_norm=2.0,
    ),
    "paper": Recipe(
        domain="linear",
        steps=257_600,
        batch=1,
        crop=512,
        space=paper_space,
        expose=expose_as_published,
        faulty_share=0.0,
        loss=l1,
        optimizers=lambda network, _: [
            torch.optim.Adam([p for p in network.parameters() if p.requires_grad], 1e-4)
        ],
        rate=_halve_then_tenth,
        max_norm=None,
    ),
}
