"""Turning a denoised frame into the files that were asked for."""

from dataclasses import replace

import numpy as np

from ledcli.denoising.denoiser import Denoised
from ledcli.denoising.grain import Look
from ledcli.raw.dng import encode_dng
from ledcli.raw.frame import Box, Frame
from ledcli.raw.layout import Layout
from ledcli.raw.lens import evened
from ledcli.raw.levels import as_floats, for_output
from ledcli.raw.preview import viewing_gain
from ledcli.raw.render import develop, encode_jpeg, encode_rgb_tiff
from ledcli.raw.sheet import Panel, draw_sheet
from ledcli.raw.tags import Tags
from ledcli.sensor.grids import shrink

COMPARISON_SIZE = 400, 480  # in planes, so twice that in pixels
BYTES_PER_PIXEL = {"dng": (1.1, 1.5), "tiff": (4.6, 5.4), "jpg": (0.15, 0.6)}  # clean, and with all the grain
COMPARISON_BYTES = 600_000


def encode(result: Denoised, format: str, exposure: float | None, software: str) -> bytes:
    frame = result.frame
    if format == "dng":
        removed = (result.look.luminance + result.look.colour) / 2
        return encode_dng(for_output(frame, result.planes, result.noise.sigma), software, removed)
    picture = develop(frame, result.planes, _gain(result, exposure), bits=16 if format == "tiff" else 8)
    return (encode_rgb_tiff if format == "tiff" else encode_jpeg)(picture, frame, software)


def encode_comparison(result: Denoised, exposure: float | None, software: str) -> bytes:
    """A JPEG of before and after at 100%, where the picture has most to show."""
    frame = result.frame
    window = (slice(None), *_busiest_window(result.planes, frame.layout).slices)
    whole = {"Before": frame.planes(), f"After ({result.model})": result.planes}
    versions = {name: evened(frame, planes)[window] for name, planes in whole.items()}
    sheet = draw_sheet([panels(frame, versions, _gain(result, exposure))])
    return encode_jpeg(sheet, replace(frame, tags=Tags()), software)


def expected_size(kind: str, pixels: int, look: Look) -> int:
    """Roughly, in bytes. Even a little grain takes most of the room that all of it does."""
    if kind == "comparison":
        return COMPARISON_BYTES
    grain = (1 - min(look.luminance, look.colour)) ** 0.5
    return round(pixels * float(np.interp(grain, (0, 1), BYTES_PER_PIXEL[kind])))


def panels(frame: Frame, versions: dict[str, np.ndarray], gain: float) -> list[Panel]:
    """Windows of `frame`'s planes, developed alike and captioned."""
    return [Panel(develop(frame.sized_for(planes), planes, gain), name) for name, planes in versions.items()]


def _gain(result: Denoised, exposure: float | None) -> float:
    return viewing_gain(as_floats(result.frame, result.planes)) if exposure is None else 2.0**exposure


def _busiest_window(planes: np.ndarray, layout: Layout) -> Box:
    plane = layout.as_bayer(planes)[layout.green]
    height, width = map(min, COMPARISON_SIZE, plane.shape)
    detail = shrink(np.abs(np.diff(np.sqrt(plane.clip(0)), axis=1, append=0)), height, width)
    row, column = np.unravel_index(detail.argmax(), detail.shape)
    return Box(layout.in_step(int(row) * height), layout.in_step(int(column) * width), height, width)
