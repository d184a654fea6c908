"""Deciding how much of a known dark pattern a photo has.

A pattern belongs to one body, and changes with ISO, exposure time and temperature. Its columns and
hot pixels are a fingerprint that can be measured in any photo. Its offset and shading cannot be
told from the scene, so they follow the fingerprint and the camera's settings, as far as the masked
margins and the photo's darkest part bear them out.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ledcli.raw.frame import Box
from ledcli.raw.layout import RGGB, Layout
from ledcli.raw.shot import Shot
from ledcli.sensor.dark import OTHER_DEPTH, DarkPattern, Strengths
from ledcli.sensor.floor import cell_means, measure_floor
from ledcli.sensor.grids import robust_deviation, shrink
from ledcli.sensor.neighbours import ADJACENT
from ledcli.sensor.noise import Noise

CERTAIN = 4.0  # standard errors
SAME_ISO_STOPS = 0.1


@dataclass(frozen=True)
class Evidence:
    """How strongly one part of the fingerprint shows; 1 is as it was calibrated."""

    strength: float = 0.0
    error: float = math.inf

    @property
    def present(self) -> bool:
        return self.strength > max(0.05, CERTAIN * self.error)

    @property
    def absent(self) -> bool:
        return not self.present and self.strength + CERTAIN * self.error < 1

    def or_else(self, expected: float) -> float:
        return self.strength if self.present else 0.0 if self.absent else expected


@dataclass(frozen=True, eq=False)
class Reading:
    """How a photo was read out of the sensor."""

    shot: Shot
    noise: Noise
    span: float  # counts from black to white
    margin: np.ndarray | None = None  # what each plane's masked pixels read
    layout: Layout = RGGB


def remove_dark_pattern(
    planes: np.ndarray, patterns: Sequence[DarkPattern], reading: Reading, window: Box | None = None
) -> bool:
    """Subtract from `planes` whatever of `patterns` applies to them, and say whether anything did.

    They are a whole frame, or this `window` of a frame of the patterns' own size.
    """
    height, width = planes.shape[1:]
    patterns = [p for p in patterns if p.shape[0] >= height and p.shape[1] >= width]
    if not patterns or min(height, width) < 8:
        return False
    patterns.sort(key=lambda p: (not p.fits_span(reading.span), p.shape))  # of one ISO, the first is taken
    shot, level = reading.shot, float(np.median(planes[:, ::8, ::8]))
    pattern, same_iso = _nearest(patterns, shot, reading.noise, level)
    same_mode = same_iso and _same_depth(pattern, reading, level)
    has_floor = window is None  # a window's darkest part is not the photo's
    # A crop mode reads the middle of the sensor; the fingerprint tells whether exactly so.
    full_size = window is not None or pattern.shape == (height, width)
    window = window or Box((pattern.shape[0] - height) // 2, (pattern.shape[1] - width) // 2, height, width)
    step = reading.layout.repeat
    columns = _column_evidence(planes, pattern.columns[:, window.slices[1]], step)
    hot = _hot_evidence(planes, *pattern.hot_in(window), step)
    recognised = columns.present or hot.present
    plausible = same_mode and full_size and not (columns.absent or hot.absent)
    if not (recognised or plausible):
        return False
    shading = float(same_mode)
    if not same_mode and columns.present and (same_iso or _shadings_agree(patterns)):
        shading = min(columns.strength, max(1.0, shot.iso / pattern.iso) if shot.iso and pattern.iso else 1.0)
    if shot.seconds and pattern.seconds and shot.seconds < pattern.seconds / 2:
        # Whatever grew with time must have shrunk as the hot pixels did.
        shading *= min(1.0, hot.or_else(1.0))

    before = cell_means(planes)
    pattern.subtract(
        planes, window, Strengths(0, shading, columns.or_else(same_mode), hot.or_else(same_mode))
    )
    cells = cell_means(planes)
    floor = measure_floor(cells, reading.noise)
    if (offset := _by_margins(pattern, reading, shading)) is None:
        if same_mode:
            offset = shading * pattern.offset
            offset = offset * (floor.trusted(offset) if has_floor else 1)
        else:
            offset = np.full(len(planes), _by_floor(patterns, reading.noise, cells, before - cells))
    planes -= floor.at_most(offset)[:, None, None].astype(np.float32)
    return True


def _by_margins(pattern: DarkPattern, reading: Reading, scale: float) -> np.ndarray | None:
    """Each plane's offset, if the masked pixels showed it at calibration. `scale` is that of the shading."""
    if pattern.margin is None or reading.margin is None:
        return None
    offset = float(pattern.offset.mean())
    if abs(np.mean(pattern.margin)) < abs(offset) / 4:
        return None
    return reading.margin - scale * (pattern.margin - pattern.offset)


def _by_floor(patterns: Sequence[DarkPattern], noise: Noise, cells: np.ndarray, removed: np.ndarray) -> float:
    """The offset in a mode that was not calibrated. `removed` is what the `cells` have lost already.

    Shading may happen to cancel an offset in the shadows, where both show most. So removing it must not
    shift those as a whole, unless the floor says that they are off.
    """
    floor = measure_floor(cells.mean(1, keepdims=True), noise)
    weights = 1 / ((cells.mean((0, 1)) - floor.level).clip(0) + 0.1 * floor.contrast)
    shift = float(np.average(removed.mean((0, 1)), weights=weights))
    usual = np.sqrt(np.mean([(p.offset.mean() / p.noise.sigma) ** 2 for p in patterns]))
    spread = float(np.hypot(usual * noise.sigma, shift) + floor.error.mean())
    return replace(floor, level=floor.level + shift).unknown_offset(spread) - shift


def _same_depth(pattern: DarkPattern, reading: Reading, level: float) -> bool:
    """A pattern that does not know its files' span goes by their noise."""
    if pattern.span:
        return pattern.fits_span(reading.span)
    return reading.noise.distance(pattern.noise, level) < 2 * math.log(OTHER_DEPTH)


def _nearest(
    patterns: Sequence[DarkPattern], shot: Shot, noise: Noise, level: float
) -> tuple[DarkPattern, bool]:
    """The pattern of the closest ISO, and whether that is the photo's own."""
    if shot.iso and (stops := {p: abs(math.log2(shot.iso / p.iso)) for p in patterns if p.iso}):
        pattern = min(stops, key=stops.__getitem__)
        return pattern, stops[pattern] < SAME_ISO_STOPS
    if shot.gain is not None and (
        apart := {p: abs(shot.gain - p.setting) for p in patterns if p.setting is not None}
    ):
        pattern = min(apart, key=apart.__getitem__)
        return pattern, not apart[pattern]
    pattern = min(patterns, key=lambda p: p.noise.distance(noise, level))
    return pattern, pattern.noise.resembles(noise, level)


def _shadings_agree(patterns: Sequence[DarkPattern]) -> bool:
    """Whether shading keeps its shape from one ISO to another, so that it may be carried to a third."""
    shapes = [p.shading.ravel() / (np.linalg.norm(p.shading) + 1e-12) for p in patterns]
    return len(shapes) > 1 and all(shapes[0] @ other > 0.7 for other in shapes[1:])


def _column_evidence(planes: np.ndarray, columns: np.ndarray, step: int) -> Evidence:
    """Pixels that lie `step` apart in a plane have one colour."""
    known, bands = (
        lines[..., : -2 * step] - 2 * lines[..., step:-step] + lines[..., 2 * step :]
        for lines in (columns, shrink(planes, min(16, planes.shape[1]), 1))
    )
    energy = np.stack([cv2.blur(np.square(plane), (15, 3)) for plane in bands])
    # Flat, dark areas count most. Blown and masked ones hold no noise, and no columns either.
    weights = np.where(energy > 1e-3 * np.median(energy), 1 / (energy + 1e-12), 0)
    seen, weight = (weights * bands).sum(1), weights.sum(1)
    if (power := float((weight * known**2).sum())) < 1e-9:
        return Evidence()
    strength = float((seen * known).sum()) / power
    # Neighbouring columns and planes are not independent; this overstates the error by design.
    return Evidence(strength, 2 * float(np.linalg.norm((seen - strength * weight * known) * known)) / power)


def _hot_evidence(planes: np.ndarray, sites: np.ndarray, counts: np.ndarray, step: int) -> Evidence:
    if len(counts) < 8:
        return Evidence()
    plane, row, column = sites[:, np.argsort(-counts)[:500]]
    height, width = planes.shape[1:]
    around = [planes[plane, (row + y) % height, (column + x) % width] for y, x in step * np.array(ADJACENT)]
    shares = (planes[plane, row, column] - np.median(around, 0)) / -np.sort(-counts)[:500]
    strength = float(np.median(shares))
    return Evidence(strength, 1.25 * robust_deviation(shares - strength) / len(shares) ** 0.5)
