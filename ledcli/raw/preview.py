"""Small sRGB pictures straight from the planes, without demosaicing."""

import cv2
import numpy as np

from ledcli.raw.brightness import gain_for
from ledcli.raw.frame import Frame
from ledcli.raw.lens import lens_gains

_LINEAR = np.linspace(0, 1, 1 << 16)
_SRGB_CURVE = np.where(_LINEAR < 0.0031308, 12.92 * _LINEAR, 1.055 * _LINEAR ** (1 / 2.4) - 0.055)
_TO_8_BITS = np.rint(255 * _SRGB_CURVE).astype(np.uint8)


def preview(frame: Frame, side: int) -> np.ndarray:
    """8-bit RGB of the crop, at most `side` pixels long, viewably bright, in sensor orientation."""
    linear = _small_linear(frame, side)
    linear = cv2.transform(np.minimum(linear * gain_for(linear), 1), frame.colour.balanced_to_srgb)
    return _TO_8_BITS[(linear.clip(0, 1) * (len(_TO_8_BITS) - 1)).astype(np.uint16)]


def viewing_gain(frame: Frame) -> float:
    """The factor that makes a dark frame viewable; 1 for one that is exposed well."""
    return gain_for(_small_linear(frame, 512))


def _small_linear(frame: Frame, side: int) -> np.ndarray:
    """White-balanced camera RGB, 1 at white."""
    top, left, height, width = frame.geometry.crop
    layout, period = frame.layout, frame.layout.side
    top, left = top - top % period, left - left % period
    rows, columns = max(1, height // period), max(1, width // period)
    shrink = min(-(-max(rows, columns) // side), rows, columns)
    rows, columns = rows // shrink, columns // shrink
    cells = frame.mosaic[top : top + period * rows * shrink, left : left + period * columns * shrink]
    # A row of the mosaic is a row of pixels with several channels, which OpenCV shrinks without unpacking.
    lines = [
        cv2.resize(
            cells[y::period].reshape(rows * shrink, -1, period), (columns, rows), interpolation=cv2.INTER_AREA
        )
        for y in range(period)
    ]
    weights = np.array([[site == colour for site in frame.pattern] for colour in "RGB"], float)
    weights = np.ones((3, period**2)) if layout.is_mono else weights
    weights /= weights.sum(1, keepdims=True) * frame.span * frame.colour.neutral[:, None]
    offsets = -weights.sum(1) * frame.black[[layout.red, layout.green, layout.blue]]
    linear = np.dstack(lines) @ weights.T.astype(np.float32) + offsets.astype(np.float32)
    cell = period * shrink
    if (gains := lens_gains(frame, [-(-side // cell) for side in frame.mosaic.shape], cell)) is not None:
        within = gains[[layout.red, layout.green, layout.blue], top // cell :, left // cell :]
        linear *= within[:, :rows, :columns].transpose(1, 2, 0)
    return linear
