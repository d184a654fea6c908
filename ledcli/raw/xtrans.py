"""Fujifilm's X-Trans layout."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ledcli.raw.layout import Layout

SIDE = 6  # of the cell of filters
AXES = 3  # an aligned mosaic is its own mirror image about every third row and column, from the first on
ALIGNED = "GRBGBR", "BGGRGG", "RGGBGG", "GBRGRB", "RGGBGG", "BGGRGG"

# Where each pixel of an RGGB cell finds one of its colour, as on a keypad: 5 is itself, 8 is above it.
# These are the shortest moves that leave out no more than two greens and repeat one red and one blue.
BAYER_SOURCES = "643562", "695956", "552425", "556885", "553485", "645856"


@dataclass(frozen=True)
class XTrans(Layout):
    kind = "X-Trans"
    repeat = SIDE // Layout.period

    @property
    def aligned(self) -> Layout:
        return X_TRANS

    def as_bayer(self, planes: np.ndarray) -> np.ndarray:
        """No pixel moves further than to an adjacent place."""
        rows, columns = (self.inside(np.arange(-1, size + 1), size) for size in planes.shape[1:])
        padded, sorted_planes = planes.take(rows, 1).take(columns, 2), np.empty_like(planes)
        for y, x in np.ndindex(SIDE, SIDE):
            up, right = divmod(int(BAYER_SOURCES[y][x]) - 1, 3)
            target = self._every_cell(sorted_planes, y, x)
            source = self._every_cell(padded, y + 1 - up + self.period, x - 1 + right + self.period)
            target[:] = source[: len(target), : target.shape[1]]
        return sorted_planes

    def from_bayer(self, smooth: np.ndarray) -> np.ndarray:
        planes, of_colour = np.empty_like(smooth), (self.red, self.green, self.blue)
        for (y, x), colour in np.ndenumerate(X_TRANS.cell):
            every = np.s_[y // self.period :: self.repeat, x // self.period :: self.repeat]
            self._every_cell(planes, y, x)[:] = smooth[of_colour[colour]][every]
        return planes

    def _every_cell(self, planes: np.ndarray, y: int, x: int) -> np.ndarray:
        """A view of the mosaic's pixel at `y` and `x`, and of those that lie whole cells further on."""
        plane = planes[self.sites.index((y % self.period, x % self.period))]
        return plane[y // self.period :: self.repeat, x // self.period :: self.repeat]

    @property
    def _origin(self) -> tuple[int, int]:
        return X_TRANS_PATTERNS[self.pattern]

    def _padded(self, mosaic: np.ndarray, padding: list[tuple[int, int]]) -> np.ndarray:
        return extended(mosaic, padding)


def extended(mosaic: np.ndarray, padding: Sequence[tuple[int, int]]) -> np.ndarray:
    """With so many rows and columns before and after, which repeat its first and last cells."""
    for axis, (before, after) in enumerate(padding):
        size = mosaic.shape[axis]
        first, last = np.arange(-before, 0) % SIDE, size - SIDE + np.arange(after) % SIDE
        mosaic = mosaic.take(np.concatenate([first, np.arange(size), last]), axis)
    return mosaic


X_TRANS = XTrans("".join(ALIGNED))
# Each pattern that a first cell can have, with its origin. Three rows down is as good as three across.
X_TRANS_PATTERNS = {
    "".join("RGB"[colour] for colour in np.roll(X_TRANS.cell, (-top, -left), (0, 1)).flat): (top, left)
    for top, left in np.ndindex(AXES, SIDE)
}
