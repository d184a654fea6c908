"""Estimating a photo's random noise from the photo alone."""

from dataclasses import dataclass

import numpy as np

from ledcli.sensor.grids import sample_blocks

BLOCK = 8
MAX_BLOCKS = 12_000  # per plane

_INDEX = np.arange(BLOCK)
_COSINES = np.cos(np.pi * _INDEX[:, None] * (_INDEX + 0.5) / BLOCK)
_COSINES /= np.linalg.norm(_COSINES, axis=1, keepdims=True)
_DCT = _COSINES.astype(np.float32)
_ORDER = (_INDEX[:, None] + _INDEX).ravel()
_COARSE, _FINE = (_ORDER > 0) & (_ORDER < 7), _ORDER > 7

# What is left of a Gaussian's variance when this share of it is clipped from below.
_CLIPPED_SHARE = 0, 0.067, 0.159, 0.309, 0.5, 0.691
_VARIANCE_LEFT = 1, 0.888, 0.751, 0.553, 0.341, 0.171


@dataclass(frozen=True)
class Noise:
    """variance = gain * level + sigma^2, all in counts above black."""

    gain: float
    sigma: float

    def variance(self, level: np.ndarray | float) -> np.ndarray:
        return self.gain * np.maximum(level, 0) + self.sigma**2

    def resembles(self, other: "Noise", level: float) -> bool:
        """Whether the two could be one ISO setting, judged at a level where both were measured."""
        return bool(abs(np.log(self.variance(level) / other.variance(level))) < 0.22)

    def scaled(self, factor: float) -> "Noise":
        """The noise whose variance is `factor` times this one's."""
        return Noise(self.gain * factor, self.sigma * factor**0.5)


NO_NOISE = Noise(gain=3e-4, sigma=12**-0.5)  # only the rounding to whole counts


def estimate_noise(planes: np.ndarray, span: float) -> Noise:
    """The noise of (4, H, W) counts above black, whose white is `span`. Always finite and positive."""
    blocks = sample_blocks(planes, BLOCK, MAX_BLOCKS).swapaxes(0, 1).reshape(4, -1, BLOCK * BLOCK)
    step = _quantisation_step(blocks, span)
    usable = _unclipped(blocks, span)
    if usable.sum() < 2 or _is_drawn(blocks, usable):
        return NO_NOISE
    least = NO_NOISE.scaled(step**2)
    noise = _fit_curve(*_flattest_by_level(blocks, usable, step))
    return Noise(max(noise.gain, least.gain), max(noise.sigma, 0.7 * noise.gain, least.sigma))


def _quantisation_step(blocks: np.ndarray, span: float) -> float:
    """More than one count where few bits are stored in many."""
    gaps = np.diff(np.unique(blocks[1, :: max(1, blocks.shape[1] // 500)]))
    return float(gaps.min()) if len(gaps) and 1 < gaps.min() < span / 250 else 1.0


def _unclipped(blocks: np.ndarray, span: float) -> np.ndarray:
    """(4, N): blocks that vary, and are not cut off at white or at a lower ceiling."""
    top = blocks.max(2)
    ceiling = top.max(1, initial=-np.inf)[:, None, None]
    on_ceiling = (blocks >= ceiling - 0.002 * np.abs(ceiling)).sum(2) > 3
    return (top < 0.9 * span) & ~on_ceiling & (top > blocks.min(2))


def _is_drawn(blocks: np.ndarray, usable: np.ndarray) -> bool:
    """Whether what varies is the edges of perfectly flat patches, as in a test chart."""
    sample = blocks[usable][:: max(1, int(usable.sum()) // 2000)]
    repeats = (sample[:, 1:] == sample[:, :-1]) & (sample[:, 1:] > max(10, blocks.min()))
    return bool(np.quantile(repeats.mean(1), 0.25) > 0.6)


def _flattest_by_level(
    blocks: np.ndarray, usable: np.ndarray, step: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Level, variance and weight of the flattest blocks in each band of brightness.

    Blocks are ranked by their coarse frequencies and measured by their fine ones, so that choosing
    flat blocks does not choose quiet noise.
    """
    # What piles up on the lowest value, beyond what lies on the next one, was clipped at black.
    above_floor = blocks - blocks.min((1, 2), keepdims=True)
    on_floor = (above_floor == 0).mean(2) - ((above_floor > 0) & (above_floor < 1.5 * step)).mean(2)
    blocks = blocks[usable]
    # Block by block: one large product would wake threads that then spin on the network's cores.
    power = np.square(_DCT @ blocks.reshape(-1, BLOCK, BLOCK) @ _DCT.T.copy()).reshape(blocks.shape)
    left = np.interp(on_floor[usable], _CLIPPED_SHARE, _VARIANCE_LEFT)
    texture, variance = power[:, _COARSE].mean(1) / left, power[:, _FINE].mean(1) / left + 1e-6
    level = blocks.mean(1).clip(0)
    bands = (3 * np.arcsinh(level / np.median(variance) ** 0.5)).astype(int)
    sizes = np.bincount(bands)
    rows = []
    for band in np.flatnonzero(sizes >= np.clip(len(blocks) // 16, 1, min(32, sizes.max()))):
        members = np.flatnonzero(bands == band)
        flat = members[texture[members].argsort()[: max(8, len(members) // 10)]]
        rows.append((level[flat].mean(), variance[flat].mean(), len(members) ** 0.5))
    levels, variances, weights = np.transpose(rows)
    return levels, variances, weights


def _fit_curve(level: np.ndarray, variance: np.ndarray, weight: np.ndarray) -> Noise:
    """Try every knee sigma^2/gain with every band as the anchor.

    Texture only adds variance, so a curve above a band costs more than a curve below it.
    """
    knees = np.average(variance**0.5, weights=weight**2) * np.logspace(-2.5, 1.7, 64)[:, None]
    log_gains = np.log(variance / (level + knees))
    miss = log_gains[:, :, None] - log_gains[:, None, :]
    cost = (np.maximum(2 * miss, -miss) * weight).sum(2)
    knee, anchor = np.unravel_index(cost.argmin(), cost.shape)
    gain = float(np.exp(log_gains[knee, anchor]))
    return Noise(gain, float(gain * knees[knee, 0]) ** 0.5)
