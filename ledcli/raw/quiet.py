"""Keeping LibRaw's own messages off the terminal."""

import os
import sys
import threading
from functools import cache
from typing import TextIO


@cache
def _real_stderr() -> TextIO:
    return os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace", closefd=False)


class _Quiet:
    """While any thread is inside, what C code writes to stderr is dropped. Python's gets through."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._inside = 0

    def __enter__(self) -> None:
        with self._lock:
            self._inside += 1
            if self._inside == 1 and sys.__stderr__:
                real = _real_stderr()
                if sys.stderr is sys.__stderr__:
                    sys.stderr = real
                self._saved = os.dup(2)
                nowhere = os.open(os.devnull, os.O_WRONLY)
                os.dup2(nowhere, 2)
                os.close(nowhere)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if self._inside == 0 and sys.__stderr__:
                os.dup2(self._saved, 2)
                os.close(self._saved)
                if sys.stderr is _real_stderr():
                    sys.stderr = sys.__stderr__


quiet = _Quiet()
