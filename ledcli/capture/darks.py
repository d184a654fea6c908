"""Lens-cap frames: measuring one, and telling whether light got in."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ledcli.capture.findings import Finding, place_of
from ledcli.capture.summary import FrameSummary
from ledcli.raw.frame import Frame
from ledcli.sensor.grids import robust_deviation, sample_blocks, shrink
from ledcli.sensor.noise import NO_NOISE, UNKNOWN_GAIN, Noise

CELLS, PARTS = 12, 4  # cells along the shorter side, and parts along each cell's
PATCH_SIDES = 1, 2, 4  # cells
CERTAIN = 6.0  # standard errors

# In deviations of the read noise:
TOO_BRIGHT, SHARP = 3.0, 0.5
PATCH, EVEN_TINT, CHANGED_TINT = (
    0.08,
    0.4,
    0.06,
)  # the least tint of a patch, of all the frame, and between frames
CLIPPED = 0.25  # share of the pixels at the lowest value


@dataclass(frozen=True, eq=False)
class DarkFrame:
    summary: FrameSummary
    noise: Noise
    level: float  # of its brightest parts if it has sharp shapes, else of most of it; in deviations
    tint: np.ndarray  # green over red and blue in each cell, in deviations
    tint_error: float
    clipped: float  # share of the pixels that read the very lowest value

    @property
    def path(self) -> Path:
        return self.summary.path


def measure_dark(summary: FrameSummary, frame: Frame) -> DarkFrame:
    planes = frame.planes()
    sample = sample_blocks(planes, min(32, *planes.shape[1:]), 400)
    spread = sample - np.median(sample, axis=(2, 3), keepdims=True)
    limit = 5 * max(1.0, robust_deviation(spread))
    sigma = max(float(spread.clip(-limit, limit).std()), NO_NOISE.sigma)
    middle = np.median(sample)
    planes.clip(middle - 2 * limit, middle + 2 * limit, out=planes)  # a hot pixel is no patch of light
    # Dark current, shading, rows and columns are colour-blind, so they cancel here. Light does not.
    signs = np.where(np.equal(frame.layout.colours, 1), 0.5, -0.5) / sigma
    side = max(1, min(planes.shape[1:]) // (CELLS * PARTS))
    parts = np.tensordot(signs, shrink(frame.layout.as_bayer(planes), side, side), 1)
    error = robust_deviation(np.diff(parts, axis=1)) / 2**0.5 / PARTS
    cells = shrink(planes, PARTS * side // 2 + 1, PARTS * side // 2 + 1).mean(0) / max(1.0, sigma)
    # An amplifier's glow may be bright, but it is smooth and lies at an edge.
    smooth = cv2.medianBlur(cells, 5)
    sharp = np.quantile(np.abs(cells - smooth) - smooth.clip(0) / 4, 0.99) > SHARP
    level = float(np.quantile(cells, 0.99 if sharp else 0.5))
    clipped = float(np.mean(sample == sample.min(axis=(0, 2, 3), keepdims=True)))
    return DarkFrame(summary, Noise(UNKNOWN_GAIN, sigma), level, shrink(parts, PARTS, PARTS), error, clipped)


def check_darks(darks: Sequence[DarkFrame]) -> Iterator[Finding]:
    """At most one finding for each frame. A frame that has one is of no use."""
    by_iso = defaultdict(list)
    for dark in darks:
        if finding := _own_fault(dark):
            yield finding
        else:
            by_iso[dark.summary.shot.iso, dark.summary.depth].append(dark)
    for (iso, _), group in by_iso.items():
        darkest = min(group, key=lambda dark: dark.summary.mean)
        for dark in group:
            error = dark.tint_error * (2 / dark.tint.size) ** 0.5
            change = abs(float(dark.tint.mean() - darkest.tint.mean()))
            if iso and change > max(CHANGED_TINT, CERTAIN * error) and dark.level - darkest.level > change:
                yield _leak(
                    dark, f"It is brighter than {darkest.path.name} all over, in the colour of light."
                )


def _own_fault(dark: DarkFrame) -> Finding | None:
    if dark.level > TOO_BRIGHT:
        remedy = "Remove it, or reshoot it with the lens cap on."
        return Finding("not-dark", "error", (dark.path,), "It is not dark.", remedy)
    if dark.clipped > CLIPPED:
        problem = "The camera cuts off the noise below black, so a lens-cap frame shows too little of it."
        return Finding(
            "clipped-dark", "warning", (dark.path,), problem, "It is left out; shoot pairs instead."
        )
    for side in PATCH_SIDES:
        away = np.abs(
            cv2.blur(dark.tint - np.median(dark.tint), (side, side), borderType=cv2.BORDER_CONSTANT)
        )
        if away.max() > max(PATCH, CERTAIN * dark.tint_error / side):
            return _leak(dark, f"Light got in, around the {place_of(away == away.max())}.")
    if dark.level > dark.tint.mean() > max(EVEN_TINT, CERTAIN * dark.tint_error):
        return _leak(dark, "Light got in, all over the frame.")
    return None


def _leak(dark: DarkFrame, problem: str) -> Finding:
    remedy = "Replace it with one shot in a dark room, with the lens cap on and the viewfinder covered."
    return Finding("light-leak", "error", (dark.path,), problem, remedy)
