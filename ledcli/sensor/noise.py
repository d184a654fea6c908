"""Estimating a photo's random noise from the photo alone."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from safetensors.numpy import load_file

from ledcli.files import shipped
from ledcli.raw.layout import RGGB, Layout
from ledcli.sensor.block_noise import BLOCK, blocks_of, describe_blocks, judge_blocks
from ledcli.sensor.grids import sample_blocks

MIN_BLOCKS, MAX_BLOCKS = 16, 6000
UNKNOWN_GAIN = 1e-3
BANDS_PER_OCTAVE = 2
FIT_SCATTER = 0.04  # of the logarithm of a band's variance, about the true curve
READ_ELECTRONS = 3.0  # sigma over gain; the prior is log-normal about this, with a deviation of 1


@dataclass(frozen=True)
class Noise:
    """variance = gain * level + sigma^2, all in counts above black."""

    gain: float
    sigma: float

    def variance(self, level: np.ndarray | float) -> np.ndarray:
        return self.gain * np.maximum(level, 0) + self.sigma**2

    @property
    def knows_gain(self) -> bool:
        """It does not if it was measured without light."""
        return self.gain > UNKNOWN_GAIN

    def distance(self, other: Noise, level: float) -> float:
        """The logarithm of the variances' quotient, at `level` if both can tell it and else at black."""
        level = level if self.knows_gain and other.knows_gain else 0
        return float(abs(np.log(self.variance(level) / other.variance(level))))

    def resembles(self, other: Noise, level: float) -> bool:
        """Whether the two could be one ISO setting, judged at a level where both were measured."""
        return self.distance(other, level) < 0.22

    def scaled(self, factor: float) -> Noise:
        """The noise whose variance is `factor` times this one's."""
        return Noise(self.gain * factor, self.sigma * factor**0.5)


NO_NOISE = Noise(gain=3e-4, sigma=12**-0.5)  # only the rounding to whole counts


def estimate_noise(planes: np.ndarray, layout: Layout = RGGB, electrons: float = READ_ELECTRONS) -> Noise:
    """The noise of planes of counts above black. Always finite and positive.

    `electrons` is the noise to expect at level 0, where the photo does not show it.
    """
    blocks = _varying(sample_blocks(layout.as_bayer(planes), BLOCK, MAX_BLOCKS))
    if not len(blocks) or _is_drawn(blocks):
        return NO_NOISE
    own = blocks_of(planes, layout, MAX_BLOCKS) if layout.repeat > 1 else None
    if own and _are_enough(live := own.variance.min(1) > 0):
        (level, variance, features), weights = (part[live] for part in own), _weights("noise-xtrans")
    else:
        (level, variance, features), weights = describe_blocks(blocks), _weights("noise")
    # Block by block: one large product would wake threads that then spin on the network's cores.
    share, trust = (part[:, 0] for part in judge_blocks(features[:, None], weights))
    noise = _fit_curve(
        level.clip(0).ravel(), (np.log(variance + 1e-12) + share).ravel(), trust.ravel(), electrons
    )
    return Noise(max(noise.gain, NO_NOISE.gain), max(noise.sigma, 0.7 * noise.gain, NO_NOISE.sigma))


def _varying(blocks: np.ndarray) -> np.ndarray:
    """The blocks in which no plane is blown or masked.

    Under coloured light there may be too few. Then a live plane, turned over, stands in for each flat one.
    """
    varies = (blocks != blocks[..., :1, :1]).any((2, 3))
    if _are_enough(varies.all(1)):
        return blocks[varies.all(1)]
    live = blocks[np.arange(len(blocks)), varies.argmax(1)]
    for plane in range(blocks.shape[1]):
        blocks[~varies[:, plane], plane] = np.rot90(live, plane, (1, 2)).swapaxes(1, 2)[~varies[:, plane]]
    return blocks[varies.any(1)]


def _are_enough(chosen: np.ndarray) -> bool:
    return bool(chosen.sum() >= min(MIN_BLOCKS, len(chosen) / 2))


def _is_drawn(blocks: np.ndarray) -> bool:
    """Whether most neighbours are equal although the blocks span many steps. No noise does that."""
    some = blocks[:: max(1, len(blocks) // 200)]
    repeats = (some[..., 1:] == some[..., :-1]).mean((1, 2, 3))
    steps = np.ptp(some, axis=(2, 3)).mean(1) / np.diff(np.unique(some)).min()
    return bool(np.quantile(repeats, 0.25) > 0.6 and np.median(steps) > 8)


@cache
def _weights(name: str) -> dict[str, np.ndarray]:
    return load_file(shipped(f"{name}.safetensors"))


def _fit_curve(level: np.ndarray, log_variance: np.ndarray, trust: np.ndarray, electrons: float) -> Noise:
    """A weighted fit of gain * (level + knee), averaged over the knees by their likelihood.

    Nothing is chosen or thresholded, so the result moves smoothly with the picture.
    """
    weight = np.exp(trust.astype(float) - trust.max())
    deviation = np.exp(np.average(log_variance, weights=weight) / 2)
    bands = (BANDS_PER_OCTAVE * np.log2(1 + level / deviation)).astype(int)
    total = np.bincount(bands, weight) + 1e-300
    level, log_variance = (np.bincount(bands, weight * values) / total for values in (level, log_variance))
    weight = np.sqrt(total) / np.sqrt(total).sum()  # the blocks of one band err together
    knees = deviation * np.logspace(-3, 3, 200)
    log_gains = log_variance - np.log(level + knees[:, None])
    log_gain = (log_gains * weight).sum(1)
    misfit = (np.square(log_gains - log_gain[:, None]) * weight).sum(1)
    log_electrons = (np.log(knees) - log_gain) / 2
    cost = misfit / (FIT_SCATTER**2 + misfit.min() / 4) + np.square(log_electrons - np.log(electrons))
    knee = np.exp(np.average(np.log(knees), weights=np.exp((cost.min() - cost) / 2)))
    gain = np.exp(np.interp(knee, knees, log_gain))
    return Noise(float(gain), float(gain * knee) ** 0.5)
