"""Writing a DNG that editors open as they would the original."""

import math
from dataclasses import replace

import cv2
import imagecodecs
import numpy as np

from ledcli.errors import FileError
from ledcli.raw import copied_tags
from ledcli.raw.frame import Frame
from ledcli.raw.preview import preview
from ledcli.raw.tags import Directory, Tag, child, encode_tiff, longs, octets, pick, rationals, shorts, text
from ledcli.work import in_threads

OUTPUT_WHITE = 65535
FAINTEST = 0.28  # of a 16-bit step: any more light than this stays above black
TILE = 256
PREVIEW_SIDE = 1024
UNCOMPRESSED, JPEG = 1, 7
YCBCR, CFA, LINEAR_RAW = 6, 32803, 34892
DAYLIGHT = 21  # CalibrationIlluminant D65


def with_planes(frame: Frame, planes: np.ndarray) -> Frame:
    """`frame` holding `planes` (counts above black) at the same exposure.

    The values are spread over all 16 bits, so that fractions of a count survive, above a black
    level that leaves room for what lies below zero.
    """
    black = max(512, math.ceil(OUTPUT_WHITE * frame.black.max() / frame.white))
    scale = (OUTPUT_WHITE - black) / frame.span
    counts = np.empty(planes.shape, np.uint16)
    for plane, target in zip(planes, counts):
        cv2.addWeighted(plane, scale, plane, 0, black, target, cv2.CV_16U)  # rounds and saturates
        # Brightened and gamma-encoded, the first step above black is by far the largest. Rounding
        # to the nearest would crush the shadows of a very dark frame.
        target += (target == black) & (plane > FAINTEST / scale)
    mosaic = frame.layout.unpack(counts, frame.mosaic.shape)
    return replace(
        frame, mosaic=mosaic, black=np.full(len(planes), black), white=OUTPUT_WHITE, black_lines=None
    )


def require_colour(frame: Frame) -> None:
    """Refuse a camera's own file if its colours are unknown: any output would show wrong ones."""
    if frame.colour.xyz_to_camera is None and not frame.layout.is_mono and not frame.tags.is_dng:
        raise FileError(
            frame.path,
            "is from a camera whose colours LibRaw does not know. "
            "Convert it with Adobe DNG Converter, and denoise that DNG.",
        )


def encode_dng(frame: Frame, software: str = "led", compress: bool = True) -> bytes:
    """A DNG of a frame that has one black level, with a preview and the original's metadata."""
    picture = preview(frame, PREVIEW_SIDE)
    sensor = _whole_sensor(frame)
    layout, chunks = _tiles(sensor, 1 if frame.layout.is_mono else 2) if compress else _strip(sensor)
    raw = _sensor_tags(frame) | layout
    main = {
        Tag.NewSubfileType: longs(1),
        Tag.ImageWidth: longs(picture.shape[1]),
        Tag.ImageLength: longs(len(picture)),
        Tag.RowsPerStrip: longs(len(picture)),
        Tag.BitsPerSample: shorts(8, 8, 8),
        Tag.SamplesPerPixel: shorts(3),
        Tag.PlanarConfig: shorts(1),
        Tag.Compression: shorts(JPEG),
        Tag.Photometric: shorts(YCBCR),
        Tag.YCbCrSubsampling: shorts(2, 2),
        Tag.Orientation: shorts(frame.geometry.orientation),
        Tag.SubIFD: child(raw, chunks),
        Tag.DNGVersion: octets(1, 4, 0, 0),
        Tag.DNGBackwardVersion: octets(1, 3 if pick(raw, (51009, 51022)) else 1, 0, 0),
        Tag.UniqueCameraModel: text(frame.shot.camera or "Unknown camera"),
        Tag.OriginalRawFileName: text(frame.path.name),
    }
    kept = pick(frame.tags.main, (copied_tags.XMP, copied_tags.IPTC, Tag.UniqueCameraModel))
    main |= kept | copied_tags.identity_tags(frame, software) | _colour_tags(frame)
    return encode_tiff(main, [cv2.imencode(".jpg", picture[..., ::-1])[1].tobytes()])


def _whole_sensor(frame: Frame) -> np.ndarray:
    """Editors look up crops by sensor size, so the masked margins keep their place."""
    if frame.mosaic.shape == frame.geometry.sensor:
        return frame.mosaic
    sensor = np.full(frame.geometry.sensor, frame.black[0], np.uint16)
    sensor[frame.geometry.active.slices] = frame.mosaic
    return sensor


def _strip(sensor: np.ndarray) -> tuple[Directory, list[bytes]]:
    layout = {Tag.Compression: shorts(UNCOMPRESSED), Tag.RowsPerStrip: longs(len(sensor))}
    return layout, [sensor.astype("<u2", copy=False).tobytes()]


def _tiles(sensor: np.ndarray, colours: int) -> tuple[Directory, list[bytes]]:
    """A row's `colours` are JPEG components, so that each pixel is predicted from its own colour."""
    height, width = TILE, _tile_width(sensor.shape[1])

    def encode_row(top: int) -> list[bytes]:
        rows = sensor[top : top + height]
        rows = np.pad(rows, ((0, height - len(rows)), (0, -rows.shape[1] % width)))
        tiles = (tile.reshape(height, -1, colours).copy() for tile in np.hsplit(rows, rows.shape[1] // width))
        return [
            bytes(imagecodecs.jpeg8_encode(t, lossless=True, bitspersample=16, predictor=1)) for t in tiles
        ]

    layout = {Tag.Compression: shorts(JPEG), Tag.TileWidth: longs(width), Tag.TileLength: longs(height)}
    return layout, [tile for row in in_threads(encode_row, range(0, len(sensor), height)) for tile in row]


def _tile_width(frame_width: int) -> int:
    """LibRaw garbles a frame that is narrower than one tile, or exactly as wide as two."""
    width = min(TILE, frame_width // 16 * 16)
    return width - 16 if frame_width == 2 * width else width


def _sensor_tags(frame: Frame) -> Directory:
    geometry = frame.geometry
    active, crop = geometry.active, geometry.crop
    tags = {
        Tag.NewSubfileType: longs(0),
        Tag.ImageWidth: longs(geometry.sensor[1]),
        Tag.ImageLength: longs(geometry.sensor[0]),
        Tag.BitsPerSample: shorts(16),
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
        tags[Tag.CFARepeatPatternDim] = shorts(frame.layout.period, frame.layout.period)
        tags[Tag.CFAPattern] = octets(*map("RGB".index, frame.pattern))
    kept = pick(frame.tags.raw, (*copied_tags.DNG_SENSOR, *copied_tags.SONY_LENS_CORRECTIONS))
    return tags | kept


def _colour_tags(frame: Frame) -> Directory:
    tags = pick(frame.tags.main, copied_tags.DNG_COLOUR) if frame.tags.is_dng else {}
    if frame.layout.is_mono:
        return tags
    if not pick(tags, [Tag.ColorMatrix1]):
        require_colour(frame)
        tags[Tag.ColorMatrix1] = rationals(frame.colour.matrix.ravel(), signed=True)
        tags[Tag.CalibrationIlluminant1] = shorts(DAYLIGHT)
    if not pick(tags, [Tag.AsShotNeutral, Tag.AsShotWhiteXY]):
        tags[Tag.AsShotNeutral] = rationals(frame.colour.neutral)
    return tags
