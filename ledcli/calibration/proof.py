"""Scoring a network on the parts of the pairs that it was not trained on, denoised as a user's photo is."""

import copy
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ledcli.calibration.tiles import PairFacts, Tile
from ledcli.calibration.variations import brightened, with_foreign_pattern
from ledcli.denoising.network import LoadedNetwork
from ledcli.denoising.pipeline import denoise_planes
from ledcli.metrics import as_viewed, psnr
from ledcli.model.checkpoint import DomainName
from ledcli.model.device import Device
from ledcli.model.repnr import Network
from ledcli.training.randomness import BatchRandom
from ledcli.work import in_threads

LEAST_GAIN, MOST_LOSS = 0.02, 0.05  # dB

DenoiseTile = Callable[[Tile], np.ndarray]


@dataclass(frozen=True)
class Scores:
    """PSNR in dB, after brightening and gamma."""

    by_ratio: dict[float, float]
    unlike: dict[str, float]  # on photos that differ from the pairs, simulated from them

    @property
    def mean(self) -> float:
        return float(np.mean(list(self.by_ratio.values())))

    def improves(self, best: "Scores") -> bool:
        return self.mean > best.mean + LEAST_GAIN

    def harms(self, base: "Scores") -> bool:
        before = [*base.by_ratio.values(), *base.unlike.values()]
        after = [*self.by_ratio.values(), *self.unlike.values()]
        return not all(a > b - MOST_LOSS for a, b in zip(after, before))


def tile_denoiser(network: Network, domain: DomainName, device: Device) -> DenoiseTile:
    """What a profile that holds `network`, as it is now, and a tile's dark pattern makes of that tile."""
    loaded = LoadedNetwork(copy.deepcopy(network).cpu(), domain, device)

    def denoise(tile: Tile) -> np.ndarray:
        conditions = replace(tile.pair.conditions, ratio=tile.ratio)
        patterns = [tile.pattern] if tile.pattern else []
        return denoise_planes(tile.noisy.copy(), conditions, loaded, patterns, window=tile.window).planes

    return denoise


def score_by_ratio(denoise: DenoiseTile, tiles: Sequence[Tile]) -> dict[float, float]:
    """The mean score of each ratio's pairs."""
    shown: dict[PairFacts, list[np.ndarray]] = defaultdict(list)
    for tile, result in zip(tiles, in_threads(denoise, tiles)):
        shown[tile.pair].append(as_viewed(np.stack([result, tile.clean]), tile.highlights))
    scores = defaultdict(list)
    for pair, pictures in shown.items():
        scores[pair.named_ratio].append(psnr(*np.concatenate(pictures, axis=1)))
    return {ratio: float(np.mean(scores[ratio])) for ratio in sorted(scores)}


def score(denoise: DenoiseTile, held_back: Sequence[Tile]) -> Scores:
    random, few = BatchRandom((0,)), held_back[:: max(1, len(held_back) // 12)]
    unlike = {
        "brighter": [brightened(tile, 0.5, random) for tile in few],
        "well exposed": [brightened(tile, 1.0, random) for tile in few],
        "other body": [with_foreign_pattern(tile, random.numpy) for tile in few],
    }
    means = {name: float(np.mean([*score_by_ratio(denoise, t).values()])) for name, t in unlike.items()}
    return Scores(score_by_ratio(denoise, held_back), means)
