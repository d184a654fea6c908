"""Denoising files and folders."""

import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from ledcli.denoising.denoiser import Denoiser
from ledcli.denoising.output_names import Task, plan_tasks
from ledcli.denoising.outputs import FORMATS
from ledcli.denoising.photo_job import Outcome, PhotoJob, Wishes
from ledcli.errors import FileError, LedError, ModelError, one_of
from ledcli.files import PathLike
from ledcli.raw.discover import LinkedFolder
from ledcli.work import Advance, Progress, cores, give_up_if, in_threads, silent

BYTES_IN_FLIGHT = 32 << 20  # of input files; beyond this, only two are worked on at once


def denoise_files(
    paths: Iterable[PathLike],
    output: PathLike | None = None,
    *,
    denoiser: Denoiser | None = None,
    format: str = "dng",
    exposure: float | None = None,
    compare: bool = False,
    recursive: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Iterator[Outcome]:
    """Denoise files and folders into `output`, or beside the inputs, yielding each outcome in order.

    A bad file is an outcome, not an exception, and so is each frame of a file that has several.
    `exposure` (in stops) brightens a TIFF, a JPEG or a comparison; if it is left out, a dark frame is
    made viewable.
    """
    one_of(format, FORMATS, "format")
    if exposure is not None and not abs(exposure) <= 16:
        raise LedError(f"An exposure of {exposure} stops is too far. Choose one from -16 to 16.")
    if exposure is not None and format == "dng" and not compare:
        raise LedError(
            "A DNG keeps its exposure. Use --exposure with --format jpg, --format tiff or --compare."
        )
    tasks = plan_tasks(map(Path, paths), Path(output) if output else None, recursive)
    batch = _Batch(denoiser or Denoiser(), Wishes(format, exposure, compare, overwrite), progress, len(tasks))
    # One file's reading and writing overlap another's turn on the network.
    results = in_threads(batch.attempt, tasks, _files_at_once(tasks), batch.ended)
    with batch.background, closing(results):
        for outcomes in results:
            yield from outcomes


def denoise(
    path: PathLike, output: PathLike | None = None, *, overwrite: bool = False, fast: bool = False
) -> Path:
    """Denoise one photo into the folder `output`, or beside it, and return the DNG. Raises LedError."""
    if Path(path).is_dir():
        raise FileError(Path(path), "is a folder. Name one photo, or use denoise_files.")
    outcomes = list(denoise_files([path], output, denoiser=Denoiser(fast=fast), overwrite=overwrite))
    for outcome in outcomes:
        if outcome.error:
            raise outcome.error
        if outcome.status == "skipped" and outcome.warnings:
            raise outcome.warnings[0]
    assert outcomes[0].output
    return outcomes[0].output


@dataclass
class _Batch:
    denoiser: Denoiser
    wishes: Wishes
    progress: Progress
    total: int
    done: float = 0.0
    lock: threading.Lock = field(default_factory=threading.Lock)
    ended: threading.Event = field(default_factory=threading.Event)
    background: ThreadPoolExecutor = field(default_factory=partial(ThreadPoolExecutor, 1))

    def attempt(self, task: Task | FileError) -> list[Outcome]:
        reported = 0.0

        def advance(share: float) -> None:
            nonlocal reported
            give_up_if(self.ended)
            with self.lock:
                share = min(share, 1 - reported)  # further frames take the bar no further
                reported, self.done = reported + share, self.done + share
                self.progress("Denoising", self.done, self.total)

        outcomes = []
        if isinstance(task, LinkedFolder):
            outcomes.append(Outcome(task.path, "skipped", warnings=(task,)))
        elif isinstance(task, FileError):
            outcomes.append(Outcome(task.path, "failed", error=task))
        else:
            try:
                for outcome in self._frames(task, advance):
                    outcomes.append(outcome)
            except Exception as error:
                outcomes.append(Outcome(task.source, "failed", error=_blame(task.source, error)))
        advance(1)
        return outcomes

    def _frames(self, task: Task, advance: Advance) -> Iterator[Outcome]:
        job, index = PhotoJob(task, self.denoiser, self.wishes), 0
        while not index or job.file.has_frame(index):
            yield job.run(index, advance, lambda: self.background.submit(self.denoiser.warm_up))
            index += 1


def _blame(source: Path, error: Exception) -> FileError:
    """One photo's failure, without the arrays in its traceback. What would fail them all is raised."""
    if isinstance(error, FileError) and not isinstance(error, ModelError):
        return FileError(error.path, error.problem)
    if isinstance(error, LedError | CancelledError):
        raise error
    cause = f"{type(error).__name__}: {error}".splitlines()[0]
    if "memory" in cause.lower():
        return FileError(source, "does not fit in memory. Close other programs, or try --fast.")
    return FileError(source, f"failed unexpectedly ({cause}). Please report this, with the file.")


def _files_at_once(tasks: list[Task | FileError]) -> int:
    largest = 1
    for task in tasks:
        with suppress(OSError):
            largest = max(largest, task.source.stat().st_size if isinstance(task, Task) else 0)
    return max(2, min(cores() + 1, BYTES_IN_FLIGHT // largest))
