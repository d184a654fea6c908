"""Seeded random numbers, one for each sample of a batch."""

import copy
import math
from collections.abc import Iterator

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ledcli.training.planes import EACH_SAMPLE


class BatchRandom:
    """Every draw is shaped to broadcast over (batch, channels, height, width)."""

    def __init__(self, seed: tuple[int, ...], batch: int = 1, device: torch.device | str = "cpu") -> None:
        self.batch, self.device = batch, device
        self.numpy = np.random.default_rng(seed)  # for choices that are made on the CPU
        self.generator = torch.Generator(device).manual_seed(int(self.numpy.integers(1 << 62)))

    def resized(self, batch: int) -> BatchRandom:
        """The same stream of numbers, for a batch of another size."""
        other = copy.copy(self)
        other.batch = batch
        return other

    def some(self, share: float) -> Iterator[tuple[slice, BatchRandom]]:
        """A run of about this share of the samples, with their random numbers; nothing if it is empty."""
        if count := int(self.numpy.binomial(self.batch, share)):
            first = int(self.numpy.integers(self.batch - count + 1))
            yield slice(first, first + count), self.resized(count)

    def uniform(self, low: float = 0.0, high: float = 1.0, shape: tuple[int, ...] = (1, 1, 1)) -> Tensor:
        return self._empty(shape).uniform_(low, high, generator=self.generator)

    def log_uniform(self, low: float, high: float, shape: tuple[int, ...] = (1, 1, 1)) -> Tensor:
        return self.uniform(math.log(low), math.log(high), shape).exp()

    def normal(self, shape: tuple[int, ...] = (1, 1, 1)) -> Tensor:
        return self._empty(shape).normal_(generator=self.generator)

    def chance(self, probability: float, shape: tuple[int, ...] = (1, 1, 1)) -> Tensor:
        """1 with this probability, else 0."""
        return self._empty(shape).bernoulli_(probability, generator=self.generator)

    def smooth(self, cells: int, size: tuple[int, ...]) -> Tensor:
        """A surface through `cells` x `cells` normal values."""
        return F.interpolate(self.normal((1, cells, cells)), size=size, mode="bicubic")

    def band(self, size: tuple[int, ...], centre: Tensor, width: Tensor) -> Tensor:
        """A field of deviation 1 whose spectrum is a bell.

        `centre` and `width` are in cycles a pixel, down and across, and broadcast to (batch, 2, 1, 1).
        """
        centre, width = torch.broadcast_tensors(centre, width, self._empty((2, 1, 1)))[:2]

        def bell(axis: int) -> Tensor:
            offset = torch.fft.fftfreq(size[axis], device=self.device) - centre[:, axis, None]
            return (-0.5 * ((offset - offset.round()) / (width[:, axis, None] + 0.5 / size[axis])) ** 2).exp()

        field = torch.fft.ifft2(torch.fft.fft2(self.normal((1, *size))) * bell(0).mT * bell(1)).real
        return field / field.square().mean(EACH_SAMPLE, keepdim=True).sqrt()

    def _empty(self, shape: tuple[int, ...]) -> Tensor:
        return torch.empty(self.batch, *shape, device=self.device)
