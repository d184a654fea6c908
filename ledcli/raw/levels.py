"""Turning denoised planes back into a frame: as 16-bit counts, or as floats where those would not do."""

import math
from dataclasses import replace

import cv2
import numpy as np

from ledcli.raw.frame import Frame

OUTPUT_WHITE = 65535

# In 16-bit steps from black to the highlights. Fewer than the first always show once a frame is
# brightened, and more than the second never do. Between them, a sensor's own noise may hide them.
TOO_FEW_STEPS, ENOUGH_STEPS = 512, 2048
HIDDEN_FROM = 20_000  # the highlights times the read noise, both in steps


def for_output(frame: Frame, planes: np.ndarray, sigma: float) -> Frame:
    """`frame` holding `planes` (counts above black) at the same exposure. `sigma` was their read noise."""
    step = frame.span / OUTPUT_WHITE
    highlights = float(np.quantile(planes[:, ::8, ::8], 0.999))
    too_coarse = highlights / step < np.clip(HIDDEN_FROM * step / sigma, TOO_FEW_STEPS, ENOUGH_STEPS)
    return (as_floats if frame.is_float or too_coarse else as_integers)(frame, planes)


def as_integers(frame: Frame, planes: np.ndarray) -> Frame:
    """Spread over all 16 bits, so that fractions of a count survive, with room for what lies below zero."""
    black = min(max(512, math.ceil(OUTPUT_WHITE * frame.black.max() / frame.white)), OUTPUT_WHITE - 1)
    scale = (OUTPUT_WHITE - black) / frame.span
    counts = np.empty(planes.shape, np.uint16)
    for plane, target in zip(planes, counts):
        cv2.addWeighted(plane, scale, plane, 0, black, target, cv2.CV_16U)  # rounds and saturates
    return _holding(frame, counts, black, OUTPUT_WHITE)


def as_floats(frame: Frame, planes: np.ndarray) -> Frame:
    """With 0 at black and 1 at white. Nothing is clipped."""
    floats = _holding(frame, planes, 0, 1)
    np.divide(floats.mosaic, frame.span, out=floats.mosaic)
    return floats


def _holding(frame: Frame, planes: np.ndarray, black: int, white: int) -> Frame:
    mosaic = frame.layout.unpack(planes, frame.mosaic.shape)
    return replace(
        frame,
        mosaic=mosaic,
        black=np.full(len(planes), black),
        white=white,
        black_lines=None,
        black_cell=None,
    )
