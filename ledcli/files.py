"""Writing files so that nobody ever sees half of one."""

import errno
import hashlib
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from ledcli.errors import FileError

PathLike = str | os.PathLike[str]


def shipped(name: str) -> Path:
    """A file of pretrained/, which a wheel has inside the package and a checkout beside it."""
    package = Path(__file__).parent
    return (package if (package / "pretrained").is_dir() else package.parent) / "pretrained" / name


def home() -> Path:
    """Where the user's profiles and defaults are kept."""
    chosen = os.environ.get("LED_HOME")
    return Path(chosen).expanduser() if chosen else platformdirs.user_data_path("led", appauthor=False)


def digest(*parts: bytes | memoryview) -> str:
    """Twelve characters that tell contents apart."""
    state = hashlib.sha1()
    for part in parts:
        state.update(part)
    return state.hexdigest()[:12]


class NameTaken(FileError):
    """Another program wrote a file between its being claimed and written."""


class Claim:
    """Leave to write `path` for as long as what is there now stays as it is; with `overwrite`, regardless."""

    def __init__(self, path: Path, overwrite: bool = False) -> None:
        self.path, self._overwrite, self._seen = path, overwrite, _state(path)

    def write(self, content: bytes, modified_ns: int | None = None) -> None:
        """Create or replace the file, with its folders. On any failure, what was there stays whole."""
        with _scratch_beside(self.path) as scratch:
            with scratch.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if modified_ns is not None:
                with suppress(OSError):  # some network shares keep their own time
                    os.utime(scratch, ns=(modified_ns, modified_ns))
            if self._overwrite or (self._seen and self._seen == _state(self.path)):
                scratch.replace(self.path)
            elif not _create(self.path, scratch):
                problem = "was written by something else meanwhile, and is left alone."
                raise NameTaken(self.path, f"{problem} Choose another name or place, or --overwrite.")


def write_atomically(path: Path, content: bytes) -> None:
    Claim(path, overwrite=True).write(content)


def ensure_writable(path: Path) -> None:
    """Fail now, and not after long work, if `path` cannot be written."""
    with _scratch_beside(path) as scratch:
        if path.is_dir():
            raise FileError(path, "is a folder. Name a file to write.")
        scratch.touch()


def ensure_free(path: Path, overwrite: bool, inputs: Iterable[Path] = ()) -> Claim:
    """Fail now if `path` cannot be written, or if that would replace a file without leave."""
    claim = Claim(path, overwrite)
    ensure_writable(path)
    if path.exists() and any(path.samefile(source) for source in inputs if source.exists()):
        raise FileError(path, "is one of the inputs. Choose another name with -o.")
    if path.exists() and not overwrite:
        raise FileError(path, "already exists. Pass --overwrite to replace it, or choose another name.")
    return claim


def _state(path: Path) -> tuple[int, ...] | None:
    with suppress(OSError):
        status = path.lstat()
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return None


def _create(path: Path, scratch: Path) -> bool:
    """Give `scratch` the name `path` unless that exists, in one step that only one of two rivals wins."""
    with suppress(OSError):  # memory cards have no links
        os.link(scratch, path)
        return True
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        return False
    scratch.replace(path)
    return True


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
