"""The pieces of the shoot that calibration keeps in memory."""

from dataclasses import dataclass, field, replace

import numpy as np

from ledcli.calibration.shot_shape import ShotShape
from ledcli.denoising.pipeline import Conditions
from ledcli.raw.frame import Box
from ledcli.raw.layout import Layout
from ledcli.sensor.dark import DarkPattern
from ledcli.sensor.noise import Noise

SIDES = 256, 192, 128, 96, 64, 48, 32, 16
MIN_TILES, MIN_TILES_IN_ALL = 6, 20  # of a frame, and of a shoot
HELD_BACK = 0.2
MAX_TRAINING_TILES, MAX_HELD_TILES = 144, 30  # of all frames together


@dataclass(frozen=True, eq=False)
class FrameFacts:
    """What the tiles of one noisy frame share."""

    ratio: float  # as measured; infinite under a lens cap
    named_ratio: float
    conditions: Conditions  # what denoising it would go by
    noise: Noise  # as measured
    highlights: float  # counts
    shot_shape: ShotShape = field(default_factory=ShotShape)

    @property
    def is_dark(self) -> bool:
        return self.ratio == np.inf


@dataclass(frozen=True, eq=False)
class Tile:
    noisy: np.ndarray  # (planes, side, side) counts
    clean: np.ndarray  # NaN where blown or moved
    window: Box
    frame: FrameFacts
    pattern: DarkPattern | None = None

    def corrected(self) -> np.ndarray:
        """The noisy counts, less the dark pattern."""
        planes = self.noisy.copy()
        if self.pattern:
            self.pattern.subtract(planes, self.window)
        return planes

    def crop(self, side: int, rng: np.random.Generator) -> Tile:
        side = min(side, self.window.height)
        top, left = map(
            self.frame.conditions.layout.in_step, rng.integers(self.window.height - side + 1, size=2).tolist()
        )
        part = slice(None), *Box(top, left, side, side).slices
        window = Box(self.window.top + top, self.window.left + left, side, side)
        return replace(self, noisy=self.noisy[part], clean=self.clean[part], window=window)


def choose_windows(
    usable: np.ndarray, light: np.ndarray, layout: Layout, frames: int, rng: np.random.Generator
) -> tuple[list[Box], list[Box]]:
    """Windows of one of so many `frames` to train on, and others to hold back. They never overlap.

    Those held back are spread over the frame's range of `light`, so that its shadows are among them.
    """
    height, width = usable.shape
    wanted = max(MIN_TILES, MIN_TILES_IN_ALL / frames)
    pitches = {side: side + -side % layout.repeat for side in SIDES}
    side = next(
        (s for s, pitch in pitches.items() if (height // pitch) * (width // pitch) >= wanted), SIDES[-1]
    )
    pitch = pitches[side]
    windows = [
        Box(top + layout.in_step(height % pitch // 2), left + layout.in_step(width % pitch // 2), side, side)
        for top in range(0, height - pitch + 1, pitch)
        for left in range(0, width - pitch + 1, pitch)
    ]
    windows = [windows[i] for i in rng.permutation(len(windows)) if usable[windows[i].slices].mean() > 0.25]
    if len(windows) < 2:
        return windows, []
    count = max(1, min(round(HELD_BACK * len(windows)), MAX_HELD_TILES // frames))
    by_light = sorted(windows, key=lambda window: light[window.slices].mean())
    held = [by_light[int(place * len(windows) / count)] for place in np.arange(count) + rng.random()]
    return [window for window in windows if window not in held][: max(1, MAX_TRAINING_TILES // frames)], held


def cut(noisy: np.ndarray, clean: np.ndarray, usable: np.ndarray, window: Box, frame: FrameFacts) -> Tile:
    part = slice(None), *window.slices
    return Tile(noisy[part].copy(), np.where(usable[window.slices], clean[part], np.nan), window, frame)


def highlights_of(clean: np.ndarray) -> float:
    """The counts that a viewer would brighten to white."""
    return max(float(np.quantile(np.nan_to_num(clean[:, ::4, ::4]), 0.999)), 1e-3)
