"""NAFNet (Chen et al. 2022), at the size that section 5.5 of the LED paper uses."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from ledcli.model.blocks import ChannelNorm, UShaped, depthwise
from ledcli.model.repnr import RepNR
from ledcli.raw.layout import RGGB


class Gate(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        first, second = x.chunk(2, 1)
        return first * second


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.spatial = nn.Sequential(
            ChannelNorm(width), RepNR(width, 2 * width, 1), depthwise(2 * width), Gate()
        )
        self.attention = RepNR(width, width, 1)
        self.project = RepNR(width, width, 1)
        self.feed = nn.Sequential(
            ChannelNorm(width), RepNR(width, 2 * width, 1), Gate(), RepNR(width, width, 1)
        )
        self.shares = nn.Parameter(torch.zeros(2 * width))

    def forward(self, x: Tensor) -> Tensor:
        spatial_share, feed_share = self.shares.view(2, -1, 1, 1)
        mixed = self.spatial(x)
        x = x + spatial_share * self.project(mixed * self.attention(mixed.mean((2, 3), keepdim=True)))
        return x + feed_share * self.feed(x)


def _stage(width: int) -> nn.Module:
    return nn.Sequential(Block(width), Block(width))


class NAFNet(UShaped):
    architecture = "nafnet"

    def __init__(self, widths: tuple[int, ...]) -> None:
        super().__init__(widths)
        steps = list(pairwise(widths))
        self.stem = RepNR(RGGB.planes, widths[0])
        self.encoder = nn.ModuleList(_stage(a) for a, _ in steps)
        self.down = nn.ModuleList(nn.Conv2d(a, b, 2, 2) for a, b in steps)
        self.middle = _stage(widths[-1])
        self.up = nn.ModuleList(
            nn.Sequential(nn.Conv2d(b, 4 * a, 1, bias=False), nn.PixelShuffle(2)) for a, b in reversed(steps)
        )
        self.decoder = nn.ModuleList(_stage(a) for a, _ in reversed(steps))
        self.head = nn.Conv2d(widths[0], RGGB.planes, 3, padding=1)

    def merge(self, rising: Tensor, skip: Tensor) -> Tensor:
        return rising + skip
