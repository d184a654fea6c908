"""Finding the metadata in each RAW container. All but Canon's oldest keep it in TIFF blocks."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field

TIFF_HEADERS = {b"II": b"II*\0", b"MM": b"MM\0*"}
HEADER_BYTES = 1 << 20  # CR3, RAF and RW2 keep their metadata well within this
CR3_XMP = b"uuid" + bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
JPEG_XMP = b"http://ns.adobe.com/xap/1.0/\0"
CRW_NAMES = 0x080A
RAF_X_TRANS = struct.pack(">HH", 0x131, 36)  # the record's tag and length


@dataclass(frozen=True)
class Container:
    """TIFF blocks, each with its own offsets. Only CR3 has separate ones for Exif, GPS and maker notes."""

    main: bytes = b""
    exif: bytes = b""
    gps: bytes = b""
    maker_notes: bytes = b""
    preview: bytes = b""  # an embedded JPEG's, where that says more than `main`
    xmp: bytes = b""  # where it is not a tag of `main`
    declared_size: int = 0  # how long the header says the file is
    records: dict[int, bytes] = field(default_factory=dict)  # a CRW's, which has no TIFF block
    sensor: bytes = b""  # a RAF's block about its pixels
    x_trans: bool = False  # whether a RAF lists such a pattern

    @property
    def make_and_model(self) -> tuple[str, str] | None:
        if CRW_NAMES not in self.records:
            return None
        make, model, *_ = (self.records[CRW_NAMES] + b"\0").decode(errors="replace").split("\0")
        return make, model


def open_container(data: bytes) -> Container:
    head = data[:HEADER_BYTES]
    if data[4:11] == b"ftypcrx":
        return _cr3(data)
    if data.startswith(b"FUJIFILM") and len(data) >= 108:
        return _raf(data)
    if data[6:14] == b"HEAPCCDR":
        records = dict(_crw_records(memoryview(data)[int.from_bytes(data[2:6], "little") :]))
        return Container(records=records, declared_size=len(data))
    if header := TIFF_HEADERS.get(data[:2]):
        # RW2 and ORF are TIFF under another magic number.
        preview = _jpeg_exif(head) if data.startswith(b"IIU\0") else b""
        return Container(data if data.startswith(header) else header + data[4:], preview=preview)
    return Container()


def _jpeg_exif(data: bytes) -> bytes:
    return data.partition(b"Exif\0\0")[2]


def _jpeg_xmp(data: bytes) -> bytes:
    at = data.find(JPEG_XMP, 2)
    return data[at + len(JPEG_XMP) : at - 2 + int.from_bytes(data[at - 2 : at])] if at > 0 else b""


def _raf(data: bytes) -> Container:
    records_at, records_size, pixels_at, pixels_size = struct.unpack_from(">4I", data, 92)
    head = data[:HEADER_BYTES]
    return Container(
        _jpeg_exif(head),
        xmp=_jpeg_xmp(head),
        declared_size=pixels_at + pixels_size,
        sensor=data[pixels_at : pixels_at + HEADER_BYTES],
        x_trans=data.find(RAF_X_TRANS, records_at, records_at + records_size) > 0,
    )


def _cr3(data: bytes) -> Container:
    def payload(box: bytes) -> bytes:
        at = data.find(box, 4, HEADER_BYTES)
        return data[at + len(box) : at - 4 + int.from_bytes(data[at - 4 : at])] if at > 0 else b""

    end = 0
    while end + 16 <= len(data):
        size, _, long_size = struct.unpack_from(">I4sQ", data, end)
        if (size := long_size if size == 1 else size) < 8:
            break
        end += size
    main, exif, gps, notes, xmp = map(payload, (b"CMT1", b"CMT2", b"CMT4", b"CMT3", CR3_XMP))
    return Container(main, exif, gps, notes, xmp=xmp, declared_size=end)


def _crw_records(heap: memoryview, depth: int = 3) -> Iterator[tuple[int, bytes]]:
    """The small records of a heap, whose last four bytes point at its table."""
    at = int.from_bytes(heap[-4:], "little")
    count = min(64, int.from_bytes(heap[at : at + 2], "little"))
    table = heap[at + 2 :][: 10 * count]
    for code, size, offset in struct.iter_unpack("<HII", table[: len(table) // 10 * 10]):
        if code >> 8 in (0x28, 0x30) and depth:
            yield from _crw_records(heap[offset : offset + size], depth - 1)
        elif code & 0x4000:  # eight bytes or fewer stand in the table itself
            yield code & 0x3FFF, struct.pack("<II", size, offset)
        elif size < 1024:
            yield code, bytes(heap[offset : offset + size])
