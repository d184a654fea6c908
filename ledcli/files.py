"""Writing files so that nobody ever sees half of one."""

import errno
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ledcli.errors import FileError

PathLike = str | os.PathLike[str]


def shipped(name: str) -> Path:
    """A file of pretrained/, which a wheel has inside the package and a checkout beside it."""
    package = Path(__file__).parent
    return (package if (package / "pretrained").is_dir() else package.parent) / "pretrained" / name


def write_atomically(path: Path, content: bytes) -> None:
    """Create or replace `path`, with its folders. On any failure, what was there stays whole."""
    with _scratch_beside(path) as scratch:
        with scratch.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(path)


def ensure_writable(path: Path) -> None:
    """Fail now, and not after long work, if `path` cannot be written."""
    with _scratch_beside(path) as scratch:
        if path.is_dir():
            raise FileError(path, "is a folder. Name a file to write.")
        scratch.touch()


def ensure_free(path: Path, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Fail now if `path` cannot be written, or if that would replace a file without leave."""
    ensure_writable(path)
    if path.exists() and any(path.samefile(source) for source in inputs if source.exists()):
        raise FileError(path, "is one of the inputs. Choose another name with -o.")
    if path.exists() and not overwrite:
        raise FileError(path, "already exists. Pass --overwrite to replace it, or choose another name.")


@contextmanager
def _scratch_beside(path: Path) -> Iterator[Path]:
    # The random name lets several machines write into one folder.
    scratch = path.parent / f".led-{secrets.token_hex(8)}.part"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
    except (FileExistsError, NotADirectoryError) as error:
        raise FileError(path.parent, "is a file, not a folder. Choose another place with -o.") from error
    except OSError as error:
        remedy = "Free some space, or choose" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "Choose"
        raise FileError(
            path, f"cannot be written ({error.strerror}). {remedy} another place with -o."
        ) from error
    finally:
        with suppress(OSError):
            scratch.unlink()
