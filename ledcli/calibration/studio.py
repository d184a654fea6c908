"""More photos than were shot: other scenes at any exposure, on top of the camera's own real noise.

Photons add up. So a tile with more light, and that light's shot noise, is as the camera would give it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from ledcli.calibration.shot_shape import ShotShape
from ledcli.calibration.tiles import Tile, highlights_of
from ledcli.raw.layout import Layout
from ledcli.sensor.dark import Strengths
from ledcli.sensor.noise import estimate_noise
from ledcli.training.leaves import draw_leaves
from ledcli.training.randomness import BatchRandom
from ledcli.training.scenes import BUNDLED_PHOTOS, PHOTO_EXPOSURE, Scenes
from ledcli.training.synthesis import read_noise, row_noise, shot_noise

HELD_BACK_PHOTO = "coffee.jpg"
DRAWINGS = 8  # so few photos hold too few hard edges between colours, which tuning would then forget
READ_ELECTRONS = 1.0, 6.0  # the read noise of nearly any sensor at any ISO lies between these
CLEAN_ENOUGH = 300  # electrons; a reference has thousands, so it can be the scene of a photo with no more


@dataclass(frozen=True)
class Studio:
    photos: Sequence[Scenes]  # each is drawn on equally often
    references: Sequence[Tile]

    @classmethod
    def for_training(cls, tiles: Sequence[Tile]) -> Studio:
        whole = [tile for tile in tiles if not tile.frame.is_dark and not np.isnan(tile.clean).any()]
        layout = tiles[0].frame.conditions.layout.aligned
        photos = Scenes([BUNDLED_PHOTOS], skipped=[BUNDLED_PHOTOS / HELD_BACK_PHOTO], layout=layout)
        return cls([photos, photos, Scenes.drawn(map(draw_leaves, range(1, DRAWINGS + 1)), layout)], whole)

    @classmethod
    def for_proof(cls, layout: Layout) -> tuple[Studio, Studio]:
        """One with a photo, and one with a drawing."""
        photo = Scenes([BUNDLED_PHOTOS / HELD_BACK_PHOTO], layout=layout)
        return cls([photo], []), cls([Scenes.drawn([draw_leaves(0)], layout)], [])

    def lit(self, tile: Tile, ratio: float, gain: float, random: BatchRandom) -> Tile:
        """`tile` under a scene that is `ratio` times darker than well exposed, at `gain` counts a photon."""
        frame, span = tile.frame, tile.frame.conditions.saturation.span
        light = self._scene(tile.window.height, PHOTO_EXPOSURE * span / (ratio * gain), random) * (
            span / ratio
        )
        grain = frame.shot_shape.colour(shot_noise(light, gain, random).numpy())
        noisy = np.minimum(tile.noisy + frame.shot_shape.blur(light.numpy()) + grain, span)
        clean = np.minimum(tile.clean + light.numpy(), span)
        conditions = replace(frame.conditions, noise=estimate_noise(noisy, frame.conditions.layout))
        facts = replace(
            frame, ratio=ratio, named_ratio=ratio, conditions=conditions, highlights=highlights_of(clean)
        )
        return replace(tile, noisy=noisy, clean=clean, frame=facts)

    def _scene(self, side: int, electrons: float, random: BatchRandom) -> torch.Tensor:
        """Well exposed, where white is 1."""
        rng = random.numpy
        if self.references and electrons <= CLEAN_ENOUGH and rng.random() < 0.5:
            planes = self.references[int(rng.integers(len(self.references)))].crop(side, rng).clean.clip(0)
            if planes.shape[1] == side and planes.any():
                return torch.from_numpy(planes * np.float32(PHOTO_EXPOSURE / planes.mean()))
        return self.photos[int(rng.integers(len(self.photos)))].sample(side, random)[0]


def any_gain(tile: Tile, share: float) -> float:
    """Counts a photon, `share` of the way through what the tile's read noise allows."""
    fewest, most = READ_ELECTRONS
    return tile.frame.noise.sigma / (fewest * math.pow(most / fewest, share))


def dark_share(tile: Tile) -> float:
    """How much of the tile's noise would be there under a lens cap. 0 if its light is not known."""
    noise = tile.frame.noise
    return float(np.nan_to_num(noise.sigma**2 / noise.variance(tile.clean[:, ::4, ::4]).mean()))


def unlit(tile: Tile) -> Tile:
    """With its light taken out, and its noise made as weak as that leaves it."""
    noise, corrected = tile.frame.noise, tile.corrected()
    grain = (
        (corrected - np.nan_to_num(tile.clean))
        * noise.sigma
        / np.sqrt(noise.variance(np.nan_to_num(tile.clean)))
    )
    return replace(tile, noisy=grain + (tile.noisy - corrected), clean=0 * tile.clean)


def with_foreign_pattern(tile: Tile, rng: np.random.Generator) -> Tile:
    """As another body would give it: with columns and hot pixels that nobody removes."""
    noisy = tile.corrected()
    if tile.pattern:
        tile.pattern.subtract(noisy, tile.window, Strengths(0, 0, int(rng.choice([-1, 1])), -1))
    return replace(tile, noisy=noisy, pattern=None)


def with_ordinary_noise(tile: Tile, random: BatchRandom) -> Tile:
    """An unlit tile as it would be in a mode that lacks whatever is peculiar to this camera's noise."""
    shape, sigma = tile.noisy.shape, tile.frame.noise.sigma
    noisy = (read_noise(shape, sigma, None, random) + row_noise(shape, 0.1 * sigma, random))[0].numpy()
    frame = replace(tile.frame, shot_shape=ShotShape())
    return Tile(noisy, np.zeros_like(noisy), tile.window, frame)
