"""Finished sRGB pictures, developed by LibRaw."""

import io
from dataclasses import replace

import cv2
import imagecodecs
import numpy as np
import rawpy

from ledcli.raw.copied_tags import identity_tags
from ledcli.raw.dng import encode_dng, with_planes
from ledcli.raw.frame import Frame
from ledcli.raw.quiet import quiet
from ledcli.raw.tags import Tag, encode_tiff, longs, opaque, shorts
from ledcli.work import in_threads

SRGB_GAMMA = (2.4, 12.92)
STRIP_ROWS = 64
DEFLATE, DIFFERENCED, RGB = 8, 2, 2


def develop(frame: Frame, planes: np.ndarray, gain: float = 1.0, bits: int = 8) -> np.ndarray:
    """Cropped, upright sRGB of `planes` (counts above black) times `gain`, in `frame`'s colours."""
    # The gain goes in first, or a dark frame would lose its shadows in LibRaw's integers.
    bright = with_planes(replace(frame, black=np.zeros(len(planes)), white=frame.span / gain), planes)
    bright = replace(
        bright, geometry=frame.geometry.plain(*frame.mosaic.shape), tags=replace(frame.tags, raw={})
    )
    with quiet, rawpy.imread(io.BytesIO(encode_dng(bright, compress=False))) as raw:
        picture: np.ndarray = raw.postprocess(
            use_camera_wb=True, no_auto_bright=True, adjust_maximum_thr=0, gamma=SRGB_GAMMA, output_bps=bits
        )
    picture = np.broadcast_to(picture, (*picture.shape[:2], 3))[frame.geometry.crop.slices]
    if (aspect := frame.geometry.pixel_aspect) != 1:
        picture = cv2.resize(picture, None, fx=max(1, aspect), fy=max(1, 1 / aspect))
    return upright(picture, frame.geometry.orientation)


def upright(picture: np.ndarray, orientation: int) -> np.ndarray:
    """Turn a picture from the sensor's orientation to the viewer's."""
    if orientation in (3, 4, 6, 7):
        picture = picture[::-1]
    if orientation in (2, 3, 7, 8):
        picture = picture[:, ::-1]
    return np.ascontiguousarray(picture.swapaxes(0, 1) if orientation > 4 else picture)


def encode_jpeg(picture: np.ndarray, frame: Frame, software: str) -> bytes:
    """An 8-bit picture as a JPEG with `frame`'s Exif."""
    exif = np.frombuffer(encode_tiff(identity_tags(frame, software)), np.uint8)
    options = [cv2.IMWRITE_JPEG_QUALITY, 95]
    return cv2.imencodeWithMetadata(".jpg", picture[..., ::-1], [cv2.IMAGE_METADATA_EXIF], [exif], options)[
        1
    ].tobytes()


def encode_rgb_tiff(picture: np.ndarray, frame: Frame, software: str) -> bytes:
    """A 16-bit picture as a compressed TIFF with an sRGB profile and `frame`'s Exif."""

    def compress(top: int) -> bytes:
        steps = np.diff(picture[top : top + STRIP_ROWS], axis=1, prepend=np.uint16(0)).astype("<u2")
        return bytes(imagecodecs.deflate_encode(steps.tobytes(), level=1))

    tags = {
        Tag.ImageWidth: longs(picture.shape[1]),
        Tag.ImageLength: longs(len(picture)),
        Tag.RowsPerStrip: longs(STRIP_ROWS),
        Tag.BitsPerSample: shorts(16, 16, 16),
        Tag.SamplesPerPixel: shorts(3),
        Tag.Photometric: shorts(RGB),
        Tag.Compression: shorts(DEFLATE),
        Tag.Predictor: shorts(DIFFERENCED),
        Tag.ICCProfile: opaque(imagecodecs.cms_profile("srgb")),
    }
    strips = list(in_threads(compress, range(0, len(picture), STRIP_ROWS)))
    return encode_tiff(tags | identity_tags(frame, software), strips)
