"""The small TOML files that people write by hand."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ledcli.errors import FileError, LedError, reading

MAX_BYTES = 1 << 20


def toml_text(path: Path) -> str:
    with reading(path), path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    try:
        if len(content) <= MAX_BYTES:
            return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise FileError(path, "is not UTF-8 text, as TOML must be. Save it as that.") from error
    raise FileError(path, "is over 1 MB, too large for a list of settings. Check that it is the right file.")


@contextmanager
def mistakes_in(path: Path) -> Iterator[None]:
    """Blame `path` for what goes wrong while it is parsed and checked."""
    try:
        yield
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise FileError(path, f"is not TOML ({error}). Mend that line.") from error
    except FileError:
        raise
    except LedError as error:
        raise FileError(path, str(error)) from error
