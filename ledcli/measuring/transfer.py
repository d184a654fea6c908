"""The photon transfer curve of one photo: variance against level.

The estimate that denoising goes by errs low on purpose. Here the denoised photo tells each pixel's level
and where it is smooth, so the noise there can be measured directly.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from ledcli.denoising.denoiser import Denoiser
from ledcli.denoising.pipeline import Conditions, denoise_planes
from ledcli.raw.frame import Frame
from ledcli.sensor.grids import sample_blocks
from ledcli.sensor.noise import NO_NOISE, Noise

TILE, TILES, RIM = 96, 64, 3  # of the planes; as much of a large frame as is denoised
BANDS, SMOOTHEST = 40, 0.3  # bands of level, and the least share of each that is measured
SMOOTH = 0.1  # texture, over the noise's variance, that is always measured
OUTLIER = 5.7  # deviations
SCATTER = 0.02  # a band's least error
TEXTURE = 1.0  # beyond which that grows
PRIOR_ERRORS = np.array([0.3, 0.6])  # of the estimate's gain and of its variance at black

_FINEST = np.array([1, -2, 1], np.float32) / 6**0.5


@dataclass(frozen=True, eq=False)
class Curve:
    noise: Noise
    gain_error: float  # relative standard error, by these points alone
    levels: np.ndarray
    variances: np.ndarray


def measure_curve(frame: Frame, denoiser: Denoiser) -> Curve:
    planes = frame.planes()
    conditions = Conditions.of(frame, planes)
    side = frame.layout.in_step(min(TILE, *planes.shape[1:]))
    noisy = np.concatenate(list(sample_blocks(planes, side, TILES)), axis=2)
    network = denoiser.network(denoiser.choose(frame.shot), frame)
    clean = denoise_planes(noisy.copy(), conditions, network).planes
    points = _points(noisy, clean, conditions)
    if conditions.noise == NO_NOISE or len(points) < 3:
        return Curve(conditions.noise, np.inf, np.empty(0), np.empty(0))
    levels, variances, errors = points.T
    return Curve(*_fit(levels, variances, errors, conditions.noise), levels, variances)


def _points(noisy: np.ndarray, clean: np.ndarray, conditions: Conditions) -> np.ndarray:
    """Level, variance and that's relative error, for each band."""
    noise, side = conditions.noise, noisy.shape[1]
    detail = np.mean(
        [cv2.Laplacian(p, -1) ** 2 / noise.variance(p) for p in conditions.layout.as_bayer(clean)], 0
    )
    texture = np.broadcast_to(cv2.blur(detail, (9, 9)), clean.shape)
    # In texture the network leaves some noise, so what it removed is too weak, and the photo too strong.
    # For the best estimate of a signal, their product has just the power of the noise.
    layout = conditions.layout
    ground = layout.from_bayer(np.stack([cv2.blur(plane, (5, 5)) for plane in layout.as_bayer(clean)]))
    seen, removed = (
        [cv2.sepFilter2D(p, -1, _FINEST, _FINEST) for p in noisy - less] for less in (ground, clean)
    )
    power = np.multiply(seen, removed)
    level = np.stack([cv2.sepFilter2D(plane, -1, _FINEST**2, _FINEST**2) for plane in clean])
    rows, columns = ((np.arange(length) + RIM) % side >= 2 * RIM for length in clean.shape[1:])
    headroom = conditions.saturation.levels[:, None, None] - 4 * np.sqrt(noise.variance(level))
    usable = np.outer(rows, columns) & (level < headroom) & (power != 0)
    usable &= np.abs(power) < OUTLIER**2 * noise.variance(level)
    level, power, texture = level[usable], power[usable], texture[usable]
    points = []
    for band in np.array_split(np.argsort(level), min(BANDS, len(level) // 200)) if len(level) >= 200 else ():
        smooth = band[texture[band] <= max(SMOOTH, np.quantile(texture[band], SMOOTHEST))]
        error = np.hypot(SCATTER * np.hypot(1, texture[smooth].mean() / TEXTURE), (3 / len(smooth)) ** 0.5)
        points.append((level[smooth].mean(), power[smooth].mean(), error))
    return np.array([point for point in points if point[1] > 0], float)


def _fit(levels: np.ndarray, variances: np.ndarray, errors: np.ndarray, prior: Noise) -> tuple[Noise, float]:
    """A weighted line. Whatever the points leave open, as a dark frame does the gain, stays as estimated."""
    expected = np.array([prior.gain, prior.sigma**2])
    terms, fitted = np.stack([levels, np.ones_like(levels)], 1) * expected, variances
    for _ in range(2):  # a point that is low by chance must not weigh more for that
        design = terms / (fitted * errors)[:, None]
        seen = np.concatenate([variances / (fitted * errors), 1 / PRIOR_ERRORS])
        shares = np.linalg.lstsq(np.vstack([design, np.diag(1 / PRIOR_ERRORS)]), seen)[0].clip(0.1)
        fitted = np.maximum(terms @ shares, variances / 2)
    gain, variance = shares * expected
    error = np.linalg.inv(design.T @ design + 1e-6 * np.eye(2))[0, 0] ** 0.5 / shares[0]
    return Noise(float(gain), float(variance**0.5)), float(error)
