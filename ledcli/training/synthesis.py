"""The parts of sensor noise (paper, equations 2 and 3), in counts, for planes of `shape`."""

import torch
from torch import Tensor

from ledcli.model.domain import Scalar
from ledcli.raw.layout import RGGB
from ledcli.training.planes import pick_channels
from ledcli.training.randomness import BatchRandom

Shape = tuple[int, ...]


def shot_noise(signal: Tensor, gain: Scalar, random: BatchRandom) -> Tensor:
    """Photons arrive one by one, and each is worth `gain` counts."""
    signal = signal.clamp(min=0)
    return torch.poisson(signal / gain, random.generator) * gain - signal


def read_noise(shape: Shape, scale: Scalar, tukey: Scalar | None, random: BatchRandom) -> Tensor:
    """Tukey-lambda noise, whose quantile function `scale` multiplies; Gaussian without a lambda."""
    if tukey is None:
        return random.normal(shape) * scale
    shape_parameter = tukey + torch.zeros((), device=random.device)
    shape_parameter = torch.where(shape_parameter.abs() < 1e-2, 1e-2, shape_parameter)
    q = random.uniform(shape=shape).clamp(1e-6, 1 - 1e-6)
    return (q**shape_parameter - (1 - q) ** shape_parameter) / shape_parameter * scale


def row_noise(shape: Shape, deviation: Scalar, random: BatchRandom) -> Tensor:
    """One value for each row of the mosaic."""
    return pick_channels(random.normal((RGGB.period, shape[1], 1)), RGGB.plane_rows) * deviation


def column_noise(shape: Shape, deviation: Scalar, random: BatchRandom) -> Tensor:
    """One value for each column of the mosaic."""
    return pick_channels(random.normal((RGGB.period, 1, shape[2])), RGGB.plane_columns) * deviation


def hot_pixels(shape: Shape, density: Scalar, sigma: Scalar, random: BatchRandom) -> Tensor:
    """Lone pixels, typically ten read-noise deviations too high."""
    return (random.uniform(shape=shape) < density) * sigma * (2.3 + 1.2 * random.normal(shape)).exp()


def quantize(counts: Tensor, step: Scalar = 1.0) -> Tensor:
    """Rounding, whose error is the paper's uniform quantisation noise."""
    return (counts / step).round() * step
