"""What an output records of how it was made, and what follows for a file that is in its place.

The record stands in the Software tag: `led 0.3.0 (source FILE-MARK-MARK; RECIPE; seal SEAL)`.
"""

import os
import re
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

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


class Verdict(NamedTuple):
    standing: Standing
    marks: frozenset[str] = frozenset()  # of the photo that it was made from, if it still says
    same_source: bool = False  # whether that was this very file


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


def judge(target: Path, wanted: Record) -> Verdict:
    """How the file at `target` stands to the `wanted` one."""
    with reading(target):
        if not target.is_file() or not target.stat().st_size:
            return Verdict(Standing.ABSENT)
        if not is_output(target):
            return Verdict(Standing.FOREIGN)
        content = target.read_bytes()
    kept = kept_record(content, target)
    if not (found := _RECORD.search(kept or content)):
        # A note alone proves nothing: a stack of denoised frames inherits it.
        is_bare = NOTE_START in content[:HEADER_BYTES]
        return Verdict(Standing.FOREIGN if is_bare else Standing.CHANGED)
    version, source, marks, recipe, seal = (group.decode("latin-1") for group in found.groups(b""))
    if not seal:
        return Verdict(Standing.UNSEALED)
    unsealed = content[: found.start(5)], UNSEALED, memoryview(content)[found.end(5) :]
    if not kept and found[5] != _seal(*unsealed):
        standing = Standing.CHANGED
    elif (version, source, recipe) == (__version__, wanted.source, wanted.recipe):
        standing = Standing.CURRENT
    else:
        standing = Standing.OUTDATED
    return Verdict(standing, frozenset(marks.split("-")), source == wanted.source)


def _seal(*parts: bytes | memoryview) -> bytes:
    return f"; seal {digest(*parts)})".encode()
