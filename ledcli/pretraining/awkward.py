"""Subjects that ordinary photos lack, and that a network would otherwise take for noise or defects.

Each function changes planes of `light` in counts. `deviation` is the noise at each sample's mean level.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from ledcli.pretraining.cameras import SIMULATED_SPAN
from ledcli.raw.layout import RGGB, Layout
from ledcli.training.planes import EACH_SAMPLE, by_colour, grey_to_planes, mean_colour, rgb_to_planes
from ledcli.training.randomness import BatchRandom

STAR_REACH = 6  # pixels from a star's centre
PIXELS_PER_STAR = 400  # in the densest field
LAMPS = 5


def add_stars(light: Tensor, deviation: Tensor, layout: Layout, random: BatchRandom) -> Tensor:
    """Points of light, down to the sharpest that a lens gives. Some light only one colour's pixels."""
    height, width = RGGB.mosaic_shape(light.shape)
    each = max(1, height * width // PIXELS_PER_STAR), 1, 1
    pure = random.chance(0.3) * random.chance(0.7, each)
    spread = torch.lerp(random.log_uniform(0.42, 1.5), random.log_uniform(0.8, 1.8), pure)
    spread = spread * (0.08 * random.normal(each)).exp()
    stretch, shear = (0.12 * random.normal()).exp(), 0.15 * random.normal()
    offsets = torch.arange(-STAR_REACH, STAR_REACH + 1, device=light.device)
    y, x = random.uniform(0, height, each), random.uniform(0, width, each)
    rows, columns = y.long() + offsets[:, None], x.long() + offsets
    down, across = rows + 0.5 - y, columns + 0.5 - x
    spots = (-0.5 * ((down * stretch) ** 2 + ((across + shear * down) / stretch) ** 2) / spread**2).exp()
    peaks = deviation * random.log_uniform(2, 40) * random.normal(each).exp()
    spots = spots * peaks * (random.uniform(shape=each) < random.log_uniform(0.01, 1))

    rgb = torch.lerp(_lamp_colours(each[0], random), _pure_colours(each[0], random), pure)
    spots = (spots[:, None] * rgb.transpose(1, 2)[..., None]).flatten(2)
    places = (rows % height * width + columns % width).flatten(1)[:, None].expand_as(spots)
    stars = light.new_zeros(len(light), 3, height * width).scatter_add_(2, places, spots)
    sky = _flattened(light, layout, random.chance(0.5) * random.uniform(0.7, 1))
    return sky + rgb_to_planes(stars.view(-1, 3, height, width), layout)


def add_lamps(light: Tensor, deviation: Tensor, layout: Layout, random: BatchRandom) -> Tensor:
    """Discs and bars up to far above white, however dark the scene around them is."""
    height, width = RGGB.mosaic_shape(light.shape)
    each = LAMPS, 1, 1
    y = torch.arange(height, device=light.device)[:, None] - random.uniform(0, height, each)
    x = torch.arange(width, device=light.device) - random.uniform(0, width, each)
    angle = random.chance(0.6, each) * random.uniform(0, math.pi, each)
    short = random.log_uniform(1.5, max(2, height / 8), each)
    along = (x * angle.cos() + y * angle.sin()).abs() - short * (random.log_uniform(1, 12, each) - 1)
    across = (y * angle.cos() - x * angle.sin()).abs()
    distance = torch.lerp(along.clamp(min=0).hypot(across), along.maximum(across), random.chance(0.5, each))
    outside = distance - short
    edge = 0.5 * torch.erfc(outside / random.log_uniform(0.3, 3))
    glow = random.chance(0.4) * random.log_uniform(1e-4, 3e-2) / (1 + (outside.clamp(min=0) / short) ** 2)
    levels = SIMULATED_SPAN * random.log_uniform(0.01, 3, each) * random.chance(0.7, each)
    shapes = torch.stack([grey_to_planes(shape) for shape in (levels * (edge + glow)).split(1, 1)], 1)
    lamps = (shapes * by_colour(_lamp_colours(LAMPS, random)[..., 0], layout, light.shape)).sum(1)
    detail = (light / light.mean(EACH_SAMPLE, keepdim=True) + 0.1) ** random.uniform(-1, 1).clamp(min=0)
    return _flattened(light, layout, random.chance(0.3)) + lamps * detail


def add_texture(light: Tensor, deviation: Tensor, layout: Layout, random: BatchRandom) -> Tensor:
    """Sand, leaves, print and weaves that are finer than any shrunk photo holds, often well exposed."""
    size, both = RGGB.mosaic_shape(light.shape), (2, 1, 1)

    def grain(blur: Tensor) -> Tensor:
        return random.band(size, torch.zeros_like(blur), 1 / (2 * math.pi * blur))

    def weave() -> Tensor:
        return random.band(size, random.uniform(-0.3, 0.3, both), random.log_uniform(0.002, 0.06))

    blur = random.log_uniform(0.5, 1.6) * (0.2 * random.normal(both)).exp()
    fine = torch.lerp(grain(blur), (weave() + random.chance(0.6) * weave()) * 0.8, random.chance(0.3))
    coarse = grain(random.log_uniform(1.2, 6))
    edges = (random.log_uniform(1, 6) * (coarse - random.uniform(0, 1.5))).tanh()
    field = fine + random.uniform(0, 1.5) * torch.lerp(coarse, 2 * edges, random.chance(0.4))
    tint = by_colour(1 + random.uniform(0, 0.3, (1,)) * random.normal((3,)), layout, light.shape)
    covered = (8 * random.smooth(3, light.shape[2:]) + 20 * random.chance(0.6)).sigmoid()
    contrast = random.log_uniform(0.03, 0.6) * tint * covered
    textured = _flattened(light, layout, random.chance(0.5) * random.uniform(0.5, 1))
    textured = textured * (contrast * grey_to_planes(field)).exp()
    well_exposed = SIMULATED_SPAN * random.log_uniform(0.02, 0.4)
    level = torch.lerp(light.mean(EACH_SAMPLE, keepdim=True), well_exposed, random.chance(0.5))
    return textured * level / textured.mean(EACH_SAMPLE, keepdim=True)


class Subject(NamedTuple):
    add: Callable[[Tensor, Tensor, Layout, BatchRandom], Tensor]
    share: float  # of the training samples


SUBJECTS = {
    "stars": Subject(add_stars, 0.18),
    "lamps": Subject(add_lamps, 0.12),
    "texture": Subject(add_texture, 0.12),
}


def _flattened(light: Tensor, layout: Layout, share: Tensor) -> Tensor:
    return torch.lerp(light, by_colour(mean_colour(light, layout), layout, light.shape), share)


def _lamp_colours(count: int, random: BatchRandom) -> Tensor:
    """(batch, count, 3, 1): from warm to cool, as a sensor records them."""
    warmth = 0.35 * random.normal((count, 1, 1))
    return torch.cat([warmth - 0.55, torch.zeros_like(warmth), -warmth - 0.55], 2).exp()


def _pure_colours(count: int, random: BatchRandom) -> Tensor:
    strengths = random.uniform(shape=(count, 3, 1))
    leak = random.chance(0.6) * random.uniform(0, 0.2) * strengths
    return torch.where(strengths == strengths.amax(2, keepdim=True), 1, leak)
