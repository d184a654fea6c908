"""Mosaics to planes and back.

Planes are (4, H, W) in the order R, G1, G2, B, where G1 shares its rows with red. Nothing is ever
flipped or transposed, because row noise must stay in rows.
"""

import numpy as np

PATTERNS = ("RGGB", "GRBG", "GBRG", "BGGR")
MONO = "MONO"
SITES = ((0, 0), (0, 1), (1, 0), (1, 1))


def red_site(pattern: str) -> tuple[int, int]:
    """Row and column of red in the 2x2 cell. A monochrome sensor is split as if it were RGGB."""
    return SITES[max(0, pattern.find("R"))]


def mosaic_to_planes(mosaic: np.ndarray, pattern: str, step: int = 1) -> np.ndarray:
    """Split into float32 planes, mirroring the edges where the mosaic cuts through a cell."""
    top, left = red_site(pattern)
    padding = (top, (len(mosaic) + top) % 2), (left, (mosaic.shape[1] + left) % 2)
    if np.any(padding):
        mosaic = np.pad(mosaic, padding, "reflect")
    return np.stack([mosaic[y :: 2 * step, x :: 2 * step] for y, x in SITES], dtype=np.float32)


def planes_to_mosaic(planes: np.ndarray, pattern: str, shape: tuple[int, ...]) -> np.ndarray:
    """Undo `mosaic_to_planes` for a mosaic of `shape`, keeping the planes' type."""
    top, left = red_site(pattern)
    mosaic = np.empty((2 * planes.shape[1], 2 * planes.shape[2]), planes.dtype)
    for plane, (y, x) in zip(planes, SITES):
        mosaic[y::2, x::2] = plane
    return mosaic[top : top + shape[0], left : left + shape[1]]


def cell_to_planes(cell: np.ndarray, pattern: str) -> np.ndarray:
    """One value per plane, from a 2x2 `cell` of values laid out like the mosaic's first cell."""
    return np.roll(cell, red_site(pattern), (0, 1)).ravel()
