"""What the network removed must look like noise or like a defect of one pixel. The rest is given back.

Two things are not noise. An outlier whose neighbours rose with it was a point of light. And where detail
far outweighs the noise, no network can tell the two apart, so a change there is its error.
"""

from functools import reduce
from typing import Any

import cv2
import numpy as np

from ledcli.denoising.grain import REACH, Look, fine_grain
from ledcli.raw.layout import Layout
from ledcli.sensor.defects import could_peak, measure_points, ring_median
from ledcli.sensor.grids import where
from ledcli.sensor.noise import Noise
from ledcli.work import in_threads

# In deviations of the noise:
STANDS_OUT = 5.0  # the height of a point of light, or of a defect
LOST, LIT = 3.5, 2.0  # once a point has lost the first, its pixels that are higher than the second return
DOUBTFUL = 8.0  # the detail at which half of a small change returns; a large change returns sooner

TEXTURE_WEIGHT = 4  # detail has longer tails than noise, so against a defect its power counts this many times
WEAVE = 0.08  # how much coarser detail counts beside the finest, where it is all around
WINDOW = 13  # the side of "all around", and of the area in which the usual size of a change is measured
BAND, MARGIN = 126, 12  # rows at a time, so that they stay in the cache; whole cells of any layout

_FINEST = np.array([1, -2, 1], np.float32) / 6**0.5  # passes white noise at full power


def give_back(
    noisy: np.ndarray, clean: np.ndarray, layout: Layout, noise: Noise, look: Look, neutral: np.ndarray
) -> None:
    """Move `clean` towards `noisy` where that holds signal. The grain that `look` keeps returns too."""
    margin = MARGIN + (0 if look.is_even else REACH)

    def returned(top: int) -> np.ndarray:
        first = max(0, top - margin)
        rows = slice(first, top + BAND + margin)
        removed, grain = _removed_and_grain(noisy[:, rows], clean[:, rows], layout, noise)
        removed -= look.colour * grain
        if not look.is_even:
            grey = neutral[[layout.red, layout.green, layout.blue]][layout.colour_planes(grain.shape)]
            hue = clean[:, rows].clip(0) + noise.sigma * grey
            removed -= (look.luminance - look.colour) * fine_grain(grain, hue, layout)
        return removed[:, top - first :][:, :BAND]

    # A band is changed only once the next has been worked out, because that reads its last rows.
    tops, waiting = range(0, clean.shape[1], BAND), None
    for top, counts in zip(tops, in_threads(returned, tops)):
        if waiting is not None:
            clean[:, top - BAND : top] += waiting
        waiting = counts
    clean[:, tops[-1] :] += waiting


@np.errstate(over="ignore", invalid="ignore")  # calibration also tries networks that have diverged
def _removed_and_grain(
    noisy: np.ndarray, clean: np.ndarray, layout: Layout, noise: Noise
) -> tuple[np.ndarray, np.ndarray]:
    """What was removed, but for defects; and the part of it that is noise."""
    removed, variance = noisy - clean, noise.variance(clean)
    power = np.square(removed) / variance
    by_colour = layout.as_bayer(clean)
    variance = variance if by_colour is clean else noise.variance(by_colour)
    finest = (cv2.sepFilter2D(plane, -1, _FINEST, _FINEST) for plane in by_colour)
    detail = _local_mean([np.square(values) / own for values, own in zip(finest, variance)])
    # A weave has coarser detail too. Unlike an edge, it has it all around.
    coarser = _local_mean([np.square(cv2.Laplacian(by_colour[layout.green], -1)) / variance[layout.green]], 5)
    weave = cv2.erode(coarser, np.ones((WINDOW, WINDOW)))
    # Noise may be stronger than estimated, as in corners that the camera brightened.
    usual = _local_mean(power.clip(max=(STANDS_OUT - 1) ** 2), WINDOW).clip(1)
    ground = layout.from_bayer(np.stack([cv2.blur(plane, (5, 5)) for plane in by_colour]))
    light = _dimmed_points(noisy, ground, removed, layout, noise, usual)
    for index, outliers in enumerate(
        (power > STANDS_OUT**2 * np.maximum(usual, TEXTURE_WEIGHT * detail + weave)) & ~light
    ):
        rows, columns = where(outliers)
        pixels = index, rows, columns
        ring = ring_median(noisy, layout, pixels)
        defect = np.abs(clean[pixels] - ring) < np.abs(removed[pixels])  # else the network made the outlier
        for values in removed, power:
            values[index, rows[defect], columns[defect]] = 0
    doubt = (detail + WEAVE * weave) * (1 + _local_mean(power)) / DOUBTFUL**2
    return removed, np.where(light, 0, removed / (1 + np.square(doubt)))


def _dimmed_points(
    noisy: np.ndarray,
    ground: np.ndarray,
    removed: np.ndarray,
    layout: Layout,
    noise: Noise,
    usual: np.ndarray,
) -> np.ndarray:
    """The lit pixels of each point of light that the network dimmed."""
    found = np.zeros(usual.shape, np.uint8)

    def in_deviations(counts: np.ndarray, at: tuple[Any, ...]) -> np.ndarray:
        return counts / np.sqrt(usual[at[1:]] * noise.variance(ground[at]))

    for index, level in enumerate(ground):
        lost = np.square(removed[index].clip(0))
        rows, columns = where(lost > LOST**2 * noise.variance(level))
        dimmed = in_deviations(removed[index, rows, columns], (index, rows, columns)) > LOST
        rows, columns = rows[dimmed], columns[dimmed]
        high = could_peak(noisy, layout, noise, (index, rows, columns), True, STANDS_OUT)
        rows, columns = rows[high], columns[high]
        points = measure_points(noisy, layout, noise, (index, rows, columns), True, usual[rows, columns])
        found[rows, columns] |= (points.peak > STANDS_OUT) & points.winged
    lit, near = np.zeros(ground.shape, bool), (slice(None), *where(cv2.dilate(found, np.ones((3, 3)))))
    lit[near] = in_deviations(noisy[near] - ground[near], near) > LIT
    return lit


def _local_mean(planes: np.ndarray | list[np.ndarray], side: int = 3) -> np.ndarray:
    return cv2.blur(reduce(np.add, planes), (side, side)) / len(planes)
