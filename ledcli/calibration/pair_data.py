"""One pass over the pairs, which leaves what calibration needs: tiles and dark patterns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ledcli.calibration.dark_estimate import DarkEstimator
from ledcli.calibration.residuals import DarkFrame, IsoGroup, group_by_iso, pair_residual
from ledcli.calibration.tiles import PairFacts, Tile, choose_windows, cut
from ledcli.capture.pair import LoadedPair
from ledcli.capture.report import Pair
from ledcli.denoising.pipeline import Conditions
from ledcli.raw.frame import Box
from ledcli.raw.layout import Layout
from ledcli.sensor.dark import DarkPattern
from ledcli.work import Progress, in_threads


@dataclass
class PairData:
    training: list[Tile] = field(default_factory=list)
    held_back: list[Tile] = field(default_factory=list)  # with patterns that were measured without them
    patterns: list[DarkPattern] = field(default_factory=list)  # measured from everything

    def without_patterns(self) -> "PairData":
        training = [replace(tile, pattern=None) for tile in self.training]
        return PairData(training, [replace(tile, pattern=None) for tile in self.held_back])


def read_pair_data(
    pairs: Sequence[Pair], darks: Sequence[DarkFrame], seed: int, progress: Progress
) -> PairData:
    """Memory stays that of a few frames, however many pairs there are."""
    reader = _Reader(pairs[0].noisy.layout, len(pairs), np.random.default_rng(seed))
    done, total = 0, len(pairs) + len(darks)

    def advance() -> None:
        nonlocal done
        progress("Measuring the dark pattern", done := done + 1, total)

    progress("Measuring the dark pattern", 0, total)
    for group in group_by_iso(pairs, darks):
        reader.add_group(group, advance)
    return reader.data


@dataclass
class _Reader:
    layout: Layout
    pairs: int
    rng: np.random.Generator
    data: PairData = field(default_factory=PairData)

    def add_group(self, group: IsoGroup, advance: Callable[[], None]) -> None:
        training: list[Tile] = []
        held_back: list[Tile] = []
        everything, trained_on = DarkEstimator(self.layout), DarkEstimator(self.layout)
        for pair, loaded in zip(group.pairs, in_threads(Pair.load, group.pairs, 2)):
            clean = np.divide(loaded.reference, pair.true_ratio, out=loaded.reference)
            usable = ~(loaded.blown | pair.measured.moved_pixels(loaded.blown.shape))
            facts = _facts(pair, loaded, clean)
            windows = choose_windows(usable, self.pairs, self.rng)
            for tiles, chosen in zip((training, held_back), windows):
                tiles += (cut(loaded.noisy, clean, usable, window, facts) for window in chosen)
            residual = pair_residual(pair, loaded.noisy, clean, usable)
            del loaded, clean
            everything.add(residual)
            _leave_out(residual.weight, windows[1])
            trained_on.add(residual)
            advance()
        for residual in in_threads(DarkFrame.residual, group.darks, 2):
            everything.add(residual)
            trained_on.add(residual)
            advance()
        final, honest = in_threads(
            lambda estimator: estimator.pattern(group.iso, group.seconds, group.noise),
            (everything, trained_on),
        )
        self.data.patterns.append(final)
        self.data.training += (replace(tile, pattern=final) for tile in training)
        self.data.held_back += (replace(tile, pattern=honest) for tile in held_back)


def _facts(pair: Pair, loaded: LoadedPair, clean: np.ndarray) -> PairFacts:
    conditions = Conditions.of(loaded.frame, loaded.noisy)
    highlights = max(float(np.quantile(clean[:, ::4, ::4], 0.999)), 1e-3)
    return PairFacts(pair.true_ratio, pair.ratio, conditions, pair.measured.noise.gain, highlights)


def _leave_out(weight: np.ndarray, windows: list[Box]) -> None:
    for window in windows:
        weight[:, *window.slices] = 0
