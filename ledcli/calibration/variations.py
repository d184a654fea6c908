"""More photos than the pairs hold: the same tiles, as other exposures and other bodies would give them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from ledcli.calibration.tiles import Tile
from ledcli.model.checkpoint import DomainName
from ledcli.model.domain import Linear, Stabilized
from ledcli.sensor.hot import repair_hot_pixels
from ledcli.training.losses import Batch
from ledcli.training.randomness import BatchRandom
from ledcli.training.synthesis import shot_noise

BRIGHTEST = 0.8  # the highlights of a well-exposed photo, as a share of white


@dataclass(frozen=True, eq=False)
class Sample:
    noisy: np.ndarray
    clean: np.ndarray
    tile: Tile
    brightening: float = 1.0


def as_shot(tile: Tile) -> Sample:
    """As the network would get it when denoising."""
    noisy = tile.corrected()
    repair_hot_pixels(noisy, tile.exposure.estimate)
    return Sample(noisy, tile.clean, tile)


def with_foreign_pattern(sample: Sample, rng: np.random.Generator) -> Sample:
    """As another body, or an uncalibrated ISO, would give it: with a dark pattern that nobody removes."""
    pattern = sample.tile.noisy - sample.tile.corrected()
    return replace(sample, noisy=sample.noisy + rng.choice([-1, 1]).astype(np.float32) * pattern)


def brightened(sample: Sample, share: float, random: BatchRandom) -> Sample:
    """With more photons on top of the real noise: `share` of the stops up to a well-exposed photo."""
    exposure = sample.tile.exposure
    factor = max(1.0, BRIGHTEST * exposure.span / exposure.highlights) ** share
    light = torch.from_numpy(np.nan_to_num(sample.clean).clip(0) * np.float32(factor - 1))
    extra = light + shot_noise(light, exposure.gain, random)
    noisy, clean = (
        np.minimum(x, exposure.span) for x in (sample.noisy + extra.numpy(), sample.clean + light.numpy())
    )
    return Sample(noisy, clean, sample.tile, factor)


def to_batch(samples: Sequence[Sample], domain: DomainName) -> Batch:
    def column(values: Sequence[float]) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.float32).view(-1, 1, 1, 1)

    noisy, clean = (
        torch.from_numpy(np.stack(x)).float() for x in zip(*((s.noisy, s.clean) for s in samples))
    )
    exposures = [sample.tile.exposure for sample in samples]
    highlights = column([e.highlights * sample.brightening for e, sample in zip(exposures, samples)])
    if domain == "linear":
        scales = [max(1, e.ratio / sample.brightening) / e.span for e, sample in zip(exposures, samples)]
        return Batch(noisy, clean, Linear(column(scales)), highlights=highlights)
    gains, sigmas = zip(*((e.estimate.gain, e.estimate.sigma) for e in exposures))
    return Batch(noisy, clean, Stabilized(column(gains), column(sigmas)), highlights=highlights)
