"""Telling a photo's output from that of another photo with the same name.

An output's Software tag holds two digests of its source. That of the file is quick to check. That of
the pixels still holds after the source's metadata was edited.
"""

import hashlib
import re
from pathlib import Path

from ledcli.errors import FileError, reading
from ledcli.raw.frame import Frame
from ledcli.raw.read import read_raw
from ledcli.version import __version__

DIGITS = 10
SAMPLES, SAMPLE_BYTES = 16, 4096
HEADER_BYTES = 1 << 20  # the tag is written within this


def signature(frame: Frame) -> str:
    return f"led {__version__} (source {_file_digest(frame.path)}-{frame.digest[:DIGITS]})"


def read_signature(path: Path) -> tuple[str, str] | None:
    """The digests in a file, if led wrote it."""
    with reading(path), path.open("rb") as file:
        found = re.search(rb"led [^ ]+ \(source (\w+)-(\w+)\)", file.read(HEADER_BYTES))
    return (found[1].decode(), found[2].decode()) if found else None


def is_finished(source: Path, target: Path) -> bool:
    """Whether `target` exists. One that led made from another photo is an error, not a reason to skip."""
    own = _file_digest(source)
    with reading(target):
        if not target.is_file() or not target.stat().st_size:
            return False
    digests = read_signature(target)
    if digests and digests[0] != own and digests[1] != read_raw(source).digest[:DIGITS]:
        raise FileError(
            target, "was made from another photo of the same name. Choose another -o, or --overwrite."
        )
    return True


def _file_digest(path: Path) -> str:
    digest = hashlib.sha1()
    with reading(path), path.open("rb") as file:
        size = file.seek(0, 2)
        for sample in range(SAMPLES):
            file.seek(size * sample // SAMPLES)
            digest.update(file.read(SAMPLE_BYTES))
    return digest.hexdigest()[:DIGITS]
