"""From what LibRaw has unpacked to a frame."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import rawpy

from ledcli.errors import FileError
from ledcli.raw import refusals
from ledcli.raw.colour import COLOURLESS, read_colour
from ledcli.raw.float_samples import FloatSamples
from ledcli.raw.frame import Box, Frame, Geometry
from ledcli.raw.layout import BAYER_PATTERNS, MONO, Layout
from ledcli.raw.listed_defects import repair_listed
from ledcli.raw.margins import masked_levels
from ledcli.raw.opcodes import LIST_3, opcode_list
from ledcli.raw.panasonic import distortion_opcodes
from ledcli.raw.shot import Shot
from ledcli.raw.tags import Tag, Tags, numbers

FLIP_TO_ORIENTATION = (1, 2, 4, 3, 5, 8, 6, 7)
BLACK_DELTAS = Tag.BlackLevelDeltaV, Tag.BlackLevelDeltaH


def to_frame(path: Path, raw: rawpy.RawPy, shot: Shot, tags: Tags, floats: FloatSamples | None) -> Frame:
    """`floats` stands in for LibRaw's own samples and levels."""
    sensor, white, scale = floats or (np.atleast_3d(raw.raw_image)[..., 0], raw.white_level, 1)
    geometry = _geometry(raw.sizes, tags)
    top, left = geometry.active[:2]
    mosaic = sensor[geometry.active.slices].copy()
    if raw.num_colors == 1:
        layout, colours = MONO, np.zeros((2, 2), int)
    else:
        block = np.array([[raw.raw_color(top + y, left + x) for x in range(8)] for y in range(8)])
        colours = block[:2, :2]
        layout = Layout("".join("RGBG"[colour] for colour in colours.flat))
        if layout.pattern not in BAYER_PATTERNS or (block != np.tile(colours, (4, 4))).any():
            raise FileError(path, f"has a colour filter that is not 2x2 Bayer, {refusals.BAYER_ONLY}")
    black = _dng_black(tags, layout)
    if black is None:
        black = np.array([0] * 4 if floats else raw.black_level_per_channel, float)[colours]
    black = black * scale
    if white <= black.max():
        raise FileError(path, f"has a white level that is not above its black level. {refusals.USE_ORIGINAL}")
    if not tags.is_dng and not mosaic[-2:].any() and black.any():
        raise FileError(path, refusals.TRUNCATED)
    repair_listed(mosaic, geometry.active, layout, tags.raw)
    black = layout.per_plane(black)
    means = layout.per_plane(_cell_means(mosaic, layout, step=8)) - black
    rgb = means[[layout.red, layout.green, layout.blue]]
    colour = COLOURLESS if layout.is_mono else read_colour(raw, rgb, shot)
    margin = masked_levels(sensor, geometry.active, layout, tags.is_dng)
    margin = None if margin is None else margin - black
    lines = _dng_black_lines(tags, mosaic.shape, scale)
    if not tags.is_dng and (warps := distortion_opcodes(tags.main, geometry)):
        tags = replace(tags, raw=tags.raw | {LIST_3: opcode_list(warps)})
    return Frame(path, mosaic, layout, black, white, shot, colour, geometry, tags, lines, margin)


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


def _cell_means(mosaic: np.ndarray, layout: Layout, step: int = 1) -> np.ndarray:
    """The mean at each site of the first cell, over every `step`th cell."""
    sites, stride = range(layout.period), step * layout.period
    return np.array([[mosaic[y::stride, x::stride].mean() for x in sites] for y in sites])


def _dng_black(tags: Tags, layout: Layout) -> np.ndarray | None:
    """A DNG's black level over the first cell. LibRaw drops its fraction, which tints a dark photo."""
    levels = numbers(tags.raw, Tag.BlackLevel)
    repeat = [int(side) for side in numbers(tags.raw, Tag.BlackLevelRepeatDim) or (1, 1)]
    usable = tags.is_dng and levels and len(repeat) == 2 and len(levels) == repeat[0] * repeat[1]
    if not usable:
        return None
    tile = np.tile(np.reshape(levels, repeat), (layout.period, layout.period))
    deltas = [numbers(tags.raw, code) for code in BLACK_DELTAS]
    return _cell_means(tile, layout) + sum(np.mean(delta) for delta in deltas if delta)


def _dng_black_lines(
    tags: Tags, shape: tuple[int, ...], scale: float
) -> tuple[np.ndarray, np.ndarray] | None:
    """How each row's and column's black differs from the mean. LibRaw applies only that mean."""
    deltas = [np.array(numbers(tags.raw, code), np.float32) * scale for code in BLACK_DELTAS]
    rows, columns = (d - d.mean() if len(d) == n else np.zeros(n, np.float32) for d, n in zip(deltas, shape))
    return (rows, columns) if rows.any() or columns.any() else None
