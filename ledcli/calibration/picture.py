"""The picture that shows what a calibration gained."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ledcli.calibration.search import Search
from ledcli.calibration.tiles import Tile
from ledcli.denoising.outputs import panels
from ledcli.raw.frame import Frame
from ledcli.raw.sheet import write_sheet

MAX_ROWS = 6


def write_picture(path: Path, search: Search, frame: Frame) -> None:
    """Noisy, base, calibrated and reference crops of held-back tiles, in the colours of `frame`."""
    rows = []
    for tile in _one_of_each_pair(search.data.held_back, frame.layout.green):
        versions = {
            f"Noisy, x{tile.pair.named_ratio:g}": tile.noisy,
            "Base": search.base_denoise(replace(tile, pattern=None)),
            "Calibrated": search.denoise(tile),
            "Reference": np.nan_to_num(tile.clean, nan=tile.highlights),
        }
        rows.append(panels(frame, versions, frame.span / tile.highlights))
    write_sheet(path, rows)


def _one_of_each_pair(tiles: Sequence[Tile], plane: int) -> list[Tile]:
    liveliest = {tile.pair: tile for tile in sorted(tiles, key=lambda tile: np.nanstd(tile.clean[plane]))}
    chosen = sorted(liveliest.values(), key=lambda tile: tile.pair.named_ratio)
    return chosen[:: -(-len(chosen) // MAX_ROWS)]
