"""Estimating a dark pattern from residuals: `noisy - reference / ratio`, or lens-cap frames."""

from dataclasses import dataclass

import cv2
import numpy as np

from ledcli.raw.layout import Layout
from ledcli.sensor.dark import DarkPattern, resampling
from ledcli.sensor.grids import robust_deviation
from ledcli.sensor.noise import Noise

SHADING_CELLS = 48  # along the width
HOT_IN_EACH, HOT_OVERALL = 2.0, 6.0  # deviations
MAX_HOT = 200_000
SIGNIFICANT = 6.0  # a shading term is kept once its power is this many times that of the noise


@dataclass(frozen=True, eq=False)
class Residual:
    """One frame with its light taken out."""

    counts: np.ndarray  # (planes, H, W)
    weight: np.ndarray  # (planes, H, W): one over the variance; 0 where the light is not known
    offset_error: float  # how far all of it may be off, in counts, because the ratio is uncertain


class DarkEstimator:
    """Gathers the residuals of one ISO, in the memory of three frames however many there are."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._offsets: list[tuple[np.ndarray, float]] = []

    def add(self, residual: Residual) -> None:
        if not self._offsets:
            self._sum, self._weight = np.zeros((2, *residual.counts.shape), np.float32)
            self._always_high = np.ones(residual.counts.shape, bool)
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
        hot = hot_sum / hot_weight - offset[sites[0]] - columns[sites[0], sites[2]]
        shading = smooth - offset[:, None, None]
        offset = offset * self._trust_in(offset)
        offset, shading, columns, hot = (part.astype(np.float32) for part in (offset, shading, columns, hot))
        return DarkPattern(iso, seconds, noise, shape, offset, shading, columns, sites.astype(np.int32), hot)

    def _hot_sites(self) -> np.ndarray:
        sites = np.array(np.nonzero(self._always_high & (self._sum > 0)))
        weight = self._weight[tuple(sites)]
        typical = np.median(self._sum[:, ::8, ::8] / (self._weight[:, ::8, ::8] + 1e-12), (1, 2))
        score = (self._sum[tuple(sites)] / weight - typical[sites[0]]) * weight**0.5
        # In a single frame, the long tail of read noise looks just like a hot pixel.
        hot = np.flatnonzero(score > HOT_OVERALL * (1 if len(self._offsets) > 1 else 2))
        return sites[:, np.sort(hot[np.argsort(-score[hot])[:MAX_HOT]])]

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
        weight = self._weight.sum(1, dtype=float) + 1e-12
        explained = [((down.T @ w) * (s @ across.T)).sum(0) for w, s in zip(self._weight, smooth)]
        total = self._sum.sum(1, dtype=float) - explained
        column_of = self._layout.plane_columns
        by_column = np.eye(self._layout.period)[:, column_of]  # sums the planes that share a sensor column
        shared = _wiener(by_column @ total, by_column @ weight)[column_of]
        return shared + _wiener(total - shared * weight, weight)

    def _trust_in(self, offset: np.ndarray) -> float:
        """Near 0 where the black level wanders from frame to frame as much as it is off."""
        means, errors = zip(*self._offsets)
        variance = max(np.var(means, axis=0).mean(), np.mean(np.square(errors))) / len(means)
        return float(max(0, 1 - variance / (np.square(offset).mean() + 1e-12)))


def _wiener(total: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Weighted means, shrunk by how much of their spread is chance."""
    spread = max(0.0, float((total**2 / weight - 1.1).sum() / weight.sum()))
    return total * spread / (weight * spread + 1)


def _significant_part(total: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The smooth surface through weighted means: those cosine terms that stand out from the noise."""
    if not weight.any():
        return np.zeros_like(total)
    means = total / np.maximum(weight, 1e-30)
    reliance = np.minimum(1, weight / np.median(weight[weight > 0]))
    surface = np.full_like(total, total.sum() / weight.sum())
    rows, columns = total.shape
    for _ in range(20):  # cells with little weight take their value from the surface so far
        terms = cv2.dct(surface + reliance * (means - surface))
        noise = np.full_like(terms, robust_deviation(terms[rows // 2 :, columns // 2 :]) ** 2 + 1e-30)
        noise[1:, 0] += robust_deviation(terms[rows // 3 :, 0]) ** 2  # row noise is new in every frame
        noise[0, 0] = 0
        surface = cv2.idct(terms * np.maximum(0, 1 - (SIGNIFICANT * noise / (terms**2 + 1e-30)) ** 2))
    return surface
