"""What became of one photo in a batch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ledcli.denoising.grain import Look
from ledcli.errors import FileError

Reason = Literal["already-done", "low-iso", "low-rating", "own-output", "left-alone"]


@dataclass(frozen=True)
class Outcome:
    source: Path
    status: Literal["done", "planned", "skipped", "failed"]
    output: Path | None = None
    comparison: Path | None = None
    model: str | None = None
    error: FileError | None = None
    warnings: tuple[FileError, ...] = ()  # what was left alone or passed over
    written: tuple[Path, ...] = ()  # those of the two outputs that this run made, or would make
    size: int = 0  # of those, in bytes
    reason: Reason | None = None  # for skipping
    camera: str | None = None
    look: Look | None = None
