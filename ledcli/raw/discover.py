"""Telling RAW files from everything else on a card."""

from collections.abc import Iterator
from pathlib import Path

from ledcli.errors import reading

_RAW_FORMATS = """
    3fr ari arq arw bay cap cr2 cr3 crw cs1 dcr dcs dng drf erf fff gpr iiq k25 kdc
    mdc mef mos mrw nef nrw orf ori pef ptx pxn raf raw rw2 rwl sr2 srf srw sti x3f
"""
RAW_SUFFIXES = frozenset(f".{name}" for name in _RAW_FORMATS.split())
OUTPUT_MARK = "-led"


def is_raw(path: Path) -> bool:
    """Whether the name is that of a camera's file: not hidden, and not one of led's outputs."""
    return path.suffix.lower() in RAW_SUFFIXES and not is_hidden(path) and not is_output(path)


def is_hidden(path: Path) -> bool:
    return path.name.startswith(".")


def is_output(path: Path) -> bool:
    return path.stem.endswith((OUTPUT_MARK, f"{OUTPUT_MARK}-compare")) and path.suffix in (
        ".dng",
        ".tiff",
        ".jpg",
    )


def files_in(folder: Path, recursive: bool = False) -> Iterator[Path]:
    """The visible files of a folder, sorted by name. Links to folders are not followed."""
    with reading(folder):
        entries = sorted(folder.iterdir())
    for entry in entries:
        if is_hidden(entry):
            continue
        if not entry.is_dir():
            yield entry
        elif recursive and not entry.is_symlink():
            yield from files_in(entry, recursive)


def raw_files_in(folder: Path, recursive: bool = False) -> list[Path]:
    return [path for path in files_in(folder, recursive) if is_raw(path)]
