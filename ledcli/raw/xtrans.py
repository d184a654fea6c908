"""Fujifilm's X-Trans layout."""

from dataclasses import dataclass

import numpy as np

from ledcli.raw.layout import Layout

SIDE = 6  # of the cell of filters
AXES = 3  # the pattern is its own mirror image about every third row and column, from the first on
PATTERN = "GRBGBRBGGRGGRGGBGGGBRGRBRGGBGGBGGRGG"


@dataclass(frozen=True)
class XTrans(Layout):
    kind = "X-Trans"
    repeat = SIDE // Layout.period

    @property
    def colour_cell(self):
        return np.reshape([*map("RGB".index, self.pattern)], (SIDE, SIDE)).astype(np.uint8)


def mirrored(size: int, before: int, after: int, phase: int = 0) -> np.ndarray:
    """Indices that extend `size` rows or columns and keep the pattern, in which the first is at `phase`."""
    first, places = -phase % AXES, np.arange(-before, size + after)
    length = (size - 1 - first) // AXES * AXES
    folded = first + length - np.abs(length - (places - first) % (2 * length))
    return np.where((places >= 0) & (places < size), places, folded)


X_TRANS = XTrans(PATTERN)
