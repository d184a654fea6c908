"""The three ways to hand over pairs: loose files, two subfolders, or a list. Lens-cap frames go beside."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

from ledcli.capture.pair_list import LIST_SUFFIXES, is_pair_list, read_pair_list
from ledcli.errors import FileError, reading
from ledcli.raw.discover import files_in, raw_files_in

NOISY_FOLDER, REFERENCE_FOLDER, DARKS_FOLDER = "noisy", "reference", "darks"
DEFAULT_PAIRS = Path("pairs")


@dataclass(frozen=True)
class Listing:
    files: list[Path]
    stated: dict[Path, list[Path]] | None = field(default=None)  # each noisy file's references, if given
    problems: list[FileError] = field(default_factory=list)  # subfolders that were passed over
    darks: list[Path] = field(default_factory=list)


def read_listing(source: Path, darks: Path | None, described: bool) -> Listing:
    """What a folder or a pair list holds, and the folder `darks`. What does not exist yet is empty."""
    if darks and darks.is_file():
        raise FileError(darks, "is a file. Give --darks the folder that holds the lens-cap frames.")
    folders = [darks] if darks and darks.exists() else []
    if source.is_dir():
        with reading(source):
            folders += (e for e in source.iterdir() if e.name.casefold() == DARKS_FOLDER and e.is_dir())
    found = {
        os.path.realpath(path): path
        for folder in folders[::-1]
        for path in raw_files_in(folder, described, True)
    }
    listing = _pairs_in(source, described)
    files = [path for path in listing.files if os.path.realpath(path) not in found]
    problems = [problem for problem in listing.problems if problem.path not in folders]
    return replace(listing, files=files, problems=problems, darks=list(found.values()))


def _pairs_in(source: Path, described: bool) -> Listing:
    if source.is_file() or (source.suffix.lower() in LIST_SUFFIXES and not source.is_dir()):
        return _from_list(source)
    if not source.exists():
        return Listing([])
    with reading(source):
        folders = {entry.name.casefold(): entry for entry in source.iterdir() if entry.is_dir()}
    if NOISY_FOLDER in folders and REFERENCE_FOLDER in folders:
        return _from_folders(folders[NOISY_FOLDER], folders[REFERENCE_FOLDER], described)
    lists = [path for path in files_in(source) if is_pair_list(path)]
    if len(lists) > 1:
        names = ", ".join(path.name for path in lists)
        raise FileError(source, f"holds several pair lists ({names}). Name the one to use.")
    if lists:
        return _from_list(lists[0])
    problems: list[FileError] = []
    return Listing(raw_files_in(source, described, True, problems), None, problems)


def _from_folders(noisy_folder: Path, reference_folder: Path, described: bool) -> Listing:
    def names(folder: Path) -> dict[Path, str]:
        files = raw_files_in(folder, described, recursive=True)
        return {path: str(path.relative_to(folder).with_suffix("")).casefold() for path in files}

    noisy, references = names(noisy_folder), names(reference_folder)
    by_name = {name: [path] for path, name in references.items()}
    return Listing([*references, *noisy], {path: by_name.get(name, []) for path, name in noisy.items()})


def _from_list(path: Path) -> Listing:
    stated = read_pair_list(path)
    files = dict.fromkeys(file for noisy, references in stated.items() for file in (*references, noisy))
    return Listing(list(files), stated)
