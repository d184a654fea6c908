"""Finished sRGB pictures, developed by LibRaw."""

import io
from dataclasses import replace

import cv2
import imagecodecs
import numpy as np
import rawpy

from ledcli.raw.containers import JPEG_XMP
from ledcli.raw.copied_tags import identity_tags, photographers_tags
from ledcli.raw.dng import encode_dng
from ledcli.raw.frame import Frame
from ledcli.raw.lens import evened, straightened
from ledcli.raw.levels import as_integers
from ledcli.raw.pixel_data import DEFLATE
from ledcli.raw.quiet import quiet
from ledcli.raw.tags import Tag, Tags, encode_tiff, longs, opaque, shorts
from ledcli.raw.xtrans import extended
from ledcli.work import in_threads

SRGB_GAMMA = (2.4, 12.92)
STRIP_ROWS = 64
LEAST_X_TRANS = 512  # pixels a side that LibRaw develops
DIFFERENCED, RGB = 2, 2
UPSIDE_DOWN, MIRRORED = (3, 4, 6, 7), (2, 3, 7, 8)  # orientations; those above 4 then swap the axes
APP1, MAX_SEGMENT = b"\xff\xe1", 65535


def develop(frame: Frame, planes: np.ndarray, gain: float = 1.0, bits: int = 8) -> np.ndarray:
    """Cropped, upright sRGB of `planes` (counts above black) times `gain`, in `frame`'s colours."""
    # The gain goes in first, or a dark frame would lose its shadows in LibRaw's integers.
    bright = replace(frame, black=np.zeros(len(planes)), white=frame.span / gain)
    bright = as_integers(bright, evened(frame, planes))
    mosaic = bright.mosaic
    if frame.shot.x_trans and min(mosaic.shape) < LEAST_X_TRANS:
        mosaic = extended(mosaic, [(0, max(0, LEAST_X_TRANS - side)) for side in mosaic.shape])
    plain = frame.geometry.plain(*mosaic.shape)
    bright = replace(bright, mosaic=mosaic, geometry=plain, tags=replace(frame.tags, raw={}))
    with quiet, rawpy.imread(io.BytesIO(encode_dng(bright, compress=False))) as raw:
        picture: np.ndarray = raw.postprocess(
            # For X-Trans, LibRaw takes PPG to mean Markesteijn's method in one pass, not three.
            demosaic_algorithm=rawpy.DemosaicAlgorithm.PPG if frame.shot.x_trans else None,
            use_camera_wb=True,
            no_auto_bright=True,
            adjust_maximum_thr=0,
            gamma=SRGB_GAMMA,
            output_bps=bits,
        )
    picture = picture[: frame.mosaic.shape[0], : frame.mosaic.shape[1]]
    picture = straightened(np.broadcast_to(picture, (*picture.shape[:2], 3)), frame)
    picture = picture[frame.geometry.crop.slices]
    if (aspect := frame.geometry.pixel_aspect) != 1:
        picture = cv2.resize(picture, None, fx=max(1, aspect), fy=max(1, 1 / aspect))
    return upright(picture, frame.geometry.orientation)


def upright(picture: np.ndarray, orientation: int) -> np.ndarray:
    """Turn a picture from the sensor's orientation to the viewer's."""
    if orientation in UPSIDE_DOWN:
        picture = picture[::-1]
    if orientation in MIRRORED:
        picture = picture[:, ::-1]
    return np.ascontiguousarray(picture.swapaxes(0, 1) if orientation > 4 else picture)


def encode_jpeg(picture: np.ndarray, frame: Frame, software: str) -> bytes:
    """An 8-bit picture as a JPEG with `frame`'s Exif and XMP."""
    jpeg = cv2.imencode(".jpg", picture[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 95])[1].tobytes()
    exif = b"Exif\0\0" + encode_tiff(identity_tags(frame, software), big_endian=frame.tags.big_endian)
    if len(exif) + 2 > MAX_SEGMENT:
        exif = b"Exif\0\0" + encode_tiff(identity_tags(replace(frame, tags=Tags()), software))
    blocks = [exif, *([JPEG_XMP + frame.tags.xmp] if frame.tags.xmp else [])]
    segments = (APP1 + (len(b) + 2).to_bytes(2) + b for b in blocks if len(b) + 2 <= MAX_SEGMENT)
    after_jfif = 4 + int.from_bytes(jpeg[4:6])
    return b"".join([jpeg[:after_jfif], *segments, jpeg[after_jfif:]])


def encode_rgb_tiff(picture: np.ndarray, frame: Frame, software: str) -> bytes:
    """A 16-bit picture as a compressed TIFF with an sRGB profile and `frame`'s Exif and XMP."""
    big_endian = frame.tags.big_endian

    def compress(top: int) -> bytes:
        steps = np.diff(picture[top : top + STRIP_ROWS], axis=1, prepend=np.uint16(0))
        return bytes(
            imagecodecs.deflate_encode(steps.astype(">u2" if big_endian else "<u2").tobytes(), level=1)
        )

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
    return encode_tiff(tags | identity_tags(frame, software) | photographers_tags(frame), strips, big_endian)
