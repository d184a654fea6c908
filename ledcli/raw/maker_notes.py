"""What only a camera's maker notes say: the lens, and the body's serial number."""

import struct
from dataclasses import dataclass

import numpy as np

from ledcli.raw.containers import TIFF_HEADERS, Container
from ledcli.raw.tags import Directory, MakerNotes, Tags, number, numbers, read_directory, words

CRW_SETTINGS, CRW_SERIAL = 0x102D, 0x180B
CANON_FOCAL_RANGE = slice(23, 26)  # of its camera settings: longest, shortest, and units per millimetre


@dataclass(frozen=True)
class Equipment:
    serial: str | None = None
    lens: str | None = None


def read_equipment(container: Container, tags: Tags, make: str | None) -> Equipment:
    if container.records:
        settings = container.records.get(CRW_SETTINGS, b"")
        serial = int.from_bytes(container.records.get(CRW_SERIAL, b"")[:4], "little")
        lens = _canon_lens(np.frombuffer(settings, "<u2", len(settings) // 2).tolist())
        return Equipment(str(serial) if serial else None, lens)
    if not (notes := tags.maker_notes):
        return Equipment()
    if notes.data.startswith(b"Nikon\0\2"):  # a whole TIFF block follows
        nikon = read_directory(notes.data[10:])
        return Equipment(words(nikon, 0x1D) or words(nikon, 0xA0), _lens_name(*numbers(nikon, 0x84)[:4]))
    if notes.data.startswith((b"OLYMPUS\0", b"OM SYSTEM\0")):  # offsets count from the notes' own start
        own = MakerNotes(notes.data, notes.order, 0)
        olympus = _directory(own, 12 if notes.data.startswith(b"OLYMPUS") else 16, below=0x2010)
        return Equipment(words(olympus, 0x101), words(olympus, 0x203))
    if notes.data.startswith(b"Panasonic\0"):
        return Equipment(lens=words(_directory(notes, 12), 0x51))
    if notes.data.startswith(b"AOC\0"):  # Pentax
        return Equipment(words(_directory(notes, 6), 0x229))
    if make == "Canon":
        canon = _directory(notes, 0)
        serial = int(number(canon, 0xC))
        return Equipment(
            str(serial) if serial else None, words(canon, 0x95) or _canon_lens(numbers(canon, 1))
        )
    return Equipment()


def _directory(notes: MakerNotes, start: int, below: int | None = None) -> Directory:
    """The directory `start` bytes into the notes, or the one that its tag `below` points at."""
    order = "<" if notes.order == b"II" else ">"
    if below:
        at = notes.data.find(struct.pack(order + "HHI", below, 13, 1), start)
        if not 0 < at <= len(notes.data) - 12:
            return {}
        (start,) = struct.unpack_from(order + "I", notes.data, at + 8)
    header = TIFF_HEADERS[notes.order] + struct.pack(order + "I", (notes.offset + start) % 2**32)
    return read_directory(header + (bytes(notes.offset) + notes.data)[len(header) :])


def _canon_lens(settings: list[float]) -> str | None:
    longest, shortest, units = [*settings[CANON_FOCAL_RANGE], 0, 0, 0][:3]
    return _lens_name(shortest / (units or 1), longest / (units or 1))


def _lens_name(shortest: float = 0, longest: float = 0, *apertures: float) -> str | None:
    """Such as "18-55mm f/3.5-5.6", which is what editors match where a lens has no other name."""

    def span(*values: float) -> str:
        return "-".join(dict.fromkeys(f"{value:g}" for value in values))

    if not 0 < shortest <= longest:
        return None
    return f"{span(shortest, longest)}mm" + (f" f/{span(*apertures)}" if any(apertures) else "")
