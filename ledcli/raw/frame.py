"""A RAW file in memory."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ledcli.raw.colour import Colour
from ledcli.raw.layout import Layout, tiled
from ledcli.raw.shot import Shot
from ledcli.raw.tags import Tags


class Box(NamedTuple):
    top: int
    left: int
    height: int
    width: int

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)


@dataclass(frozen=True)
class Geometry:
    """Where the picture lies, in sensor pixels."""

    sensor: tuple[int, int]  # height and width, masked margins included
    active: Box  # the mosaic, on the sensor
    crop: Box  # the finished picture, on the mosaic
    orientation: int = 1  # as in Exif
    pixel_aspect: float = 1.0

    @classmethod
    def plain(cls, height: int, width: int, orientation: int = 1) -> Geometry:
        whole = Box(0, 0, height, width)
        return cls((height, width), whole, whole, orientation)


@dataclass(frozen=True, eq=False)
class Frame:
    path: Path
    mosaic: np.ndarray  # counts of the active area: uint16, or float32 where those cannot hold them
    layout: Layout
    black: np.ndarray  # counts, for each plane
    white: float  # counts
    shot: Shot
    colour: Colour
    geometry: Geometry
    tags: Tags
    black_lines: tuple[np.ndarray, np.ndarray] | None = None  # a DNG's further black for each row and column
    margin: np.ndarray | None = None  # counts above black that the masked pixels read, for each plane
    black_cell: np.ndarray | None = None  # further black, in a pattern that is larger than 2x2
    unit: float = 1.0  # what one count is in the file, where its floats were scaled up
    darkest: float | None = None  # counts of its darkest part, where `black` had to be guessed
    is_bare: bool = False  # whether it is data to measure with, and no camera's photo

    @property
    def pattern(self) -> str:
        return self.layout.pattern

    @property
    def knows_black(self) -> bool:
        return self.darkest is None

    @property
    def is_float(self) -> bool:
        return self.mosaic.dtype.kind == "f"

    @property
    def digest(self) -> str:
        """Identifies the pixels."""
        return hashlib.sha1(self.mosaic[:: max(1, len(self.mosaic) // 256)].tobytes()).hexdigest()

    @property
    def span(self) -> float:
        """Counts from black to white."""
        return self.white - float(self.black.mean())

    @property
    def plane_neutral(self) -> np.ndarray:
        """What R, G1, G2 and B record of a grey whose green is 1."""
        return self.colour.neutral[list(self.layout.colours)].astype(np.float32)

    def planes(self, step: int = 1) -> np.ndarray:
        """New float32 planes of counts above black. Noise below black stays negative.

        With a `step`, only every so many squares are taken.
        """
        planes = self.layout.pack(self.mosaic, step)
        planes -= self.black.astype(np.float32)[:, None, None]
        if self.black_lines:
            planes -= self.layout.pack(np.add.outer(*self.black_lines), step)
        if self.black_cell is not None:
            planes -= self.layout.pack(tiled(self.black_cell, self.mosaic.shape), step)
        return planes

    def sized_for(self, planes: np.ndarray) -> Frame:
        """This frame's colour and levels around a window of its planes, for rendering that window."""
        height, width = self.layout.mosaic_shape(planes.shape)
        return replace(
            self,
            mosaic=np.zeros((height, width), np.uint16),
            layout=self.layout.aligned,
            geometry=Geometry.plain(height, width, self.geometry.orientation),
            tags=replace(self.tags, raw={}),
            colour=Colour(self.colour.neutral, self.colour.matrix),
        )
