"""Restormer (Zamir et al. 2022), at the size that section 5.5 of the LED paper uses.

Its convolutions have a bias, which the original's lack, because a CSA's shift folds into one.
"""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ledcli.model.blocks import ChannelNorm, UShaped, depthwise
from ledcli.model.repnr import RepNR
from ledcli.raw.layout import RGGB

EXPANSION = 2.66


class Block(nn.Module):
    """Attention between channels, then a gated feed-forward layer."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        hidden = int(width * EXPANSION)
        self.qkv = nn.Sequential(ChannelNorm(width), RepNR(width, 3 * width, 1), depthwise(3 * width))
        self.temperature = nn.Parameter(torch.ones(heads, 1, 1))
        self.project = RepNR(width, width, 1)
        self.expand = nn.Sequential(ChannelNorm(width), RepNR(width, 2 * hidden, 1), depthwise(2 * hidden))
        self.contract = RepNR(hidden, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = self.qkv(x).flatten(2).unflatten(1, (3, len(self.temperature), -1)).unbind(1)
        similarity = F.normalize(query, dim=-1) @ F.normalize(key, dim=-1).mT
        x = x + self.project(((similarity * self.temperature).softmax(-1) @ value).reshape(x.shape))
        gate, signal = self.expand(x).chunk(2, 1)
        return x + self.contract(F.gelu(gate) * signal)


def _stage(width: int, depth: int, blocks: int = 2) -> nn.Module:
    return nn.Sequential(*(Block(width, 2**depth) for _ in range(blocks)))


class Restormer(UShaped):
    architecture = "restormer"

    def __init__(self, widths: tuple[int, ...]) -> None:
        super().__init__(widths)
        steps = list(enumerate(pairwise(widths)))
        self.stem = RepNR(RGGB.planes, widths[0])
        self.encoder = nn.ModuleList(_stage(a, depth) for depth, (a, _) in steps)
        self.down = nn.ModuleList(
            nn.Sequential(RepNR(a, b // 4), nn.PixelUnshuffle(2)) for _, (a, b) in steps
        )
        self.middle = _stage(widths[-1], len(steps))
        self.up = nn.ModuleList(
            nn.Sequential(RepNR(b, 4 * a), nn.PixelShuffle(2)) for _, (a, b) in steps[::-1]
        )
        self.decoder = nn.ModuleList(
            nn.Sequential(RepNR(2 * a, a, 1), _stage(a, depth)) for depth, (a, _) in steps[:0:-1]
        )
        # The top level keeps its doubled width, and has the refinement block as its third.
        self.decoder.append(_stage(2 * widths[0], 0, blocks=3))
        self.head = nn.Conv2d(2 * widths[0], RGGB.planes, 3, padding=1)

    def merge(self, rising: Tensor, skip: Tensor) -> Tensor:
        return torch.cat([rising, skip], 1)
