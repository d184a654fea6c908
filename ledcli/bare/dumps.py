"""Files that hold nothing but samples."""

from collections.abc import Iterator

import numpy as np

from ledcli.bare.contents import Contents
from ledcli.bare.description import Sensor
from ledcli.bare.packing import PACKINGS
from ledcli.errors import LedError

SWAPPED = (
    0.6  # rows that far more alike at the other width, beyond being nearer, show the sides to be swapped
)
RUN = 24  # samples that are averaged to see that


def open_dump(data: bytes, sensor: Sensor) -> Contents:
    if not (sensor.width and sensor.height and sensor.packing):
        raise LedError("has no header. Give its width, height and packing in the sensor file.")
    width, height, packing = sensor.width, sensor.height, PACKINGS[sensor.packing.lower()]
    used = packing.row_bytes(width)
    if (stride := sensor.stride or used) < used:
        raise LedError(f"needs {used} bytes for a row of {width} as {sensor.packing}. Raise the stride.")
    if len(data) != (expected := stride * height):
        described = f"{width}x{height} as {sensor.packing} takes {expected:,}"
        causes = ", or ".join(_likely_causes(len(data), width, height, stride))
        raise LedError(f"has {len(data):,} bytes, but {described}. Most likely {causes}.")
    rows = np.frombuffer(data, np.uint8).reshape(height, stride)

    def decode() -> np.ndarray:
        samples = packing.unpack(rows[:, :used], width)
        least = SWAPPED * min(1, height / width)
        if stride == used and _unevenness(samples.reshape(width, height)) < least * _unevenness(samples):
            raise LedError(f"has rows of {height} pixels, not {width}. Swap the width and the height.")
        return samples

    def encode(samples: np.ndarray, note: str) -> bytes:
        return np.hstack([packing.pack(samples), rows[:, used:]]).tobytes()

    return Contents((height, width), sensor, decode, encode, highest=2**packing.bits - 1)


def _likely_causes(size: int, width: int, height: int, stride: int) -> Iterator[str]:
    fitting = [name for name, packing in PACKINGS.items() if packing.row_bytes(width) * height == size]
    frames, rest = divmod(size, stride * height)
    if fitting:
        yield f'the packing is "{fitting[0]}"' + " with no stride" * (size // height < stride)
    if frames and not rest:
        yield f"it holds {frames} frames, which need a file each"
    elif not fitting and frames and size % height == 0:
        yield f"its rows are padded: set stride = {size // height}"
    elif not fitting and size and size % stride == 0:
        yield f"the height is {size // stride}" + ", or the file is cut short" * (not frames)
    elif not fitting:
        extra = f"the width or the height is wrong, or it has a header of {size - stride * height:,} bytes"
        yield extra if frames else "the file is cut short, or the width or the height is too large"


def _unevenness(samples: np.ndarray) -> float:
    """How far runs of samples differ from those two rows down."""
    if samples.shape[1] < RUN:
        return np.nan
    step = max(1, len(samples) // 200)
    below = samples[2::step, : samples.shape[1] // RUN * RUN].astype(np.float32)
    change = below - samples[::step][: len(below), : below.shape[1]]
    return float(np.abs(change.reshape(-1, RUN).mean(1)).mean())
