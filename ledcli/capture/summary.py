"""The little that must be remembered of each file to pair a folder of any size."""

import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ledcli.bare.description import Sensor
from ledcli.inputs import read_raw
from ledcli.raw.frame import Frame
from ledcli.raw.layout import Layout
from ledcli.raw.shot import Shot
from ledcli.sensor.grids import blur, robust_deviation, shrink
from ledcli.sensor.highlights import nearly_blown

STRUCTURE_CELLS = 48  # along the longer side
DARK_HIGHLIGHTS, MUCH_BLOWN = 0.08, 0.1


@dataclass(frozen=True, eq=False)
class FrameSummary:
    path: Path
    shot: Shot
    sensor: tuple[int, int, Layout]  # with its height and width
    depth: int  # bits from black to white
    digest: str  # of the pixels
    mean: float  # 0 at black, 1 at white
    highlights: float  # the level that a hundredth of the frame exceeds
    blown: float  # share of the frame
    structure: np.ndarray  # the scene's coarse shapes, whatever its brightness
    description: Sensor | None  # with which it was read
    unit: float  # what one count is in the file
    darkest: float | None  # in the file's own values, if it gives no black level

    def read(self) -> Frame:
        return read_raw(self.path, self.description)

    @property
    def identity(self) -> tuple[object, ...]:
        """What all frames of one body at one image size share."""
        return self.shot.camera, self.shot.serial, self.sensor

    @property
    def layout(self) -> Layout:
        return self.sensor[2]

    @property
    def is_well_exposed(self) -> bool:
        return self.highlights >= DARK_HIGHLIGHTS and self.blown <= MUCH_BLOWN

    @property
    def light(self) -> float | None:
        """Proportional to the light that reached the sensor."""
        return self.shot.seconds and self.shot.seconds / (self.shot.aperture or 1) ** 2


def summarize(frame: Frame, description: Sensor | None) -> FrameSummary:
    height, width = frame.mosaic.shape
    period = frame.layout.side
    cell = period * max(1, min(max(height, width) // STRUCTURE_CELLS, min(height, width) // 8) // period)
    cells = (shrink(frame.mosaic, cell, cell) - np.float32(frame.black.mean())) / np.float32(frame.span)
    sensor = height, width, frame.layout
    mean, highlights = float(cells.mean()), float(np.quantile(cells, 0.99))
    sample = frame.planes(step=max(1, height // 512))
    blown = float(nearly_blown(frame, sample).mean())
    return FrameSummary(
        frame.path,
        frame.shot,
        sensor,
        round(math.log2(frame.span)),
        frame.digest,
        mean,
        highlights,
        blown,
        _structure(cells),
        description,
        frame.unit,
        frame.darkest and frame.darkest * frame.unit,
    )


def similarity(first: FrameSummary, second: FrameSummary) -> float:
    """Near 1 for the same scene, even if shifted a little, and near 0 for different ones."""
    if first.sensor != second.sensor:
        return 0.0
    y, x = (side // 8 for side in first.structure.shape)
    middle = first.structure[y : -y or None, x : -x or None]
    return float(cv2.matchTemplate(second.structure, middle, cv2.TM_CCOEFF_NORMED).max())


def _structure(cells: np.ndarray) -> np.ndarray:
    # Dark shading is smooth, and row and column noise are straight; in a dark frame they outweigh the scene.
    detail = cells - blur(cells, 1.5)
    detail -= np.median(detail, axis=0)
    detail -= np.median(detail, axis=1, keepdims=True)
    return np.tanh(detail / np.float32(2 * robust_deviation(detail) + 0.3 * detail.std() + 1e-12))
