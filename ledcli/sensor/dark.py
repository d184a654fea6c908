"""The dark pattern: what one body adds to every frame, whatever the light."""

from dataclasses import dataclass

import cv2
import numpy as np

from ledcli.raw.frame import Box
from ledcli.sensor.noise import Noise


@dataclass(frozen=True)
class Strengths:
    """How much of each part of a pattern a photo has."""

    offset: float = 1.0
    shading: float = 1.0
    columns: float = 1.0
    hot: float = 1.0


@dataclass(frozen=True, eq=False)
class DarkPattern:
    """The pattern at one ISO, in counts."""

    iso: int | None
    seconds: float | None  # the shortest exposure in which it was seen
    noise: Noise  # recognises this ISO in files that record none
    shape: tuple[int, int]  # of a plane
    offset: np.ndarray  # (planes,) error of the black level
    shading: np.ndarray  # (planes, rows, columns) coarse grid over the whole plane
    columns: np.ndarray  # (planes, width)
    hot_sites: np.ndarray  # (3, N) plane, row and column
    hot_counts: np.ndarray  # (N,)

    def subtract(self, planes: np.ndarray, window: Box, strengths: Strengths = Strengths()) -> None:
        """Take the pattern out of `planes`, which cover `window` of the sensor's planes."""
        rows, columns = window.slices
        down = resampling(self.shading.shape[1], self.shape[0])[rows]
        across = resampling(self.shading.shape[2], self.shape[1])[columns]
        lines = strengths.offset * self.offset[:, None] + strengths.columns * self.columns[:, columns]
        for plane, shading, line in zip(planes, self.shading, lines):
            # The rows of `down` sum to one, so the column profile can ride along.
            plane -= down @ (strengths.shading * shading @ across.T + line).astype(np.float32)
        sites, counts = self.hot_in(window)
        planes[tuple(sites)] -= strengths.hot * counts

    def hot_in(self, window: Box) -> tuple[np.ndarray, np.ndarray]:
        """The hot pixels inside `window`, with sites relative to it."""
        sites = self.hot_sites - np.array([[0], [window.top], [window.left]])
        inside = (sites >= 0).all(0) & (sites[1] < window.height) & (sites[2] < window.width)
        return sites[:, inside], self.hot_counts[inside]


def resampling(cells: int, pixels: int) -> np.ndarray:
    """The (pixels, cells) matrix that stretches a row of cells smoothly over `pixels`."""
    return cv2.resize(np.eye(cells, dtype=np.float32), (cells, pixels), interpolation=cv2.INTER_LINEAR)
