"""Repairing pixels too far off for the network, which handles those of a few noise deviations itself."""

import cv2
import numpy as np

from ledcli.raw.layout import RGGB
from ledcli.sensor.noise import Noise

CERTAIN = 8.0  # deviations above every neighbour of the same colour
ABOVE_TEXTURE = 3.0  # times the range of those neighbours
STAR_SPREAD = 0.04  # a lens puts at least this share of a point of light on each adjacent pixel
MAX_DEAD = 0.01  # share of a plane; more zeros than this are clipped shadows

_RING = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)
_RING_ROWS, _RING_COLUMNS = np.argwhere(_RING).T[:, :, None] - 1


def repair_hot_pixels(planes: np.ndarray, noise: Noise) -> None:
    """Replace each by the median of its neighbours. Stars stay, as they also light the other colours."""
    for index, plane in enumerate(planes):
        excess = plane - cv2.dilate(plane, _RING)
        rows, columns = np.divmod(np.flatnonzero(excess > CERTAIN * noise.sigma), plane.shape[1])
        excess = excess[rows, columns]
        deviation = noise.variance(plane[rows, columns] - excess) ** 0.5
        high = excess > CERTAIN * deviation
        rows, columns, excess, deviation = rows[high], columns[high], excess[high], deviation[high]
        ring = _ring(plane, rows, columns)
        glow = _glow(planes, index, rows, columns)
        hot = (excess > ABOVE_TEXTURE * (np.ptp(ring, axis=0) - 3 * deviation)) & (
            glow < STAR_SPREAD * excess + 2 * deviation
        )
        plane[rows[hot], columns[hot]] = np.median(ring[:, hot], axis=0)


def repair_dead_pixels(planes: np.ndarray, black: np.ndarray, noise: Noise) -> None:
    """Fill in lone pixels that read zero, which is how some cameras mark their defects."""
    for plane, level in zip(planes, black):
        if 0 < np.count_nonzero(zero := plane <= -level) < MAX_DEAD * plane.size:
            rows, columns = np.nonzero(zero)
            ring = _ring(plane, rows, columns)
            dead = ring.min(0) + level > CERTAIN * noise.variance(ring.min(0)) ** 0.5
            plane[rows[dead], columns[dead]] = np.median(ring[:, dead], axis=0)


def _ring(plane: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(8, N): the neighbours in the same plane, mirrored at its edges."""
    return _mirrored(plane, rows + _RING_ROWS, columns + _RING_COLUMNS)


def _mirrored(plane: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    bottom, right = len(plane) - 1, plane.shape[1] - 1
    return plane[bottom - abs(bottom - abs(rows)), right - abs(right - abs(columns))]


def _glow(planes: np.ndarray, index: int, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """How far the four adjacent pixels of the mosaic stand above their own surroundings, on average."""
    rises = []
    for down, across in ((-1, 0), (1, 0), (0, -1), (0, 1)):
        (step_down, y), (step_across, x) = (
            divmod(RGGB.sites[index][0] + down, 2),
            divmod(RGGB.sites[index][1] + across, 2),
        )
        plane, at = planes[RGGB.sites.index((y, x))], (rows + step_down, columns + step_across)
        rises.append(_mirrored(plane, *at) - np.median(_ring(plane, *at), axis=0))
    return np.mean(rises, axis=0)
