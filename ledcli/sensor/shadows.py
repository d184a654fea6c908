"""Finishing the deepest shadows."""

import numpy as np

from ledcli.sensor.grids import blur
from ledcli.sensor.noise import Noise

DEEP = 0.3  # read-noise deviations above black


def calm_shadows(clean: np.ndarray, noise: Noise) -> None:
    """Soften denoised planes where the light is far below the read noise.

    No pixel-sized detail can be known there, so what the network leaves of it is speckle.
    """
    limit = np.float32(DEEP * noise.sigma)
    for plane in clean:
        if (deep := plane < limit).any():
            sharp, soft = plane[deep], blur(plane, 1)[deep]
            plane[deep] = sharp + (1 - np.maximum(sharp, soft) / limit).clip(0, 1) * (soft - sharp)
