"""Opening any input: a camera's RAW file, or bare data."""

from pathlib import Path

from ledcli.bare.description import Sensor, SensorLike, load_sensor
from ledcli.bare.file import BareFile
from ledcli.files import PathLike
from ledcli.raw.frame import Frame
from ledcli.raw.read import RawFile
from ledcli.raw.shot import Shot
from ledcli.raw.suffixes import BARE_SUFFIXES, FITS_SUFFIXES


def read_raw(path: PathLike, sensor: SensorLike = None) -> Frame:
    """Decode a RAW file's first frame, FITS, or bare data that `sensor` describes. Raises FileError."""
    return open_input(Path(path), load_sensor(sensor)).frame()


def read_shot(path: PathLike, sensor: SensorLike = None) -> Shot:
    """The camera and its settings, even where the pixels cannot be decoded."""
    return open_input(Path(path), load_sensor(sensor)).full_shot()


def open_input(path: Path, sensor: Sensor | None) -> RawFile:
    """A camera's file describes itself, whatever `sensor` says."""
    is_bare = path.suffix.lower() in (BARE_SUFFIXES if sensor else FITS_SUFFIXES)
    return BareFile(path, sensor or Sensor()) if is_bare else RawFile(path)
