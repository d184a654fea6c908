"""What the network removed must look like noise or like a defect of one pixel. The rest is given back.

Three things are not noise. An outlier whose neighbours rose with it was a point of light. Where detail
far outweighs the noise, no network can tell the two apart, so a change there is its error. And where a
hundred pixels read exactly alike, there was nothing to remove.
"""

from functools import reduce
from typing import Any

import cv2
import numpy as np

from ledcli.raw.layout import Layout
from ledcli.sensor.defects import measure_points, ring_median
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
BAND, MARGIN = 128, 10  # rows that are worked on at a time, so that they stay in the cache

_FINEST = np.array([1, -2, 1], np.float32) / 6**0.5  # passes white noise at full power


def give_back(noisy: np.ndarray, clean: np.ndarray, layout: Layout, noise: Noise, strength: float) -> None:
    """Move `clean` towards `noisy` where that holds signal. Of the grain, 1 - `strength` returns too."""

    def returned(top: int) -> np.ndarray:
        first = max(0, top - MARGIN)
        rows = slice(first, top + BAND + MARGIN)
        return _returned(noisy[:, rows], clean[:, rows], layout, noise, strength)[:, top - first :][:, :BAND]

    # A band is changed only once the next has been worked out, because that reads its last rows.
    tops, waiting = range(0, clean.shape[1], BAND), None
    for top, counts in zip(tops, in_threads(returned, tops)):
        if waiting is not None:
            clean[:, top - BAND : top] += waiting
        waiting = counts
    clean[:, tops[-1] :] += waiting


@np.errstate(over="ignore", invalid="ignore")  # calibration also tries networks that have diverged
def _returned(
    noisy: np.ndarray, clean: np.ndarray, layout: Layout, noise: Noise, strength: float
) -> np.ndarray:
    """The counts to add to `clean`."""
    removed, variance = noisy - clean, noise.variance(clean)
    power = np.square(removed) / variance
    finest = (cv2.sepFilter2D(plane, -1, _FINEST, _FINEST) for plane in clean)
    detail = _local_mean([np.square(values) / own for values, own in zip(finest, variance)])
    # A weave has coarser detail too. Unlike an edge, it has it all around.
    coarser = _local_mean([np.square(cv2.Laplacian(clean[layout.green], -1)) / variance[layout.green]], 5)
    weave = cv2.erode(coarser, np.ones((WINDOW, WINDOW)))
    # Noise may be stronger than estimated, as in corners that the camera brightened.
    usual = _local_mean(power.clip(max=(STANDS_OUT - 1) ** 2), WINDOW).clip(1)
    light = _dimmed_points(noisy, clean, removed, layout, noise, usual)
    for index, outliers in enumerate(
        (power > STANDS_OUT**2 * np.maximum(usual, TEXTURE_WEIGHT * detail + weave)) & ~light
    ):
        rows, columns = where(outliers)
        pixels = index, rows, columns
        ground = ring_median(noisy, layout, pixels)
        defect = np.abs(clean[pixels] - ground) < np.abs(removed[pixels])  # else the network made the outlier
        for values in removed, power:
            values[index, rows[defect], columns[defect]] = 0
    doubt = (detail + WEAVE * weave) * (1 + _local_mean(power)) / DOUBTFUL**2
    return np.where(light | _flat(noisy), removed, removed * (1 - strength / (1 + np.square(doubt))))


def _dimmed_points(
    noisy: np.ndarray, clean: np.ndarray, removed: np.ndarray, layout: Layout, noise: Noise, usual: np.ndarray
) -> np.ndarray:
    """The lit pixels of each point of light that the network dimmed."""
    found, ground = np.zeros(usual.shape, np.uint8), np.empty_like(clean)

    def in_deviations(counts: np.ndarray, at: tuple[Any, ...]) -> np.ndarray:
        return counts / np.sqrt(usual[at[1:]] * noise.variance(ground[at]))

    for index, after in enumerate(clean):
        lost = np.square(removed[index].clip(0))
        rows, columns = where(lost > LOST**2 * noise.variance(cv2.blur(after, (5, 5), ground[index])))
        pixels = index, rows, columns
        points = measure_points(noisy, layout, noise, pixels, layout.outer_ring, usual[rows, columns])
        dimmed = in_deviations(removed[pixels], pixels) > LOST
        found[rows, columns] |= dimmed & (points.peak > STANDS_OUT) & points.winged
    lit, near = np.zeros(clean.shape, bool), (slice(None), *where(cv2.dilate(found, np.ones((3, 3)))))
    lit[near] = in_deviations(noisy[near] - ground[near], near) > LIT
    return lit


def _flat(noisy: np.ndarray) -> np.ndarray:
    alike = np.pad((noisy[..., 1:] == noisy[..., :-1]).all(0), ((0, 0), (0, 1)), constant_values=True)
    return cv2.erode(alike.view(np.uint8), np.ones((5, 5))) > 0


def _local_mean(planes: np.ndarray | list[np.ndarray], side: int = 3) -> np.ndarray:
    return cv2.blur(reduce(np.add, planes), (side, side)) / len(planes)
