"""A DNG's opcode lists: steps that a reader takes before (1), at (2) and after (3) demosaicing."""

import struct
from collections.abc import Iterable
from dataclasses import dataclass

from ledcli.raw.tags import Directory, Entry, content, opaque

LIST_1, LIST_2, LIST_3 = 51008, 51009, 51022
WARP_RECTILINEAR, FIX_VIGNETTE, BAD_CONSTANT, BAD_LIST, GAIN_MAP = 1, 3, 4, 5, 9
OPTIONAL = 1

_HEAD = struct.Struct(">I4sII")  # big-endian in any file


@dataclass(frozen=True)
class Opcode:
    kind: int
    parameters: bytes
    version: bytes = bytes((1, 3, 0, 0))  # of DNG, that a reader needs for it
    flags: int = 0

    @property
    def is_optional(self) -> bool:
        return bool(self.flags & OPTIONAL)


def read_opcodes(directory: Directory, *lists: int) -> list[Opcode]:
    found = []
    for data in (content(directory, code) for code in lists):
        at = 4
        for _ in range(int.from_bytes(data[:4])):
            if at + _HEAD.size > len(data):
                break
            kind, version, flags, size = _HEAD.unpack_from(data, at)
            at += _HEAD.size + size
            found.append(Opcode(kind, data[at - size : at], version, flags))
    return found


def opcode_list(opcodes: Iterable[Opcode]) -> Entry:
    parts = [_HEAD.pack(o.kind, o.version, o.flags, len(o.parameters)) + o.parameters for o in opcodes]
    return opaque(len(parts).to_bytes(4) + b"".join(parts))
