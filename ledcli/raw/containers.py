"""Finding the metadata in each RAW container. All but Canon's oldest keep it in TIFF blocks."""

import re
import struct
from dataclasses import dataclass

TIFF_HEADERS = {b"II": b"II*\0", b"MM": b"MM\0*"}
HEADER_BYTES = 1 << 20  # CR3 and RAF keep their metadata well within this


@dataclass(frozen=True)
class Container:
    """TIFF blocks, each with its own offsets. Only CR3 has separate ones for Exif and GPS."""

    main: bytes = b""
    exif: bytes = b""
    gps: bytes = b""
    declared_size: int = 0  # how long the header says the file is
    make_and_model: tuple[str, str] | None = None  # for a container with no TIFF block


def open_container(data: bytes) -> Container:
    if data[4:11] == b"ftypcrx":
        return _cr3(data)
    if data.startswith(b"FUJIFILM") and len(data) >= 108:
        pixels_at, pixels_size = struct.unpack_from(">II", data, 100)
        return Container(_jpeg_exif(data[:HEADER_BYTES]), declared_size=pixels_at + pixels_size)
    if data[6:14] == b"HEAPCCDR":
        names = re.search(rb"(Canon)\0(Canon [ -~]+)\0", data)
        if not names:  # a CRW's directory comes last
            return Container(declared_size=len(data))
        return Container(make_and_model=(names[1].decode(), names[2].decode()))
    if header := TIFF_HEADERS.get(data[:2]):
        # RW2 and ORF are TIFF under another magic number.
        return Container(data if data.startswith(header) else header + data[4:])
    return Container()


def _jpeg_exif(data: bytes) -> bytes:
    return data.partition(b"Exif\0\0")[2]


def _cr3(data: bytes) -> Container:
    def payload(box: bytes) -> bytes:
        at = data.find(box, 4, HEADER_BYTES)
        return data[at + 4 : at - 4 + int.from_bytes(data[at - 4 : at])] if at > 0 else b""

    end = 0
    while end + 16 <= len(data):
        size, _, long_size = struct.unpack_from(">I4sQ", data, end)
        if (size := long_size if size == 1 else size) < 8:
            break
        end += size
    return Container(payload(b"CMT1"), payload(b"CMT2"), payload(b"CMT4"), declared_size=end)
