"""From an array of samples to a frame, and from denoised planes back to such samples."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ledcli.bare.description import Sensor, layout_of
from ledcli.bare.plausibility import check_levels, check_pattern, rough_noise
from ledcli.errors import LedError
from ledcli.raw.colour import COLOURLESS, XYZ_TO_SRGB, Colour
from ledcli.raw.frame import Frame, Geometry
from ledcli.raw.layout import Layout
from ledcli.raw.shot import Shot
from ledcli.raw.tags import Tags
from ledcli.sensor.grids import sample_blocks
from ledcli.sensor.noise import READ_ELECTRONS, estimate_noise

USUAL_WHITE, LEAST_WHITE = 65535, 100  # floats whose white lies below the second are scaled to the first
DARKEST = 0.005  # share of the frame
SKY_ELECTRONS = 25.0  # the noise of that part, as under a sky of 600 electrons
BLOCK, BLOCKS = 8, 20_000


@dataclass(frozen=True, eq=False)
class Mosaic:
    frame: Frame
    dtype: np.dtype
    blanks: np.ndarray | None  # where floats are not finite

    def counts(self, planes: np.ndarray) -> np.ndarray:
        """Float32 on the samples' own scale, black included."""
        frame = self.frame
        counts = frame.layout.unpack(planes, frame.mosaic.shape) + np.float32(frame.black[0])
        counts *= frame.unit
        if self.blanks is not None:
            counts[self.blanks] = np.nan
        return counts

    def samples(self, planes: np.ndarray, highest: float) -> np.ndarray:
        """Of the original type."""
        counts = self.counts(planes)
        if self.dtype.kind != "f":
            limits = np.iinfo(self.dtype)
            top = min(limits.max, highest, math.floor(self.frame.white))
            np.rint(counts, out=counts).clip(
                limits.min, np.nextafter(np.float32(top + 1), 0) // 1, out=counts
            )
        return counts.astype(self.dtype, copy=False)


def describe_mosaic(path: Path, samples: np.ndarray, sensor: Sensor, shot: Shot, tags: Tags) -> Mosaic:
    """Levels that `sensor` lacks are guessed. Raises LedError if the samples contradict it."""
    if samples.dtype.kind not in "uif":
        raise LedError(f"holds values of the type {samples.dtype}. Give integers or floats.")
    dtype, layout, blanks = samples.dtype, layout_of(sensor.pattern or ""), None
    if dtype.kind == "f" and not (finite := np.isfinite(samples)).all():
        blanks = ~finite
        samples = _filled(samples, blanks, layout)
    white = sensor.white or _usual_white(samples)
    unit = _unit(samples, white) if dtype.kind == "f" else 1.0
    white = sensor.white or max(white, float(samples.max()))
    check_levels(samples, sensor.black, white)
    is_whole = dtype.kind != "f" and white <= USUAL_WHITE and samples.min() >= 0
    mosaic = (
        samples.astype(np.uint16, copy=False) if is_whole else samples.astype(np.float32) / np.float32(unit)
    )
    planes = layout.pack(mosaic)
    blocks = sample_blocks(layout.as_bayer(planes), BLOCK, BLOCKS)
    darkest = _floor(blocks) if sensor.black is None else None
    black = (sensor.black or 0) / unit if darkest is None else _likely_black(planes, layout, darkest)
    check_pattern(blocks - black, layout)
    frame = Frame(
        path,
        mosaic,
        layout,
        np.full(layout.planes, min(black, white / unit - 1), float),
        white / unit,
        shot,
        COLOURLESS if layout.is_mono else _grey_world(blocks, black, layout),
        Geometry.plain(*mosaic.shape),
        replace(tags, raw={}),
        unit=unit,
        darkest=darkest,
        is_bare=True,
    )
    return Mosaic(frame, dtype, blanks)


def _filled(samples: np.ndarray, blanks: np.ndarray, layout: Layout) -> np.ndarray:
    """Each blank gets the median of its place in the cell."""
    samples = samples.copy()
    for y, x in np.ndindex(layout.side, layout.side):
        own, missing = (array[y :: layout.side, x :: layout.side] for array in (samples, blanks))
        if missing.all():
            raise LedError("holds no numbers, only blanks. Use the frame that the camera took.")
        own[missing] = np.median(own[~missing])
    return samples


def _usual_white(samples: np.ndarray) -> float:
    """Processing programs scale floats to 1, and a few pixels may overshoot."""
    return 1 if samples.dtype.kind == "f" and np.quantile(samples[::3, ::3], 0.99) < 2 else USUAL_WHITE


def _unit(samples: np.ndarray, white: float) -> float:
    """Noise below a count would pass for rounding. One camera's frames get one unit, and a stack a finer."""
    unit = 2.0 ** round(math.log2(white / USUAL_WHITE)) if white < LEAST_WHITE else 1.0
    noise = rough_noise(samples)
    return next((unit / finer for finer in (1, 2**8) if not 0 < noise < 0.5 * unit / finer), unit / 2**16)


def _likely_black(planes: np.ndarray, layout: Layout, darkest: float) -> float:
    """Where the shot noise would end. If the frame does not show that, too low, which spares stars."""
    noise = estimate_noise(planes - np.float32(darkest), layout, SKY_ELECTRONS)
    light = max(0, noise.sigma**2 / noise.gain - READ_ELECTRONS**2 * noise.gain)
    return max(darkest - light, min(0, darkest))


def _floor(blocks: np.ndarray) -> float:
    """No light is negative, so black is at most the darkest part. A stack's blank border does not count."""
    live = (blocks != 0).all((1, 2, 3))
    blocks = blocks[live] if live.mean() > 0.25 else blocks
    # Even rows choose the places and odd rows measure them, so that noise does not pull this down.
    even, odd = (blocks[:, :, first::2].mean((2, 3)).ravel() for first in (0, 1))
    return float(odd[np.argsort(even)[: max(16, round(DARKEST * len(even)))]].mean())


def _grey_world(blocks: np.ndarray, black: float, layout: Layout) -> Colour:
    """Nobody has measured these filters, so they pass for sRGB's, and the scene for grey on average."""
    means = blocks.mean((0, 2, 3))[[layout.red, layout.green, layout.blue]].astype(float) - black
    is_lit = means.min() > 0.05 * float(np.median(blocks.std((2, 3)))) and means.min() > means.max() / 20
    return Colour(means / means[1] if is_lit else np.ones(3), XYZ_TO_SRGB)
