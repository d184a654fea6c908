"""Recognising the files that led made, whatever they are called.

Bare formats have no room for a record, so theirs are kept in a folder, under a digest of the file.
"""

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
from ledcli.raw.tags import NOISE_REDUCTION, number, read_tags
from ledcli.version import __version__

HEADER_BYTES = 1 << 20  # a record or a note is written within this
SIGNATURE = rb"led (\S+) \(source (\w+)-"  # how a record starts
NOTE = f"Denoised by led {__version__}"
_MARKS = re.compile(SIGNATURE + rb"|Denoised by led \d")
_NAMES = OUTPUT_MARK, f"{OUTPUT_MARK}-compare"


def is_output(path: Path) -> bool:
    """It bears led's record or note. Or an editor has saved it without that, and it still has led's name.

    A DNG under such a name that records no noise reduction is somebody's photo.
    """
    is_written = path.suffix.lower() in {".dng", ".jpg", *BARE_SUFFIXES}
    return is_written and _is_output(version_of(path.absolute()))


def may_be_output(path: Path) -> bool:
    """Also if it lies where a bare file's output does. Its record may be on another machine."""
    source = path.with_name(path.stem.removesuffix(OUTPUT_MARK) + path.suffix)
    return is_output(path) or (path.suffix.lower() in BARE_SUFFIXES and source != path and source.exists())


def keep_record(content: bytes, record: str) -> None:
    with suppress(FileError):  # a later run then leaves the output alone
        write_atomically(_record_path(content), record.encode())


def kept_record(content: bytes) -> bytes:
    with suppress(OSError):
        return _record_path(content).read_bytes()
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
                and kept_record(path.read_bytes())
            ):
                return True
            if path.stem.endswith(_NAMES) and path.suffix in (".dng", ".tiff", ".jpg"):
                tags = read_tags(open_container(head))
                return not tags.is_dng or number(tags.raw, NOISE_REDUCTION) > 0
    return False


def _records() -> Path:
    return home() / "records"


def _record_path(content: bytes) -> Path:
    return _records() / f"{digest(content)}-{len(content)}"
