"""FITS, as astronomers' capture programs write it."""

import io
import warnings
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

import numpy as np
from astropy.io import fits
from astropy.utils.exceptions import AstropyWarning

from ledcli.bare.contents import Contents
from ledcli.bare.description import Sensor, layout_of
from ledcli.bare.plausibility import shows_filters
from ledcli.errors import LedError
from ledcli.raw.shot import Shot

# Real headers break small rules all the time. What matters, such as missing data, raises.
warnings.filterwarnings("ignore", category=AstropyWarning, module=r"astropy\.io\.fits")

GIVE_PATTERN = 'Name a --sensor file with its pattern, such as pattern = "RGGB" or "mono".'
SCALING = "BZERO", "BSCALE", "BLANK"


def open_fits(data: bytes, sensor: Sensor) -> Contents:
    units = fits.open(io.BytesIO(_without_tabs(data)), do_not_scale_image_data=True, lazy_load_hdus=False)
    images = [unit for unit in units if unit.is_image and unit.shape]
    if not images:
        raise LedError("holds no image. Use the frame that the camera took.")
    image = images[0]
    header = fits.Header([*image.header.cards, *units[0].header.cards])  # the first of a name counts
    zero, scale, blank = (image.header.get(key) for key in SCALING)
    zero, scale, bits = zero or 0, scale or 1, image.header["BITPIX"]
    rows = slice(None, None, -1 if _words(header, "ROWORDER").upper() == "BOTTOM-UP" else 1)
    limits = np.iinfo("u1" if bits == 8 else f"i{bits // 8}") if bits > 0 else None
    highest = limits.max * scale + zero if limits else np.inf

    stated = _pattern(header, sensor)

    def decode() -> np.ndarray:
        samples = np.squeeze(image.data)[rows]
        if (bits, zero, scale, blank) == (16, 32768, 1, None):
            samples = samples.astype(np.uint16) ^ np.uint16(32768)
        elif (zero, scale, blank) != (0, 1, None):
            samples = np.where(samples == blank, np.nan, samples * np.float64(scale) + zero)
        if not stated and shows_filters(samples):
            raise LedError(f"is in colour, but does not give its pattern (BAYERPAT). {GIVE_PATTERN}")
        return samples

    def encode(samples: np.ndarray, note: str) -> bytes:
        stored = (samples[rows].astype(np.result_type(image.data, np.float32)) - zero) / scale
        if limits:
            stored = np.nan_to_num(np.rint(stored).clip(limits.min, limits.max), nan=blank or 0)
        scaling = {key: image.header[key] for key in SCALING if key in image.header}
        image.data = stored.astype(image.data.dtype).reshape(image.shape)
        image.header.update(scaling)
        image.header.add_history(note)
        units.writeto(file := io.BytesIO(), output_verify="ignore", checksum="CHECKSUM" in image.header)
        return file.getvalue()

    white = sensor.white or (highest if 0 < bits <= 16 else None)
    completed = replace(sensor, pattern=stated or "mono", white=white)
    return Contents(image.shape, completed, decode, encode, _shot(header), highest)


def _without_tabs(data: bytes) -> bytes:
    """astropy reads a first header that has some, but cannot write it."""
    end = max(0, data.find(b"END".ljust(80)))
    return data[:end].replace(b"\t", b" ") + data[end:] if b"\t" in data[:end] else data


def _pattern(header: fits.Header, sensor: Sensor) -> str | None:
    """Of the picture's top left, whichever way its rows are stored."""
    stated = _words(header, "BAYERPAT", "COLORTYP")
    if sensor.pattern or stated.upper() in ("", "NONE", "0"):
        return sensor.pattern
    try:
        layout = layout_of(stated)
    except LedError:
        raise LedError(f"gives its pattern as '{stated}'. {GIVE_PATTERN}") from None
    if layout.is_mono:
        return layout.pattern
    shifts = (-int(_amount(header, f"{axis}BAYROFF", f"BAYOFF{axis}") or 0) for axis in "YX")
    return "".join("RGB"[colour] for colour in np.roll(layout.cell, tuple(shifts), (0, 1)).flat)


def _shot(header: fits.Header) -> Shot:
    taken, iso = None, _amount(header, "ISOSPEED", "ISO")
    with suppress(ValueError):
        taken = datetime.fromisoformat(_words(header, "DATE-OBS")).replace(tzinfo=None)
    return Shot(
        model=_words(header, "INSTRUME") or None,
        iso=round(iso) if iso and iso > 0 else None,
        seconds=max(0, _amount(header, "EXPTIME", "EXPOSURE") or 0) or None,
        gain=_amount(header, "GAIN"),
        taken=taken,
    )


def _words(header: fits.Header, *keys: str) -> str:
    for key in keys:
        with suppress(fits.VerifyError):
            if header.get(key) is not None:
                return str(header[key]).strip()
    return ""


def _amount(header: fits.Header, *keys: str) -> float | None:
    with suppress(ValueError):
        return value if abs(value := float(_words(header, *keys))) < 1e8 else None
    return None
