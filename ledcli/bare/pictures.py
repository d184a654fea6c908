"""Mosaics in general formats: PNG, PGM, TIFF and numpy's. Each is written back around its own header."""

import io
import re
import struct
import zlib
from collections.abc import Iterator

import cv2
import imagecodecs
import numpy as np
import tifffile

from ledcli.bare.contents import Contents
from ledcli.bare.description import Sensor
from ledcli.errors import LedError
from ledcli.raw.containers import open_container
from ledcli.raw.copied_tags import EXIF_LEFT_OUT
from ledcli.raw.pixel_data import as_strip
from ledcli.raw.quiet import quiet
from ledcli.raw.shot import describe_shot
from ledcli.raw.tags import Tag, child, encode_tiff, pick, read_tags, text

PNG_MAGIC = b"\x89PNG\r\n\x1a\n"
PNG_CHANNELS = {0: 1, 2: 3, 3: 3, 4: 2, 6: 4}
PGM_HEADER = re.compile(rb"P([25])" + rb"(?:\s|#[^\n]*\n)+(\d+)" * 3 + rb"\s")
TIFF_STORAGE = 273, 278, 279, 284, 317, 322, 323, 324, 325, 347  # strips, tiles and their coding


def open_png(data: bytes, sensor: Sensor) -> Contents:
    if not data.startswith(PNG_MAGIC):
        raise ValueError("no PNG")
    width, height, bits, kind = struct.unpack_from(">2I2B", data, 16)
    if bits < 8:
        raise LedError(f"has only {bits} bits a pixel. Save the sensor's own counts, in 8 or 16.")

    def encode(samples: np.ndarray, note: str) -> bytes:
        fresh = list(_chunks(bytes(imagecodecs.png_encode(np.ascontiguousarray(samples), level=1))))
        kept = [chunk for chunk in _chunks(data) if chunk[4:8] not in (b"IHDR", b"IDAT", b"IEND")]
        comment = b"tEXtComment\0" + note.encode()
        comment = (len(comment) - 4).to_bytes(4) + comment + zlib.crc32(comment).to_bytes(4)
        return b"".join([PNG_MAGIC, fresh[0], comment, *kept, *fresh[1:]])

    return Contents((height, width, PNG_CHANNELS[kind]), sensor, lambda: _decoded(data), encode)


def open_pgm(data: bytes, sensor: Sensor) -> Contents:
    if not (header := PGM_HEADER.match(data)):
        raise ValueError("no PGM")
    kind, width, height, highest = map(int, header.groups())
    stored = np.dtype("u1" if highest < 256 else ">u2")

    def decode() -> np.ndarray:
        """OpenCV would stretch some of these to 255."""
        body = data[header.end() :]
        samples = np.frombuffer(body, stored) if kind == 5 else np.array(body.split(), np.uint16)
        return samples.reshape(height, width)

    def encode(samples: np.ndarray, note: str) -> bytes:
        file = io.BytesIO()
        file.write(header[0])
        file.write(samples.astype(stored).tobytes()) if kind == 5 else np.savetxt(file, samples, "%d")
        return file.getvalue()

    return Contents((height, width), sensor, decode, encode, highest=highest)


def open_tiff(data: bytes, sensor: Sensor) -> Contents:
    file, container = tifffile.TiffFile(io.BytesIO(data)), open_container(data)
    page, tags = file.pages.first, read_tags(container)
    frames = sum(not other.aspage().is_reduced for other in file.pages)

    def encode(samples: np.ndarray, note: str) -> bytes:
        storage, strip = as_strip(samples, tags.big_endian)
        kept = pick(tags.main, tags.main.keys() - {*TIFF_STORAGE}) | {Tag.Software: text(note)}
        if exif := pick(tags.exif, tags.exif.keys() - EXIF_LEFT_OUT):
            kept[Tag.EXIFIFD] = child(exif)
        return encode_tiff(kept | storage, strip, tags.big_endian)

    return Contents((frames, *page.shape), sensor, page.asarray, encode, describe_shot(container, tags))


def open_npy(data: bytes, sensor: Sensor) -> Contents:
    array = np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)

    def encode(samples: np.ndarray, note: str) -> bytes:
        np.save(file := io.BytesIO(), samples.reshape(array.shape))
        return file.getvalue()

    return Contents(array.shape, sensor, lambda: array, encode)


def _decoded(data: bytes) -> np.ndarray:
    with quiet:
        samples = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if samples is None:
        raise ValueError("undecodable")
    return samples


def _chunks(png: bytes) -> Iterator[bytes]:
    at, chunk = len(PNG_MAGIC), b""
    while at < len(png) and chunk[4:8] != b"IEND":
        yield (chunk := png[at : at + 12 + int.from_bytes(png[at : at + 4])])
        at += len(chunk)
