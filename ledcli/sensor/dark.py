"""The dark pattern: what one body adds to every frame, whatever the light."""

from dataclasses import dataclass

import cv2
import numpy as np

from ledcli.raw.frame import Box
from ledcli.sensor.noise import Noise

OTHER_DEPTH = 1.6  # counts that differ by this factor are of another bit depth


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
    span: float | None = None  # counts from black to white in the files that showed it
    margin: list[float] | None = None  # what their masked pixels read, in each plane
    setting: float | None = None  # an astronomy camera's gain, which stands for the ISO
    unit: float = 1.0  # what one count is in its files

    @property
    def is_sound(self) -> bool:
        """Whether its parts are finite and fit each other."""
        parts = self.offset, self.shading, self.columns, self.hot_counts
        shapes = self.shading.shape[:-2], self.columns.shape, self.hot_sites.shape
        planes = len(self.offset)
        if shapes != ((planes,), (planes, self.shape[1]), (3, len(self.hot_counts))):
            return False
        inside = (self.hot_sites >= 0) & (self.hot_sites < np.array([[planes, *self.shape]]).T)
        return bool(inside.all()) and all(np.abs(part).max(initial=0) < 2**32 for part in parts)

    def fits_span(self, span: float | None) -> bool:
        """False if files of this `span` are known to have another bit depth."""
        return not (span and self.span) or 1 / OTHER_DEPTH < span / self.span < OTHER_DEPTH

    def is_for_mode_of(self, other: DarkPattern) -> bool:
        """Whether the two were measured at one ISO, frame size and bit depth."""
        is_stated = self.iso is not None or self.setting is not None
        same_iso = (self.iso, self.setting) == (other.iso, other.setting)
        same_iso = same_iso and (is_stated or self.noise.resembles(other.noise, 0))
        return same_iso and self.shape == other.shape and self.fits_span(other.span)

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
