"""A sensor's samples as the strips or tiles of a DNG, with the tags that describe them."""

from collections.abc import Callable

import imagecodecs
import numpy as np

from ledcli.raw.tags import FLOAT_SAMPLES, Directory, Tag, longs, shorts
from ledcli.work import in_threads

TILE = 256
UNCOMPRESSED, JPEG, DEFLATE = 1, 7, 8
FLOAT_PREDICTOR_X2 = 34894  # each sample is predicted from the one two before it, which has its colour
DROPPED_BITS = 8  # of a float's 24, which compress badly and lie far below any noise

PixelData = tuple[Directory, list[bytes]]


def as_strip(sensor: np.ndarray, big_endian: bool) -> PixelData:
    tags = {
        Tag.BitsPerSample: shorts(8 * sensor.itemsize),
        Tag.Compression: shorts(UNCOMPRESSED),
        Tag.RowsPerStrip: longs(len(sensor)),
    }
    return tags, [sensor.astype(sensor.dtype.newbyteorder(">" if big_endian else "<"), copy=False).tobytes()]


def as_jpeg_tiles(sensor: np.ndarray, colours: int) -> PixelData:
    """A row's `colours` are JPEG components, so that each pixel is predicted from its own colour."""

    def encode(tile: np.ndarray) -> bytes:
        components = tile.reshape(len(tile), -1, colours)
        return bytes(imagecodecs.jpeg_encode(components, lossless=True, bitspersample=16, predictor=1))

    return _tiled(sensor, encode, {Tag.BitsPerSample: shorts(16), Tag.Compression: shorts(JPEG)})


def as_float_tiles(sensor: np.ndarray) -> PixelData:
    def encode(tile: np.ndarray) -> bytes:
        bits = tile.view(np.uint32)
        bits += 1 << DROPPED_BITS - 1
        bits &= 2**32 - 2**DROPPED_BITS
        return bytes(
            imagecodecs.deflate_encode(imagecodecs.floatpred_encode(tile, dist=2).tobytes(), level=1)
        )

    tags = {
        Tag.BitsPerSample: shorts(32),
        Tag.SampleFormat: shorts(FLOAT_SAMPLES),
        Tag.Compression: shorts(DEFLATE),
        Tag.Predictor: shorts(FLOAT_PREDICTOR_X2),
    }
    return _tiled(sensor, encode, tags)


def _tiled(sensor: np.ndarray, encode: Callable[[np.ndarray], bytes], tags: Directory) -> PixelData:
    height, width = min(TILE, len(sensor) // 16 * 16), _tile_width(sensor.shape[1])

    def encode_row(top: int) -> list[bytes]:
        rows = sensor[top : top + height]
        rows = np.pad(rows, ((0, height - len(rows)), (0, -rows.shape[1] % width)))
        return [encode(tile.copy()) for tile in np.hsplit(rows, rows.shape[1] // width)]

    tiles = [tile for row in in_threads(encode_row, range(0, len(sensor), height)) for tile in row]
    return tags | {Tag.TileWidth: longs(width), Tag.TileLength: longs(height)}, tiles


def _tile_width(frame_width: int) -> int:
    """LibRaw garbles a frame that is smaller than one tile, or exactly as wide as two."""
    width = min(TILE, frame_width // 16 * 16)
    return width - 16 if frame_width == 2 * width else width
