"""Timing whole processes, and printing what was found as Markdown."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

LED = [sys.executable, "-m", "ledcli"]


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.megabytes:,.0f} MB"


def run(command: list[object], **environment: str) -> Cost:
    """The wall time and peak memory of a command that must succeed."""
    began = time.perf_counter()
    words = list(map(str, command))
    process = subprocess.Popen(words, stdout=subprocess.DEVNULL, env=os.environ | environment)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"failed: {words}")
    return Cost(time.perf_counter() - began, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))


def median(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs)))


def baseline(photo: Path, folder: Path, **environment: str) -> Cost:
    """With huge pages, which make it quicker than it is as published."""
    command = [sys.executable, Path(__file__).with_name("baseline.py"), photo, folder / "baseline.png"]
    return run(command, THP_MEM_ALLOC_ENABLE="1", **environment)


def header(*cells: object) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
