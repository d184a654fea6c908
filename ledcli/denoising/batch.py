"""Denoising files and folders."""

import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from ledcli.bare.description import SensorLike, load_sensor
from ledcli.config import checked
from ledcli.denoising.denoiser import Denoiser
from ledcli.denoising.hot_folder import follow
from ledcli.denoising.outcome import Outcome
from ledcli.denoising.output_names import Task, plan_tasks
from ledcli.denoising.photo_job import PhotoJob, Wishes
from ledcli.errors import FileError, LedError, ModelError, first_line, gpu_failure, lacks_memory
from ledcli.files import PathLike
from ledcli.raw.discover import LinkedFolder
from ledcli.raw.own_files import is_output
from ledcli.work import Advance, Progress, cores, give_up_if, in_threads, silent

BYTES_IN_FLIGHT = 32 << 20  # of input files; beyond this, only two are worked on at once


def denoise_files(
    paths: Iterable[PathLike],
    output: PathLike | None = None,
    *,
    denoiser: Denoiser | None = None,
    sensor: SensorLike = None,
    format: str | None = None,
    suffix: str | None = None,
    exposure: float | None = None,
    compare: bool = False,
    recursive: bool = False,
    min_iso: int | None = None,
    min_rating: int | None = None,
    overwrite: bool = False,
    dry_run: bool = False,
    watch: bool = False,
    progress: Progress = silent,
) -> Iterator[Outcome]:
    """Denoise files and folders into `output`, or beside the inputs, yielding each outcome in order.

    A bad file is an outcome, not an exception, and so is each frame of a file that has several.
    `exposure` (in stops) brightens a TIFF, a JPEG or a comparison; if it is left out, a dark frame is
    made viewable. What else is left out comes from the denoiser's config. With `watch`, this never ends.
    """
    sources, active = list(map(Path, paths)), denoiser or Denoiser()
    settings = active.config.settings(given=checked({"format": format, "suffix": suffix}))
    limits = checked({"min-iso": min_iso, "min-rating": min_rating})
    wishes = Wishes(settings["format"], exposure, compare, overwrite, dry_run, limits, load_sensor(sensor))

    def planned() -> list[Task | FileError]:
        return plan_tasks(
            sources, Path(output) if output else None, recursive, settings["suffix"], sensor is not None
        )

    def run(tasks: list[Task | FileError]) -> Iterator[Outcome]:
        batch = _Batch(active, wishes, progress, len(tasks))
        # One file's reading and writing overlap another's turn on the network.
        results = in_threads(batch.attempt, tasks, _files_at_once(tasks), batch.ended)
        with batch.background, closing(results):
            for outcomes in results:
                yield from outcomes

    def run_on(ready: set[Path]) -> Iterator[Outcome]:
        return run([task for task in planned() if isinstance(task, Task) and task.source in ready])

    yield from run([task for task in planned() if not watch or isinstance(task, LinkedFolder)])
    if watch:
        yield from follow(sources, recursive, sensor is not None, run_on)


def denoise(
    path: PathLike,
    output: PathLike | None = None,
    *,
    overwrite: bool = False,
    fast: bool = False,
    sensor: SensorLike = None,
) -> Path:
    """Denoise one photo into the folder `output`, or beside it, and return the result. Raises LedError."""
    if Path(path).is_dir():
        raise FileError(Path(path), "is a folder. Name one photo, or use denoise_files.")
    outcomes = list(
        denoise_files([path], output, denoiser=Denoiser(fast=fast), sensor=sensor, overwrite=overwrite)
    )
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
            outcomes.append(Outcome(task.path, "skipped", reason="left-alone", warnings=(task,)))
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
        if is_output(task.source):
            again = FileError(task.source, "was denoised by led already. Name its original.")
            yield Outcome(task.source, "skipped", reason="own-output", warnings=(again,))
            return
        job, index = PhotoJob(task, self.denoiser, self.wishes), 0
        if unwanted := job.pass_over():
            yield unwanted
            return
        while not index or job.file.has_frame(index):
            yield job.run(index, advance, lambda: self.background.submit(self.denoiser.warm_up))
            index += 1


def _blame(source: Path, error: Exception) -> FileError:
    """One photo's failure, without the arrays in its traceback. What would fail them all is raised."""
    if isinstance(error, FileError) and not isinstance(error, ModelError):
        return FileError(error.path, error.problem)
    if isinstance(error, LedError | CancelledError):
        raise error
    if lacks_memory(error):
        return FileError(source, "does not fit in memory. Close other programs, or try --fast.")
    if failure := gpu_failure(error):
        raise failure from error
    cause = f"{type(error).__name__}: {first_line(error)}"
    return FileError(source, f"failed unexpectedly ({cause}). Please report this, with the file.")


def _files_at_once(tasks: list[Task | FileError]) -> int:
    largest = 1
    for task in tasks:
        with suppress(OSError):
            largest = max(largest, task.source.stat().st_size if isinstance(task, Task) else 0)
    return max(2, min(cores() + 1, BYTES_IN_FLIGHT // largest))
