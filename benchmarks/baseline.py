"""The speed baseline: what the paper's authors' tool does, with untrained weights.

One float32 pass of the paper's UNet over the whole frame, then a 16-bit PNG through LibRaw.

python benchmarks/baseline.py PHOTO OUTPUT.png
"""

import sys

import cv2
import numpy as np
import rawpy
import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Level(nn.Module):
    """One level of the UNet with all those below it, written plainly, with none of led's savings."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.encode = self.convolutions(inputs, width)
        self.below = None
        if width < 512:
            up = nn.ConvTranspose2d(2 * width, width, 2, 2)
            self.below = nn.Sequential(nn.MaxPool2d(2), Level(width, 2 * width), up)
            self.decode = self.convolutions(2 * width, width)

    @staticmethod
    def convolutions(inputs: int, width: int) -> nn.Module:
        first, second = (nn.Conv2d(channels, width, 3, padding=1) for channels in (inputs, width))
        return nn.Sequential(first, nn.LeakyReLU(0.2), second, nn.LeakyReLU(0.2))

    def forward(self, x: Tensor) -> Tensor:
        skip = self.encode(x)
        if self.below is None:
            return skip
        rising = self.below(skip)
        return self.decode(torch.cat([rising, skip], 1))


photo, output = sys.argv[1:]
network = nn.Sequential(Level(4, 32), nn.Conv2d(32, 4, 1)).requires_grad_(False)

with rawpy.imread(photo) as raw:
    height, width = (side // 2 for side in raw.raw_image_visible.shape)
    mosaic, black = raw.raw_image_visible[: 2 * height, : 2 * width], raw.black_level_per_channel[0]
    span = raw.white_level - black
    planes = F.pixel_unshuffle(torch.from_numpy((mosaic.astype(np.float32) - black) / span)[None, None], 2)
    clean = network(F.pad(planes, (0, -width % 16, 0, -height % 16), "reflect"))[..., :height, :width]
    mosaic[:] = F.pixel_shuffle(clean.clamp(0, 1), 2)[0, 0].numpy() * span + black
    cv2.imwrite(output, raw.postprocess(use_camera_wb=True, no_auto_bright=True, output_bps=16)[..., ::-1])
