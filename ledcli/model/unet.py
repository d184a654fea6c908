"""The UNet of the LED paper."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ledcli.model.repnr import Network, RepNR
from ledcli.raw.layout import RGGB

SLOPE = 0.2


class Level(nn.ModuleList):
    """Two convolutions, each followed by a leaky ReLU."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__([RepNR(inputs, outputs), RepNR(outputs, outputs)])

    def forward(self, x: Tensor) -> Tensor:
        for convolution in self:
            x = F.leaky_relu_(convolution(x), SLOPE)
        return x


class UNet(Network):
    architecture = "unet"
    inputs = outputs = RGGB.planes

    def __init__(self, widths: tuple[int, ...]) -> None:
        super().__init__(widths)
        rising = list(pairwise(reversed(widths)))
        self.encoder = nn.ModuleList(Level(a, b) for a, b in pairwise((self.inputs, *widths)))
        self.up = nn.ModuleList(nn.ConvTranspose2d(a, b, 2, 2) for a, b in rising)
        self.decoder = nn.ModuleList(Level(2 * b, b) for _, b in rising)
        self.head = nn.Conv2d(widths[0], self.outputs, 1)

    def train_finest(self, levels: int) -> None:
        """Freeze all but so many levels, counted from the finest."""
        for part in self.encoder[levels:], self.up[:-levels], self.decoder[:-levels]:
            part.requires_grad_(False)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.ascend(self.descend(x)))

    def descend(self, x: Tensor, first: int = 0, stop: int | None = None) -> list[Tensor]:
        """What each of these levels encodes. `x` is the input, or what the level before them encoded."""
        encoded = []
        for depth, level in enumerate(self.encoder[first:stop], first):
            encoded.append(x := level(F.max_pool2d(x, 2) if depth else x))
        return encoded

    def ascend(self, encoded: list[Tensor], first: int = 0) -> Tensor:
        """What level `first` decodes, from what it and those below encoded; the lowest one's is final."""
        *skips, x = encoded
        for depth in reversed(range(len(skips))):
            up, level = self.up[-1 - first - depth], self.decoder[-1 - first - depth]
            x = level(torch.cat([up(x), skips.pop()], 1))
        return x

    @torch.no_grad()
    def _draw(self, weight: Tensor) -> None:
        nn.init.kaiming_normal_(weight, a=SLOPE).mul_(0.85)
