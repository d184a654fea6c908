"""Seeded random numbers, one for each sample of a batch."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor


class BatchRandom:
    """Every draw is shaped to broadcast over (batch, channels, height, width)."""

    def __init__(self, seed: tuple[int, ...], batch: int = 1, device: torch.device | str = "cpu") -> None:
        self.batch, self.device = batch, device
        self.numpy = np.random.default_rng(seed)  # for choices that are made on the CPU
        self.generator = torch.Generator(device).manual_seed(int(self.numpy.integers(1 << 62)))

    def uniform(self, low: float = 0.0, high: float = 1.0, shape: tuple[int, ...] = (1, 1, 1)) -> Tensor:
        return low + (high - low) * torch.rand(
            self.batch, *shape, generator=self.generator, device=self.device
        )

    def log_uniform(self, low: float, high: float) -> Tensor:
        return self.uniform(math.log(low), math.log(high)).exp()

    def normal(self, shape: tuple[int, ...] = (1, 1, 1)) -> Tensor:
        return torch.randn(self.batch, *shape, generator=self.generator, device=self.device)

    def chance(self, probability: float) -> Tensor:
        """1 with this probability, else 0."""
        return (self.uniform() < probability).float()

    def smooth(self, cells: int, size: tuple[int, ...]) -> Tensor:
        """A surface through `cells` x `cells` normal values."""
        return F.interpolate(self.normal((1, cells, cells)), size=size, mode="bicubic")
