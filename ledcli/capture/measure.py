"""Everything that the pixels of a pair say about it."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ledcli.capture.align import Shift, measure_shift
from ledcli.capture.changes import flicker_depth, moved_cells
from ledcli.capture.pair import LoadedPair
from ledcli.raw.layout import Layout
from ledcli.sensor.grids import blur, enlarge, robust_deviation, shrink
from ledcli.sensor.noise import Noise, estimate_noise

MODEL_ERROR = 0.03  # of the signal: how far real frames stray from a plain multiple of each other
MAX_RATIO_ERROR = 0.1  # beyond this, the scene is too plain to measure a ratio from


@dataclass(frozen=True, eq=False)
class Measurement:
    ratio: float
    ratio_error: float  # relative
    colour_change: float  # how much more one colour changed than another; 0 if not significantly
    shift: Shift
    moved: np.ndarray  # cells of the planes in which the scene changed
    cell: int  # their size
    flicker: float  # depth of the bands, as a share of the light
    noise: Noise  # of the noisy frame
    level: float  # its mean signal, in counts
    reference_snr: float  # at the reference's mean level
    roughness: float  # the reference's fine detail and noise over the noisy frame's, at equal brightness

    def moved_pixels(self, shape: tuple[int, ...]) -> np.ndarray:
        return enlarge(self.moved, self.cell, shape)


def measure(pair: LoadedPair) -> Measurement:
    layout = pair.frame.layout
    pair = replace(pair, noisy=layout.as_bayer(pair.noisy), reference=layout.as_bayer(pair.reference))
    cell = int(np.clip(max(pair.blown.shape) // 96, 2, 16))
    noisy, reference = shrink(pair.noisy, cell, cell), shrink(pair.reference, cell, cell)
    clear = shrink(pair.blown, cell, cell) == 0
    # The brightness of a dark frame is mostly the error of its black level, so contrast is compared.
    plain = max(float(noisy.mean()), 1e-3) / max(float(reference.mean()), 1e-3)
    fit = _fit_slope(noisy, reference, np.broadcast_to(clear, noisy.shape).astype(np.float32), layout)
    slope = fit.slope if fit.is_reliable else plain

    scatter = np.stack([_scatter(n - slope * r, cell) for n, r in zip(pair.noisy, pair.reference)])
    noise = _fit_noise(slope * reference[:, clear], scatter[:, clear])
    variance = (noise.variance(slope * reference) / cell**2).astype(np.float32)
    weight = clear / (variance + np.square(MODEL_ERROR * slope * reference))
    uncertainty = _views(np.maximum(variance, scatter / cell**2), layout)
    uncertainty[0] /= layout.planes  # the brightness is their mean
    moved = np.zeros_like(clear)
    for _ in range(2):
        fit = _fit_slope(noisy, reference, weight * ~moved, layout)
        slope = fit.slope if fit.is_reliable else plain
        views = zip(_views(noisy, layout), _views(slope * reference, layout), uncertainty)
        moved = np.logical_or.reduce([moved_cells(*view, clear) for view in views])

    seen, expected = pair.noisy.mean(0), pair.reference.mean(0) * np.float32(slope)
    level = max(slope * float(reference.mean()), 1e-6)
    reference_snr, roughness = _fine_detail(pair, slope, level / slope)
    return Measurement(
        ratio=1 / slope,
        ratio_error=fit.error,
        colour_change=fit.colour_change,
        shift=measure_shift(seen, expected, ~pair.blown),
        moved=moved,
        cell=cell,
        flicker=_flicker(seen, expected, pair.blown, noise.scaled(1 / layout.planes), cell),
        noise=noise,
        level=level,
        reference_snr=reference_snr,
        roughness=roughness,
    )


def _views(cells: np.ndarray, layout: Layout) -> np.ndarray:
    """Brightness, in which a change shows best, and red and blue, for a change of colour alone."""
    return np.stack([cells.mean(0), cells[layout.red], cells[layout.blue]])


@dataclass(frozen=True)
class _Slope:
    slope: float
    error: float  # relative
    colour_change: float

    @property
    def is_reliable(self) -> bool:
        return self.error < MAX_RATIO_ERROR


def _fit_slope(noisy: np.ndarray, reference: np.ndarray, weight: np.ndarray, layout: Layout) -> _Slope:
    """Regress one frame's cells on the other's, blind to black errors, shading, rows and columns."""
    weight = (weight / max(float(weight.max()), 1e-30)).astype(np.float32)

    def contrast(planes: np.ndarray) -> np.ndarray:
        reach = max(planes.shape) / 32
        local = np.stack([blur(p * w, reach) / (blur(w, reach) + 1e-20) for p, w in zip(planes, weight)])
        detail = planes - local
        for axis in (1, 2):
            detail -= (detail * weight).sum(axis, keepdims=True) / (weight.sum(axis, keepdims=True) + 1e-20)
        return detail.astype(float)

    y, x = contrast(noisy), contrast(reference)
    # The reference's own noise would flatten the slope. Its neighbouring plane has the same scene
    # with other noise, so it serves as the instrument.
    probe = weight * x[list(layout.nearest_green)]
    power, agreement = (probe * x).sum((1, 2)), (probe * y).sum((1, 2))
    if power.sum() <= 0 or agreement.sum() <= 0:
        return _Slope(0.0, np.inf, 0.0)
    slope = float(agreement.sum() / power.sum())
    power = np.where(power == 0, 1e-30, power)
    slopes = agreement / power
    errors = np.sqrt(np.square(probe * (y - slopes[:, None, None] * x)).sum((1, 2))) / abs(power) / slope
    spread = float(np.max(slopes / slope - 4 * errors) - np.min(slopes / slope + 4 * errors))
    return _Slope(slope, float(np.linalg.norm(errors * power) / power.sum()), max(0.0, spread))


def _scatter(residual: np.ndarray, cell: int) -> np.ndarray:
    """The variance within each cell."""
    variance = shrink(residual * residual, cell, cell) - np.square(shrink(residual, cell, cell))
    return variance.clip(0) * cell**2 / (cell**2 - 1)


def _fit_noise(level: np.ndarray, variance: np.ndarray) -> Noise:
    """A line through the median variance at each level."""
    level, variance = level.ravel().clip(0), variance.ravel()
    if len(level) < 32:
        return Noise(1e-3, 1.0)
    bands = np.array_split(level.argsort(), 16)
    x, y = np.transpose([(np.median(level[band]), np.median(variance[band]) + 1 / 120) for band in bands])
    (gain, floor), *_ = np.linalg.lstsq(np.column_stack([x / y, 1 / y]), np.ones_like(y))
    gain = float(np.clip(gain, 1e-3, max(1e-3, y.max() / max(x.max(), 1e-6))))
    return Noise(gain, float(np.clip(floor, 0.25 * y.min(), y.max())) ** 0.5)


def _flicker(seen: np.ndarray, expected: np.ndarray, blown: np.ndarray, noise: Noise, cell: int) -> float:
    """`noise` is that of `seen`, the mean of the planes."""
    rows = max(1, len(seen) // 256)
    seen, expected, blown = (shrink(picture, rows, cell) for picture in (seen, expected, blown))
    weight = (blown == 0) / (noise.variance(expected) / (rows * cell) + np.square(MODEL_ERROR * expected))
    return flicker_depth((seen - expected) * (blown == 0), expected, weight)


def _fine_detail(pair: LoadedPair, slope: float, reference_level: float) -> tuple[float, float]:
    """The reference's signal-to-noise ratio, and its roughness against the noisy frame's.

    Fine detail that the noisy frame has too is texture; the rest is the reference's noise.
    """
    kernel = np.outer([1, -2, 1], [1, -2, 1]).astype(np.float32) / 6
    usable = cv2.dilate(pair.blown.astype(np.uint8), np.ones((3, 3))) == 0
    noisy, reference = (
        cv2.filter2D(planes[pair.frame.layout.green], -1, kernel)[usable]
        for planes in (pair.noisy, pair.reference)
    )
    if not reference.any() or not noisy.any():
        return np.inf, 0.0
    power = float(np.square(reference).mean())
    texture = float((noisy * reference).mean()) / power / slope
    doubt = float(noisy.std()) / (power * len(noisy)) ** 0.5 / slope
    variance = power * (1 - texture - 2 * doubt)
    if variance > 0:
        variance = min(variance, float(estimate_noise(pair.reference).variance(reference_level)))
    roughness = slope * robust_deviation(reference[::7]) / (robust_deviation(noisy[::7]) + 1e-9)
    return reference_level / variance**0.5 if variance > 0 else np.inf, roughness
