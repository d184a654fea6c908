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

from ledcli.model.checkpoint import ARCHITECTURES
from ledcli.model.unet import UNet

photo, output = sys.argv[1:]
network = UNet(ARCHITECTURES["unet"][1]).initialize(cameras=1).fold()

with rawpy.imread(photo) as raw:
    height, width = (side // 2 for side in raw.raw_image_visible.shape)
    mosaic, black = raw.raw_image_visible[: 2 * height, : 2 * width], raw.black_level_per_channel[0]
    span = raw.white_level - black
    planes = F.pixel_unshuffle(torch.from_numpy((mosaic.astype(np.float32) - black) / span)[None, None], 2)
    clean = network(F.pad(planes, (0, -width % 16, 0, -height % 16), "reflect"))[..., :height, :width]
    mosaic[:] = F.pixel_shuffle(clean.clamp(0, 1), 2)[0, 0].numpy() * span + black
    cv2.imwrite(output, raw.postprocess(use_camera_wb=True, no_auto_bright=True, output_bps=16)[..., ::-1])
