"""TIFF directories, read and written with their types intact so that tags can be carried over."""

import io
import logging
import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from types import SimpleNamespace
from typing import Any

import tifftools
from tifftools import Datatype

from ledcli.raw.containers import TIFF_HEADERS, Container

logging.getLogger("tifftools").addHandler(logging.NullHandler())

# As plain numbers: tifftools' own constants hash differently from the codes that it reads.
Tag = SimpleNamespace(
    **{tag.name: int(tag) for tag in tifftools.Tag} | {"ActiveArea": 50829, "OriginalRawFileName": 50827}
)

Entry = dict[str, Any]  # tifftools' {"datatype": ..., "data": ...}
Directory = dict[int, Entry]

RATIONALS = Datatype.RATIONAL, Datatype.SRATIONAL
CFA, LINEAR_RAW = 32803, 34892  # PhotometricInterpretation
FLOAT_SAMPLES = 3  # SampleFormat
XMP, MAKER_NOTE, PRIVATE_DATA, NOISE_REDUCTION = 700, 0x927C, 50740, 50935
ADOBE_MAKER_NOTES = b"Adobe\0MakN"
MAX_NOTES_OFFSET = 1 << 26
RAF_DIRECTORY = 0xF000


@dataclass(frozen=True)
class MakerNotes:
    """They point into the block that they came from, so its byte order and their place in it go along."""

    data: bytes
    order: bytes  # II or MM
    offset: int

    def as_private_data(self) -> Entry:
        block = self.order + self.offset.to_bytes(4) + self.data
        return octets(*ADOBE_MAKER_NOTES, *len(block).to_bytes(4), *block, *bytes(len(block) % 2))


@dataclass(frozen=True)
class Tags:
    main: Directory = field(default_factory=dict)
    raw: Directory = field(default_factory=dict)  # describes the sensor data; may be `main` itself
    exif: Directory = field(default_factory=dict)
    gps: Directory = field(default_factory=dict)
    maker_notes: MakerNotes | None = None
    xmp: bytes = b""
    big_endian: bool = False  # outputs follow it, as the bytes of some tags mean nothing in the other order

    @property
    def is_dng(self) -> bool:
        return Tag.DNGVersion in self.main


def read_tags(container: Container, index: int = 0) -> Tags:
    """The directories of a file, for its frame `index`. Those that are missing or unreadable are empty."""
    chain = _read_chain(container.main)
    main, preview = _first(chain), read_directory(container.preview)
    everything = list(_with_children(chain))
    sensor = [d for d in everything if number(d, Tag.Photometric) in (CFA, LINEAR_RAW)]
    sensor = sensor or [d for d in everything if 0xC640 in d]  # CR2 marks its data by slicing it
    sensor = sensor or _raf_directories(container.sensor)
    sensor.sort(key=lambda d: -number(d, Tag.ImageWidth))
    own, shown = (_first(_children(directory, Tag.EXIFIFD)) for directory in (main, preview))
    notes = _notes_in(own, container.main) or _notes_in(shown, container.preview)
    if container.maker_notes[:2] in TIFF_HEADERS:
        notes = MakerNotes(container.maker_notes[8:], container.maker_notes[:2], 8)
    return Tags(
        main,
        _first(sensor[index:] or sensor),
        shown | own | read_directory(container.exif),
        read_directory(container.gps) or _first(_children(main, Tag.GPSIFD) + _children(preview, Tag.GPSIFD)),
        notes,
        container.xmp or content(main, XMP),
        container.main.startswith(b"MM"),
    )


def read_directory(block: bytes) -> Directory:
    """The first directory of a TIFF block."""
    return _first(_read_chain(block))


def _raf_directories(block: bytes) -> list[Directory]:
    return _children(read_directory(block), RAF_DIRECTORY)


def _notes_in(exif: Directory, block: bytes) -> MakerNotes | None:
    data, offset = content(exif, MAKER_NOTE), exif.get(MAKER_NOTE, {}).get("offset", 0)
    return MakerNotes(data, block[:2], offset) if data and 0 < offset < MAX_NOTES_OFFSET else None


def content(directory: Directory, code: int) -> bytes:
    """A tag's bytes, or none where it is absent or of a wider type."""
    found = directory.get(code, {})
    data = found.get("data", b"")
    if isinstance(data, list):
        return bytes(data) if found["datatype"] == Datatype.BYTE else b""
    return data.encode() if isinstance(data, str) else data


def words(directory: Directory, code: int) -> str | None:
    """A tag's text, or None."""
    return content(directory, code).partition(b"\0")[0].decode(errors="replace").strip() or None


def numbers(directory: Directory, code: int) -> list[float]:
    """A tag's values, or none where it is absent or not numeric."""
    found = directory.get(code, {})
    data = found.get("data")
    if not isinstance(data, list):
        return []
    if found["datatype"] in RATIONALS:
        return [top / bottom if bottom else 0.0 for top, bottom in zip(data[::2], data[1::2])]
    return data


def number(directory: Directory, code: int) -> float:
    """A tag's first value, or 0."""
    return next(iter(numbers(directory, code)), 0)


def pick(directory: Directory, codes: Iterable[int]) -> Directory:
    """Those of `codes` that `directory` holds as plain values, which stay valid in another file."""
    found = ((code, directory.get(code, {})) for code in codes)
    return {code: entry for code, entry in found if entry.get("data") and "ifds" not in entry}


def _entry(datatype: int, data: Any) -> Entry:
    return {"datatype": datatype, "data": data}


def text(value: str) -> Entry:
    return _entry(Datatype.ASCII, value.encode(errors="replace"))


def opaque(value: bytes) -> Entry:
    return _entry(Datatype.UNDEFINED, value)


def octets(*values: int) -> Entry:
    return _entry(Datatype.BYTE, list(values))


def shorts(*values: int) -> Entry:
    return _entry(Datatype.SHORT, list(values))


def longs(*values: int) -> Entry:
    return _entry(Datatype.LONG, list(values))


def rationals(values: Iterable[float], signed: bool = False) -> Entry:
    fractions = [Fraction(float(value)).limit_denominator(100_000) for value in values]
    return _entry(RATIONALS[signed], [part for f in fractions for part in f.as_integer_ratio()])


def child(directory: Directory, chunks: Sequence[bytes] = ()) -> Entry:
    """A pointer to a directory, whose strips or tiles are `chunks`."""
    return _entry(Datatype.IFD, []) | {"ifds": [[_writable(directory, chunks)]]}


def encode_tiff(directory: Directory, chunks: Sequence[bytes] = (), big_endian: bool = False) -> bytes:
    """A TIFF file of one directory and its children. The first directory precedes all pixels."""
    file = io.BytesIO()
    tifftools.write_tiff([_writable(directory, chunks)], file, bigEndian=big_endian, bigtiff=False)
    return file.getvalue()


def _writable(directory: Directory, chunks: Sequence[bytes]) -> dict[str, Any]:
    tags = dict(directory)
    offsets = [8]  # tifftools takes a smaller offset for a damaged one
    for chunk in chunks:
        offsets.append(offsets[-1] + len(chunk))
    if chunks:
        tiled = Tag.TileWidth in tags
        tags[Tag.TileOffsets if tiled else Tag.StripOffsets] = longs(*offsets[:-1])
        tags[Tag.TileByteCounts if tiled else Tag.StripByteCounts] = longs(*map(len, chunks))
    return {"tags": tags, "path_or_fobj": io.BytesIO(b"".join([bytes(8), *chunks])), "size": offsets[-1]}


class _FiniteReader(io.BytesIO):
    """Ends the walk through a damaged file whose directories point at each other."""

    seeks_left = 50_000

    def seek(self, offset: int, whence: int = 0) -> int:
        self.seeks_left -= 1
        if self.seeks_left < 0:
            raise tifftools.TifftoolsError("the directories form a loop")
        return super().seek(offset, whence)


def _read_chain(block: bytes) -> list[Directory]:
    try:
        with _FiniteReader(block) as reader:  # the directories refer to it, and must not keep the file alive
            return [ifd["tags"] for ifd in tifftools.read_tiff(reader)["ifds"]]
    except tifftools.TifftoolsError, struct.error, RecursionError, TypeError:
        return []


def _first(chain: list[Directory]) -> Directory:
    return chain[0] if chain else {}


def _children(directory: Directory, code: int) -> list[Directory]:
    return [ifd["tags"] for chain in directory.get(code, {}).get("ifds", []) for ifd in chain]


def _with_children(chain: list[Directory]) -> Iterator[Directory]:
    for directory in chain:
        yield directory
        yield from _with_children(_children(directory, Tag.SubIFD))
