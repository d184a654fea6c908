"""How much of a small block's variation is noise, as judged by a tiny trained network.

Texture is shared between neighbouring colours and blurred by the lens, and noise is neither. So the
network sees the spectrum of the block's mosaic, with its planes scaled alike. Its inputs do not
depend on the unit of the counts. pretraining/noise_estimator.py trains it.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ledcli.raw.layout import RGGB, Layout
from ledcli.sensor.grids import sample_blocks

BLOCK = 8  # side in the planes
LAYERS = 3

_SIDE = RGGB.period * BLOCK
_COSINES = np.cos(np.pi * np.arange(_SIDE)[:, None] * (np.arange(_SIDE) + 0.5) / _SIDE)
_DCT = (_COSINES / np.linalg.norm(_COSINES, axis=1, keepdims=True)).astype(np.float32)
# Bands are narrow at both ends, where the scene's brightness and its colour lie.
_IN_BAND = np.eye(6)[np.digitize(np.arange(_SIDE), (2, 5, 8, 11, 14))]
_BAND_MEANS = (_IN_BAND / _IN_BAND.sum(0)).astype(np.float32)


class Blocks(NamedTuple):
    level: np.ndarray  # (N, planes): mean counts
    variance: np.ndarray  # (N, planes): of noise and scene together
    features: np.ndarray  # (N, features)


def blocks_of(planes: np.ndarray, layout: Layout, most: int) -> Blocks:
    """Up to `most` blocks of a frame's own planes."""
    colours = sample_blocks(layout.colour_planes(planes.shape), BLOCK, most) if layout.repeat > 1 else None
    return describe_blocks(sample_blocks(planes, BLOCK, most), colours)


def describe_blocks(blocks: np.ndarray, colours: np.ndarray | None = None) -> Blocks:
    """For (N, planes, BLOCK, BLOCK) counts, with each pixel's colour unless each plane has one.

    Sorting other layouts by colour would move pixels, and so turn texture into something like noise.
    """
    count, pixels = len(blocks), blocks.reshape(*blocks.shape[:2], BLOCK * BLOCK)
    level, variance = (pixels.mean(2), pixels.var(2)) if colours is None else _by_colour(blocks, colours)
    deviation = np.sqrt(variance) + 1e-6

    def at_pixels(values: np.ndarray) -> np.ndarray:
        if colours is None:
            return values[..., None, None]
        return values[:, [RGGB.red, RGGB.green, RGGB.blue]][np.arange(count)[:, None, None, None], colours]

    alike = (blocks - at_pixels(level)) / at_pixels(deviation)
    mosaics = RGGB.unpack(alike.swapaxes(0, 1).reshape(RGGB.planes, -1, BLOCK)).reshape(count, _SIDE, _SIDE)
    # Block by block: one large product would wake threads that then spin on the network's cores.
    spectrum = _BAND_MEANS.T @ np.square(_DCT @ mosaics @ _DCT.T.copy()) @ _BAND_MEANS
    fine = np.abs(np.diff(np.diff(alike, axis=2), axis=3)).reshape(*blocks.shape[:2], (BLOCK - 1) ** 2)
    features = [
        np.log(spectrum.reshape(count, _BAND_MEANS.shape[1] ** 2) + 1e-5),
        np.log(deviation) - np.log(deviation).mean(1, keepdims=True),
        np.arcsinh(level / deviation) - 2,
        # Together these tell an edge or a hot pixel from grain that is everywhere.
        np.log(np.square(fine).mean(2) + 1e-5),
        4 * np.log(np.sqrt(fine).mean(2) + 1e-2),
        # Ties at either end mean clipping or coarse steps.
        np.log((pixels == pixels.min(2, keepdims=True)).sum(2, dtype=np.float32)),
        np.log((pixels == pixels.max(2, keepdims=True)).sum(2, dtype=np.float32)),
    ]
    return Blocks(level, variance, np.concatenate(features, 1))


def _by_colour(blocks: np.ndarray, colours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the variance of R, G, G and B. That of a blown colour is exactly 0."""
    pixels, codes = (array.reshape(len(blocks), -1) for array in (blocks, colours))
    levels, variances = [], []
    for own in (codes == colour for colour in range(3)):
        first = np.take_along_axis(pixels, own.argmax(1)[:, None], 1)
        change, count = (pixels - first) * own, own.sum(1, dtype=np.float32)
        mean = change.sum(1) / count
        levels.append(first[:, 0] + mean)
        variances.append((np.square(change).sum(1) / count - mean**2).clip(0))
    return np.transpose(levels)[:, RGGB.colours], np.transpose(variances)[:, RGGB.colours]


def judge_blocks(features: Any, weights: Mapping[str, Any]) -> tuple[Any, Any]:
    """For each plane, the logarithms of the noise's share of the variance and of the trust to put in that.

    Takes numpy arrays, or torch tensors when it is being trained.
    """
    x = features
    for layer in range(LAYERS):
        x = (x.clip(0) if layer else x) @ weights[f"{layer}.weight"] + weights[f"{layer}.bias"]
    return x[..., : RGGB.planes], x[..., RGGB.planes :]
