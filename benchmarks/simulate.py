"""Write a simulated shoot of any size, from the demo's photos.

python benchmarks/simulate.py FOLDER MEGAPIXELS PAIRS
"""

import sys
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from ledcli.demo import shoot_pairs
from ledcli.simulator import SimulatedCamera
from ledcli.training.randomness import BatchRandom
from ledcli.training.scenes import BUNDLED_PHOTOS, read_photo

SETTINGS = list(product((100, 200, 300), (400, 3200)))


def collage(megapixels: float, seed: int) -> np.ndarray:
    """A 3:2 scene, different for each seed, with detail down to the pixels at any size."""
    rng = np.random.default_rng(seed)
    photos = [read_photo(path) for path in sorted(BUNDLED_PHOTOS.glob("*.jpg"))]
    height = round((megapixels * 1e6 / 1.5) ** 0.5 / 2) * 2
    width, side = round(height * 0.75) * 2, min(512, height // 3)
    scene = np.empty((height + side, width + side, 3), np.uint8)
    for top, left in product(range(0, height, side), range(0, width, side)):
        size = rng.integers(max(side, 200), 513)
        y, x = rng.integers(513 - size), rng.integers(769 - size)
        part = cv2.resize(photos[rng.integers(len(photos))][y : y + size, x : x + size], (side, side))
        scene[top : top + side, left : left + side] = np.rot90(part, rng.integers(4))
    return scene[:height, :width]


if __name__ == "__main__":
    folder, megapixels, pairs = Path(sys.argv[1]), float(sys.argv[2]), int(sys.argv[3])
    scenes = (collage(megapixels, seed) for seed in range(pairs))
    shoot_pairs(folder, SimulatedCamera(), scenes, SETTINGS * pairs, BatchRandom((0,)))
