"""What the masked pixels beside the picture read, which follows the black level from frame to frame."""

import numpy as np

from ledcli.raw.frame import Box
from ledcli.raw.layout import Layout

LEAST_WIDTH, SPILL = 12, 4  # pixels; light leaks this far under the mask


def masked_levels(sensor: np.ndarray, active: Box, layout: Layout, is_dng: bool) -> np.ndarray | None:
    """The mean counts of each plane, or None if there is no margin that holds noise and nothing else.

    A DNG's margins are all masked. In other files, those at the right and the bottom may repeat the picture.
    """
    rows, columns = active.slices
    sides = [np.s_[rows, : max(0, active.left - SPILL)], np.s_[: max(0, active.top - SPILL), columns]]
    if is_dng:
        sides += [np.s_[rows, columns.stop + SPILL :], np.s_[rows.stop + SPILL :, columns]]
    for side in sorted(sides, key=lambda side: -sensor[side].size):
        strip = sensor[side]
        if min(strip.shape) < LEAST_WIDTH - SPILL:
            continue
        # From the first pixel that has the colour of the active area's first.
        top, left = ((start - (part.start or 0)) % layout.period for start, part in zip(active, side))
        planes = layout.pack(strip[top:, left:])
        middle = np.median(planes, axis=(1, 2), keepdims=True)
        deviation = np.abs(np.diff(planes, axis=1 + (strip.shape[1] > len(strip)))).mean()
        typical = np.abs(planes - middle) < 5 * deviation
        if typical.mean() > 0.98:
            return np.mean(planes, axis=(1, 2), where=typical, dtype=float)
    return None
