"""Batches of pictures as the planes that an RGGB sensor records."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ledcli.raw.layout import RGGB

EACH_SAMPLE = 1, 2, 3  # the axes to reduce for one value per sample
EACH_PLANE = RGGB.planes, 1, 1  # the shape of one value per plane


def rgb_to_planes(rgb: Tensor) -> Tensor:
    """What the colour filters let through of (N, 3, H, W) pictures."""
    step = RGGB.period
    return torch.stack([rgb[:, c, y::step, x::step] for c, (y, x) in zip(RGGB.colours, RGGB.sites)], 1)


def grey_to_planes(mosaics: Tensor) -> Tensor:
    """Split (N, 1, H, W) values, one for each pixel of the sensor."""
    return F.pixel_unshuffle(mosaics, RGGB.period)


def pick_channels(values: Tensor, channels: Sequence[int]) -> Tensor:
    """`values[:, channels]`, which on a GPU would wait for the list to be copied over."""
    return torch.stack([values[:, channel] for channel in channels], 1)
