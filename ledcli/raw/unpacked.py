"""From what LibRaw has unpacked to a frame."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import rawpy

from ledcli.errors import FileError
from ledcli.raw import refusals
from ledcli.raw.black_level import Black, black_lines, recorded_black, site_means
from ledcli.raw.colour import COLOURLESS, read_colour
from ledcli.raw.float_samples import FloatSamples
from ledcli.raw.frame import Box, Frame, Geometry
from ledcli.raw.layout import BAYER_PATTERNS, MONO, Layout, tiled
from ledcli.raw.listed_defects import repair_listed
from ledcli.raw.margins import masked_levels
from ledcli.raw.opcodes import LIST_3, opcode_list
from ledcli.raw.panasonic import distortion_opcodes
from ledcli.raw.shot import Shot
from ledcli.raw.tags import Tag, Tags, numbers
from ledcli.raw.xtrans import SIDE, X_TRANS_PATTERNS, XTrans

FLIP_TO_ORIENTATION = (1, 2, 4, 3, 5, 8, 6, 7)


def to_frame(path: Path, raw: rawpy.RawPy, shot: Shot, tags: Tags, floats: FloatSamples | None) -> Frame:
    """`floats` stands in for LibRaw's own samples and levels."""
    sensor, white, scale = floats or (np.atleast_3d(raw.raw_image)[..., 0], raw.white_level, 1)
    geometry = _geometry(raw.sizes, tags)
    mosaic = sensor[geometry.active.slices].copy()
    filters = _filters(raw, tags, geometry.active)
    layout = MONO if raw.num_colors == 1 else _layout(path, filters)
    square, cell = recorded_black(tags, layout, geometry.active) or Black(
        np.array([0] * 4 if floats else raw.black_level_per_channel, float)[filters[:2, :2]]
    )
    black, cell = square * scale, None if cell is None else cell * scale
    if white <= black.max():
        raise FileError(path, f"has a white level that is not above its black level. {refusals.USE_ORIGINAL}")
    if not tags.is_dng and not mosaic[-2:].any() and black.any():
        raise FileError(path, refusals.TRUNCATED)
    repair_listed(mosaic, geometry.active, layout, tags.raw)
    black = layout.per_plane(black)
    means = site_means(mosaic, layout.side, step=8)
    rgb = (
        np.array([means[layout.cell == c].mean() for c in range(3)])
        - black[[layout.red, layout.green, layout.blue]]
    )
    colour = COLOURLESS if layout.is_mono else read_colour(raw, rgb, shot)
    margin = masked_levels(sensor, geometry.active, layout, tags.is_dng)
    margin = None if margin is None else margin - black
    lines = black_lines(tags, mosaic.shape, scale)
    if not tags.is_dng and (warps := distortion_opcodes(tags.main, geometry)):
        tags = replace(tags, raw=tags.raw | {LIST_3: opcode_list(warps)})
    shot = replace(shot, x_trans=isinstance(layout, XTrans))
    return Frame(
        path, mosaic, layout, black, white, shot, colour, geometry, tags, lines, margin, cell, 1 / scale
    )


def _filters(raw: rawpy.RawPy, tags: Tags, active: Box) -> np.ndarray:
    """Over the first pixels of the mosaic, as indices into R, G, B and the second green."""
    shape, listed = (4 * SIDE, 4 * SIDE), numbers(tags.raw, Tag.CFAPattern)
    if raw.num_colors == 1:
        return np.zeros(shape, int)
    if tags.is_dng and len(listed) == SIDE**2:  # LibRaw shifts these if it moves the active area
        return tiled(np.reshape(listed, (SIDE, SIDE)).astype(int).clip(0, 3), shape)
    colours = [raw.raw_color(active.top + y, active.left + x) for y, x in np.ndindex(shape)]
    return np.reshape(colours, shape)


def _layout(path: Path, filters: np.ndarray) -> Layout:
    letters = np.array([*"RGBG"])[filters]
    for kind, patterns in (Layout, BAYER_PATTERNS), (XTrans, X_TRANS_PATTERNS):
        cell = letters[: kind.period * kind.repeat, : kind.period * kind.repeat]
        if (pattern := "".join(cell.flat)) in patterns and (letters == tiled(cell, letters.shape)).all():
            return kind(pattern)
    raise FileError(path, f"is from a sensor with an unusual pattern of filters, {refusals.OTHER_SENSOR}")


def _geometry(sizes: rawpy.ImageSizes, tags: Tags) -> Geometry:
    active = Box(sizes.top_margin, sizes.left_margin, sizes.height, sizes.width)
    crop = Box(
        sizes.crop_top_margin - active.top,
        sizes.crop_left_margin - active.left,
        sizes.crop_height,
        sizes.crop_width,
    )
    if tags.is_dng:
        # LibRaw rounds an odd origin up, but the crop and the gain maps refer to the true one.
        area = [int(edge) for edge in numbers(tags.raw, Tag.ActiveArea)]
        if len(area) == 4 and area[0] < area[2] <= sizes.raw_height and area[1] < area[3] <= sizes.raw_width:
            active = Box(area[0], area[1], area[2] - area[0], area[3] - area[1])
        origin, size = numbers(tags.raw, Tag.DefaultCropOrigin), numbers(tags.raw, Tag.DefaultCropSize)
        if len(origin) == len(size) == 2:
            crop = Box(*(round(value) for value in origin[::-1] + size[::-1]))
    fits = 0 <= crop.top < crop.top + crop.height <= active.height
    if not (fits and 0 <= crop.left < crop.left + crop.width <= active.width):
        crop = Box(0, 0, active.height, active.width)
    sensor = sizes.raw_height, sizes.raw_width
    return Geometry(sensor, active, crop, FLIP_TO_ORIENTATION[sizes.flip % 8], sizes.pixel_aspect)
