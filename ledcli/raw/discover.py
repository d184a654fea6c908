"""Telling RAW files from everything else on a card."""

from collections.abc import Iterator
from pathlib import Path

from ledcli.errors import FileError, reading
from ledcli.raw.own_files import is_output

_RAW_FORMATS = """
    3fr ari arq arw bay cap cr2 cr3 crw cs1 dcr dcs dng drf erf fff gpr iiq k25 kdc
    mdc mef mos mrw nef nrw orf ori pef ptx pxn raf raw rw2 rwl sr2 srf srw sti x3f
"""
RAW_SUFFIXES = frozenset(f".{name}" for name in _RAW_FORMATS.split())


class LinkedFolder(FileError):
    """Following it could lead in circles, or to writing far from the folder that was named."""


def has_raw_name(path: Path) -> bool:
    return path.suffix.lower() in RAW_SUFFIXES and not is_hidden(path)


def is_hidden(path: Path) -> bool:
    return path.name.startswith(".")


def files_in(
    folder: Path, recursive: bool = False, problems: list[FileError] | None = None
) -> Iterator[Path]:
    """The visible files of a folder, sorted by name. Links to folders are not followed.

    Such a link is added to `problems`. So is a subfolder that cannot be read; without those, it raises.
    """
    with reading(folder):
        entries = [(entry, entry.is_dir()) for entry in sorted(folder.iterdir()) if not is_hidden(entry)]
    for entry, is_folder in entries:
        if not is_folder:
            yield entry
        elif recursive and entry.is_symlink():
            if problems is not None:
                problems.append(
                    LinkedFolder(entry, "is a link to a folder, so it is passed over. Name it to take it in.")
                )
        elif recursive:
            try:
                yield from files_in(entry, recursive, problems)
            except FileError as error:
                if problems is None:
                    raise
                problems.append(error)


def raw_files_in(
    folder: Path, recursive: bool = False, problems: list[FileError] | None = None
) -> list[Path]:
    """The cameras' files, without led's outputs."""
    return [
        path for path in files_in(folder, recursive, problems) if has_raw_name(path) and not is_output(path)
    ]
