"""The sensor file, which says what bare data does not."""

import tomllib
from dataclasses import dataclass, fields
from numbers import Integral, Real
from pathlib import Path

from ledcli.bare.packing import PACKINGS
from ledcli.errors import LedError, one_of
from ledcli.files import PathLike
from ledcli.raw.layout import BAYER_PATTERNS, MONO, Layout
from ledcli.raw.xtrans import X_TRANS_PATTERNS, XTrans
from ledcli.toml_file import mistakes_in, toml_text


@dataclass(frozen=True)
class Sensor:
    """What is None may be in a file's header, or not be needed for its format. Raises LedError."""

    name: str | None = None
    pattern: str | None = None
    black: float | None = None
    white: float | None = None
    width: int | None = None
    height: int | None = None
    packing: str | None = None
    stride: int | None = None

    def __post_init__(self) -> None:
        for key, value in vars(self).items():
            if value is None:
                continue
            if key in ("name", "pattern", "packing"):
                sound, remedy = isinstance(value, str), "Put it in quotes."
            elif key in ("black", "white"):
                sound, remedy = isinstance(value, Real) and abs(float(value)) < 2**33, "Give one number."
            else:
                sound, remedy = (
                    isinstance(value, Integral) and 0 < int(value) < 2**31,
                    "Give a whole number above 0.",
                )
            if not sound or isinstance(value, bool):
                raise LedError(f"A {key} of {value!r} is not possible. {remedy}")
        if self.pattern is not None:
            layout_of(self.pattern)
        if self.packing is not None:
            one_of(self.packing.lower(), PACKINGS, "packing")
        if self.white is not None and self.white <= (self.black or 0):
            raise LedError(
                f"The white of {self.white:g} is not above black. Give the sensor's highest count."
            )


SensorLike = Sensor | PathLike | None


def load_sensor(sensor: SensorLike) -> Sensor | None:
    if sensor is None or isinstance(sensor, Sensor):
        return sensor
    with mistakes_in(path := Path(sensor)):
        stated, keys = tomllib.loads(toml_text(path)), [field.name for field in fields(Sensor)]
        return Sensor(**{one_of(key, keys, "key"): value for key, value in stated.items()})


def layout_of(pattern: str) -> Layout:
    letters = "".join(pattern.upper().split())
    if letters in X_TRANS_PATTERNS:
        return XTrans(letters)
    if letters not in (*BAYER_PATTERNS, MONO.pattern):
        raise LedError(f"There is no pattern '{pattern}'. Choose from {', '.join(BAYER_PATTERNS)}, mono.")
    return Layout(letters)
