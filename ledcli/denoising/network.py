"""Running a model that expects its input multiplied by an exposure ratio and clipped."""

import cv2
import numpy as np

from ledcli.model.domain import Linear
from ledcli.model.inference import Runner
from ledcli.sensor.grids import shrink
from ledcli.work import Advance

MAX_RATIO = 300  # the darkest that such models were trained on
HEADROOM = 0.8


def automatic_ratio(planes: np.ndarray, span: float) -> float:
    """The ratio that brings the highlights just below white."""
    cell = min(8, *planes.shape[1:])
    highlights = float(np.quantile(shrink(planes, cell, cell).max(0), 0.999))
    return float(np.clip(HEADROOM * span / max(highlights, 1e-6), 1, MAX_RATIO))


def denoise_linear(
    runner: Runner, planes: np.ndarray, span: float, ratio: float | None, advance: Advance
) -> np.ndarray:
    """Denoise at the frame's own exposure. What the ratio would clip is left as it was shot."""
    scale = (ratio or automatic_ratio(planes, span)) / span
    clean = runner(planes, Linear(scale), advance)
    for result, plane in zip(clean, planes):
        # A point of light spreads over its neighbours, which noise and hot pixels do not.
        bright = cv2.blur(plane, (3, 3)) * scale
        np.copyto(result, plane, where=(bright > 0.95) | ((plane * scale > 1) & (result * scale > 0.9)))
    return clean
