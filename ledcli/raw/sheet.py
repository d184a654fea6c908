"""Labelled grids of pictures, for a person to look at."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ledcli.errors import FileError
from ledcli.files import Claim, ensure_free, ensure_writable, write_atomically

SUFFIXES = ".png", ".jpg", ".jpeg"
MARK = b"\0drawn by led"
GAP, LINE_HEIGHT, BACKGROUND = 8, 22, 24
CAPTION_COLOUR = (235, 235, 235)


@dataclass(frozen=True, eq=False)
class Panel:
    picture: np.ndarray  # 8-bit RGB
    caption: str  # may have several lines
    colour: tuple[int, int, int] = CAPTION_COLOUR


def ensure_sheet_path(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise FileError(path, "is not the name of a picture. End it in .png or .jpg.")
    ensure_writable(path)


def claim_sheet(path: Path, overwrite: bool, inputs: Iterable[Path]) -> Claim:
    """A picture that led drew is replaced without `overwrite`."""
    ensure_sheet_path(path)
    return ensure_free(path, overwrite or is_sheet(path), inputs)


def write_sheet(path: Path, rows: Sequence[Sequence[Panel]]) -> None:
    ensure_sheet_path(path)
    write_atomically(path, encode_sheet(path, rows))


def encode_sheet(path: Path, rows: Sequence[Sequence[Panel]]) -> bytes:
    """In the format that `path` names, with a mark after the picture's end."""
    quality = [] if path.suffix.lower() == ".png" else [cv2.IMWRITE_JPEG_QUALITY, 98]
    return cv2.imencode(path.suffix.lower(), draw_sheet(rows)[..., ::-1], quality)[1].tobytes() + MARK


def is_sheet(path: Path) -> bool:
    """Whether led drew this picture, and no editor has saved it since."""
    with suppress(OSError):
        if path.suffix.lower() in SUFFIXES and path.is_file():
            with path.open("rb") as file:
                file.seek(-len(MARK), os.SEEK_END)
                return file.read() == MARK
    return False


def draw_sheet(rows: Sequence[Sequence[Panel]]) -> np.ndarray:
    """8-bit RGB of the panels unscaled, each above its caption."""
    panels = [panel for row in rows for panel in row]
    picture_height = max(len(panel.picture) for panel in panels)
    height = picture_height + LINE_HEIGHT * max(p.caption.count("\n") + 1 for p in panels) + GAP
    width = max(panel.picture.shape[1] for panel in panels) + GAP
    sheet = np.full((GAP + height * len(rows), GAP + width * max(map(len, rows)), 3), BACKGROUND, np.uint8)
    for y, row in enumerate(rows):
        for x, panel in enumerate(row):
            cell = sheet[GAP + y * height :, GAP + x * width :][:height, : width - GAP]
            cell[: len(panel.picture), : panel.picture.shape[1]] = panel.picture
            for number, line in enumerate(panel.caption.splitlines(), 1):
                line = line.encode(errors="replace").decode()
                origin = 2, picture_height + number * LINE_HEIGHT - 5
                cv2.putText(cell, line, origin, cv2.FONT_HERSHEY_SIMPLEX, 0.5, panel.colour, 1, cv2.LINE_AA)
    return sheet
