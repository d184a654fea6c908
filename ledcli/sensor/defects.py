"""Telling a defect of one pixel from a point of light, and repairing the defects.

A lens spreads every point over the pixels around it: over the adjacent ones, or if the light is of
one pure colour, over the nearest of that colour. A defect has no such wings.
"""

from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from ledcli.raw.layout import Layout
from ledcli.sensor.grids import where
from ledcli.sensor.neighbours import Pixels, neighbours_in
from ledcli.sensor.noise import Noise

WINGED = 4.0  # standard errors
BLEED = 0.02  # a hot pixel may leak this share into each neighbour; the sharpest lens spreads more
DIMMING = 0.2  # a dot that makes one pixel black takes more than this share from the adjacent ones
HOT, DEAD = 8.0, 6.0  # deviations; fainter defects are left to the network

_RING = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)


class Points(NamedTuple):
    """How N pixels stand out from the ground around them."""

    peak: np.ndarray  # deviations
    winged: np.ndarray  # whether their neighbours rise with them


def measure_points(
    planes: np.ndarray,
    layout: Layout,
    noise: Noise,
    pixels: Pixels,
    outer: bool,
    excess: np.ndarray | float = 1.0,
) -> Points:
    """The ground of each colour is its ring, or its `outer` one. The variance is `excess` times `noise`'s."""
    around = neighbours_in(layout)
    rings = np.sort(around.read(planes, pixels, around.kinds, around.outer_ring if outer else around.ring), 1)
    grounds, quartile = np.median(rings, axis=1), rings.shape[1] // 4
    variances = excess * noise.variance(grounds)
    # The quartiles lie 4/3 deviations apart. Texture is shared by neighbours, so it does not average out.
    spread = 0.75 * (rings[:, -1 - quartile] - rings[:, quartile])
    texture = (np.square(spread) - 2 * variances).mean(0).clip(0)

    peak, each = planes[pixels] - grounds[0], np.arange(len(texture))
    winged = np.zeros(len(peak), bool)
    for offsets, kinds in around.wings:
        own = around.of(kinds, pixels), each
        group = np.sort(around.read(planes, pixels, offsets) - grounds[own], axis=0)
        variance = variances[own].mean(0)
        wing = group.mean(0)
        # Shot noise is skewed, which counting it halfway up the wing makes up for.
        error = (variance + noise.gain * wing.clip(0) / 2) * (1 / len(offsets) + 1 / rings.shape[1]) + texture
        # One neighbour does not make a wing: it may be a second hot pixel.
        shared = group[:-1].mean(0) > np.maximum(np.sqrt(variance / len(offsets)), BLEED * peak)
        winged |= shared & (wing > WINGED * np.sqrt(error))
    return Points(peak / np.sqrt(variances[0] + texture), winged)


def could_peak(
    planes: np.ndarray, layout: Layout, noise: Noise, pixels: Pixels, outer: bool, least: float
) -> np.ndarray:
    """False where `measure_points` would surely find a lower peak. This takes a tenth of the time."""
    around = neighbours_in(layout)
    ring = np.sort(around.read(planes, pixels, around.outer_ring if outer else around.ring), 0)
    ground = ring[(len(ring) - 1) // 2]
    return planes[pixels] - ground > least * np.sqrt(noise.variance(ground))


def ring_median(planes: np.ndarray, layout: Layout, pixels: Pixels) -> np.ndarray:
    """What each pixel would read if it were like the neighbours of its own colour."""
    around = neighbours_in(layout)
    return np.median(around.read(planes, pixels, around.ring), axis=0)


def repair_defects(planes: np.ndarray, layout: Layout, noise: Noise) -> list[tuple[Pixels, np.ndarray]]:
    """Replace hot pixels, and dead ones that read black or less, by the median of their neighbours.

    Returns those pixels, with the counts that they had.
    """
    replaced = []
    for index, find in product(range(len(planes)), (_dead_pixels, _hot_pixels)):
        pixels = index, *find(planes, index, layout, noise)
        replaced.append((pixels, planes[pixels]))
        planes[pixels] = ring_median(planes, layout, pixels)
    return replaced


def _hot_pixels(
    planes: np.ndarray, index: int, layout: Layout, noise: Noise
) -> tuple[np.ndarray, np.ndarray]:
    plane = planes[index]
    # A quick first look: above the ring by more than its range.
    bar = cv2.addWeighted(cv2.dilate(plane, _RING), 2, cv2.erode(plane, _RING), -1, HOT / 3 * noise.sigma)
    rows, columns = where(plane > bar)
    near_high, far_high = (
        could_peak(planes, layout, noise, (index, rows, columns), o, HOT) for o in (False, True)
    )
    rows, columns = rows[near_high | far_high], columns[near_high | far_high]
    # A point's own light may reach the near ring, and an edge the far one.
    near, far = (
        measure_points(planes, layout, noise, (index, rows, columns), outer) for outer in (False, True)
    )
    hot = (np.maximum(near.peak, far.peak) > HOT) & ~(near.winged | far.winged)
    return rows[hot], columns[hot]


def _dead_pixels(
    planes: np.ndarray, index: int, layout: Layout, noise: Noise
) -> tuple[np.ndarray, np.ndarray]:
    plane, around = planes[index], neighbours_in(layout)
    least_drop = DEAD * max(noise.sigma, DEAD * noise.gain)
    rows, columns = where(
        (plane < DEAD / 2 * noise.sigma) & (_median(planes, index, layout) - plane > least_drop)
    )
    pixels = index, rows, columns
    # Dead pixels come in rows, so two of the ring may be dead as well.
    lit = np.sort(around.read(planes, pixels, around.ring), 0)[2]
    usual = np.median(around.read(planes, pixels, around.adjacent, around.ring), axis=1)
    lacking = usual - around.read(planes, pixels, around.adjacent)
    dimming = np.median(lacking / np.maximum(usual, noise.sigma), axis=0)
    dead = (lit - plane[rows, columns] > DEAD * noise.variance(lit) ** 0.5) & (dimming < DIMMING)
    return rows[dead], columns[dead]


def _median(planes: np.ndarray, index: int, layout: Layout) -> np.ndarray:
    """Of each pixel of one plane and the eight nearest in it that lie at the same site of a cell."""
    median, step = np.empty_like(planes[index]), layout.repeat
    for y, x in np.ndindex(step, step):
        median[y::step, x::step] = cv2.medianBlur(planes[index, y::step, x::step], 3)
    return median
