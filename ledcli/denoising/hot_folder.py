"""Denoising photos as they arrive in a folder."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ledcli.denoising.outcome import Outcome
from ledcli.errors import FileError, reading
from ledcli.polling import PATIENCE, POLL_SECONDS, Version, version_of
from ledcli.raw.discover import files_in, has_raw_name
from ledcli.raw.xmp import sidecars_of

QUIET = 2  # polls for which a file must have stayed as it is

Attempt = Callable[[set[Path]], Iterator[Outcome]]  # of those among the files that are photos


def follow(folders: Sequence[Path], recursive: bool, described: bool, attempt: Attempt) -> Iterator[Outcome]:
    """Yield the outcome of each photo that is there or arrives, and again if it is replaced. Never ends.

    A file that fails may be a copy that has stalled, so its failure is told only once it has stayed so.
    """
    for folder in folders:
        with reading(folder):
            if not folder.is_dir() and folder.stat():
                raise FileError(folder, "is a file. Give --watch the folder that photos arrive in.")
    quiet_for: dict[Version, int] = {}
    tried: dict[Version, Outcome | None] = {}  # with a failure that is not yet told
    unrated: dict[Version, list[Version]] = {}  # with its sidecars, in which it may yet get stars
    while True:
        quiet_for = {
            v: quiet_for.get(v, -1) + 1 for v in map(version_of, _files(folders, recursive, described))
        }
        unrated = {v: seen for v, seen in unrated.items() if v in quiet_for}
        rerated = {version for version, seen in unrated.items() if seen != _sidecars(version[0])}
        tried = {v: failure for v, failure in tried.items() if v in quiet_for and v not in rerated}
        ready = {v[0]: v for v, polls in quiet_for.items() if polls >= QUIET and v not in tried}
        sidecars = {path: _sidecars(path) for path in ready}
        for version in ready.values():
            tried[version] = None
            unrated.pop(version, None)
        for outcome in attempt(set(ready)) if ready else ():
            version = ready[outcome.source]
            if outcome.reason == "low-rating":
                unrated[version] = sidecars[outcome.source]
            if outcome.error:
                tried[version] = outcome
            elif not (outcome.reason == "low-rating" and version in rerated):
                yield outcome
        for version, failure in tried.items():
            if failure and quiet_for[version] >= PATIENCE and version == version_of(version[0]):
                tried[version] = None
                yield failure
        time.sleep(POLL_SECONDS)


def _files(folders: Sequence[Path], recursive: bool, described: bool) -> Iterator[Path]:
    for folder in folders:
        with suppress(FileError):  # a card or a network share may be away for a while
            yield from (
                path for path in files_in(folder, recursive, problems=[]) if has_raw_name(path, described)
            )


def _sidecars(photo: Path) -> list[Version]:
    return list(map(version_of, sidecars_of(photo)))
