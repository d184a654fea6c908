"""The look: how much of each kind of noise is removed, and so which grain returns."""

from dataclasses import dataclass

import cv2
import numpy as np

from ledcli.config import Settings
from ledcli.raw.layout import Layout

LINE = 41  # pixels; what is even along so many of a row or a column is banding
BLOTCH = 9, 9  # pixels; only blotches outlast two such blurs
REACH = 15  # rows of the planes

# An average that is blind to each layout's colours, and what makes it within a fifth of flat below those.
_COLOURLESS = {
    "Bayer": (np.array([1, 2, 1]) / 4, np.array([-1, 4, -1]) / 2),
    "X-Trans": (np.array([1, 3, 4, 3, 1]) / 12, np.array([-5, 14, -5]) / 4),
}


@dataclass(frozen=True)
class Look:
    """The shares to remove: of the fine, colourless grain, and of all the other noise."""

    luminance: float = 1.0
    colour: float = 1.0

    @classmethod
    def of(cls, settings: Settings) -> Look:
        return cls(settings["luminance"], settings["colour"])

    @property
    def is_even(self) -> bool:
        return self.luminance == self.colour

    def __str__(self) -> str:
        if self.is_even:
            return f"strength {self.colour:g}"
        return f"luminance {self.luminance:g}, colour {self.colour:g}"


CLEAN = Look()


def fine_grain(grain: np.ndarray, hue: np.ndarray, layout: Layout) -> np.ndarray:
    """The part of `grain` that is fine and changes only the brightness of the positive planes `hue`."""
    layout, (average, sharpening) = layout.aligned, _COLOURLESS[layout.kind]
    mosaic, shares = layout.unpack(grain), layout.unpack(hue)
    if not layout.is_mono:
        kernel = np.convolve(average, sharpening)
        mosaic = cv2.sepFilter2D(mosaic, -1, kernel, kernel)
    for line in (LINE, 1), (1, LINE):
        mosaic -= cv2.blur(mosaic, line)
    mosaic -= cv2.blur(cv2.blur(mosaic, BLOTCH), BLOTCH)
    if not layout.is_mono:
        mosaic *= shares / cv2.sepFilter2D(shares, -1, average, average)
    return layout.pack(mosaic)[:, : grain.shape[1], : grain.shape[2]]
