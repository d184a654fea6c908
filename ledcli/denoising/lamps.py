"""Denoising the deep shadows that lie right beside a light.

Next to a step of many noise deviations, the network leaves the noise in, which shows as a grainy
halo around every lamp. It has no such trouble with a lamp that is blown at a low level. So those
places are denoised once more with the light clipped, and their shadows are taken from that.
"""

import cv2
import numpy as np
import torch

from ledcli.model.domain import Stabilized
from ledcli.model.inference import Runner
from ledcli.sensor.grids import blur, shrink

# Levels are stabilised values, in which the noise has a deviation of 1/4.
SHADOW, CLIP, LIGHT = 1.5, 3.5, 10.0
CELL, REACH = 4, 9  # a halo reaches across this many cells, with the light in the middle
CORE, MARGIN = 96, 16
MIN_CELLS = 12  # of a tile, for it to be worth redoing
TILES_AT_ONCE = 24


def clear_halos(runner: Runner, planes: np.ndarray, clean: np.ndarray, domain: Stabilized) -> None:
    """Improve `clean`, the result for `planes`, in place."""
    if min(planes.shape[1:]) < 2 * MARGIN:
        return
    shadow, clip, light = domain.decode(torch.tensor([SHADOW, CLIP, LIGHT])).tolist()
    level = shrink(clean, CELL, CELL).max(0)
    halo = (level < shadow) & (cv2.dilate(level, np.ones((REACH, REACH))) > light)
    cores = np.argwhere(halo) * CELL // CORE
    cores, cells = np.unique(cores, axis=0, return_counts=True)
    corners = (CORE * cores[cells >= MIN_CELLS]).tolist()
    reach = blur(cv2.dilate(halo.astype(np.float32), np.ones((3, 3))), 0.7)
    for first in range(0, len(corners), TILES_AT_ONCE):
        batch = corners[first : first + TILES_AT_ONCE]
        strip = np.concatenate([_around(planes, top, left) for top, left in batch], axis=2).clip(max=clip)
        for (top, left), redone in zip(batch, np.split(runner(strip, domain), len(batch), axis=2)):
            core = clean[:, top : top + CORE, left : left + CORE]
            redone = redone[:, MARGIN:, MARGIN:][:, : core.shape[1], : core.shape[2]]
            darkness = np.clip(2 - np.maximum(core, redone).max(0) / shadow, 0, 1)
            core += darkness * _weights(reach, top, left, darkness.shape) * (redone - core)


def _around(planes: np.ndarray, top: int, left: int) -> np.ndarray:
    rows, columns = (
        np.pad(np.arange(side), (MARGIN, CORE + MARGIN), "reflect")[start:][: CORE + 2 * MARGIN]
        for side, start in zip(planes.shape[1:], (top, left))
    )
    return planes[:, rows[:, None], columns]


def _weights(cells: np.ndarray, top: int, left: int, shape: tuple[int, ...]) -> np.ndarray:
    to_cells = np.array([[1, 0, left - (CELL - 1) / 2], [0, 1, top - (CELL - 1) / 2]]) / CELL
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(cells, to_cells, shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)
