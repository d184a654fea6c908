"""The pixels around a pixel, by their colour."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from ledcli.raw.layout import Layout

Pixels = tuple[int, np.ndarray, np.ndarray]  # a plane, and N rows and columns of it
Offset = tuple[int, int]  # rows and columns of the mosaic
Steps = np.ndarray  # (count, side, side, 2): so many offsets for each site of a cell

ADJACENT = (-1, 0), (1, 0), (0, -1), (0, 1)
CORNERS = [((y, 0), (0, x), (y, x)) for y in (-1, 1) for x in (-1, 1)]  # each completes a square
REACH = 7  # of the outer ring


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Pixels are akin if they share a Bayer plane, or in another layout their colour."""

    layout: Layout
    adjacent: Steps
    kinds: Steps  # to the nearest pixel of each kind; the first is the pixel itself
    wings: list[tuple[Steps, np.ndarray]]  # groups that a point lights together, and their index in `kinds`
    ring: Steps  # to the nearest 8 that are akin, and do not touch it
    outer_ring: Steps  # to 16 beyond those

    def read(self, planes: np.ndarray, pixels: Pixels, *hops: Steps) -> np.ndarray:
        """(count of each hop, ..., N): where the `hops` lead, one after another. The edges are mirrored."""
        period, (y, x) = self.layout.period, self._places(pixels)
        for steps in hops:
            offsets = np.moveaxis(self._at(steps, y, x), 0, -3)
            y, x = y[..., None, :] + offsets[..., 0], x[..., None, :] + offsets[..., 1]
        rows, columns = (self.layout.inside(at // period, size) for at, size in zip((y, x), planes.shape[1:]))
        return planes[y % period * period + x % period, rows, columns]

    def of(self, table: np.ndarray, pixels: Pixels) -> np.ndarray:
        """(count, N): what a table over the cell's sites holds for these pixels."""
        return self._at(table, *self._places(pixels))

    def _places(self, pixels: Pixels) -> tuple[np.ndarray, np.ndarray]:
        plane, rows, columns = pixels
        y, x = self.layout.sites[plane]
        return self.layout.period * rows + y, self.layout.period * columns + x

    def _at(self, table: np.ndarray, y: np.ndarray, x: np.ndarray) -> np.ndarray:
        return table[:, y % self.layout.side, x % self.layout.side]


@cache
def neighbours_in(layout: Layout) -> Neighbours:
    side = layout.side
    kind_of = layout.aligned.cell if layout.repeat > 1 else np.arange(layout.planes).reshape(side, side)
    square = [(y, x) for y in range(-REACH, REACH + 1) for x in range(-REACH, REACH + 1)]
    by_distance = sorted(square, key=lambda to: (np.hypot(*to), to < (0, 0), -to[0] - to[1]))

    def kind(site: Offset, to: Offset = (0, 0)) -> int:
        return int(kind_of[(site[0] + to[0]) % side, (site[1] + to[1]) % side])

    def table(entries: Callable[[Offset], Sequence[Offset] | Sequence[int]]) -> np.ndarray:
        return np.moveaxis(np.array([[entries((y, x)) for x in range(side)] for y in range(side)]), 2, 0)

    def akin(site: Offset, least: int, count: int) -> list[Offset]:
        return [to for to in by_distance if max(map(abs, to)) >= least and kind(site, to) == kind(site)][
            :count
        ]

    def nearest(site: Offset) -> dict[int, Offset]:
        found: dict[int, Offset] = {}
        for to in by_distance:
            found.setdefault(kind(site, to), to)
        return found

    def wing(offsets: Callable[[Offset], Sequence[Offset]]) -> tuple[Steps, np.ndarray]:
        return table(offsets), table(lambda at: [list(nearest(at)).index(kind(at, to)) for to in offsets(at)])

    def everywhere(offsets: Sequence[Offset]) -> Callable[[Offset], Sequence[Offset]]:
        return lambda site: offsets

    return Neighbours(
        layout,
        adjacent=table(everywhere(ADJACENT)),
        kinds=table(lambda site: list(nearest(site).values())),
        wings=[*map(wing, (everywhere(ADJACENT), lambda site: akin(site, 1, 4), *map(everywhere, CORNERS)))],
        ring=table(lambda site: akin(site, 2, 8)),
        outer_ring=table(lambda site: akin(site, 4, 16)),
    )
