"""Finding what is blown, and keeping it white."""

from dataclasses import dataclass

import numpy as np

from ledcli.raw.frame import Frame
from ledcli.raw.layout import Layout
from ledcli.sensor.grids import where
from ledcli.sensor.noise import Noise

MIN_PILE = 16  # pixels
LEAST_NOISE = Noise(gain=0.05, sigma=1.0)  # no sensor is quieter


@dataclass(frozen=True, eq=False)
class Saturation:
    """Where a frame's planes end. Each array has one value for each plane."""

    levels: np.ndarray  # counts above black at which it saturates
    whites: np.ndarray  # counts from its black to the tagged white
    neutral: np.ndarray  # what R, G1, G2 and B record of a grey whose green is 1
    for_editors: bool = True  # else blown pixels keep their very counts

    @property
    def span(self) -> float:
        return float(self.whites.mean())


@dataclass(frozen=True, eq=False)
class Blown:
    """The cells of the mosaic in which any plane is saturated."""

    rows: np.ndarray
    columns: np.ndarray
    planes: np.ndarray  # (planes, cells): which are
    counts: np.ndarray  # (planes, cells): as recorded


def measure_saturation(frame: Frame, planes: np.ndarray, noise: Noise) -> Saturation:
    """Many sensors stop short of their tagged white."""
    levels = frame.white - frame.black
    peaks = [float(plane.max()) for plane in planes]
    if frame.is_float and max(peaks) > levels.max():  # merged exposures reach far above white
        levels = np.full(len(planes), 2 * max(peaks))
    for index, (plane, peak) in enumerate(zip(planes, peaks)):
        # Light never piles up within a fraction of its own noise; only a ceiling does that.
        width = min(0.004 * peak, float(noise.variance(peak)) ** 0.5 / 3)
        candidate = max(0.2 * frame.span, 0.7 * max(peaks)) < peak < levels[index]
        if candidate and noise.variance(peak) > 1:
            top = plane[plane >= peak - 2 * max(1, width)]
            pile = int(np.count_nonzero(top >= peak - width))
            if max(MIN_PILE, 4 * (len(top) - pile)) <= pile < 0.98 * plane.size:
                levels[index] = peak - width
    return Saturation(
        levels.astype(np.float32), frame.white - frame.black, frame.plane_neutral, not frame.is_bare
    )


def blown_cells(planes: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """(H, W): where any plane is saturated."""
    return np.logical_or.reduce([plane >= level for plane, level in zip(planes, levels)])


def nearly_blown(frame: Frame, planes: np.ndarray) -> np.ndarray:
    """(H, W): where a frame cannot be trusted. Sensors stop being linear a little before they saturate."""
    return blown_cells(planes, 0.97 * measure_saturation(frame, planes, LEAST_NOISE).levels)


def find_blown(planes: np.ndarray, saturation: Saturation) -> Blown:
    rows, columns = where(blown_cells(planes, saturation.levels))
    counts = planes[:, rows, columns]
    return Blown(rows, columns, counts >= saturation.levels[:, None], counts)


def keep_blown(clean: np.ndarray, blown: Blown, saturation: Saturation, layout: Layout) -> None:
    """Put the blown pixels back into `clean`, so that no editor shows them pink.

    A plane that saturates below the tagged white is raised to what the others imply for a neutral
    light. Lowering the white level would do too, but would change the exposure from frame to frame.
    """
    cells = clean[:, blown.rows, blown.columns]
    # A pixel alone at white, which denoising took away, was hot.
    hot = (blown.planes.sum(0) == 1) & (cells < 0.8 * blown.counts)
    saturated = blown.planes & ~hot
    at_white = blown.counts >= saturation.whites[:, None]
    cells = np.where(saturated, blown.counts, cells)
    at = slice(None), blown.rows, blown.columns
    clean[at] = cells
    if not saturation.for_editors:
        return
    raised = np.full_like(cells, saturation.span)
    if (saturated & ~at_white).any():
        seen, neutral = layout.as_bayer(clean)[at], saturation.neutral[:, None]
        colours = np.broadcast_to(layout.colour_planes(clean.shape), clean.shape)[at]
        implied = (seen / neutral).max(0) * saturation.neutral[[layout.red, layout.green, layout.blue]][
            colours
        ]
        known = ~(at_white | (seen >= saturation.levels[:, None]).all(0))
        np.minimum(implied, raised, out=raised, where=known)
    clean[at] = np.where(saturated, np.maximum(cells, raised), cells)
