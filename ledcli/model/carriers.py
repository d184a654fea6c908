"""Making an X-Trans mosaic look like a Bayer one, without changing its noise.

A mosaic is the scene's brightness, plus two colour differences that each ride on a carrier: a fixed
pattern of the filters. The carriers of X-Trans and of Bayer are orthogonal. So a quarter turn in the
planes that they span moves the colour from the one pair to the other. Being a rotation, it leaves white
noise white and is undone by its transpose.
"""

from functools import cache

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ledcli.raw.layout import RGGB, Layout
from ledcli.raw.xtrans import AXES, SIDE, X_TRANS

REACH = 4  # rows and columns of the planes, beyond the cell of the pixel
# Averages over whole cells, so that no carrier leaks into another, and a flat colour turns exactly.
LOW_PASS = np.convolve(np.convolve(np.ones(SIDE), [1, 1]), [1, 2, 1]) / (8 * SIDE)
TERMS = 16  # of the exponential's series

Origin = tuple[int, int]  # where a window starts in its frame's planes


def to_bayer(planes: Tensor, origin: Origin) -> Tensor:
    return _filtered(planes, _kernels(1), origin)


def from_bayer(planes: Tensor, origin: Origin) -> Tensor:
    return _filtered(planes, _kernels(-1), origin)


def carriers_like(planes: Tensor, origin: Origin) -> Tensor:
    """(2, planes, H, W): the two carriers of X-Trans under a window of its planes."""
    cell = F.pixel_unshuffle(torch.from_numpy(_carriers(X_TRANS, SIDE))[:, None], X_TRANS.period).to(planes)
    (top, left), (height, width) = (start % X_TRANS.repeat for start in origin), planes.shape[2:]
    tiled = cell.tile(height // X_TRANS.repeat + 2, width // X_TRANS.repeat + 2)
    return tiled[..., top : top + height, left : left + width]


def _carriers(layout: Layout, side: int) -> np.ndarray:
    """Green against the rest, and red against blue, each with a mean of 0 and a deviation of 1."""
    colours = layout.colour_mosaic((side, side))
    both = np.stack([colours == 1, 1 - colours.astype(int)]).astype(float)
    return (both - both.mean((1, 2), keepdims=True)) / both.std((1, 2), keepdims=True)


@cache
def _kernels(direction: int) -> np.ndarray:
    """For each pixel of a cell, the weights of the planes around it: a row of exp(turn * generator)."""
    margin, reach = 4 * SIDE, X_TRANS.period * REACH
    side, near = SIDE + 2 * margin, slice(margin - reach, reach - margin)
    pairs = list(zip(_carriers(X_TRANS, side), _carriers(RGGB, side)))
    flat = np.stack([np.ones((side, side)), *pairs[0], *pairs[1]])

    def low_pass(mosaic: np.ndarray) -> np.ndarray:
        return cv2.sepFilter2D(mosaic, -1, LOW_PASS, LOW_PASS, borderType=cv2.BORDER_CONSTANT)

    def row(y: int, x: int) -> np.ndarray:
        term = np.zeros((side, side))
        term[margin + y, margin + x] = 1
        total = term.copy()
        for n in range(1, TERMS):
            turned = sum(own * low_pass(bayer * term) - bayer * low_pass(own * term) for own, bayer in pairs)
            total += (term := direction * np.pi / 2 / n * np.asarray(turned))
        # What the kernel's tail adds to a flat colour is spread over the rest, or that would get a grid.
        lost = np.tensordot(flat, total, 2) - np.tensordot(flat[:, near, near], total[near, near], 2)
        spread = np.linalg.lstsq(flat[:, near, near].reshape(len(flat), -1), lost)[0]
        return RGGB.pack(total[near, near] + spread.reshape(total[near, near].shape))

    return np.stack([row(y, x) for y, x in np.ndindex(SIDE, SIDE)])


def _filtered(planes: Tensor, kernels: np.ndarray, origin: Origin) -> Tensor:
    """In float32, whatever the precision around it: the noise is small beside the brightness."""
    period, mosaic, inner = X_TRANS.period, F.pixel_shuffle(planes.float(), X_TRANS.period), []
    for axis, start in enumerate(origin, 2):
        phase, size = period * start % SIDE, mosaic.shape[axis]
        places = _mirrored(size, phase + period * REACH, -(phase + size) % SIDE + period * REACH, phase)
        mosaic = mosaic.index_select(axis, torch.from_numpy(places).to(planes.device))
        inner.append(slice(phase, phase + size))
    with torch.autocast(planes.device.type, enabled=False):
        weights = torch.from_numpy(kernels).to(planes.device)
        cells = F.conv2d(F.pixel_unshuffle(mosaic, period), weights, stride=X_TRANS.repeat)
    return F.pixel_unshuffle(F.pixel_shuffle(cells, SIDE)[..., inner[0], inner[1]], period)


def _mirrored(size: int, before: int, after: int, phase: int) -> np.ndarray:
    """Indices that extend `size` rows or columns, from `phase` in a cell, and mirror both patterns."""
    first, places = -phase % AXES, np.arange(-before, size + after)
    length = (size - 1 - first) // AXES * AXES
    folded = first + length - np.abs(length - (places - first) % (2 * length))
    return np.where((places >= 0) & (places < size), places, folded)
