"""Telling, from one look at a folder to the next, whether a file has changed."""

from pathlib import Path

POLL_SECONDS = 0.5
PATIENCE = 20  # polls for which a file that does not decode may still be on its way

Version = tuple[Path, int, int]  # a file's path, size and time of change


def version_of(path: Path) -> Version:
    try:
        status = path.stat()
    except OSError:
        return path, -1, -1
    return path, status.st_size, max(status.st_mtime_ns, status.st_ctime_ns)
