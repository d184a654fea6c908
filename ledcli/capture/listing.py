"""The three ways to hand over pairs: loose files, two subfolders, or a list."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from ledcli.errors import FileError, reading
from ledcli.raw.discover import RAW_SUFFIXES, files_in, raw_files_in

NOISY_FOLDER, REFERENCE_FOLDER, DARKS_FOLDER = "noisy", "reference", "darks"
MAX_LIST_BYTES = 1 << 24

# A path runs up to a RAW suffix, so it may hold spaces; quotes and further columns are ignored.
_SUFFIX = "|".join(map(re.escape, sorted(RAW_SUFFIXES)))
_PATH = rf"""["']?(.+?(?:{_SUFFIX}))["']?"""
_LINE = re.compile(rf"{_PATH}[\s,;]+{_PATH}(?:[\s,;].*)?", re.IGNORECASE)


@dataclass(frozen=True)
class Listing:
    files: list[Path]
    stated: dict[Path, list[Path]] | None = field(default=None)  # each noisy file's references, if given


def read_listing(source: Path) -> Listing:
    """What a folder or a pair list holds. A folder that does not exist yet holds nothing."""
    if source.is_file() or (source.suffix.lower() == ".txt" and not source.is_dir()):
        return _from_list(source)
    if not source.exists():
        return Listing([])
    with reading(source):
        folders = {entry.name.casefold(): entry for entry in source.iterdir() if entry.is_dir()}
    if NOISY_FOLDER in folders and REFERENCE_FOLDER in folders:
        return _from_folders(folders[NOISY_FOLDER], folders[REFERENCE_FOLDER])
    lists = [path for path in files_in(source) if path.suffix.lower() == ".txt" and _is_list(path)]
    if len(lists) > 1:
        names = ", ".join(path.name for path in lists)
        raise FileError(source, f"holds several pair lists ({names}). Name the one to use.")
    if lists:
        return _from_list(lists[0])
    files = raw_files_in(source, recursive=True)
    return Listing([path for path in files if folders.get(DARKS_FOLDER) not in path.parents])


def _from_folders(noisy_folder: Path, reference_folder: Path) -> Listing:
    def names(folder: Path) -> dict[Path, str]:
        files = raw_files_in(folder, recursive=True)
        return {path: str(path.relative_to(folder).with_suffix("")).casefold() for path in files}

    noisy, references = names(noisy_folder), names(reference_folder)
    by_name = {name: [path] for path, name in references.items()}
    return Listing([*references, *noisy], {path: by_name.get(name, []) for path, name in noisy.items()})


def _lines(path: Path) -> list[tuple[int, str]]:
    if path.suffix.lower() in RAW_SUFFIXES or (path.exists() and path.stat().st_size > MAX_LIST_BYTES):
        raise FileError(path, "is not a pair list. Name the folder that holds the pairs.")
    try:
        with reading(path):
            lines = path.read_text("utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise FileError(path, "is not UTF-8 text. Save the pair list as UTF-8.") from error
    stripped = ((number, line.strip()) for number, line in enumerate(lines, 1))
    return [(number, line) for number, line in stripped if line.strip(",;") and not line.startswith("#")]


def _is_list(path: Path) -> bool:
    """Whether a text file that lies among the photos is a pair list, and not somebody's notes."""
    try:
        lines = _lines(path)
    except FileError:
        return False
    return bool(lines) and all(_LINE.fullmatch(line) for _, line in lines)


def _from_list(path: Path) -> Listing:
    stated: dict[Path, list[Path]] = defaultdict(list)
    for number, line in _lines(path):
        if not (match := _LINE.fullmatch(line)):
            raise FileError(
                path, f"line {number} does not name two RAW files. Write `noisy reference` on each."
            )
        noisy, reference = (path.parent / name.replace("\\", "/") for name in match.groups())
        if reference not in stated[noisy]:
            stated[noisy].append(reference)
    if not stated:
        raise FileError(path, "lists no pairs. Write `noisy reference` on each line.")
    files = dict.fromkeys(file for noisy, references in stated.items() for file in (*references, noisy))
    return Listing(list(files), dict(stated))
