"""The threads on which networks run."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import torch

_pools: dict[int, ThreadPoolExecutor] = {}
_lock = threading.Lock()

if hasattr(os, "register_at_fork"):  # a forked process inherits the pools, but not their threads
    os.register_at_fork(after_in_child=_pools.clear)


def network_pool(workers: int) -> ThreadPoolExecutor:
    """Threads that each run torch on one core. Unlike OpenMP's, they never wait for each other."""
    with _lock:
        if workers not in _pools:
            _pools[workers] = _start(workers)
        return _pools[workers]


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
