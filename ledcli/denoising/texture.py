"""Telling fine texture from noise, with the network as the judge.

In a sharp photo of grass or gravel even the flattest blocks hold detail, and the statistical
estimate reads it as noise. The network knows better: it removes far less than it was told is there.
So the estimate is lowered until it agrees with what the network removes from a sample of the photo.
"""

import numpy as np

from ledcli.model.domain import Stabilized
from ledcli.model.inference import Runner
from ledcli.sensor.grids import blur, sample_blocks
from ledcli.sensor.noise import Noise

TILE, TILES = 32, 16
MAX_CANDIDATES = 1500
ROUNDS = 5
DETAIL_OUTWEIGHS = 8.0  # at this many noise deviations, half of a change is held back
AGREEMENT = 0.4  # where the estimate is right, more than this share of it is removed
MARGIN = 1.5  # amid texture, the network leaves some of the true noise too


def discount_texture(planes: np.ndarray, span: float, noise: Noise, judge: Runner) -> Noise:
    """`noise`, lowered if most of it turns out to be detail."""
    tiles = _flattest_tiles(planes, span, noise)
    if not tiles.size:
        return noise
    strip = np.concatenate(tiles, axis=2)
    for _ in range(ROUNDS):
        clean = judge(strip, Stabilized(noise.gain, noise.sigma))
        removed = np.square(strip - clean) / noise.variance(clean)
        inner = removed.reshape(4, TILE, -1, TILE)[:, 4:-4, :, 4:-4]
        share = float(np.quantile(inner.mean((0, 1, 3)), 0.75))
        if share > AGREEMENT:
            break
        noise = noise.scaled(max(share * MARGIN, 1e-3))
    return noise


def protect_texture(planes: np.ndarray, clean: np.ndarray, noise: Noise) -> None:
    """In a photo that is all texture, hold back the changes in `clean` where detail far outweighs noise."""
    for plane, result in zip(planes, clean):
        detail = blur(np.square(result - blur(result, 1)), 1.5)
        result += (plane - result) * detail / (detail + DETAIL_OUTWEIGHS**2 * noise.variance(result))


def _flattest_tiles(planes: np.ndarray, span: float, noise: Noise) -> np.ndarray:
    """(N, 4, TILE, TILE): the flattest unclipped tile in each of several bands of brightness."""
    tiles = sample_blocks(planes, TILE, MAX_CANDIDATES)
    steps = np.diff(tiles[:, 1], axis=2)
    usable = (tiles.max((1, 2, 3)) < 0.9 * span) & ((steps == 0).mean((1, 2)) < 0.9)
    tiles, level = tiles[usable], tiles[usable, 1].mean((1, 2))
    roughness = np.square(steps[usable]).mean((1, 2)) / noise.variance(level)
    bands = np.array_split(level.argsort(), np.clip(len(tiles) // 4, 1, TILES))
    return tiles[[band[roughness[band].argmin()] for band in bands if len(band)]]
