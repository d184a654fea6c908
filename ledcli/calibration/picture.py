"""The picture that shows what a calibration gained."""

from collections.abc import Sequence

import numpy as np

from ledcli.calibration.search import Candidate, Search
from ledcli.calibration.tiles import Tile
from ledcli.denoising.outputs import panels
from ledcli.raw.frame import Frame
from ledcli.raw.sheet import Panel

MAX_ROWS = 6


def picture_rows(search: Search, best: Candidate, frame: Frame) -> list[list[Panel]]:
    """Noisy, base, calibrated and reference crops of held-back tiles, in the colours of `frame`."""
    rows, before, after = [], search.denoiser(search.base), search.denoiser(best)
    simulated = {trial.tile.frame for trial in search.trials if not trial.iso.group.pairs}
    for tile in _one_of_each_frame([t.tile for t in search.trials if not t.unlike], frame.layout.green):
        facts = tile.frame
        versions = {
            f"{'Simulated' if facts in simulated else 'Noisy'}, x{facts.named_ratio:g}": tile.noisy,
            "Base": before(tile),
            "Calibrated": after(tile),
            "Reference": np.nan_to_num(tile.clean, nan=facts.highlights),
        }
        rows.append(panels(frame, versions, frame.span / facts.highlights))
    return rows


def _one_of_each_frame(tiles: Sequence[Tile], plane: int) -> list[Tile]:
    liveliest = {tile.frame: tile for tile in sorted(tiles, key=lambda tile: np.nanstd(tile.clean[plane]))}
    chosen = sorted(liveliest.values(), key=lambda tile: tile.frame.named_ratio)
    return chosen[:: -(-len(chosen) // MAX_ROWS)]
