"""The layout of a sensor's colour filters, and the planes that its mosaic is split into."""

from dataclasses import dataclass
from math import isqrt

import numpy as np

BAYER_PATTERNS = ("RGGB", "GRBG", "GBRG", "BGGR")


@dataclass(frozen=True)
class Layout:
    """A repeating cell of filters. Each pixel of a 2x2 square goes to one plane, (planes, H, W) in all.

    The planes of every Bayer pattern are R, G1, G2, B, where G1 shares its rows with red. Nothing is
    flipped or transposed, because row noise must stay in rows. A monochrome sensor is split as RGGB.
    In other layouts a plane holds several colours, and `as_bayer` sorts them.
    """

    pattern: str  # of the mosaic's first cell, row by row; or "MONO"

    kind = "Bayer"
    period = 2  # side of the square
    repeat = 1  # rows and columns of the planes after which their colours repeat
    sites = ((0, 0), (0, 1), (1, 0), (1, 1))  # each plane's row and column in the square
    planes = len(sites)

    # Of the planes that `as_bayer` gives:
    colours = (0, 1, 1, 2)  # each one's, as an index into R, G, B
    red, green, blue = 0, 1, 3  # one of each colour
    nearest_green = (1, 2, 1, 2)  # for each, another that sees much the same with other noise

    @property
    def is_mono(self) -> bool:
        return self.pattern == "MONO"

    @property
    def side(self) -> int:
        """Of the cell."""
        return self.period * self.repeat

    @property
    def aligned(self) -> Layout:
        """The layout of the mosaic that the planes make, and any window of them that is `in_step`."""
        return self if self.is_mono else RGGB

    @property
    def cell(self) -> np.ndarray:
        """The colours of the mosaic's first cell, as indices into R, G, B."""
        letters = RGGB.pattern if self.is_mono else self.pattern
        return np.array([*map("RGB".index, letters)], np.uint8).reshape(isqrt(len(letters)), -1)

    @property
    def plane_rows(self) -> list[int]:
        """Which row of the square each plane lies in. Planes that share one share its row noise."""
        return [row for row, _ in self.sites]

    @property
    def plane_columns(self) -> list[int]:
        return [column for _, column in self.sites]

    @property
    def mosaic_sites(self) -> list[tuple[int, int]]:
        """The row and column of the mosaic at which each plane starts. Below 0 is the extended edge."""
        top, left = self._origin
        return [(y - top, x - left) for y, x in self.sites]

    def pack(self, mosaic: np.ndarray, step: int = 1) -> np.ndarray:
        """Split into float32 planes, extending the edges where the mosaic cuts through a cell."""
        padding = [(start, -(side + start) % self.side) for start, side in zip(self._origin, mosaic.shape)]
        if np.any(padding):
            mosaic = self._padded(mosaic, padding)
        stride = self.period * step
        return np.stack([mosaic[y::stride, x::stride] for y, x in self.sites], dtype=np.float32)

    def unpack(self, planes: np.ndarray, shape: tuple[int, ...] | None = None) -> np.ndarray:
        """Undo `pack` for a mosaic of `shape`, keeping the planes' type."""
        mosaic = np.empty(self.mosaic_shape(planes.shape), planes.dtype)
        for plane, (y, x) in zip(planes, self.sites):
            mosaic[y :: self.period, x :: self.period] = plane
        (top, left), (height, width) = self._origin, shape or mosaic.shape
        return mosaic[top : top + height, left : left + width]

    def as_bayer(self, planes: np.ndarray) -> np.ndarray:
        """Planes of R, G1, G2 and B to take measurements on. They hold real pixels, with their real noise."""
        return planes

    def from_bayer(self, smooth: np.ndarray) -> np.ndarray:
        """Give each pixel what `smooth` planes of R, G1, G2 and B hold for its colour."""
        return smooth

    def colour_mosaic(self, shape: tuple[int, ...]) -> np.ndarray:
        """The colour of each pixel of an aligned mosaic."""
        return tiled(self.aligned.cell, shape)

    def colour_planes(self, shape: tuple[int, ...]) -> np.ndarray:
        """The colour of each pixel, in an array that broadcasts to planes of this `shape`."""
        mosaic = self.colour_mosaic(self.mosaic_shape(shape if self.repeat > 1 else (1, 1)))
        return np.stack([mosaic[y :: self.period, x :: self.period] for y, x in self.sites])

    def mosaic_shape(self, shape: tuple[int, ...]) -> tuple[int, int]:
        """Of the whole squares that planes of this `shape` hold."""
        return self.period * shape[-2], self.period * shape[-1]

    def in_step(self, place: int) -> int:
        """The last row or column of the planes, up to `place`, at which a window keeps their colours."""
        return place - place % self.repeat

    def inside(self, places: np.ndarray, size: int) -> np.ndarray:
        """Mirror rows or columns that lie outside planes of this `size` onto ones of the same colours."""
        last = max(1, size - 1)
        folded = (last - np.abs(last - places % (2 * last))) % size
        if self.repeat > 1:
            folded -= (folded - places) % self.repeat
            folded[folded < 0] += self.repeat
        return folded

    def per_plane(self, square: np.ndarray) -> np.ndarray:
        """One value for each plane, from values laid out like the mosaic's first 2x2 pixels."""
        return np.roll(square, self._origin, (0, 1)).ravel()

    @property
    def _origin(self) -> tuple[int, int]:
        """How many rows and columns before the mosaic's first an aligned cell starts."""
        return self.sites[max(0, self.pattern.find("R"))]

    def _padded(self, mosaic: np.ndarray, padding: list[tuple[int, int]]) -> np.ndarray:
        return np.pad(mosaic, padding, "reflect")


def tiled(cell: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """`cell` repeated over `shape`."""
    return np.tile(cell, [-(-whole // part) for whole, part in zip(shape, cell.shape)])[
        : shape[0], : shape[1]
    ]


RGGB = Layout("RGGB")
MONO = Layout("MONO")
