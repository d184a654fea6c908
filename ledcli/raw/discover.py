"""Telling RAW files from everything else on a card."""

from collections.abc import Iterator
from pathlib import Path

from ledcli.errors import FileError, reading
from ledcli.raw.own_files import may_be_output
from ledcli.raw.suffixes import input_suffixes


class LinkedFolder(FileError):
    """Following it could lead in circles, or to writing far from the folder that was named."""


def has_raw_name(path: Path, described: bool) -> bool:
    return path.suffix.lower() in input_suffixes(described) and not is_hidden(path)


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
    folder: Path, described: bool, recursive: bool = False, problems: list[FileError] | None = None
) -> list[Path]:
    """The cameras' files, and bare data if it is `described`; not led's outputs."""
    files = files_in(folder, recursive, problems)
    return [path for path in files if has_raw_name(path, described) and not may_be_output(path)]
