"""Recognising the files that led made, whatever they are called."""

import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from ledcli.config import OUTPUT_MARK
from ledcli.polling import Version, version_of
from ledcli.raw.containers import open_container
from ledcli.raw.tags import NOISE_REDUCTION, number, read_tags

HEADER_BYTES = 1 << 20  # the record is written within this
SIGNATURE = rb"led (\S+) \(source (\w+)-"  # how it starts
OUTPUT_SUFFIXES = ".dng", ".tiff", ".jpg"


def is_output(path: Path) -> bool:
    """It bears led's record. Or an editor has saved it without that, and it still has led's name.

    A DNG under such a name that records no noise reduction is somebody's photo.
    """
    return path.suffix.lower() in OUTPUT_SUFFIXES and _is_output(version_of(path.absolute()))


@lru_cache(1 << 16)
def _is_output(version: Version) -> bool:
    path = version[0]
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                head = file.read(HEADER_BYTES)
            if re.search(SIGNATURE, head):
                return True
            if path.stem.endswith((OUTPUT_MARK, f"{OUTPUT_MARK}-compare")) and path.suffix.islower():
                tags = read_tags(open_container(head))
                return not tags.is_dng or number(tags.raw, NOISE_REDUCTION) > 0
    return False
