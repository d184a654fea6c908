"""Dead-leaves pictures (Matheron 1968): the edges of photos at every scale, in any colours, without end."""

from functools import cache

import cv2
import numpy as np

SIDE, LEAVES, SUPERSAMPLING = 512, 2500, 2
RADII = 3, 100


@cache
def draw_leaves(seed: int) -> np.ndarray:
    """8-bit RGB. Small leaves are as common as it takes to cover as much as large ones."""
    rng, side = np.random.default_rng(seed), SUPERSAMPLING * SIDE
    picture = np.full((side, side, 3), 100, np.uint8)
    for radius in SUPERSAMPLING / rng.uniform(1 / RADII[1], 1 / RADII[0], LEAVES):
        colour = 255 * rng.uniform(0.1, 1) * (1 - rng.random() ** 0.5 * rng.random(3))
        axes = int(radius * rng.uniform(1, 3)), int(radius * rng.uniform(0.1, 1))
        centre = rng.integers(side, size=2).tolist()
        cv2.ellipse(picture, centre, axes, rng.uniform(0, 180), 0, 360, colour.tolist(), cv2.FILLED)
    return cv2.GaussianBlur(picture, (0, 0), SUPERSAMPLING * rng.uniform(0.5, 1))[
        ::SUPERSAMPLING, ::SUPERSAMPLING
    ]
