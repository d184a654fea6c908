"""Measuring how far the picture moved between two frames, one of which may be mostly noise.

This is Lucas-Kanade from coarse to fine. Only the reference is differentiated, so the other frame's
noise averages out instead of biasing the result.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from ledcli.sensor.grids import shrink

COARSEST, FINEST = 96, 2048  # longer side of a pyramid level
TILES = 10  # along each side; a tile that disagrees with the rest is a moving subject


@dataclass(frozen=True)
class Shift:
    """In sensor pixels."""

    x: float
    y: float
    distance: float  # root mean square over the frame, so turning and zooming count too
    error: float  # standard error of `distance`


def measure_shift(noisy: np.ndarray, reference: np.ndarray, usable: np.ndarray) -> Shift:
    """For two (H, W) float32 pictures of equal brightness at the resolution of planes."""
    pyramid = [(noisy, reference, usable.astype(np.float32))]
    while max(pyramid[-1][0].shape) > COARSEST and min(pyramid[-1][0].shape) >= 32:
        pyramid.append(tuple(cv2.pyrDown(layer) for layer in pyramid[-1]))  # type: ignore[arg-type]
    # Motion is x, y, zoom and turn, each as the root-mean-square displacement that it causes.
    motion, covariance = np.zeros(4), np.eye(4)
    for depth, level in reversed(list(enumerate(pyramid))):
        if max(level[0].shape) > FINEST:
            break
        scale = 2.0**depth
        moved, still = _detail(level[0]), _detail(level[1])
        if depth == len(pyramid) - 1:
            motion[:2], covariance = scale * _whole_pixel_shift(moved, still), scale**2 * np.eye(4)
        prior = np.linalg.inv(4 * covariance / scale**2 + 1e-3 * np.eye(4))
        for _ in range(4):
            step, spread = _refine(moved, still, level[2], motion / scale, prior)
            motion, covariance = motion + scale * step, scale**2 * spread
            if np.linalg.norm(step) < 0.15:
                break
    x, y = 2 * motion[:2]
    return Shift(
        float(x), float(y), 2 * float(np.linalg.norm(motion)), 2 * float(np.trace(covariance)) ** 0.5
    )


def _detail(picture: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(picture, (3, 3), 0) - cv2.blur(picture, (9, 9))


def _whole_pixel_shift(moved: np.ndarray, still: np.ndarray) -> np.ndarray:
    y, x = (side // 8 for side in still.shape)
    match = cv2.matchTemplate(moved, still[y : -y or None, x : -x or None], cv2.TM_CCORR_NORMED)
    _, best, _, at = cv2.minMaxLoc(match)
    return np.subtract(at, (x, y)) * (best > match[y, x] + 0.1)


def _refine(
    moved: np.ndarray, still: np.ndarray, usable: np.ndarray, motion: np.ndarray, prior: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """One step towards the true motion, and its covariance. `prior` is how firmly `motion` is known."""
    height, width = still.shape
    radius = np.hypot(height, width) / 12**0.5
    zoom, turn = motion[2:] / radius
    linear = np.array([[zoom, -turn], [turn, zoom]])
    warp = np.column_stack([np.eye(2) + linear, motion[:2] - linear @ (width / 2, height / 2)])
    warped = cv2.warpAffine(still, warp, (width, height), flags=cv2.INTER_CUBIC)
    usable = cv2.erode(cv2.warpAffine(usable, warp, (width, height)), np.ones((7, 7)), borderValue=0) > 0.99
    residual = (moved - warped) * usable
    residual -= residual.mean(0)  # column and row noise would pass for the shift of a straight edge
    residual -= residual.mean(1, keepdims=True)
    slopes = [cv2.Sobel(warped, -1, dx, 1 - dx, ksize=1, scale=-0.5) * usable for dx in (1, 0)]

    tile = max(1, height // TILES), max(1, width // TILES)
    variance = shrink(residual * residual, *tile)
    weight = tile[0] * tile[1] / (variance + 0.5 * np.median(variance) + 1e-12).astype(float) / 4
    xx, xy, yy = (shrink(slopes[a] * slopes[b], *tile) * weight for a, b in ((0, 0), (0, 1), (1, 1)))
    firmness = np.moveaxis(np.reshape([xx, xy, xy, yy], (2, 2, -1)), 2, 0)
    pull = np.stack([(shrink(slope * residual, *tile) * weight).ravel() for slope in slopes], 1)
    y, x = (
        (index.ravel() + 0.5) * t - side / 2
        for index, t, side in zip(np.indices(xx.shape), tile, still.shape)
    )
    x, y = x / radius, y / radius
    one, zero = np.ones_like(x), np.zeros_like(x)
    effect = np.transpose([[one, zero], [zero, one], [x, y], [-y, x]])
    return _solve(firmness, pull, effect, prior)


def _solve(
    firmness: np.ndarray, pull: np.ndarray, effect: np.ndarray, prior: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Robust least squares over tiles, each of which says `firmness @ displacement = pull`."""
    # No tile may outvote the rest, however sharp: it could be the one that moved.
    strength = np.trace(firmness, axis1=1, axis2=2) + 1e-12
    fairness = np.minimum(1, np.quantile(strength, 0.7) / strength)
    step = np.zeros(4)
    for _ in range(8):
        miss = pull - np.einsum("tab,tbp,p->ta", firmness, effect, step)
        surprise = np.square(miss).sum(1) / strength
        trust = fairness / (1 + surprise / (4 * np.quantile(surprise, 0.6) + 1))
        inverse = np.linalg.inv(prior + np.einsum("t,tap,tab,tbq->pq", trust, effect, firmness, effect))
        step = inverse @ np.einsum("t,tap,ta->p", trust, effect, pull)
    scatter = np.einsum("t,tap,ta->tp", trust, effect, miss)
    return step, inverse @ (2 * scatter.T @ scatter + prior) @ inverse
