"""How a camera spreads the shot noise of one pixel over its neighbours, as its own noise reduction does.

Photons arrive independently. So whatever filter made their noise alike has blurred the picture as much.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from ledcli.raw.layout import RGGB
from ledcli.sensor.grids import sample_blocks
from ledcli.sensor.neighbours import ADJACENT
from ledcli.sensor.noise import Noise

BLOCK, REACH = 32, 4  # pixels of the mosaic
CERTAIN, LEAST = 5.0, 0.03  # standard errors, and the correlation, from which a neighbour counts
MIN_BLOCKS = 64


@dataclass(frozen=True, eq=False)
class ShotShape:
    kernel: np.ndarray | None = None  # on a plane, keeping the variance; None where pixels are independent

    def colour(self, white: np.ndarray) -> np.ndarray:
        """Planes of independent noise, as this camera would record them."""
        return white if self.kernel is None else _filtered(white, self.kernel)

    def blur(self, light: np.ndarray) -> np.ndarray:
        """Planes of light, as this camera would record them."""
        return light if self.kernel is None else _filtered(light, self.kernel / self.kernel.sum())


def _filtered(planes: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    return np.stack([cv2.filter2D(plane, -1, kernel) for plane in planes])


def measure_shot_shape(samples: Iterable[tuple[np.ndarray, np.ndarray, Noise]]) -> ShotShape:
    """From planes of residuals, their light and their noise: the covariance that grows with the light.

    Banding and interference are as strong in the dark as in the light, so they are not part of it.
    """
    shares, covariances = [], []
    for residual, light, noise in samples:
        blocks, lights = (sample_blocks(RGGB.unpack(x)[None], BLOCK, 256)[:, 0] for x in (residual, light))
        known = ~np.isnan(blocks).any((1, 2))
        blocks, level = blocks[known], lights[known].mean((1, 2)).clip(0)
        spectra = np.abs(np.fft.rfft2(blocks)) ** 2 / BLOCK**2
        lags = np.arange(-REACH, REACH + 1)
        around = np.fft.irfft2(spectra)[:, lags][:, :, lags] / np.outer(*[1 - abs(lags) / BLOCK] * 2)
        covariances.append(around.reshape(-1, len(lags) ** 2) / noise.variance(level)[:, None])
        shares.append(noise.gain * level / noise.variance(level))
    if sum(map(len, shares)) < MIN_BLOCKS:
        return ShotShape()
    share, covariance = np.concatenate(shares), np.concatenate(covariances)
    fit = np.linalg.pinv(np.column_stack([share, 1 - share]))
    parts = fit @ covariance
    error = np.sqrt(fit[0] ** 2 @ (covariance - np.column_stack([share, 1 - share]) @ parts) ** 2)
    own, side = parts[0, parts.shape[1] // 2], 2 * REACH + 1
    counted = np.abs(parts[0]) > np.maximum(CERTAIN * error, LEAST * own)
    correlation = np.where(counted, parts[0], 0).reshape(side, side) / max(own, 1e-9)
    # A filter keeps to one colour. A reference that is a little off leaves a residual that all colours share.
    alike, other = (
        np.mean([correlation[REACH + y, REACH + x] for y, x in to])
        for to in (RGGB.period * np.array(ADJACENT), ADJACENT)
    )
    if alike <= 3 * abs(other):
        return ShotShape()
    return ShotShape(_root(correlation[:: RGGB.period, :: RGGB.period]))


def _root(correlation: np.ndarray) -> np.ndarray:
    """The kernel that gives white noise this correlation."""
    spectrum = np.abs(np.fft.fft2(correlation, (BLOCK, BLOCK)))
    kernel = np.roll(np.fft.ifft2(np.sqrt(spectrum)).real, len(correlation) // 2, (0, 1))[
        : len(correlation), : len(correlation)
    ]
    return (kernel / np.linalg.norm(kernel)).astype(np.float32)
