"""Which files a batch takes, and where each result goes."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from ledcli.denoising.signature import read_signature
from ledcli.errors import FileError, reading
from ledcli.raw.discover import OUTPUT_MARK, RAW_SUFFIXES, is_hidden, is_output, raw_files_in


@dataclass(frozen=True)
class Task:
    source: Path
    stem: Path  # of its outputs, before the mark and the suffix

    def target(self, suffix: str) -> Path:
        return self.stem.with_name(f"{self.stem.name}{OUTPUT_MARK}.{suffix}")

    @property
    def comparison(self) -> Path:
        return self.stem.with_name(f"{self.stem.name}{OUTPUT_MARK}-compare.jpg")


def plan_tasks(paths: Iterable[Path], output: Path | None, recursive: bool) -> list[Task | FileError]:
    """One task for each distinct photo, no two with the same target."""
    paths = list(paths)
    photos = {path.with_suffix("") for path in paths if path.suffix.lower() in RAW_SUFFIXES}
    stems_in = cache(_count_stems)
    problems: list[FileError] = []
    tasks: dict[Path, Task] = {}
    for path in paths:
        try:
            for source, subfolder in _sources(path, recursive, photos, problems):
                # The siblings decide the name, not the arguments, so separate runs agree on it.
                shared = stems_in(source.parent)[source.stem.casefold()] > 1
                name = f"{source.stem}-{source.suffix[1:]}" if shared else source.stem
                task = Task(source, (output / subfolder if output else source.parent) / name)
                tasks.setdefault(source.parent.resolve() / source.name, task)
        except FileError as error:
            problems.append(error)
    return [*problems, *_separate(list(tasks.values()))]


def _sources(
    path: Path, recursive: bool, photos: set[Path], problems: list[FileError]
) -> Iterator[tuple[Path, Path]]:
    """Each photo that `path` stands for, with its folder relative to `path`."""
    with reading(path):
        is_folder, is_file = path.is_dir(), path.is_file()
    if is_folder:
        files = raw_files_in(path, recursive, problems)
        if not files:
            deeper = not recursive and raw_files_in(path, recursive=True, problems=[])
            remedy = "Add -r to take those in its subfolders." if deeper else "Name a folder of RAW photos."
            raise FileError(path, f"holds no RAW files. {remedy}")
        yield from ((file, file.parent.relative_to(path)) for file in files)
    elif not (is_file and _came_along(path, photos)):
        yield path, Path()


def _came_along(path: Path, photos: set[Path]) -> bool:
    """Whether a shell's `*` is why a file is named beside `photos`: it is hidden, an output or a sidecar."""
    stem = path.with_suffix("")
    if is_hidden(path):
        return bool(photos - {stem})
    if is_output(path):
        source = stem.with_name(stem.name.rpartition(OUTPUT_MARK)[0] or stem.name)
        return source in photos or bool(photos - {stem} and (path.suffix != ".dng" or read_signature(path)))
    return path.suffix.lower() not in RAW_SUFFIXES and bool({stem, stem.with_suffix("")} & photos)


def _count_stems(folder: Path) -> Counter[str]:
    try:
        return Counter(path.stem.casefold() for path in raw_files_in(folder))
    except FileError:
        return Counter()


def _separate(tasks: list[Task]) -> list[Task]:
    """Namesakes from different folders go into subfolders named after those."""
    by_stem = defaultdict(list)
    for task in tasks:
        by_stem[str(task.stem).casefold()].append(task)
    moved = {}
    for group in (group for group in by_stem.values() if len(group) > 1):
        folders = [task.source.parent.resolve() for task in group]
        common = Path(os.path.commonpath(folders))
        for task, folder in zip(group, folders):
            moved[task] = replace(task, stem=task.stem.parent / folder.relative_to(common) / task.stem.name)
    return [moved.get(task, task) for task in tasks]
