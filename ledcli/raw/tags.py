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

from ledcli.raw.containers import Container

logging.getLogger("tifftools").addHandler(logging.NullHandler())

# As plain numbers: tifftools' own constants hash differently from the codes that it reads.
Tag = SimpleNamespace(
    **{tag.name: int(tag) for tag in tifftools.Tag} | {"ActiveArea": 50829, "OriginalRawFileName": 50827}
)

Entry = dict[str, Any]  # tifftools' {"datatype": ..., "data": ...}
Directory = dict[int, Entry]

RATIONALS = Datatype.RATIONAL, Datatype.SRATIONAL
SENSOR_DATA = 32803, 34892  # PhotometricInterpretation: CFA and LinearRaw


@dataclass(frozen=True)
class Tags:
    main: Directory = field(default_factory=dict)
    raw: Directory = field(default_factory=dict)  # describes the sensor data; may be `main` itself
    exif: Directory = field(default_factory=dict)
    gps: Directory = field(default_factory=dict)

    @property
    def is_dng(self) -> bool:
        return Tag.DNGVersion in self.main


def read_tags(container: Container) -> Tags:
    """The directories of a file. Those that are missing or unreadable are empty."""
    chain = _read_chain(container.main)
    main = _first(chain)
    everything = list(_with_children(chain))
    sensor = [d for d in everything if number(d, Tag.Photometric) in SENSOR_DATA]
    sensor = sensor or [d for d in everything if 0xC640 in d]  # CR2 marks its data by slicing it
    return Tags(
        main,
        max(sensor, key=lambda d: number(d, Tag.ImageWidth), default={}),
        _first(_read_chain(container.exif) or _children(main, Tag.EXIFIFD)),
        _first(_read_chain(container.gps) or _children(main, Tag.GPSIFD)),
    )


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


def encode_tiff(directory: Directory, chunks: Sequence[bytes] = ()) -> bytes:
    """A TIFF file of one directory and its children. The first directory precedes all pixels."""
    file = io.BytesIO()
    tifftools.write_tiff([_writable(directory, chunks)], file, bigEndian=False, bigtiff=False)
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
    except (tifftools.TifftoolsError, struct.error, RecursionError, TypeError):
        return []


def _first(chain: list[Directory]) -> Directory:
    return chain[0] if chain else {}


def _children(directory: Directory, code: int) -> list[Directory]:
    return [ifd["tags"] for chain in directory.get(code, {}).get("ifds", []) for ifd in chain]


def _with_children(chain: list[Directory]) -> Iterator[Directory]:
    for directory in chain:
        yield directory
        yield from _with_children(_children(directory, Tag.SubIFD))
