"""A file of bare data, behind the face of a camera's RAW file."""

import math
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ledcli.bare import pictures
from ledcli.bare.contents import Contents
from ledcli.bare.description import Sensor, layout_of
from ledcli.bare.dumps import open_dump
from ledcli.bare.mosaic import Mosaic, describe_mosaic
from ledcli.errors import FileError, LedError
from ledcli.raw.frame import Frame
from ledcli.raw.read import RawFile
from ledcli.raw.shot import Shot
from ledcli.raw.suffixes import FITS_SUFFIXES


def _open_fits(data: bytes, sensor: Sensor) -> Contents:
    from ledcli.bare.fits import open_fits  # astropy takes a while

    return open_fits(data, sensor)


OPENERS: dict[str, Callable[[bytes, Sensor], Contents]] = {
    ".raw": open_dump,
    ".bin": open_dump,
    ".png": pictures.open_png,
    ".pgm": pictures.open_pgm,
    ".tif": pictures.open_tiff,
    ".tiff": pictures.open_tiff,
    ".npy": pictures.open_npy,
} | dict.fromkeys(FITS_SUFFIXES, _open_fits)


class BareFile(RawFile):
    def __init__(self, path: Path, sensor: Sensor) -> None:
        super().__init__(path)
        suffix = path.suffix.lower()
        missing = [key for key in ("pattern", "black", "white") if getattr(sensor, key) is None]
        if missing and suffix not in FITS_SUFFIXES:
            raise FileError(path, f"does not give its {' or '.join(missing)}. Add that to the sensor file.")
        with self._blamed():
            self._contents = OPENERS[suffix](self.data, sensor)
        self.sensor = self._contents.sensor

    @cached_property
    def shot(self) -> Shot:
        shot, name = self._contents.shot, self.sensor.name
        shot = replace(shot, make=None, model=name) if name else shot
        return replace(shot, x_trans=layout_of(self.sensor.pattern or "").repeat > 1)

    def full_shot(self) -> Shot:
        return self.shot

    def pixels(self, index: int = 0) -> int:
        return math.prod(self._contents.shape)

    def has_frame(self, index: int) -> bool:
        return index == 0

    def frame(self, index: int = 0) -> Frame:
        return self._mosaic.frame

    def holding(self, planes: np.ndarray, note: str) -> bytes:
        """This file with `planes` (counts above black) for its samples."""
        with self._blamed():
            return self._contents.encode(self._mosaic.samples(planes, self._contents.highest), note)

    @cached_property
    def _mosaic(self) -> Mosaic:
        with self._blamed():
            samples = np.squeeze(self._contents.decode())
            return describe_mosaic(self.path, samples, self.sensor, self.shot, self.tags)

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except LedError as error:
            raise FileError(self.path, str(error)) from error
        except (OSError, EOFError, ValueError, TypeError, LookupError, RuntimeError, struct.error) as error:
            kind = self.path.suffix[1:].upper()
            raise FileError(
                self.path, f"is cut short, damaged or no {kind} file. Save or copy it again."
            ) from error
