"""What each format's reader gives."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ledcli.bare.description import Sensor
from ledcli.errors import LedError
from ledcli.raw import refusals
from ledcli.raw.shot import Shot


@dataclass(frozen=True, eq=False)
class Contents:
    """A file whose header has been read. Either function may raise LedError, worded to follow its name."""

    shape: tuple[int, ...]
    sensor: Sensor  # as it was given, and completed from the header
    decode: Callable[[], np.ndarray]  # the samples, top row first
    encode: Callable[[np.ndarray, str], bytes]  # the file with other samples, and a note if it has room
    shot: Shot = field(default_factory=Shot)
    highest: float = np.inf  # that the format holds, where its type does not say

    def __post_init__(self) -> None:
        check_shape(self.shape)
        (height, width), sensor = (side for side in self.shape if side != 1), self.sensor
        if (sensor.width or width, sensor.height or height) != (width, height):
            described = f"{sensor.width or width}x{sensor.height or height}"
            raise LedError(
                f"is {width}x{height}, but the sensor file says {described}. Mend it, or leave the size out."
            )


def check_shape(shape: tuple[int, ...]) -> None:
    if len(sides := [side for side in shape if side != 1]) != 2 or 0 in sides:
        colour = len(sides) == 3 and min(sides) <= 4
        kind = "several channels, as a developed picture does" if colour else "other than one frame"
        size = "x".join(map(str, shape))
        raise LedError(
            f"holds {kind} ({size}). Save each frame by itself, as the sensor's one-channel mosaic."
        )
    if problem := refusals.problem_in_size(*sides):
        raise LedError(problem)
