"""The two ways in which counts are presented to a network."""

from collections.abc import Callable
from dataclasses import dataclass

import torch.nn.functional as F
from torch import Tensor

from ledcli.model.repnr import Network

Scalar = float | Tensor  # a tensor holds one value per sample, shaped (N, 1, 1, 1)

MEAN_BLOCK = 8
CONTEXT = 2 * MEAN_BLOCK  # `network_input` looks no further than this
REACH_FLOOR, REACH_FACTOR = 1, 8  # a lamp is cut off at the first, plus the second times the shadow beside it
NO_LAMP, LAMP = 4, 12  # times that reach: the cutting sets in gradually between these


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
        """Compress the local mean, so that half precision is spent on detail and not on brightness.

        A lamp beside a deep shadow would drown the noise there, so its mean and its contrast are cut off.
        """
        blocks = F.avg_pool2d(values, MEAN_BLOCK)
        reach = REACH_FLOOR + REACH_FACTOR * (-F.max_pool2d(-blocks, 3, 1, 1)).clamp(min=0)
        near_lamp = ((F.max_pool2d(blocks, 3, 1, 1) / reach - NO_LAMP) / (LAMP - NO_LAMP)).clamp(0, 1)
        mean, one_over_limit = (
            F.interpolate(x, scale_factor=MEAN_BLOCK, mode="bilinear")
            for x in (blocks.lerp(blocks.minimum(reach), near_lamp), near_lamp / reach)
        )
        # asinh, written out because torch's own is not vectorised
        compressed = (mean.abs() + (mean * mean + 1).sqrt()).log() * mean.sign()
        contrast = values - mean
        return compressed + contrast / (contrast.abs() * one_over_limit).clamp(min=1)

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


def predict(
    network: Network, domain: Domain, noisy: Tensor, compiled: Callable[[Tensor], Tensor] | None = None
) -> Tensor:
    """The clean values, in `domain`, of a batch of noisy counts, in one pass."""
    values = domain.encode(noisy)
    x = present(network, domain, values, (0, 0)).to(network.head.weight.dtype)
    output = (network if compiled is None else compiled)(channels_last(x))
    return domain.combine(values, network.finish(output.float(), (0, 0)), network)


def present(network: Network, domain: Domain, values: Tensor, origin: tuple[int, int]) -> Tensor:
    """The input of `network` for a window of values that starts at `origin`."""
    return network.extend(domain.network_input(network.as_bayer(values, origin)), origin)


def channels_last(x: Tensor) -> Tensor:
    return x.permute(0, 2, 3, 1).contiguous().permute(0, 3, 1, 2)
