"""Recognising the files that led made, whatever they are called.

Bare formats have no room for a record, so theirs are kept in a folder, under a digest of the file.
"""

import os
import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from ledcli.config import OUTPUT_MARK
from ledcli.errors import FileError
from ledcli.files import digest, home, write_atomically
from ledcli.polling import Version, version_of
from ledcli.raw.containers import open_container
from ledcli.raw.sheet import is_sheet
from ledcli.raw.suffixes import BARE_SUFFIXES
from ledcli.raw.tags import NOISE_REDUCTION, Tag, number, read_tags
from ledcli.version import __version__

HEADER_BYTES = 1 << 20  # a record or a note is written within this
SIGNATURE = rb"led (\S+) \(source (\w+)-"  # how a record starts
NOTE_START = b"Denoised by led "
NOTE = NOTE_START.decode() + __version__
WITHOUT_NOTE = ".raw", ".bin", ".npy", ".pgm"
_MARKS = re.compile(SIGNATURE + b"|" + NOTE_START)
_NAMES = OUTPUT_MARK, f"{OUTPUT_MARK}-compare"


def is_output(path: Path) -> bool:
    """It bears led's record or note. Or an editor has saved it without that, and it still has led's name.

    Under such a name, a DNG that records no noise reduction and a one-channel TIFF are somebody's data.
    """
    is_written = path.suffix.lower() in {".dng", ".jpg", *BARE_SUFFIXES}
    return is_written and _is_output(version_of(path.absolute()))


def may_be_output(path: Path) -> bool:
    """Also if it has no room for a note, and lies where an output does. Its record may be elsewhere."""
    endings = OUTPUT_MARK, f"-{path.suffix[1:]}{OUTPUT_MARK}"  # the second is a namesake's
    stems = (path.stem.removesuffix(ending) for ending in endings if path.stem.endswith(ending))
    beside_source = (path.with_name(stem + path.suffix).exists() for stem in stems)
    return is_output(path) or (path.suffix.lower() in WITHOUT_NOTE and any(beside_source))


def keep_record(content: bytes, record: str, only_as: str = "") -> None:
    """With `only_as`, it holds for no file of another name."""
    with suppress(FileError):  # a later run then leaves the output alone
        write_atomically(_record_path(content, only_as), record.encode())


def kept_record(content: bytes, path: Path) -> bytes:
    for name in ("", path.name) if path.suffix.lower() in BARE_SUFFIXES else ():
        with suppress(OSError):
            return _record_path(content, name).read_bytes()
    return b""


@lru_cache(1 << 16)
def _is_output(version: Version) -> bool:
    path = version[0]
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                head = file.read(HEADER_BYTES)
            if _MARKS.search(head) or is_sheet(path):
                return True
            if (
                path.suffix.lower() in BARE_SUFFIXES
                and _records().is_dir()
                and kept_record(path.read_bytes(), path)
            ):
                return True
            if path.stem.endswith(_NAMES) and path.suffix in (".dng", ".tiff", ".jpg"):
                tags = read_tags(open_container(head))
                if tags.is_dng:
                    return number(tags.raw, NOISE_REDUCTION) > 0
                return not tags.main or number(tags.main, Tag.SamplesPerPixel) > 1
    return False


def _records() -> Path:
    return home() / "records"


def _record_path(content: bytes, name: str) -> Path:
    return _records() / f"{digest(content, os.fsencode(name))}-{len(content)}"
