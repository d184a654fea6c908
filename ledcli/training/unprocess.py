"""Turning display photos back into what a sensor might have seen."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ledcli.training.dice import Dice


def mosaic(rgb: Tensor) -> Tensor:
    """(N, 3, 2H, 2W) to RGGB planes (N, 4, H, W)."""
    return torch.stack(
        [rgb[:, 0, ::2, ::2], rgb[:, 1, ::2, 1::2], rgb[:, 1, 1::2, ::2], rgb[:, 2, 1::2, 1::2]], 1
    )


def unprocess(srgb: Tensor, dice: Dice) -> Tensor:
    """Planes with a mean of 1, under a random tone curve, colour response and light."""
    rgb = _add_stars(_mix_colours(_undo_tone_curve(srgb, dice), dice), dice)
    warmth = dice.uniform(-0.5, 0.5)
    response = torch.cat([(warmth - 0.65).exp(), torch.ones_like(warmth), (-warmth - 0.6).exp()], 1)
    rgb = rgb * response * (dice.normal((3, 1, 1)) * (0.1 + 0.5 * dice.chance(0.15))).exp()
    monochrome = dice.chance(0.03) > 0
    planes = _relight(mosaic(torch.where(monochrome, rgb[:, 1:2], rgb)), dice)
    return planes / planes.mean((1, 2, 3), keepdim=True)


def _undo_tone_curve(srgb: Tensor, dice: Dice) -> Tensor:
    flat = torch.lerp(srgb, 0.5 - torch.sin(torch.asin(1 - 2 * srgb) / 3), dice.uniform(0, 0.8))
    linear = flat.clamp(min=1e-5) ** dice.uniform(1.8, 2.7) + dice.log_uniform(1e-4, 1e-2) * dice.chance(0.7)
    highlights = dice.chance(0.3) * dice.log_uniform(1, 40) * linear.mean(1, keepdim=True) ** 6
    return linear * (1 + highlights)


def _mix_colours(rgb: Tensor, dice: Dice) -> Tensor:
    """A sensor's colour filters overlap far more than a display's primaries."""
    r, g, b = torch.where(dice.chance(0.25) > 0, rgb.flip(1), rgb).split(1, 1)
    leak = dice.uniform(0.4, 1.4)
    red = r + leak * (dice.uniform(0.2, 0.45) * (g - r) + dice.uniform(0, 0.08) * (b - r))
    green = g + leak * (dice.uniform(0.04, 0.15) * (r - g) + dice.uniform(0.1, 0.25) * (b - g))
    blue = b + leak * (dice.uniform(0, 0.06) * (r - b) + dice.uniform(0.2, 0.4) * (g - b))
    return torch.cat([red, green, blue], 1)


def _add_stars(rgb: Tensor, dice: Dice) -> Tensor:
    """So that a point of light is not taken for a hot pixel."""
    shape = 1, *rgb.shape[2:]
    density = dice.chance(0.08) * dice.log_uniform(1e-5, 2e-3)
    points = (dice.uniform(shape=shape) < density) * (1.3 * dice.normal(shape)).exp()
    profile = (-0.5 * (torch.arange(-3.0, 4, device=rgb.device) / dice.uniform(0.6, 1.4)) ** 2).exp()
    stars = F.conv2d(points.transpose(0, 1), profile.mT * profile, padding=3, groups=len(rgb)).transpose(0, 1)
    return rgb + stars * rgb.mean((1, 2, 3), keepdim=True) * dice.log_uniform(0.5, 8)


def _relight(planes: Tensor, dice: Dice) -> Tensor:
    size = planes.shape[2:]
    gentle = dice.uniform(0, 0.6) * dice.smooth(3, size)
    shadows = (
        dice.chance(0.2) * dice.uniform(0, 2.5) * (dice.smooth(4, size) * dice.log_uniform(3, 60)).tanh()
    )
    return planes * (gentle + shadows).exp()
