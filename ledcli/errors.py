"""The errors that a user can cause, each worded as one line."""

import errno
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
