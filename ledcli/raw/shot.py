"""Which camera took a frame, and with what settings."""

import io
import logging
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import exifread
import rawpy

from ledcli.raw.containers import Container
from ledcli.raw.maker_notes import read_equipment
from ledcli.raw.tags import Tag, Tags, numbers
from ledcli.raw.xtrans import SIDE

logging.getLogger("exifread").addHandler(logging.NullHandler())

ISO_OVERFLOW = 65535  # the tag has 16 bits; the true value is then in one of the next
WIDE_ISOS = "RecommendedExposureIndex", "StandardOutputSensitivity", "Tag 0x8831", "ISOSpeed"


@dataclass(frozen=True)
class Shot:
    """What a file does not record is None."""

    make: str | None = None
    model: str | None = None
    serial: str | None = None
    iso: int | None = None
    seconds: float | None = None
    aperture: float | None = None
    taken: datetime | None = None
    lens: str | None = None
    focal_length: float | None = None  # millimetres
    x_trans: bool = False  # whether the sensor is
    gain: float | None = None  # an astronomy camera's setting, in its maker's units

    @property
    def camera(self) -> str | None:
        """Make and model as one would say them: "Canon EOS 30D", not "Canon Canon EOS 30D"."""
        brand = (self.make or "").partition(" ")[0]
        if not self.model:
            return None
        return self.model if self.model.casefold().startswith(brand.casefold()) else f"{brand} {self.model}"

    @property
    def exposure(self) -> float | None:
        """ISO times seconds. Its quotient between two frames is their exposure ratio."""
        return self.iso * self.seconds if self.iso and self.seconds else None


def describe_shot(container: Container, tags: Tags, raw: rawpy.RawPy | None = None) -> Shot:
    """The shot according to Exif, with the maker notes and LibRaw's reading of them filling the gaps."""
    exif = _read_exif(container.preview) | _read_exif(container.main) | _read_exif(container.exif)

    def words(*names: str) -> str | None:
        values = (exif[name].strip(" \0") for name in names if isinstance(exif.get(name), str))
        return next(filter(None, values), None)

    def amount(name: str, otherwise: float = 0) -> float | None:
        value = exif.get(name, otherwise)
        value = value[0] if isinstance(value, list) and value else value
        return float(value) if isinstance(value, int | float) and 0 < value < 1e8 else None

    # LibRaw invents 1 s and f/1 where Exif says "unknown", so it is asked only about absent tags.
    other = raw.other if raw else None
    iso = amount("ISOSpeedRatings", other.iso_speed if other else 0)
    if iso in (None, ISO_OVERFLOW):
        iso = next(filter(None, map(amount, WIDE_ISOS)), None)
    taken = other.timestamp if other and other.timestamp and other.timestamp.year > 1970 else None
    with suppress(ValueError):
        taken = datetime.strptime(words("DateTimeOriginal") or "", "%Y-%m-%d %H:%M:%S")
    make, model = container.make_and_model or (words("Make"), words("Model", "Tag 0xC614"))
    equipment = read_equipment(container, tags, make)
    return Shot(
        make,
        model,
        serial=words("BodySerialNumber", "Tag 0xC62F") or equipment.serial,
        iso=round(iso) if iso else None,
        seconds=amount("ExposureTime", other.shutter_speed if other else 0),
        aperture=amount("FNumber", other.aperture if other else 0),
        taken=taken,
        lens=words("LensModel") or (raw.lens.model if raw else None) or equipment.lens,
        focal_length=amount("FocalLength", other.focal_length if other else 0),
        x_trans=container.x_trans or numbers(tags.raw, Tag.CFARepeatPatternDim) == [SIDE, SIDE],
    )


def _read_exif(block: bytes) -> dict[str, Any]:
    """Tags by bare name, since exposure tags may be in the first directory or the Exif one."""
    if not block:
        return {}
    try:
        tags = exifread.process_file(
            io.BytesIO(block), details=False, extract_thumbnail=False, builtin_types=True
        )
    except Exception:  # exifread raises all kinds on damaged tags, and the pixels may still be good
        return {}
    wanted = ("Image ", "EXIF ")
    return {name.partition(" ")[2]: value for name, value in tags.items() if name.startswith(wanted)}
