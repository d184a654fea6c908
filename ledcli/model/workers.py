"""The threads on which networks run."""

import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import torch

_pools: dict[int, ThreadPoolExecutor] = {}
_lock = threading.Lock()

if hasattr(os, "register_at_fork"):  # a forked process inherits the pools, but not their threads
    os.register_at_fork(after_in_child=_pools.clear)


def network_pool(workers: int) -> ThreadPoolExecutor:
    """Shared threads that each run torch on one core. Unlike OpenMP's, they never wait for each other."""
    with _lock:
        if workers not in _pools:
            _pools[workers] = _start(workers)
        return _pools[workers]


@contextmanager
def own_threads(count: int) -> Iterator[list[ThreadPoolExecutor]]:
    """Such threads, each with its own queue."""
    with ExitStack() as stack:
        with _lock:
            threads = [stack.enter_context(_start(1)) for _ in range(count)]
        yield threads


@contextmanager
def one_core() -> Iterator[None]:
    """Keep torch in this thread, and in those that it starts, from OpenMP. A busy core would stall that."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _start(workers: int) -> ThreadPoolExecutor:
    threads, started = torch.get_num_threads(), threading.Barrier(workers)

    def go_single(_: int) -> None:
        torch.get_num_threads()  # a thread's first call into torch would undo the next line
        torch.set_num_threads(1)
        started.wait()

    pool = ThreadPoolExecutor(workers, "led-network")
    list(pool.map(go_single, range(workers)))
    torch.set_num_threads(threads)
    return pool
