"""One pass over the whole shoot, which leaves what calibration needs: tiles and patterns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ledcli.calibration.dark_estimate import DarkEstimator, Residual
from ledcli.calibration.residuals import IsoGroup, dark_residual, group_by_iso, pair_residual
from ledcli.calibration.shot_shape import measure_shot_shape
from ledcli.calibration.tiles import FrameFacts, Tile, choose_windows, cut, highlights_of
from ledcli.capture.darks import DarkFrame
from ledcli.capture.report import Pair
from ledcli.denoising.pipeline import Conditions
from ledcli.raw.frame import Box, Frame
from ledcli.sensor.dark import DarkPattern
from ledcli.work import Progress, in_threads

MOST_OF_A_HELD_FRAME = 6  # tiles


@dataclass(frozen=True, eq=False)
class IsoData:
    group: IsoGroup
    pattern: DarkPattern  # measured from everything
    proved_pattern: DarkPattern  # measured without what is held back
    training: list[Tile]
    held_back: list[Tile]


def read_shoot(
    pairs: Sequence[Pair], darks: Sequence[DarkFrame], seed: int, progress: Progress
) -> list[IsoData]:
    """Memory stays that of a few frames, however many there are."""
    done, total, rng = 0, len(pairs) + len(darks), np.random.default_rng(seed)

    def advance() -> None:
        nonlocal done
        progress("Measuring the dark pattern", done := done + 1, total)

    progress("Measuring the dark pattern", 0, total)
    return [_Reader(group, total, rng).read(advance) for group in group_by_iso(pairs, darks)]


@dataclass
class _Reader:
    group: IsoGroup
    frames: int  # of the whole shoot, which share the budget of tiles
    rng: np.random.Generator
    training: list[Tile] = field(default_factory=list)
    held_back: list[Tile] = field(default_factory=list)
    everything: DarkEstimator = field(default_factory=DarkEstimator)
    trained_on: DarkEstimator = field(default_factory=DarkEstimator)

    def read(self, advance: Callable[[], None]) -> IsoData:
        group = self.group
        for pair, loaded in zip(group.pairs, in_threads(Pair.load, group.pairs, 2)):
            clean = np.divide(loaded.reference, pair.true_ratio, out=loaded.reference)
            usable = ~(loaded.blown | pair.measured.moved_pixels(loaded.blown.shape))
            conditions = Conditions.of(loaded.frame, loaded.noisy)
            facts = FrameFacts(
                pair.true_ratio, pair.ratio, conditions, pair.measured.noise, highlights_of(clean)
            )
            layout = loaded.frame.layout
            windows = choose_windows(usable, clean[layout.green], layout, self.frames, self.rng)
            self._cut(windows, loaded.noisy, clean, usable, facts)
            residual = pair_residual(pair, loaded, clean, usable)
            del loaded, clean
            self._add(residual, windows[1])
            advance()
        for dark, frame in zip(group.darks, in_threads(lambda dark: dark.summary.read(), group.darks, 2)):
            self._add_dark(dark, frame)
            advance()
        # A photo is recognised by its estimated noise, so the pattern goes by that too.
        lit = [tile for tile in self.training + self.held_back if not tile.frame.is_dark]
        noise = lit[0].frame.conditions.noise if lit else group.noise
        unit = (group.pairs[0].noisy if group.pairs else group.darks[0].summary).unit
        final, honest = in_threads(
            lambda estimator: replace(
                estimator.pattern(group.iso, group.seconds, noise), setting=group.gain, unit=unit
            ),
            (self.everything, self.trained_on),
        )
        training = [replace(tile, pattern=final) for tile in self.training]
        # A filter on the planes would mix the colours of any layout but Bayer.
        lit = [
            tile for tile in training if not tile.frame.is_dark and tile.frame.conditions.layout.repeat == 1
        ]
        shape = measure_shot_shape((t.corrected() - t.clean, t.clean, t.frame.noise) for t in lit)
        frames = {t.frame: replace(t.frame, shot_shape=shape) for t in self.training + self.held_back}
        return IsoData(
            group,
            final,
            honest,
            [replace(tile, frame=frames[tile.frame]) for tile in training],
            [replace(tile, frame=frames[tile.frame], pattern=honest) for tile in self.held_back],
        )

    def _add_dark(self, dark: DarkFrame, frame: Frame) -> None:
        """Without pairs, the last of several is held back whole, as a frame's black level may be its own."""
        residual = dark_residual(dark, frame)
        usable = np.broadcast_to(True, residual.counts.shape[1:])
        facts = FrameFacts(np.inf, np.inf, Conditions.of(frame, residual.counts), dark.noise, 0)
        clean = np.broadcast_to(np.float32(0), residual.counts.shape)
        training, held = choose_windows(usable, clean[0], frame.layout, self.frames, self.rng)
        whole = not self.group.pairs and dark is self.group.darks[-1] and self.group.frames > 1
        if whole:
            training, held = [], (held + training)[:MOST_OF_A_HELD_FRAME]
        elif self.group.frames > 1:
            training, held = held + training, []
        self._cut((training, held), residual.counts, clean, usable, facts)
        self._add(residual, None if whole else held)

    def _cut(
        self,
        windows: Sequence[list[Box]],
        noisy: np.ndarray,
        clean: np.ndarray,
        usable: np.ndarray,
        facts: FrameFacts,
    ) -> None:
        for tiles, chosen in zip((self.training, self.held_back), windows):
            tiles += (cut(noisy, clean, usable, window, facts) for window in chosen)

    def _add(self, residual: Residual, held_back: list[Box] | None) -> None:
        """None is all of it."""
        self.everything.add(residual)
        if held_back is not None:
            for window in held_back:
                residual.weight[:, *window.slices] = 0
            self.trained_on.add(residual)
