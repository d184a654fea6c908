"""The layout of a sensor's colour filters, and the planes that its mosaic is split into."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

BAYER_PATTERNS = ("RGGB", "GRBG", "GBRG", "BGGR")

Offsets = Sequence[tuple[int, int]] | np.ndarray
Pixels = tuple[int, np.ndarray, np.ndarray]  # a plane, and N rows and columns of it


@dataclass(frozen=True)
class Layout:
    """A repeating cell of filters. Each site of the cell gives one plane, (planes, H, W) in all.

    The planes of every Bayer pattern are R, G1, G2, B, where G1 shares its rows with red. Nothing is
    flipped or transposed, because row noise must stay in rows. A monochrome sensor is split as RGGB.
    """

    pattern: str  # of the mosaic's first cell, row by row; or "MONO"

    kind = "Bayer"
    period = 2  # side of the cell
    repeat = 1  # rows and columns of the planes after which their colours repeat
    sites = ((0, 0), (0, 1), (1, 0), (1, 1))  # each plane's row and column in a cell that starts at red
    colours = (0, 1, 1, 2)  # each plane's, as an index into R, G, B
    planes = len(sites)
    red, green, blue = 0, 1, 3  # a plane of each colour
    nearest_green = (1, 2, 1, 2)  # for each plane, another that sees much the same with other noise

    # Offsets on the mosaic, as rows and columns.
    adjacent = ((-1, 0), (1, 0), (0, -1), (0, 1))
    alike = ((-2, 0), (2, 0), (0, -2), (0, 2))  # the nearest pixels of the same plane
    corners = tuple(((y, 0), (0, x), (y, x)) for y in (-1, 1) for x in (-1, 1))  # each completes a square
    ring = (*alike, (-2, -2), (-2, 2), (2, -2), (2, 2))
    outer_ring = tuple((y, x) for y in range(-4, 5, 2) for x in range(-4, 5, 2) if 4 in (abs(y), abs(x)))

    @property
    def is_mono(self) -> bool:
        return self.pattern == "MONO"

    @property
    def aligned(self) -> "Layout":
        """The layout of the mosaic that a window of the planes makes."""
        return self if self.is_mono else RGGB

    @property
    def colour_cell(self) -> np.ndarray:
        """The colours of an aligned mosaic's first cell, as indices into R, G, B."""
        return np.reshape(self.colours, (self.period, self.period)).astype(np.uint8)

    def colour_mosaic(self, shape: tuple[int, ...]) -> np.ndarray:
        """The colour of each pixel of an aligned mosaic."""
        cell = self.colour_cell
        return np.tile(cell, [-(-side // len(cell)) for side in shape])[: shape[0], : shape[1]]

    def colour_planes(self, shape: tuple[int, ...]) -> np.ndarray:
        """The colour of each pixel, in an array that broadcasts to planes of this `shape`."""
        mosaic = self.colour_mosaic(self.mosaic_shape(shape if self.repeat > 1 else (1, 1)))
        return np.stack([mosaic[y :: self.period, x :: self.period] for y, x in self.sites])

    @property
    def plane_rows(self) -> list[int]:
        """Which row of the cell each plane lies in. Planes that share one share its row noise."""
        return [row for row, _ in self.sites]

    @property
    def plane_columns(self) -> list[int]:
        return [column for _, column in self.sites]

    @property
    def mosaic_sites(self) -> list[tuple[int, int]]:
        """The row and column of the mosaic at which each plane starts. -1 is in the mirrored edge."""
        top, left = self._origin
        return [(y - top, x - left) for y, x in self.sites]

    def pack(self, mosaic: np.ndarray, step: int = 1) -> np.ndarray:
        """Split into float32 planes, mirroring the edges where the mosaic cuts through a cell."""
        padding = [(start, (side + start) % self.period) for start, side in zip(self._origin, mosaic.shape)]
        if np.any(padding):
            mosaic = np.pad(mosaic, padding, "reflect")
        stride = self.period * step
        return np.stack([mosaic[y::stride, x::stride] for y, x in self.sites], dtype=np.float32)

    def unpack(self, planes: np.ndarray, shape: tuple[int, ...] | None = None) -> np.ndarray:
        """Undo `pack` for a mosaic of `shape`, keeping the planes' type."""
        mosaic = np.empty(self.mosaic_shape(planes.shape), planes.dtype)
        for plane, (y, x) in zip(planes, self.sites):
            mosaic[y :: self.period, x :: self.period] = plane
        (top, left), (height, width) = self._origin, shape or mosaic.shape
        return mosaic[top : top + height, left : left + width]

    def mosaic_shape(self, shape: tuple[int, ...]) -> tuple[int, int]:
        """Of the whole cells that planes of this `shape` hold."""
        return self.period * shape[-2], self.period * shape[-1]

    def in_step(self, place: int) -> int:
        """The last row or column of the planes, up to `place`, at which a window keeps their colours."""
        return place - place % self.repeat

    def extended(self, side: int, more: int) -> np.ndarray:
        """The indices of `side` rows or columns of the planes, then of `more` that mirror them in colour."""
        places = np.pad(np.arange(side), (0, more), "reflect")
        places -= (places - np.arange(side + more)) % self.repeat
        return np.where(places < 0, places + self.repeat, places)

    def per_plane(self, cell: np.ndarray) -> np.ndarray:
        """One value for each plane, from values laid out like the mosaic's first cell."""
        return np.roll(cell, self._origin, (0, 1)).ravel()

    def around(self, planes: np.ndarray, pixels: Pixels, offsets: Offsets) -> np.ndarray:
        """(offsets, N): what lies at these offsets from each pixel, mirrored at the frame's edges."""
        plane, *places = pixels
        moved_to = np.add(self.sites[plane], offsets)
        rows, columns = (
            np.abs(side - 1 - np.abs(side - 1 - np.abs(place + moved[:, None]))) % side
            for side, place, moved in zip(planes.shape[1:], places, moved_to.T // self.period)
        )
        return planes[self.site_at(moved_to)[:, None], rows, columns]

    def site_at(self, offsets: Offsets) -> np.ndarray:
        """The index into `sites` on which each offset from a cell's first pixel falls."""
        return np.ravel_multi_index(tuple(np.transpose(offsets)), (self.period, self.period), mode="wrap")

    @property
    def _origin(self) -> tuple[int, int]:
        """Row and column of red in the mosaic's first cell."""
        return self.sites[max(0, self.pattern.find("R"))]


RGGB = Layout("RGGB")  # what the networks and the simulated cameras see
MONO = Layout("MONO")
