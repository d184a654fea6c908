"""Pair lists, as people type them and spreadsheets save them."""

import os
import re
from collections import defaultdict
from itertools import dropwhile
from pathlib import Path

import charset_normalizer

from ledcli.errors import FileError, reading
from ledcli.raw.suffixes import input_suffixes

LIST_SUFFIXES = ".txt", ".csv", ".tsv"
MAX_LIST_BYTES, MAX_LINE = 1 << 24, 4096
ENCODINGS = ["utf_8", "utf_16", "cp1252"]

# A path runs up to a RAW suffix, so it may hold spaces; quotes and further columns are ignored.
_SUFFIX = "|".join(map(re.escape, sorted(input_suffixes(described=True))))
_PATH = rf"""["']?(.+?(?:{_SUFFIX}))["']?"""
_LINE = re.compile(rf"{_PATH}[\s,;]+{_PATH}(?:[\s,;].*)?", re.IGNORECASE)
_NAMES_A_FILE = re.compile(rf"{_SUFFIX}|\d\d", re.IGNORECASE)


def read_pair_list(path: Path) -> dict[Path, list[Path]]:
    """Each noisy file's references."""
    stated: dict[Path, list[Path]] = defaultdict(list)
    for number, line in _lines(path):
        if not (pair := _pair(line, path)):
            raise FileError(
                path, f"line {number} does not name two RAW files. Write `noisy reference` on each."
            )
        noisy, reference = pair
        if reference not in stated[noisy]:
            stated[noisy].append(reference)
    if not stated:
        raise FileError(path, "lists no pairs. Write `noisy reference` on each line.")
    return dict(stated)


def is_pair_list(path: Path) -> bool:
    """Whether a file that lies among the photos is meant as a pair list, and is not somebody's notes."""
    if path.suffix.lower() not in LIST_SUFFIXES:
        return False
    if path.stem.casefold() == "pairs":
        return True
    try:
        pairs = [_pair(line, path) for _, line in _lines(path)]
    except FileError:
        return False
    found = [pair for pair in pairs if pair]
    return bool(found) and (len(found) == len(pairs) or any(all(map(os.path.isfile, pair)) for pair in found))


def _pair(line: str, path: Path) -> list[Path]:
    match = _LINE.fullmatch(line[:MAX_LINE])
    return [path.parent / name.replace("\\", "/") for name in match.groups()] if match else []


def _lines(path: Path) -> list[tuple[int, str]]:
    """Numbered, and without comments or the headings above the first pair."""
    with reading(path):
        if path.suffix.lower() in input_suffixes(described=True) or path.stat().st_size > MAX_LIST_BYTES:
            raise FileError(path, "is not a pair list. Name the folder that holds the pairs.")
        content = path.read_bytes()
    if (text := charset_normalizer.from_bytes(content, threshold=1, cp_isolation=ENCODINGS).best()) is None:
        raise FileError(path, "is not text. Save the pair list as UTF-8.")
    stripped = ((number, line.strip()) for number, line in enumerate(str(text).splitlines(), 1))
    lines = ((number, line) for number, line in stripped if line.strip(",;") and not line.startswith("#"))
    return list(dropwhile(lambda entry: not _NAMES_A_FILE.search(entry[1]), lines))
