"""Estimating a dark pattern from residuals: `noisy - reference / ratio`, or lens-cap frames."""

from dataclasses import dataclass

import cv2
import numpy as np

from ledcli.raw.frame import Frame
from ledcli.raw.layout import Layout
from ledcli.sensor.dark import DarkPattern, resampling
from ledcli.sensor.grids import robust_deviation, shrink
from ledcli.sensor.noise import Noise

SHADING_CELLS = 48  # along the width
HOT_IN_EACH, HOT_OVERALL = 2.0, 6.0  # deviations
HOT_CELL = 8  # side of the cells whose level a hot pixel must stand out from
MAX_HOT = 200_000
AGREED = 4.0  # standard errors
SIGNIFICANT = 6.0  # a shading term is kept once its power is this many times that of the noise
FLUKES = 4  # a chance term gets through in fewer than one of so many surfaces


@dataclass(frozen=True, eq=False)
class Residual:
    """One frame with its light taken out."""

    counts: np.ndarray  # (planes, H, W)
    weight: np.ndarray  # (planes, H, W): one over the variance; 0 where the light is not known
    offset_error: float  # how far all of it may be off, in counts, because the ratio is uncertain
    layout: Layout
    span: float
    margin: np.ndarray | None  # what each plane's masked pixels read

    @classmethod
    def of(cls, frame: Frame, counts: np.ndarray, weight: np.ndarray, offset_error: float) -> Residual:
        return cls(counts, weight, offset_error, frame.layout, frame.span, frame.margin)


class DarkEstimator:
    """Gathers the residuals of one ISO, in the memory of three frames however many there are."""

    def __init__(self) -> None:
        self._margins: list[np.ndarray] = []
        self._offsets: list[tuple[np.ndarray, float]] = []

    def add(self, residual: Residual) -> None:
        if not self._offsets:
            self._sum, self._weight = np.zeros((2, *residual.counts.shape), np.float32)
            self._always_high = np.ones(residual.counts.shape, bool)
            self._sightings = np.zeros(residual.counts.shape[1:], np.uint16)
            self._layout, self._span = residual.layout, residual.span
        if residual.margin is not None:
            self._margins.append(residual.margin)
        self._sightings += residual.weight[0] > 0
        means = []
        for plane, (counts, weight) in enumerate(zip(residual.counts, residual.weight)):
            weighted = counts * weight
            self._sum[plane] += weighted
            self._weight[plane] += weight
            self._always_high[plane] &= (weighted * np.abs(counts) > HOT_IN_EACH**2) | (weight == 0)
            means.append(weighted.sum() / max(weight.sum(), 1e-12))
        self._offsets.append((np.array(means), residual.offset_error))

    def pattern(self, iso: int | None, seconds: float | None, noise: Noise) -> DarkPattern:
        """Each part is shrunk by its own uncertainty, so what was not seen clearly is left alone."""
        shape = self._sum.shape[1], self._sum.shape[2]
        sites = self._hot_sites()
        hot_sum, hot_weight = self._sum[tuple(sites)], self._weight[tuple(sites)]
        self._sum[tuple(sites)] = self._weight[tuple(sites)] = 0
        smooth = self._smooth()
        columns = self._columns(smooth)
        self._sum[tuple(sites)], self._weight[tuple(sites)] = hot_sum, hot_weight
        offset = smooth.mean((1, 2))
        hot = hot_sum / hot_weight - _stretched_at(smooth, shape, sites) - columns[sites[0], sites[2]]
        shading = smooth - offset[:, None, None]
        offset = offset * self._trust_in(offset)
        offset, shading, columns, hot = (part.astype(np.float32) for part in (offset, shading, columns, hot))
        margin = np.mean(self._margins, axis=0).tolist() if len(self._margins) == len(self._offsets) else None
        parts = offset, shading, columns, sites.astype(np.int32), hot
        return DarkPattern(iso, seconds, noise, shape, *parts, span=self._span, margin=margin)

    def _hot_sites(self) -> np.ndarray:
        sites = np.array(np.nonzero(self._always_high & (self._sum > 0)))
        weight = self._weight[tuple(sites)]
        score = (self._sum[tuple(sites)] / weight - self._around(sites)) * weight**0.5
        # In a single frame, the long tail of read noise looks just like a hot pixel.
        hot = np.flatnonzero(score > HOT_OVERALL * np.where(self._sightings[tuple(sites[1:])] > 1, 1, 2))
        return sites[:, np.sort(hot[np.argsort(-score[hot])[:MAX_HOT]])]

    def _around(self, sites: np.ndarray) -> np.ndarray:
        """The level near each site, which in an amplifier's glow is far above the rest."""
        cell = min(HOT_CELL, *self._sum.shape[1:])
        cells = shrink(self._sum, cell, cell) / (shrink(self._weight, cell, cell) + 1e-12)
        levels = np.stack([cv2.medianBlur(plane, 3) for plane in cells])
        return levels[sites[0], *np.minimum(sites[1:] // cell, np.subtract(levels.shape[1:], 1)[:, None])]

    def _smooth(self) -> np.ndarray:
        """Offset and shading on a coarse grid: what all planes share, plus what each has alone."""
        _, height, width = self._sum.shape
        across = max(2, min(SHADING_CELLS, width // 8) & ~1)
        size = across, max(2, across * height // width & ~1)
        total, weight = (
            np.stack([cv2.resize(plane, size, interpolation=cv2.INTER_AREA) for plane in planes]).astype(
                float
            )
            for planes in (self._sum, self._weight)
        )
        shared = _significant_part(total.sum(0), weight.sum(0))
        return np.stack([shared + _significant_part(t - shared * w, w) for t, w in zip(total, weight)])

    def _columns(self, smooth: np.ndarray) -> np.ndarray:
        _, height, width = self._sum.shape
        down, across = resampling(smooth.shape[1], height), resampling(smooth.shape[2], width)
        halves = np.s_[: height // 2], np.s_[height // 2 :]
        weight = np.array([self._weight[:, rows].sum(1, dtype=float) for rows in halves]) + 1e-12
        total = np.array([self._sum[:, rows].sum(1, dtype=float) for rows in halves])
        for sums, rows in zip(total, halves):
            sums -= [((down[rows].T @ w[rows]) * (s @ across.T)).sum(0) for w, s in zip(self._weight, smooth)]
        column_of = self._layout.plane_columns
        by_column = np.eye(self._layout.period)[:, column_of]  # sums the planes that share a sensor column
        shared = _wiener(by_column @ total, by_column @ weight)[column_of]
        return shared + _wiener(total - shared * weight, weight)

    def _trust_in(self, offset: np.ndarray) -> float:
        """Near 0 where the black level wanders from frame to frame as much as it is off."""
        means, errors = zip(*self._offsets)
        variance = max(np.var(means, axis=0).mean(), np.mean(np.square(errors))) / len(means)
        return float(max(0, 1 - variance / (np.square(offset).mean() + 1e-12)))


def _stretched_at(grid: np.ndarray, shape: tuple[int, int], sites: np.ndarray) -> np.ndarray:
    down, across = map(resampling, grid.shape[1:], shape)
    return ((down @ grid)[sites[0], sites[1]] * across[sites[2]]).sum(1)


def _wiener(total: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The columns' weighted means, shrunk by how much of their spread is chance.

    Both arrays have the frame's upper and lower half first. A column is real only as far as the two agree.
    """
    upper, lower = np.diff(total / weight)
    known = 1 / (1 / weight[..., 1:] + 1 / weight[..., :-1])
    products, trust = upper * lower / 2, known[0] * known[1]
    spread = float(np.average(products, weights=trust))
    if spread < AGREED * np.linalg.norm((products - spread) * trust) / trust.sum():
        spread = 0
    return total.sum(0) * spread / (weight.sum(0) * spread + 1)


def _significant_part(total: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The smooth surface through weighted means: those cosine terms that stand out from the noise."""
    if not weight.any():
        return np.zeros_like(total)
    means = total / np.maximum(weight, 1e-30)
    reliance = np.minimum(1, weight / np.median(weight[weight > 0]))
    surface = np.full_like(total, total.sum() / weight.sum())
    rows, columns = total.shape
    # Among N terms, chance alone gives one with 2 ln N times the power. The smoother are counted first.
    bar = np.maximum(SIGNIFICANT, 2 * np.log(FLUKES * np.square(1 + np.hypot(*np.indices(total.shape)))))
    for _ in range(20):  # cells with little weight take their value from the surface so far
        terms = cv2.dct(surface + reliance * (means - surface))
        noise = np.full_like(terms, robust_deviation(terms[rows // 2 :, columns // 2 :]) ** 2 + 1e-30)
        noise[1:, 0] += robust_deviation(terms[rows // 3 :, 0]) ** 2  # row noise is new in every frame
        noise[0, 0] = 0
        surface = cv2.idct(terms * np.maximum(0, 1 - (bar * noise / (terms**2 + 1e-30)) ** 2))
    return surface
