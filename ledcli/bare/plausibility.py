"""Whether samples can be what their description says. If not, the likely cause is raised as LedError."""

import numpy as np

from ledcli.errors import LedError
from ledcli.raw.layout import Layout
from ledcli.sensor.grids import robust_deviation, sample_blocks

BLOCK, BLOCKS = 8, 2000
FAR_BELOW = 3.0  # deviations of the noise; also a twentieth of black
GREENS_APART = 4.0  # times the other diagonal's colours; a grey scene makes both alike


def check_levels(samples: np.ndarray, black: float, white: float) -> None:
    some = samples[:: max(1, len(samples) // 200) | 1]
    highest, middle = float(samples.max()), float(np.median(some))
    spare = 16 - int(white).bit_length()
    if samples.dtype.kind != "f" and spare > 0 and np.ptp(some):
        is_shifted = not (samples & (2**spare - 1) % 2 ** (8 * samples.itemsize)).any()
        if is_shifted and (highest > white or middle >= 0.75 * black * 2**spare):
            levels = f"black = {black * 2**spare:g} and white = {white * 2**spare:g}"
            raise LedError(f"holds {16 - spare} bits in the top of 16. Set {levels}.")
    if highest > white:
        above = f"holds values up to {highest:g}, above the white of {white:g}"
        if samples.dtype.kind != "f" and samples.itemsize == 2 and samples.byteswap().max() <= white:
            raise LedError(f"{above}, as its bytes are swapped. Save it in the other byte order.")
        needed = 2 ** int(highest).bit_length() - 1 if highest > 2 else highest
        raise LedError(
            f"{above}. Check the bit depth and the packing; if they are right, set white = {needed:g}."
        )
    noise = robust_deviation(some[:, 2:].astype(np.float32) - some[:, :-2]) / 2**0.5
    if black - middle > max(FAR_BELOW * noise, black / 20):
        problem = f"lies mostly at {middle:g}, far below the black of {black:g}"
        raise LedError(f"{problem}. Check the bit depth, and whether black was subtracted already.")


def check_pattern(planes: np.ndarray, layout: Layout) -> None:
    """The two greens of a Bayer cell agree better than its red and blue, which tells the diagonals apart."""
    blocks = sample_blocks(planes, BLOCK, BLOCKS)
    if layout.is_mono or layout.repeat > 1 or len(blocks) < 16:
        return
    red, first, second, blue = blocks.mean((2, 3)).T
    if np.abs(first - second).mean() > GREENS_APART * np.abs(red - blue).mean() > 0:
        others = "GRBG or GBRG" if layout.pattern[0] != "G" else "RGGB or BGGR"
        problem = f"does not have the pattern {layout.pattern}: its greens lie on the other diagonal"
        raise LedError(f"{problem}, as in {others}. Give the right pattern with --sensor.")
