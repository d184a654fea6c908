"""The batches that tuning learns from."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import numpy as np
import torch

from ledcli.calibration.proof import DenoiseTile
from ledcli.calibration.studio import (
    Studio,
    any_gain,
    dark_share,
    unlit,
    with_foreign_pattern,
    with_ordinary_noise,
)
from ledcli.calibration.tiles import Tile
from ledcli.model.checkpoint import DomainName
from ledcli.model.domain import Linear, Stabilized
from ledcli.sensor.defects import repair_defects
from ledcli.training.losses import Batch
from ledcli.training.randomness import BatchRandom
from ledcli.training.scenes import PHOTO_EXPOSURE

BATCH = 4
GOLDEN = (5**0.5 - 1) / 2
# The noise is estimated on a whole photo, which then gives several crops.
PHOTO_SIDE, PHOTOS_AT_HAND = 176, 32
FEWEST_ELECTRONS, BRIGHTEST_RATIO = 0.2, 0.5  # a scene's mean

# Shares of the photos:
AS_SHOT = 0.2  # of those from pairs
OTHER_GAIN = 0.25  # of the rest; a lens-cap frame does not tell its gain, so all of its photos have any
UNLIT = 0.6  # lose their own light first, so that their shadows are as deep as a scene's
ORDINARY, FOREIGN = 0.1, 0.15  # so that the network does not forget other noise

# With ordinary noise, the base model is a better target than the truth of so few scenes: it has seen more.
TAUGHT = 0.75  # its share of the target


class Samples:
    """With a `teacher`, from photos at all exposures; else from the pairs as they are."""

    def __init__(
        self, tiles: Sequence[Tile], domain: DomainName, crop: int, teacher: DenoiseTile | None
    ) -> None:
        self._teacher, varied = teacher, teacher is not None
        self._tiles, self._domain, self._crop = tiles, domain, crop
        self._studio = Studio.for_training(tiles) if varied else None
        self._photos: deque[Tile] = deque(maxlen=PHOTOS_AT_HAND if varied else BATCH)
        odds = np.array([dark_share(tile) for tile in tiles]) ** 6 + 1e-9  # the faintest serve best unlit
        self._odds = odds / odds.sum()
        # Evenly spread in any run of photos. After a chance run of dark ones, bright ones would be forgotten.
        self._darkness = (number * GOLDEN % 1 for number in count())
        self._side = min(PHOTO_SIDE if varied else crop, *(tile.window.height for tile in tiles))

    def batch(self, random: BatchRandom) -> Batch:
        rng = random.numpy
        for _ in range(1 if self._studio and self._photos else BATCH):
            self._photos.append(_as_network_sees(self._photo(random)))
        chosen = rng.choice(len(self._photos), BATCH, replace=False)
        return _to_batch([self._photos[index].crop(self._crop, rng) for index in chosen], self._domain)

    def _photo(self, random: BatchRandom) -> Tile:
        rng = random.numpy
        tile = self._tiles[int(rng.integers(len(self._tiles)))].crop(self._side, rng)
        if not self._studio or (not tile.frame.is_dark and rng.random() < AS_SHOT):
            return tile
        if rng.random() < UNLIT:
            tile = unlit(self._tiles[rng.choice(len(self._tiles), p=self._odds)].crop(self._side, rng))
        own_gain = not tile.frame.is_dark and rng.random() > OTHER_GAIN
        gain = tile.frame.noise.gain if own_gain else any_gain(tile, rng.random())
        darkest = PHOTO_EXPOSURE * tile.frame.conditions.saturation.span / (FEWEST_ELECTRONS * gain)
        reach = max(1, darkest / BRIGHTEST_RATIO)
        if self._teacher and rng.random() < ORDINARY:  # mostly bright, where what is peculiar matters least
            ratio = BRIGHTEST_RATIO * reach ** (rng.random() ** 2)
            tile = self._studio.lit(with_ordinary_noise(tile, random), ratio, gain, random)
            return replace(tile, clean=tile.clean + TAUGHT * (self._teacher(tile) - tile.clean))
        if rng.random() < FOREIGN:
            tile = with_foreign_pattern(tile, rng)
        return self._studio.lit(tile, BRIGHTEST_RATIO * reach ** next(self._darkness), gain, random)


def _as_network_sees(tile: Tile) -> Tile:
    planes, conditions = tile.corrected(), tile.frame.conditions
    repair_defects(planes, conditions.layout, conditions.noise)
    return replace(tile, noisy=planes, pattern=None)


def _to_batch(tiles: Sequence[Tile], domain: DomainName) -> Batch:
    def column(values: Sequence[float]) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.float32).view(-1, 1, 1, 1)

    frames = [tile.frame for tile in tiles]
    noises = [frame.conditions.noise for frame in frames]
    linear = Linear(column([max(1, frame.ratio) / frame.conditions.saturation.span for frame in frames]))
    stabilized = Stabilized(
        column([noise.gain for noise in noises]), column([noise.sigma for noise in noises])
    )
    return Batch(
        torch.from_numpy(np.stack([tile.noisy for tile in tiles])).float(),
        torch.from_numpy(np.stack([tile.clean for tile in tiles])).float(),
        linear if domain == "linear" else stabilized,
        highlights=column([frame.highlights for frame in frames]),
    )
