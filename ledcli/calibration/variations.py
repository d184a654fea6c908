"""More photos than the pairs hold: the same tiles, as other exposures and other bodies would give them."""

from dataclasses import replace

import numpy as np
import torch

from ledcli.calibration.tiles import Tile
from ledcli.training.randomness import BatchRandom
from ledcli.training.synthesis import shot_noise

BRIGHTEST = 0.8  # the highlights of a well-exposed photo, as a share of white


def with_foreign_pattern(tile: Tile, rng: np.random.Generator) -> Tile:
    """As another body, or an uncalibrated ISO, would give it: with a dark pattern that nobody removes."""
    corrected = tile.corrected()
    noisy = corrected + rng.choice([-1, 1]).astype(np.float32) * (tile.noisy - corrected)
    return replace(tile, noisy=noisy, pattern=None)


def brightened(tile: Tile, share: float, random: BatchRandom) -> Tile:
    """With more photons on top of the real noise: `share` of the stops up to a well-exposed photo."""
    span = tile.pair.conditions.saturation.span
    factor = max(1.0, BRIGHTEST * span / tile.pair.highlights) ** share
    light = torch.from_numpy(np.nan_to_num(tile.clean).clip(0) * np.float32(factor - 1))
    extra = light + shot_noise(light, tile.pair.gain, random)
    noisy, clean = (np.minimum(x, span) for x in (tile.noisy + extra.numpy(), tile.clean + light.numpy()))
    return replace(tile, noisy=noisy, clean=clean, brightening=factor)
