"""Turning a denoised frame into the files that were asked for."""

from pathlib import Path

import numpy as np

from ledcli.denoising.denoiser import Denoised
from ledcli.raw.dng import encode_dng, with_planes
from ledcli.raw.frame import Box, Frame
from ledcli.raw.preview import viewing_gain
from ledcli.raw.render import develop, encode_jpeg, encode_rgb_tiff
from ledcli.raw.sheet import Panel, write_sheet
from ledcli.sensor.grids import shrink

FORMATS = "dng", "tiff", "jpg"
COMPARISON_SIZE = 400, 480  # in planes, so twice that in pixels


def encode(result: Denoised, format: str, exposure: float | None, software: str) -> bytes:
    frame = result.frame
    if format == "dng":
        return encode_dng(with_planes(frame, result.planes), software)
    picture = develop(frame, result.planes, _gain(result, exposure), bits=16 if format == "tiff" else 8)
    return (encode_rgb_tiff if format == "tiff" else encode_jpeg)(picture, frame, software)


def write_comparison(result: Denoised, exposure: float | None, path: Path) -> None:
    """Before and after at 100%, where the picture has most to show."""
    window = (slice(None), *_busiest_window(result.planes[result.frame.layout.green]).slices)
    versions = {"Before": result.frame.planes()[window], f"After ({result.model})": result.planes[window]}
    write_sheet(path, [panels(result.frame, versions, _gain(result, exposure))])


def panels(frame: Frame, versions: dict[str, np.ndarray], gain: float) -> list[Panel]:
    """Windows of `frame`'s planes, developed alike and captioned."""
    return [Panel(develop(frame.sized_for(planes), planes, gain), name) for name, planes in versions.items()]


def _gain(result: Denoised, exposure: float | None) -> float:
    return viewing_gain(with_planes(result.frame, result.planes)) if exposure is None else 2.0**exposure


def _busiest_window(plane: np.ndarray) -> Box:
    height, width = map(min, COMPARISON_SIZE, plane.shape)
    detail = shrink(np.abs(np.diff(np.sqrt(plane.clip(0)), axis=1, append=0)), height, width)
    row, column = np.unravel_index(detail.argmax(), detail.shape)
    return Box(int(row) * height, int(column) * width, height, width)
