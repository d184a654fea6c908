"""Finding what changed in a scene between two frames: moving things, and flickering light."""

import cv2
import numpy as np

from ledcli.sensor.grids import blur, robust_deviation

CERTAIN = 5.0  # deviations
GLARE = 0.005  # of the highlights: they shift the black level of their rows
TOLERANCE = 0.15  # of the local brightness: real sensors and lenses are not exact
SHADING_ERROR = 1.0  # of its own deviation
MIN_CELLS, MIN_SHARE = 5, 0.001  # of a patch that counts
MAX_BANDS = 60


def moved_cells(
    seen: np.ndarray, expected: np.ndarray, variance: np.ndarray, clear: np.ndarray
) -> np.ndarray:
    """Where the cell means of a frame differ from `expected` by more than noise and shading explain."""
    masked = np.ma.array(seen - expected, mask=~clear)
    for axis in (1, 0):  # row noise, and fixed columns
        masked -= np.ma.median(masked, axis, keepdims=True)
    difference = masked.filled(0).astype(np.float32)
    shading = _shading(difference)
    detail = difference - shading
    allowance = TOLERANCE * cv2.dilate(np.abs(expected), np.ones((3, 3))) + GLARE * np.quantile(seen, 0.99)
    # The surface falls short where shading is steep, most of all in the corners.
    allowance += SHADING_ERROR * robust_deviation(shading)
    suspect = np.zeros(difference.shape, bool)
    for size in (1, 3, 5):
        pooled, deviation = cv2.blur(detail, (size, size)), cv2.blur(variance, (size, size)) ** 0.5 / size
        deviation *= max(1.0, min(3.0, robust_deviation(pooled / deviation)))
        suspect |= np.abs(pooled) > np.hypot(CERTAIN * deviation, allowance)
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(suspect.astype(np.uint8))
    suspect &= statistics[:, cv2.CC_STAT_AREA].take(labels.astype(int)) >= max(
        MIN_CELLS, MIN_SHARE * suspect.size
    )
    filled = cv2.morphologyEx(suspect.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((7, 7)))
    return (cv2.dilate(filled, np.ones((3, 3))) > 0) & clear


def _shading(difference: np.ndarray) -> np.ndarray:
    """A surface that follows dark shading and amplifier glow, but not the edge of a thing."""
    small = cv2.resize(difference, None, fx=1 / 3, fy=1 / 3, interpolation=cv2.INTER_AREA)
    small, reach = cv2.medianBlur(small, 5), max(small.shape) / 16
    smooth = blur(small, reach)
    smooth += blur(small - smooth, reach)
    return cv2.resize(smooth, difference.shape[::-1])


def flicker_depth(difference: np.ndarray, expected: np.ndarray, weight: np.ndarray) -> float:
    """How deep the horizontal bands of a flickering light are, as a share of the light; 0 if none show.

    Bands multiply the scene, while row noise and shading add to it. So they are looked for in the
    contrast along each row, and must repeat down the frame and run right across it.
    """
    difference, expected = (x - cv2.blur(x, (max(3, x.shape[1] // 8) | 1, 1)) for x in (difference, expected))
    rows = len(expected)
    if min(expected.shape) < 12:
        return 0.0
    thirds = [np.array_split(x, 3, axis=1) for x in (weight * difference * expected, weight * expected**2)]
    change, contrast = (np.stack([part.sum(1) for part in parts]).astype(float) for parts in thirds)
    contrast += 1e-12
    # Each row gets at most a typical row's say, so that one strong edge makes no band.
    say = np.minimum(1, np.median(contrast, axis=1, keepdims=True) / contrast)
    change, contrast = change * say, contrast * say
    change -= contrast * change.sum(1, keepdims=True) / contrast.sum(1, keepdims=True)
    cycles = np.arange(1.5, min(MAX_BANDS, rows / 3), 0.25)
    waves = np.exp(2j * np.pi * np.outer(np.arange(rows) / rows, cycles))
    in_thirds = 2 * (change @ waves) / contrast.sum(1, keepdims=True)
    overall = 2 * (change.sum(0) @ waves) / contrast.sum()
    depth = np.abs(overall)
    everywhere = (in_thirds * overall.conj()).real.min(0) > 0.4 * depth**2
    distinct = depth > CERTAIN * np.median(depth)
    return float(depth[everywhere & distinct].max(initial=0))
