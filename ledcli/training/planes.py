"""Batches of pictures as the planes that a sensor records."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ledcli.raw.layout import RGGB, Layout

EACH_SAMPLE = 1, 2, 3  # the axes to reduce for one value per sample
EACH_PLANE = RGGB.planes, 1, 1  # the shape of one value per plane


def rgb_to_planes(rgb: Tensor, layout: Layout) -> Tensor:
    """What the colour filters let through of (N, 3, H, W) pictures."""
    colours = _indices(layout.colour_mosaic(rgb.shape[2:]), rgb)
    return grey_to_planes(rgb.gather(1, colours.expand(len(rgb), 1, -1, -1)))


def by_colour(rgb: Tensor, layout: Layout, shape: tuple[int, ...]) -> Tensor:
    """For each pixel of planes of `shape`, the one of (..., 3) values that belongs to its colour."""
    return rgb[..., _indices(layout.colour_planes(shape), rgb)]


def mean_colour(planes: Tensor, layout: Layout) -> Tensor:
    """(N, 3): the mean of each colour's pixels."""
    masks = by_colour(torch.eye(3, device=planes.device), layout, planes.shape).expand(-1, *planes.shape[1:])
    return planes.flatten(1) @ masks.flatten(1).T / masks.sum(EACH_SAMPLE)


def _indices(array: np.ndarray, like: Tensor) -> Tensor:
    return torch.from_numpy(array).to(like.device, torch.long, non_blocking=True)


def grey_to_planes(mosaics: Tensor) -> Tensor:
    """Split (N, 1, H, W) values, one for each pixel of the sensor."""
    return F.pixel_unshuffle(mosaics, RGGB.period)


def pick_channels(values: Tensor, channels: Sequence[int]) -> Tensor:
    """`values[:, channels]`, which on a GPU would wait for the list to be copied over."""
    return torch.stack([values[:, channel] for channel in channels], 1)
