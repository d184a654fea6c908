"""What a photo's darkest part says about its black level: light is never negative, and seldom far above 0."""

from dataclasses import dataclass

import cv2
import numpy as np

from ledcli.sensor.noise import Noise

CELLS, OVERLAP = 48, 4  # at least so many along the shorter side, and so many share each pixel
DARKEST = 0.01  # share of the cells
USUAL_FLOOR = 0.05  # in half of all photos the darkest part is below this share of the way to the mean
CERTAIN = 3.0  # standard errors
# How much likelier the floor is without a known offset, where that begins to fade and where it is dropped.
# Taking light away refutes itself if it is wrong. Adding light never does, so that needs the floor's support.
TAKING, ADDING = (1.0, 3.0), (0.6, 1.6)
SURE = 0.75  # of an unknown offset, what is at least this likely is taken

# In deviations of the read noise:
PATTERN_ERROR = 0.015  # by which a dark pattern may be off in one place
MASKED = 3.0  # below black; nothing that saw the scene lies there


@dataclass(frozen=True, eq=False)
class Floor:
    """Of each plane, in counts above the tagged black."""

    level: np.ndarray
    error: np.ndarray
    contrast: np.ndarray  # from there to the mean

    def trusted(self, offset: np.ndarray) -> float:
        """The share of a calibrated `offset` that this photo bears out."""
        with_it, without = self._log_likelihood(np.stack([offset, 0 * offset]))
        return float(np.interp(without - with_it, np.log(TAKING if offset.mean() > 0 else ADDING), [1, 0]))

    def unknown_offset(self, spread: float) -> float:
        """As much of an offset of about this `spread`, in either direction, as the floor vouches for."""
        steps = np.linspace(-3, 3, 121)
        log_odds = self._log_likelihood(spread * steps[:, None]) - steps**2 / 2
        odds = np.cumsum(np.exp(log_odds - log_odds.max()))
        return spread * float(np.clip(0, *np.interp([1 - SURE, SURE], odds / odds[-1], steps)))

    def at_most(self, offset: np.ndarray) -> np.ndarray:
        """`offset`, lowered wherever it would certainly leave light negative."""
        below = offset - self.level
        return offset - below * np.clip(below / (CERTAIN * self.error) - 1, 0, 1)

    def _log_likelihood(self, offsets: np.ndarray) -> np.ndarray:
        """For each row of `offsets`. True floors are log-logistic, and the planes count as one witness."""
        steps = np.linspace(-8, 8, 65)
        edges = ((self.level - offsets)[..., None] + self.error[:, None] * steps).clip(0)
        shares = np.diff(edges / (edges + USUAL_FLOOR * self.contrast[:, None]))
        return np.log(shares @ np.exp(-((steps[1:] + steps[:-1]) ** 2) / 8) + 1e-30).mean(-1)


def cell_means(planes: np.ndarray) -> np.ndarray:
    """(2, planes, cells): over the even and over the odd rows. Soft edges keep interference out of a cell."""
    halvings = int(np.clip(np.log2(min(planes.shape[1:]) / CELLS), 1, 4))

    def cells(rows: np.ndarray) -> np.ndarray:
        for _ in range(halvings):
            rows = cv2.pyrDown(rows)
        return rows.ravel()

    even = planes[:, : planes.shape[1] // 2 * 2]
    return np.array([[cells(plane[row::2]) for plane in even] for row in range(2)])


def measure_floor(cells: np.ndarray, noise: Noise) -> Floor:
    """Even rows choose the darkest cells and odd rows measure them, and the other way round.

    The noise that made a cell look dark is then no part of its reading.
    """
    seen = cells.mean((0, 1)) > -MASKED * noise.sigma
    cells = cells[..., seen | ~seen.any()]
    darkest = np.argsort(cells)[..., : max(2, round(DARKEST * cells.shape[2]))]
    readings = np.concatenate(np.take_along_axis(cells[::-1], darkest, 2), axis=1)
    level = readings.mean(1)
    error = np.hypot(readings.std(1) * (OVERLAP / readings.shape[1]) ** 0.5, PATTERN_ERROR * noise.sigma)
    return Floor(level, error, np.maximum(cells.mean((0, 2)) - level, error))
