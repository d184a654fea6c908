"""Which files a batch takes, and where each result goes."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import takewhile
from pathlib import Path, PurePath

from ledcli.errors import FileError, reading
from ledcli.raw.discover import has_raw_name, is_hidden, raw_files_in
from ledcli.raw.own_files import may_be_output


@dataclass(frozen=True)
class Task:
    source: Path
    stem: Path  # of its outputs, before the mark and the extension
    mark: str
    renamed: Task | None = None  # as it would be with a namesake if it has none, and the other way round

    def target(self, extension: str) -> Path:
        return self.stem.with_name(f"{self.stem.name}{self.mark}.{extension}")

    def for_frame(self, index: int) -> Task:
        return (
            replace(self, stem=self.stem.with_name(f"{self.stem.name}-frame{index + 1}")) if index else self
        )

    @property
    def comparison(self) -> Path:
        return self.stem.with_name(f"{self.stem.name}{self.mark}-compare.jpg")


def plan_tasks(
    paths: Iterable[Path], output: Path | None, recursive: bool, mark: str, described: bool
) -> list[Task | FileError]:
    """One task for each distinct photo, no two with the same target."""
    paths = list(paths)
    photos = {p.with_suffix("") for p in paths if has_raw_name(p, described) and not may_be_output(p)}
    names_in = cache(lambda folder: _names_in(folder, described))
    problems: list[FileError] = []
    tasks: dict[Path, Task] = {}
    for path in paths:
        try:
            for source, subfolder in _sources(path, recursive, described, photos, problems):
                # The siblings decide the name, not the arguments, so separate runs agree on it.
                name = names_in(source.parent).get(source.name, source.stem)
                task = Task(source, (output / subfolder if output else source.parent) / name, mark)
                tasks.setdefault(_real(source.parent) / source.name, task)
        except FileError as error:
            problems.append(error)
    return [*problems, *_with_other_names(_separate(list(tasks.values())))]


def _sources(
    path: Path, recursive: bool, described: bool, photos: set[Path], problems: list[FileError]
) -> Iterator[tuple[Path, Path]]:
    """Each photo that `path` stands for, with its folder relative to `path`."""
    with reading(path):
        is_folder, is_file = path.is_dir(), path.is_file()
    if is_folder:
        files = raw_files_in(path, described, recursive, problems)
        if not files:
            deeper = not recursive and raw_files_in(path, described, recursive=True, problems=[])
            remedy = "Add -r to take those in its subfolders." if deeper else "Name a folder of RAW photos."
            if not (deeper or described) and raw_files_in(path, True, recursive, problems=[]):
                remedy = "If these are a sensor's bare data, describe it with --sensor."
            raise FileError(path, f"holds no RAW files. {remedy}")
        yield from ((file, file.parent.relative_to(path)) for file in files)
    elif not (is_file and _came_along(path, described, photos)):
        yield path, Path()


def _came_along(path: Path, described: bool, photos: set[Path]) -> bool:
    """Whether a shell's `*` is why a file is named beside `photos`: it is hidden, an output or a sidecar."""
    stem = path.with_suffix("")
    if is_hidden(path):
        return bool(photos - {stem})
    if may_be_output(path):
        return bool(photos)
    return not has_raw_name(path, described) and bool({stem, stem.with_suffix("")} & photos)


def _names_in(folder: Path, described: bool) -> dict[str, str]:
    """The stem of each photo's outputs. Photos that would share one add their suffix to it."""
    try:
        photos = raw_files_in(folder, described)
    except FileError:
        return {}
    names = {photo.name: photo.stem for photo in photos}
    while True:  # b.NEF becomes b-NEF, which b-NEF.dng then has to leave
        counts = Counter(name.casefold() for name in names.values())
        shared = [p for p in photos if names[p.name] == p.stem and counts[p.stem.casefold()] > 1]
        if not shared:
            return names
        names |= {photo.name: _long_name(photo) for photo in shared}


def _long_name(photo: Path) -> str:
    return f"{photo.stem}-{photo.suffix[1:]}"


def _with_other_names(tasks: list[Task]) -> Iterator[Task]:
    taken = {str(task.stem).casefold() for task in tasks}
    for task in tasks:
        short = task.source.stem
        other = task.stem.parent / (_long_name(task.source) if task.stem.name == short else short)
        yield task if str(other).casefold() in taken else replace(task, renamed=replace(task, stem=other))


def _real(path: Path) -> Path:
    """Unlike `resolve`, this leaves a loop of links for the reader to name."""
    return Path(os.path.realpath(path))


def _separate(tasks: list[Task]) -> list[Task]:
    """Namesakes from different folders go into subfolders named after those."""
    by_stem = defaultdict(list)
    for task in tasks:
        by_stem[str(task.stem).casefold()].append(task)
    moved = {}
    for group in (group for group in by_stem.values() if len(group) > 1):
        for task, parts in zip(group, distinguishing_parts([_real(task.source.parent) for task in group])):
            moved[task] = replace(task, stem=task.stem.parent.joinpath(*parts, task.stem.name))
    return [moved.get(task, task) for task in tasks]


def distinguishing_parts(folders: Sequence[PurePath]) -> list[list[str]]:
    """What is left of each absolute path without the start that all share. A drive counts as a folder."""
    paths = [[*re.findall(r"[^\\/:?]+", folder.drive), *folder.parts[1:]] for folder in folders]
    shared = sum(1 for _ in takewhile(lambda names: len(set(names)) == 1, zip(*paths)))
    return [path[shared:] for path in paths]
