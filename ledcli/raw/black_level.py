"""The black level as a file records it. LibRaw drops its fraction, its pattern, and its rows and columns."""

from typing import NamedTuple

import numpy as np

from ledcli.raw.frame import Box
from ledcli.raw.layout import Layout
from ledcli.raw.tags import Tag, Tags, numbers
from ledcli.raw.xtrans import SIDE

DELTAS = Tag.BlackLevelDeltaV, Tag.BlackLevelDeltaH
FUJIFILM_BLACK = 0xF00A


class Black(NamedTuple):
    square: np.ndarray  # the mean at each of the first 2x2 pixels' sites
    cell: np.ndarray | None = None  # what a larger pattern adds to that


def recorded_black(tags: Tags, layout: Layout, active: Box) -> Black | None:
    """None where LibRaw's word must be taken."""
    if (cell := _dng_cell(tags) if tags.is_dng else _fujifilm_cell(tags, active)) is None:
        return None
    cell = np.tile(cell, (layout.period, layout.period))
    square = site_means(cell, layout.period)
    rest = cell - np.tile(square, np.floor_divide(cell.shape, layout.period))
    return Black(square, rest.astype(np.float32) if np.abs(rest).max() > 1e-6 else None)


def black_lines(tags: Tags, shape: tuple[int, ...], scale: float) -> tuple[np.ndarray, np.ndarray] | None:
    """How each row's and column's black differs from the mean."""
    deltas = [np.array(numbers(tags.raw, code), np.float32) * scale for code in DELTAS]
    rows, columns = (d - d.mean() if len(d) == n else np.zeros(n, np.float32) for d, n in zip(deltas, shape))
    return (rows, columns) if rows.any() or columns.any() else None


def site_means(mosaic: np.ndarray, side: int, step: int = 1) -> np.ndarray:
    """The mean at each site of a cell, over every `step`th cell."""
    sites, stride = range(side), step * side
    return np.array([[mosaic[y::stride, x::stride].mean() for x in sites] for y in sites])


def _dng_cell(tags: Tags) -> np.ndarray | None:
    levels = numbers(tags.raw, Tag.BlackLevel)
    repeat = [int(side) for side in numbers(tags.raw, Tag.BlackLevelRepeatDim) or (1, 1)]
    if not (levels and len(repeat) == 2 and len(levels) == repeat[0] * repeat[1]):
        return None
    deltas = [numbers(tags.raw, code) for code in DELTAS]
    return np.reshape(levels, repeat) + sum(np.mean(delta) for delta in deltas if delta)


def _fujifilm_cell(tags: Tags, active: Box) -> np.ndarray | None:
    if len(levels := numbers(tags.raw, FUJIFILM_BLACK)) != SIDE**2:
        return None
    return np.roll(np.reshape(levels, (SIDE, SIDE)), (-active.top, -active.left), (0, 1))
