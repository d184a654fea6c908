"""The way from noisy counts to clean counts. Every command that denoises goes through here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ledcli.denoising.give_back import give_back
from ledcli.denoising.grain import CLEAN, Look
from ledcli.raw.frame import Box, Frame
from ledcli.raw.layout import Layout
from ledcli.raw.shot import Shot
from ledcli.sensor.dark import DarkPattern
from ledcli.sensor.dark_match import Reading, remove_dark_pattern
from ledcli.sensor.defects import repair_defects
from ledcli.sensor.highlights import Blown, Saturation, find_blown, keep_blown, measure_saturation
from ledcli.sensor.noise import NO_NOISE, Noise, estimate_noise
from ledcli.work import Advance

Network = Callable[[np.ndarray, Noise, float, float | None, Advance], np.ndarray]  # as a LoadedNetwork is


@dataclass(frozen=True, eq=False)
class Conditions:
    """What holds for a whole frame, and so for any window of it."""

    layout: Layout
    shot: Shot
    noise: Noise
    saturation: Saturation
    ratio: float | None = None  # for a network with linear input; None lets the picture decide
    margin: np.ndarray | None = None  # what each plane's masked pixels read

    @classmethod
    def of(cls, frame: Frame, planes: np.ndarray, ratio: float | None = None) -> Conditions:
        noise = estimate_noise(planes, frame.layout)
        saturation = measure_saturation(frame, planes, noise)
        return cls(frame.layout, frame.shot, noise, saturation, ratio, frame.margin)


class Result(NamedTuple):
    planes: np.ndarray
    dark_pattern: bool  # whether one was found and removed


def denoise_planes(
    planes: np.ndarray,
    conditions: Conditions,
    network: Network,
    patterns: Sequence[DarkPattern] = (),
    *,
    window: Box | None = None,
    look: Look = CLEAN,
    advance: Advance = lambda share: None,
) -> Result:
    """Denoise counts above black: a whole frame, or its `window`. `planes` is used up."""
    blown = find_blown(planes, conditions.saturation)
    matched = without_pattern(planes, conditions, patterns, window)
    return Result(cleaned(planes, blown, conditions, network, [look], advance)[0], matched)


def without_pattern(
    planes: np.ndarray, conditions: Conditions, patterns: Sequence[DarkPattern], window: Box | None = None
) -> bool:
    """Subtract as much of a dark pattern as `planes` show. Returns whether they showed any."""
    span, margin = conditions.saturation.span, conditions.margin
    reading = Reading(conditions.shot, conditions.noise, span, margin, conditions.layout)
    return remove_dark_pattern(planes, patterns, reading, window)


def cleaned(
    planes: np.ndarray,
    blown: Blown,
    conditions: Conditions,
    network: Network,
    looks: Sequence[Look],
    advance: Advance = lambda share: None,
) -> list[np.ndarray]:
    """One result for each look, from one pass of the network. `planes` is used up."""
    layout, noise = conditions.layout, conditions.noise
    results = [planes] * len(looks)
    if noise != NO_NOISE:
        repaired = repair_defects(planes, layout, noise)
        clean = network(planes, noise, conditions.saturation.span, conditions.ratio, advance)
        for pixels, counts in repaired:  # a repair is put to the same test as the network's changes
            planes[pixels] = counts
        results = [clean, *(clean.copy() for _ in looks[1:])]
        for result, look in zip(results, looks):
            give_back(planes, result, layout, noise, look, conditions.saturation.neutral)
    for result in results:
        keep_blown(result, blown, conditions.saturation, layout)
    return results
