"""What an output records of how it was made, and what follows for a file that is in its place.

The record stands in the Software tag: `led 0.3.0 (source FILE-MARK-MARK; RECIPE; seal SEAL)`.
"""

import os
import re
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

import numpy as np

from ledcli.errors import reading
from ledcli.files import digest
from ledcli.raw.frame import Frame
from ledcli.raw.own_files import HEADER_BYTES, NOTE_START, SIGNATURE, is_output, kept_record
from ledcli.sensor.grids import shrink
from ledcli.version import __version__

SCENE_CELLS = 4  # along each side
UNSEALED = b"; seal 000000000000)"
_RECORD = re.compile(SIGNATURE + rb"([\w-]+)(?:; ([^;]*)(; seal \w{12}\)))?")


class Standing(Enum):
    ABSENT = auto()
    CURRENT = auto()
    OUTDATED = auto()  # led's own and untouched, but from other bytes or by another recipe
    UNSEALED = auto()  # from a release that recorded too little
    CHANGED = auto()  # by another program
    FOREIGN = auto()  # never led's


@dataclass(frozen=True)
class Record:
    source: str  # digest of the whole file
    recipe: str  # everything else that shapes the output
    marks: tuple[str, ...] = ()  # outputs that share one are of the same photo

    def __str__(self) -> str:
        source = "-".join((self.source, *self.marks))
        return f"led {__version__} (source {source}; {self.recipe}{UNSEALED.decode()}"


def marks_of(frame: Frame) -> tuple[str, ...]:
    """A photo is still itself with other metadata, other pixels in part, or as that scene at that path."""
    shot = f"{frame.shot.camera} {frame.shot.taken}".encode()
    halves = [digest(np.ascontiguousarray(half).data).encode() for half in np.array_split(frame.mosaic, 2)]
    cells = shrink(frame.mosaic[::5, ::5], *(side // 5 // SCENE_CELLS for side in frame.mosaic.shape))
    place = os.fsencode(frame.path.absolute()) + (cells > np.median(cells)).tobytes()
    return digest(b"".join(halves)), *(digest(shot + part) for part in (*halves, place))


def sealed(content: bytes) -> bytes:
    """With a digest of itself in its record, by which any later change shows."""
    return content.replace(UNSEALED, _seal(content), 1)


def judge(target: Path, wanted: Record) -> tuple[Standing, set[str]]:
    """How the file at `target` stands to the `wanted` one, and its marks."""
    with reading(target):
        if not target.is_file() or not target.stat().st_size:
            return Standing.ABSENT, set()
        if not is_output(target):
            return Standing.FOREIGN, set()
        content = target.read_bytes()
    kept = kept_record(content, target)
    if not (found := _RECORD.search(kept or content)):
        # A note alone proves nothing: a stack of denoised frames inherits it.
        is_bare = NOTE_START in content[:HEADER_BYTES]
        return Standing.FOREIGN if is_bare else Standing.CHANGED, set()
    version, source, marks, recipe, seal = found.groups()
    if not seal:
        return Standing.UNSEALED, set()
    if not kept and seal != _seal(content[: found.start(5)], UNSEALED, memoryview(content)[found.end(5) :]):
        return Standing.CHANGED, set()
    same = (version, source, recipe) == tuple(map(str.encode, (__version__, wanted.source, wanted.recipe)))
    return Standing.CURRENT if same else Standing.OUTDATED, set(marks.decode().split("-"))


def _seal(*parts: bytes | memoryview) -> bytes:
    return f"; seal {digest(*parts)})".encode()
