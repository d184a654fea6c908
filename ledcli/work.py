"""Spreading work over the cores, and reporting on it."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from threading import Event

Progress = Callable[[str, float, float], None]
"""Called with the name of a stage, how much of it is done, and how much there is."""

Advance = Callable[[float], None]
"""Called with each share of one frame that is finished."""


def silent(stage: str, done: float, total: float) -> None:
    """The Progress that reports to nobody."""


def cores() -> int:
    """The cores that this process may use, which under Slurm or taskset are not all of them."""
    return os.process_cpu_count() or 1


def in_threads[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], workers: int = 0, ended: Event | None = None
) -> Generator[Result]:
    """Like `map`, on `workers` threads (one per core by default), holding no more results than that.

    `ended` is set once no more results are wanted, as after Ctrl-C, so that long work can give up.
    numpy, OpenCV, LibRaw and torch release the GIL, and forked processes can deadlock in LibRaw.
    """
    workers = workers or cores()
    with ThreadPoolExecutor(workers) as pool:
        running: deque[Future[Result]] = deque()
        try:
            for item in items:
                if len(running) == workers:
                    yield running.popleft().result()
                running.append(pool.submit(work, item))
            while running:
                yield running.popleft().result()
        finally:
            if ended:
                ended.set()


def give_up_if(ended: Event) -> None:
    if ended.is_set():
        raise CancelledError


def counted[Item](items: Iterable[Item], total: int, stage: str, progress: Progress) -> Iterator[Item]:
    """Pass `items` through, reporting each as done."""
    progress(stage, 0, total)
    for done, item in enumerate(items, 1):
        progress(stage, done, total)
        yield item
