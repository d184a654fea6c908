"""What real sensors and their files have, and the paper's noise model lacks."""

from functools import reduce

import torch
import torch.nn.functional as F
from torch import Tensor

from ledcli.pretraining.cameras import SIMULATED_SPAN
from ledcli.raw import sony
from ledcli.raw.layout import RGGB, Layout
from ledcli.training import synthesis
from ledcli.training.planes import EACH_SAMPLE, by_colour, grey_to_planes
from ledcli.training.randomness import BatchRandom


def alter_grain(grain: Tensor, clean: Tensor, random: BatchRandom) -> Tensor:
    """Pixels of unequal sensitivity, in-camera smoothing, and in-camera vignetting correction."""
    grain = grain + random.chance(0.5) * random.uniform(0, 0.008) * clean * random.normal(clean.shape[1:])
    for chosen, theirs in random.some(0.1):
        smoothed = F.avg_pool2d(grain[chosen], 3, 1, 1, count_include_pad=False)
        grain[chosen] = torch.lerp(grain[chosen], smoothed, theirs.uniform(0, 0.7))
    return grain * (random.chance(0.1) * random.uniform(0, 0.3) * random.smooth(2, clean.shape[2:])).exp()


def pattern_noise(shape: synthesis.Shape, rows: Tensor, sigma: Tensor, random: BatchRandom) -> Tensor:
    """Rows of other strengths that may differ by plane, columns, and interference in the readout."""
    by_plane = random.normal((*shape[:2], 1)) * rows.std(EACH_SAMPLE, keepdim=True)
    rows = torch.lerp(rows, by_plane, random.chance(0.3) * random.uniform())
    rows = rows * (0.6 * random.normal()).exp() * random.chance(0.85)
    column_deviation = sigma * random.chance(0.3) * random.log_uniform(0.02, 0.25)
    pattern = rows + synthesis.column_noise(shape, column_deviation, random)
    for chosen, theirs in random.some(0.08):
        pattern[chosen] += sigma[chosen] * theirs.log_uniform(0.1, 0.7) * _interference(shape, theirs)
    return pattern


def with_defects(noisy: Tensor, sigma: Tensor, random: BatchRandom) -> Tensor:
    """Hot pixels, and dead ones that read black or zero."""
    shape = noisy.shape[1:]
    noisy = noisy + synthesis.hot_pixels(
        shape, random.chance(0.4) * random.log_uniform(1e-5, 2e-3), sigma, random
    )
    for chosen, theirs in random.some(0.06):
        dead = theirs.uniform(shape=shape) < theirs.log_uniform(1e-4, 1e-2)
        noisy[chosen] = torch.where(dead, -theirs.chance(0.5) * theirs.log_uniform(16, 1024), noisy[chosen])
    return noisy


def process_in_camera(
    noisy: Tensor, clean: Tensor, sigma: Tensor, layout: Layout, random: BatchRandom
) -> tuple[Tensor, Tensor]:
    """Clipping at or just below black, and white balance applied to the RAW data."""
    lowest = torch.where(random.chance(0.1) > 0, -sigma * random.uniform(-1, 2).clamp(min=0), -SIMULATED_SPAN)
    red, blue = (1 + random.chance(0.1, (1,)) * random.uniform(0, 0.8, (2,))).split(1, 1)
    balance = by_colour(torch.cat([red, torch.ones_like(red), blue], 1), layout, noisy.shape)
    return torch.maximum(noisy, lowest) * balance, clean * balance


def compress_lossily(counts: Tensor, start: int = 0) -> Tensor:
    """As a lossy ARW holds them, with the runs starting at column `start`."""
    codes = reduce(torch.minimum, (code + (counts - level) / step for code, level, step in sony.CURVE))
    runs = codes.round().roll(-start, 3).unflatten(3, (-1, sony.RUN))
    low, high = runs.amin(4, keepdim=True), runs.amax(4, keepdim=True)
    coarse = ((high - low + 1) / sony.LEVELS).log2().ceil().clamp(min=0).exp2()
    runs = torch.where(runs == high, high, low + ((runs - low) / coarse).round() * coarse)
    codes = runs.flatten(3).roll(start, 3)
    return reduce(torch.maximum, (level + (codes - code) * step for code, level, step in sony.CURVE))


def _interference(shape: synthesis.Shape, random: BatchRandom) -> Tensor:
    """A narrow band of frequencies along the rows, in step from one row to the next or not."""
    across = random.chance(0.6) * random.log_uniform(0.005, 0.5)
    centre = torch.cat([random.uniform(-0.5, 0.5), across], 1)
    width = torch.cat(
        [random.log_uniform(1e-4, 2e-2) + random.chance(0.5), random.log_uniform(5e-4, 3e-2)], 1
    )
    return grey_to_planes(random.band(RGGB.mosaic_shape(shape), centre, width))
