"""The two ways in which counts are presented to a network."""

from dataclasses import dataclass

import torch.nn.functional as F
from torch import Tensor

from ledcli.model.repnr import Network

Scalar = float | Tensor  # a tensor holds one value per sample, shaped (N, 1, 1, 1)

MEAN_BLOCK = 8
CONTEXT = 2 * MEAN_BLOCK  # `network_input` looks no further than this
SPILL_FACTOR, SPILL_FLOOR = 8, 2  # how far a block's mean may lie above the darkest block beside it


@dataclass(frozen=True)
class Stabilized:
    """Noise of variance gain * counts + sigma^2 gets a deviation of 1/4 at every brightness."""

    gain: Scalar
    sigma: Scalar

    def encode(self, counts: Tensor) -> Tensor:
        return counts / (2 * ((self.gain * counts.abs() + self.sigma**2).sqrt() + self.sigma))

    def decode(self, values: Tensor) -> Tensor:
        return 4 * values * (self.sigma + self.gain * values.abs())

    def network_input(self, values: Tensor) -> Tensor:
        """Compress the local mean, so that half precision is spent on detail and not on brightness."""
        blocks = F.avg_pool2d(values, MEAN_BLOCK)
        # Unlimited, a lamp's mean would spill into the shadow beside it and drown the noise there.
        darkest = -F.max_pool2d(-blocks, 3, 1, 1)
        blocks = blocks.minimum(SPILL_FACTOR * darkest.clamp(min=0) + SPILL_FLOOR)
        mean = F.interpolate(blocks, scale_factor=MEAN_BLOCK, mode="bilinear")
        # asinh, written out because torch's own is not vectorised
        compressed = (mean.abs() + (mean * mean + 1).sqrt()).log().copysign(mean)
        return values - mean + compressed

    def combine(self, values: Tensor, output: Tensor, network: Network) -> Tensor:
        return values + output


@dataclass(frozen=True)
class Linear:
    """The paper's input: 0 to 1 after multiplying by the exposure ratio, and clipped above."""

    scale: Scalar  # the ratio over the counts from black to white

    def encode(self, counts: Tensor) -> Tensor:
        return (counts * self.scale).clamp(max=1)

    def decode(self, values: Tensor) -> Tensor:
        return values / self.scale

    def network_input(self, values: Tensor) -> Tensor:
        return values

    def combine(self, values: Tensor, output: Tensor, network: Network) -> Tensor:
        return values + output if network.adds_input else output


Domain = Stabilized | Linear


def predict(network: Network, domain: Domain, noisy: Tensor) -> Tensor:
    """The clean values, in `domain`, of a batch of noisy counts, in one pass."""
    values = domain.encode(noisy)
    x = domain.network_input(values).to(network.head.weight.dtype)
    return domain.combine(values, network(channels_last(x)).float(), network)


def channels_last(x: Tensor) -> Tensor:
    return x.permute(0, 2, 3, 1).contiguous().permute(0, 3, 1, 2)
