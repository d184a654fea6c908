"""The errors that a user can cause, each worded as one line."""

import errno
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path


class LedError(Exception):
    """Something the user can put right. The message names the cause and the way out."""


class FileError(LedError):
    """A problem with one file or folder."""

    def __init__(self, path: Path, problem: str) -> None:
        super().__init__(path, problem)
        self.path, self.problem = path, problem

    def __str__(self) -> str:
        return f"{self.path}: {self.problem}"


class ModelError(FileError):
    """A problem with a model file, which is no fault of the photo at hand."""


class LedWarning(UserWarning):
    """Something that did not stop the work, but that the user should hear of."""


def first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")[:200]


def lacks_memory(error: BaseException) -> bool:
    """Each library has its own words for it. An "illegal memory access" is not among them."""
    words = (
        r"out of memory|can't allocate memory|not enough memory|insufficient memory|bad_alloc|alloc_failed"
    )
    return isinstance(error, MemoryError) or bool(re.search(words, str(error), re.IGNORECASE))


def gpu_failure(error: BaseException) -> LedError | None:
    if isinstance(error, RuntimeError) and re.search(r"CUDA|cuDNN|CUDNN|CUBLAS|\bHIP\b|\bMPS", str(error)):
        return LedError(f"The GPU failed ({first_line(error)}). Use --device cpu; `led doctor` says more.")
    return None


@contextmanager
def computing(remedy: str) -> Iterator[None]:
    """Word a lack of memory, for which `remedy` helps, and a GPU's failure as LedError."""
    try:
        yield
    except Exception as error:
        if lacks_memory(error) and not isinstance(error, LedError):
            raise LedError(f"There is too little memory. Close other programs, or {remedy}.") from error
        if failure := gpu_failure(error):
            raise failure from error
        raise


def one_of(value: str, choices: Collection[str], what: str) -> str:
    if value not in choices:
        raise LedError(f"There is no {what} '{value}'. Choose from {', '.join(choices)}.")
    return value


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Word the operating system's refusal to read `path` as a FileError."""
    try:
        yield
    except FileNotFoundError as error:
        raise FileError(path, "no such file or folder. Check the path.") from error
    except IsADirectoryError as error:
        raise FileError(path, "is a folder. Name a file.") from error
    except OSError as error:
        if error.errno == errno.ELOOP:
            raise FileError(path, "is a link that leads in a circle. Mend or remove the link.") from error
        raise FileError(
            path, f"cannot be read ({error.strerror or error}). Check the path and its permissions."
        ) from error
