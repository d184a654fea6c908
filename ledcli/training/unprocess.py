"""Turning display photos back into what a sensor might have seen."""

import torch
from torch import Tensor

from ledcli.raw.layout import Layout
from ledcli.training.planes import EACH_SAMPLE, rgb_to_planes
from ledcli.training.randomness import BatchRandom


def unprocess(srgb: Tensor, layout: Layout, random: BatchRandom) -> Tensor:
    """Planes with a mean of 1, under a random tone curve, colour response and light."""
    rgb = _mix_colours(_undo_tone_curve(_collage(srgb, random), random), random)
    warmth = random.uniform(-0.5, 0.5)
    response = torch.cat([(warmth - 0.65).exp(), torch.ones_like(warmth), (-warmth - 0.6).exp()], 1)
    rgb = rgb * response * (random.normal((3, 1, 1)) * (0.1 + 0.5 * random.chance(0.15))).exp()
    monochrome = random.chance(0.03) > 0
    planes = _relight(rgb_to_planes(torch.where(monochrome, rgb[:, 1:2], rgb), layout), random)
    return planes / planes.mean(EACH_SAMPLE, keepdim=True)


def _collage(srgb: Tensor, random: BatchRandom) -> Tensor:
    """Parts of one photo in front of another, so that few photos are not learnt by heart."""
    for chosen, theirs in random.some(0.15):
        front = (theirs.smooth(5, srgb.shape[2:]) * theirs.log_uniform(10, 300)).sigmoid()
        srgb[chosen] = torch.lerp(srgb[chosen], srgb[chosen].flip(0, 2), front)
    return srgb


def _undo_tone_curve(srgb: Tensor, random: BatchRandom) -> Tensor:
    flat = torch.lerp(srgb, 0.5 - torch.sin(torch.asin(1 - 2 * srgb) / 3), random.uniform(0, 0.8))
    linear = flat.clamp(min=1e-5) ** random.uniform(1.8, 2.7) + random.log_uniform(
        1e-4, 1e-2
    ) * random.chance(0.7)
    highlights = random.chance(0.3) * random.log_uniform(1, 40) * linear.mean(1, keepdim=True) ** 6
    return linear * (1 + highlights)


def _mix_colours(rgb: Tensor, random: BatchRandom) -> Tensor:
    """A sensor's colour filters overlap far more than a display's primaries."""
    r, g, b = torch.where(random.chance(0.25) > 0, rgb.flip(1), rgb).split(1, 1)
    leak = random.uniform(0.4, 1.4)
    red = r + leak * (random.uniform(0.2, 0.45) * (g - r) + random.uniform(0, 0.08) * (b - r))
    green = g + leak * (random.uniform(0.04, 0.15) * (r - g) + random.uniform(0.1, 0.25) * (b - g))
    blue = b + leak * (random.uniform(0, 0.06) * (r - b) + random.uniform(0.2, 0.4) * (g - b))
    return torch.cat([red, green, blue], 1)


def _relight(planes: Tensor, random: BatchRandom) -> Tensor:
    size = planes.shape[2:]
    gentle = random.uniform(0, 0.6) * random.smooth(3, size)
    shadows = (
        random.chance(0.2)
        * random.uniform(0, 2.5)
        * (random.smooth(4, size) * random.log_uniform(3, 60)).tanh()
    )
    return planes * (gentle + shadows).exp()
