"""Writing a DNG that editors open as they would the original."""

import cv2
import numpy as np

from ledcli.errors import FileError
from ledcli.raw import copied_tags, pixel_data
from ledcli.raw.camera_names import unique_model
from ledcli.raw.frame import Frame
from ledcli.raw.opcodes import LIST_2, LIST_3, read_opcodes
from ledcli.raw.preview import preview
from ledcli.raw.tags import (
    CFA,
    LINEAR_RAW,
    NOISE_REDUCTION,
    Directory,
    Tag,
    child,
    encode_tiff,
    longs,
    number,
    octets,
    pick,
    rationals,
    shorts,
    text,
)

PREVIEW_SIDE = 1024
YCBCR = 6
DAYLIGHT, CUSTOM_LIGHT = 21, 255  # CalibrationIlluminant
COLORIMETRIC_REFERENCE, HDR_OUTPUT = 50879, 2
FIRST_TAG_OF = {7: 52543, 6: 52525}  # each minor version of DNG, among those that are copied


def require_colour(frame: Frame) -> None:
    """Refuse a camera's own file if its colours are unknown: any output would show wrong ones."""
    if frame.colour.xyz_to_camera is None and not frame.layout.is_mono and not frame.tags.is_dng:
        raise FileError(
            frame.path,
            "is from a camera whose colours LibRaw does not know. "
            "Convert it with Adobe DNG Converter, and denoise that DNG.",
        )


def encode_dng(
    frame: Frame, software: str = "led", strength: float | None = None, compress: bool = True
) -> bytes:
    """A DNG of a frame that has one black level, with a preview and the original's metadata.

    `strength` tells editors how much of the noise is gone already.
    """
    picture, sensor = preview(frame, PREVIEW_SIDE), _whole_sensor(frame)
    if frame.is_float:
        storage, chunks = pixel_data.as_float_tiles(sensor)
    elif compress:
        storage, chunks = pixel_data.as_jpeg_tiles(sensor, 1 if frame.layout.is_mono else 2)
    else:
        storage, chunks = pixel_data.as_strip(sensor, frame.tags.big_endian)
    raw = _sensor_tags(frame) | storage
    if strength is not None:
        before = min(1, number(frame.tags.raw, NOISE_REDUCTION))
        raw[NOISE_REDUCTION] = rationals([1 - (1 - before) * (1 - strength)])
    main = {
        Tag.NewSubfileType: longs(1),
        Tag.ImageWidth: longs(picture.shape[1]),
        Tag.ImageLength: longs(len(picture)),
        Tag.RowsPerStrip: longs(len(picture)),
        Tag.BitsPerSample: shorts(8, 8, 8),
        Tag.SamplesPerPixel: shorts(3),
        Tag.PlanarConfig: shorts(1),
        Tag.Compression: shorts(pixel_data.JPEG),
        Tag.Photometric: shorts(YCBCR),
        Tag.YCbCrSubsampling: shorts(2, 2),
        Tag.Orientation: shorts(frame.geometry.orientation),
        Tag.SubIFD: child(raw, chunks),
        Tag.UniqueCameraModel: text(unique_model(frame.shot.make, frame.shot.model) or "Unknown camera"),
        Tag.OriginalRawFileName: text(frame.path.name),
    }
    main |= pick(frame.tags.main, [Tag.UniqueCameraModel]) | _colour_tags(frame)
    main |= copied_tags.identity_tags(frame, software) | copied_tags.photographers_tags(frame)
    main |= copied_tags.makers_tags(frame) | _versions(frame, main, raw)
    jpeg = cv2.imencode(".jpg", picture[..., ::-1])[1].tobytes()
    return encode_tiff(main, [jpeg], frame.tags.big_endian)


def _versions(frame: Frame, main: Directory, raw: Directory) -> Directory:
    """The version whose tags the file uses, and the oldest that can read it (appendix A of DNG 1.7.1)."""

    def version(minor: int) -> bytes:
        return bytes((1, minor, 0, 0))

    opcodes = read_opcodes(raw, LIST_2, LIST_3)
    needed = [version(4 if frame.is_float else 1), *(o.version for o in opcodes if not o.is_optional)]
    if CUSTOM_LIGHT in (number(main, Tag.CalibrationIlluminant1), number(main, Tag.CalibrationIlluminant2)):
        needed.append(version(6))
    if number(main, COLORIMETRIC_REFERENCE) == HDR_OUTPUT:
        needed.append(version(7))
    used = [version(4), *needed, *(o.version for o in opcodes)]
    used += (version(minor) for minor, first in FIRST_TAG_OF.items() if max(main | raw) >= first)
    return {Tag.DNGVersion: octets(*max(used)), Tag.DNGBackwardVersion: octets(*max(needed))}


def _whole_sensor(frame: Frame) -> np.ndarray:
    """Editors look up crops by sensor size, so the masked margins keep their place."""
    if frame.mosaic.shape == frame.geometry.sensor:
        return frame.mosaic
    sensor = np.full(frame.geometry.sensor, frame.black[0], frame.mosaic.dtype)
    sensor[frame.geometry.active.slices] = frame.mosaic
    return sensor


def _sensor_tags(frame: Frame) -> Directory:
    geometry = frame.geometry
    active, crop = geometry.active, geometry.crop
    tags = {
        Tag.NewSubfileType: longs(0),
        Tag.ImageWidth: longs(geometry.sensor[1]),
        Tag.ImageLength: longs(geometry.sensor[0]),
        Tag.SamplesPerPixel: shorts(1),
        Tag.PlanarConfig: shorts(1),
        Tag.Photometric: shorts(LINEAR_RAW if frame.layout.is_mono else CFA),
        Tag.BlackLevel: longs(round(frame.black[0])),
        Tag.WhiteLevel: longs(round(frame.white)),
        Tag.ActiveArea: longs(
            active.top, active.left, active.top + active.height, active.left + active.width
        ),
        Tag.DefaultCropOrigin: longs(crop.left, crop.top),
        Tag.DefaultCropSize: longs(crop.width, crop.height),
        Tag.DefaultScale: rationals([max(1, geometry.pixel_aspect), max(1, 1 / geometry.pixel_aspect)]),
    }
    if not frame.layout.is_mono:
        tags[Tag.CFARepeatPatternDim] = shorts(frame.layout.side, frame.layout.side)
        tags[Tag.CFAPattern] = octets(*map("RGB".index, frame.pattern))
    kept = pick(frame.tags.raw, (*copied_tags.DNG_SENSOR, *copied_tags.SONY_LENS_CORRECTIONS))
    return tags | kept | pick(frame.tags.main | frame.tags.raw, [copied_tags.GAIN_TABLE])


def _colour_tags(frame: Frame) -> Directory:
    tags = pick(frame.tags.main, copied_tags.DNG_COLOUR) if frame.tags.is_dng else {}
    tags |= pick(frame.tags.raw | frame.tags.main, [copied_tags.GAIN_TABLE_2])
    if frame.layout.is_mono:
        return tags
    if not pick(tags, [Tag.ColorMatrix1]):
        require_colour(frame)
        tags[Tag.ColorMatrix1] = rationals(frame.colour.matrix.ravel(), signed=True)
        tags[Tag.CalibrationIlluminant1] = shorts(DAYLIGHT)
    if not pick(tags, [Tag.AsShotNeutral, Tag.AsShotWhiteXY]):
        tags[Tag.AsShotNeutral] = rationals(frame.colour.neutral)
    return tags
