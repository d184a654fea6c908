"""Whether samples can be what their description says. If not, the likely cause is raised as LedError."""

import numpy as np

from ledcli.errors import LedError
from ledcli.raw.layout import RGGB, Layout
from ledcli.sensor.grids import robust_deviation, sample_blocks

CERTAIN = 3.0  # deviations of one pixel's noise
IMBALANCE = 0.1  # of their light; the two greens of no sensor differ by this much
OTHER_DIAGONAL = 4.0  # times better its colours must agree
FILTERED = 0.03  # of their light; the four pixels of a monochrome cell differ by less


def check_levels(samples: np.ndarray, black: float | None, white: float) -> None:
    some = _some_rows(samples)
    highest, middle = float(samples.max()), float(np.median(some))
    spare = 16 - int(white).bit_length()
    if samples.dtype.kind != "f" and samples.itemsize > 1 and 0 < spare <= 8 and np.ptp(some):
        has_zeros, is_high = not (some & 2**spare - 1).any(), middle >= 0.75 * (black or 0) * 2**spare
        # Some programs fill the low bits with the high ones.
        has_copies = np.array_equal(some & 2**spare - 1, some >> 16 - spare)
        if (has_zeros or has_copies) and (highest > white or is_high):
            top = (white + has_copies) * 2**spare - has_copies
            levels = f"black = {(black or 0) * 2**spare:g} and white = {top:g}"
            raise LedError(f"holds {16 - spare} bits in the top of 16. Set {levels}.")
    if highest > white:
        above = f"holds values up to {highest:g}, above the white of {white:g}"
        if samples.dtype.kind != "f" and samples.itemsize == 2 and samples.byteswap().max() <= white:
            raise LedError(f"{above}, as its bytes are swapped. Save it in the other byte order.")
        needed = 2 ** int(highest).bit_length() - 1 if highest > 2 else highest
        raise LedError(
            f"{above}. Check the bit depth and the packing; if they are right, set white = {needed:g}."
        )
    if black and black - middle > max(CERTAIN * rough_noise(samples), black / 20):
        problem = f"lies mostly at {middle:g}, far below the black of {black:g}"
        raise LedError(f"{problem}. Check the bit depth, and whether black was subtracted already.")


def check_pattern(blocks: np.ndarray, layout: Layout) -> None:
    """In most lit `blocks` of counts above black, the two greens of a Bayer cell agree."""
    if layout.is_mono or layout.repeat > 1:
        return
    levels = np.median(blocks[:: len(blocks) // 2000 + 1], (2, 3))  # a hot pixel is no light
    red, first, second, blue = levels[levels[:, 1:3].max(1) > CERTAIN * _noise_in(blocks)].T
    if len(red) < 16:
        return
    apart = np.abs(first - second)
    if (
        np.mean(
            apart > np.maximum(IMBALANCE * np.maximum(first, second), OTHER_DIAGONAL * np.abs(red - blue))
        )
        > 0.5
    ):
        others = "GRBG or GBRG" if layout.pattern[0] != "G" else "RGGB or BGGR"
        problem = f"does not have the pattern {layout.pattern}: its greens lie on the other diagonal"
        raise LedError(
            f"{problem}, as in {others}. Give the right one; a sensor file's overrules a header's."
        )


def shows_filters(samples: np.ndarray) -> bool:
    """Whether the four pixels of a cell differ alike all over the frame."""
    blocks = sample_blocks(RGGB.pack(np.nan_to_num(samples)), 8, 2000)
    means = blocks.mean((2, 3))
    light = means.mean(1, keepdims=True)
    own = np.median(means - light, 0)
    return bool(np.ptp(own) > max(_noise_in(blocks) / 2, FILTERED * (np.median(light) - light.min())))


def rough_noise(samples: np.ndarray) -> float:
    some = _some_rows(samples).astype(np.float64)
    return robust_deviation(some[:, 6:] - some[:, :-6]) / 2**0.5


def _noise_in(blocks: np.ndarray) -> float:
    return robust_deviation(np.diff(blocks[:: len(blocks) // 500 + 1])) / 2**0.5


def _some_rows(samples: np.ndarray) -> np.ndarray:
    return samples[:: len(samples) // 200 | 1]
