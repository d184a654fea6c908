"""Averages and samples over the cells of a picture."""

import cv2
import numpy as np


def shrink(picture: np.ndarray, height: int, width: int) -> np.ndarray:
    """The means of `height` x `width` cells over the last two axes. What is left over is dropped."""
    if picture.ndim > 2:
        return np.stack([shrink(layer, height, width) for layer in picture])
    rows, columns = picture.shape[0] // height, picture.shape[1] // width
    whole = picture[: rows * height, : columns * width].astype(np.float32, copy=False)
    return cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA)


def enlarge(cells: np.ndarray, size: int, shape: tuple[int, ...]) -> np.ndarray:
    """Repeat each cell `size` times along both axes, and the last ones as far as `shape`."""
    rows, columns = (np.minimum(np.arange(side) // size, n - 1) for side, n in zip(shape, cells.shape))
    return cells[:, columns][rows]


def sample_blocks(planes: np.ndarray, side: int, most: int) -> np.ndarray:
    """(N, planes, side, side): up to `most` blocks from all over the frame, the same ones every time."""
    rows, columns = planes.shape[1] // side, planes.shape[2] // side
    grid = planes[:, : rows * side, : columns * side].reshape(len(planes), rows, side, columns, side)
    chosen = np.sort(np.random.default_rng(0).permutation(rows * columns)[:most])
    return grid[:, chosen // max(1, columns), :, chosen % max(1, columns)]


def where(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of a sparse mask, several times faster than `np.nonzero`."""
    return np.divmod(np.flatnonzero(mask), mask.shape[1])


def blur(picture: np.ndarray, deviation: float) -> np.ndarray:
    return cv2.GaussianBlur(picture, (0, 0), deviation, borderType=cv2.BORDER_REFLECT)


def robust_deviation(values: np.ndarray) -> float:
    """The standard deviation of zero-mean values, unmoved by outliers."""
    return 1.4826 * float(np.median(np.abs(values)))
