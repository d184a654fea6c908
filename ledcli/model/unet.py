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
        skips = []
        for depth, level in enumerate(self.encoder):
            x = level(F.max_pool2d(x, 2) if depth else x)
            skips.append(x)
        skips.pop()
        for up, level in zip(self.up, self.decoder):
            x = level(torch.cat([up(x), skips.pop()], 1))
        return self.head(x)

    @torch.no_grad()
    def _draw(self, weight: Tensor) -> None:
        nn.init.kaiming_normal_(weight, a=SLOPE).mul_(0.85)
