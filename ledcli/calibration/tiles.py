"""The pieces of the pairs that calibration keeps in memory."""

from dataclasses import dataclass, replace

import numpy as np

from ledcli.denoising.pipeline import Conditions
from ledcli.raw.frame import Box
from ledcli.sensor.dark import DarkPattern

SIDES = 256, 192, 128, 96, 64, 48, 32, 16
MIN_TILES = 6  # of a frame
HELD_BACK = 0.2
MAX_TRAINING_TILES, MAX_HELD_TILES = 144, 30  # of all pairs together


@dataclass(frozen=True, eq=False)
class PairFacts:
    """What the tiles of one pair share."""

    ratio: float  # as measured
    named_ratio: float
    conditions: Conditions  # what denoising its noisy frame would go by
    gain: float  # counts per electron, as measured
    highlights: float  # counts


@dataclass(frozen=True, eq=False)
class Tile:
    noisy: np.ndarray  # (planes, side, side) counts
    clean: np.ndarray  # NaN where blown or moved
    window: Box
    pair: PairFacts
    pattern: DarkPattern | None = None
    brightening: float = 1.0  # over the pair's own exposure

    @property
    def highlights(self) -> float:
        return self.pair.highlights * self.brightening

    @property
    def ratio(self) -> float:
        return max(1.0, self.pair.ratio / self.brightening)

    def corrected(self) -> np.ndarray:
        """The noisy counts, less the dark pattern."""
        planes = self.noisy.copy()
        if self.pattern:
            self.pattern.subtract(planes, self.window)
        return planes

    def crop(self, side: int, rng: np.random.Generator) -> "Tile":
        side = min(side, self.window.height)
        top, left = map(int, rng.integers(self.window.height - side + 1, size=2))
        part = slice(None), *Box(top, left, side, side).slices
        window = Box(self.window.top + top, self.window.left + left, side, side)
        return replace(self, noisy=self.noisy[part], clean=self.clean[part], window=window)


def choose_windows(usable: np.ndarray, pairs: int, rng: np.random.Generator) -> tuple[list[Box], list[Box]]:
    """Windows of one of `pairs` frames to train on, and others to hold back. They never overlap."""
    height, width = usable.shape
    side = next((side for side in SIDES if (height // side) * (width // side) >= MIN_TILES), SIDES[-1])
    windows = [
        Box(top + height % side // 2, left + width % side // 2, side, side)
        for top in range(0, height - side + 1, side)
        for left in range(0, width - side + 1, side)
    ]
    windows = [windows[i] for i in rng.permutation(len(windows)) if usable[windows[i].slices].mean() > 0.25]
    held = max(1, min(round(HELD_BACK * len(windows)), MAX_HELD_TILES // pairs)) if len(windows) > 1 else 0
    return windows[held:][: max(1, MAX_TRAINING_TILES // pairs)], windows[:held]


def cut(noisy: np.ndarray, clean: np.ndarray, usable: np.ndarray, window: Box, pair: PairFacts) -> Tile:
    part = slice(None), *window.slices
    return Tile(noisy[part].copy(), np.where(usable[window.slices], clean[part], np.nan), window, pair)
