"""Turning display photos back into what a sensor might have seen."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ledcli.training.randomness import BatchRandom


def mosaic(rgb: Tensor) -> Tensor:
    """(N, 3, 2H, 2W) to RGGB planes (N, 4, H, W)."""
    return torch.stack(
        [rgb[:, 0, ::2, ::2], rgb[:, 1, ::2, 1::2], rgb[:, 1, 1::2, ::2], rgb[:, 2, 1::2, 1::2]], 1
    )


def unprocess(srgb: Tensor, random: BatchRandom) -> Tensor:
    """Planes with a mean of 1, under a random tone curve, colour response and light."""
    rgb = _add_stars(_mix_colours(_undo_tone_curve(srgb, random), random), random)
    warmth = random.uniform(-0.5, 0.5)
    response = torch.cat([(warmth - 0.65).exp(), torch.ones_like(warmth), (-warmth - 0.6).exp()], 1)
    rgb = rgb * response * (random.normal((3, 1, 1)) * (0.1 + 0.5 * random.chance(0.15))).exp()
    monochrome = random.chance(0.03) > 0
    planes = _relight(mosaic(torch.where(monochrome, rgb[:, 1:2], rgb)), random)
    return planes / planes.mean((1, 2, 3), keepdim=True)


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


def _add_stars(rgb: Tensor, random: BatchRandom) -> Tensor:
    """So that a point of light is not taken for a hot pixel."""
    shape = 1, *rgb.shape[2:]
    density = random.chance(0.08) * random.log_uniform(1e-5, 2e-3)
    points = (random.uniform(shape=shape) < density) * (1.3 * random.normal(shape)).exp()
    profile = (-0.5 * (torch.arange(-3.0, 4, device=rgb.device) / random.uniform(0.6, 1.4)) ** 2).exp()
    stars = F.conv2d(points.transpose(0, 1), profile.mT * profile, padding=3, groups=len(rgb)).transpose(0, 1)
    return rgb + stars * rgb.mean((1, 2, 3), keepdim=True) * random.log_uniform(0.5, 8)


def _relight(planes: Tensor, random: BatchRandom) -> Tensor:
    size = planes.shape[2:]
    gentle = random.uniform(0, 0.6) * random.smooth(3, size)
    shadows = (
        random.chance(0.2)
        * random.uniform(0, 2.5)
        * (random.smooth(4, size) * random.log_uniform(3, 60)).tanh()
    )
    return planes * (gentle + shadows).exp()
