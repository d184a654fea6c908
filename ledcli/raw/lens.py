"""The corrections for a lens that a DNG's opcodes ask for: shading and distortion."""

import struct
from collections.abc import Sequence
from contextlib import suppress

import cv2
import numpy as np

from ledcli.raw.frame import Frame
from ledcli.raw.opcodes import FIX_VIGNETTE, GAIN_MAP, LIST_2, LIST_3, WARP_RECTILINEAR, read_opcodes

WARP_POINTS = 256  # along the width; between them a warp is interpolated

_GAIN_MAP = struct.Struct(">4i6I4dI")


def lens_gains(frame: Frame, shape: Sequence[int], cell: int) -> np.ndarray | None:
    """For R, G1, G2 and B, what evens out the shading in each `cell` pixels. None if nothing is asked."""
    lists = (read_opcodes(frame.tags.raw, code) for code in (LIST_2, LIST_3))
    steps = [
        (o, bool(n)) for n, opcodes in enumerate(lists) for o in opcodes if o.kind in (GAIN_MAP, FIX_VIGNETTE)
    ]
    if not steps:
        return None
    layout = frame.layout
    gains = np.ones((layout.planes, *shape), np.float32)
    for plane, colour, site in zip(gains, layout.colours, layout.mosaic_sites):
        down, across = (
            (cell * np.arange(side) + (cell - layout.period) / 2 + at + 0.5) / pixels
            for side, at, pixels in zip(shape, site, frame.mosaic.shape)
        )
        for opcode, demosaiced in steps:
            layer = colour if demosaiced and not layout.is_mono else 0
            with suppress(struct.error, ValueError):  # a damaged opcode corrects nothing
                if opcode.kind == FIX_VIGNETTE:
                    plane *= _vignette(opcode.parameters, frame, down, across)
                elif (gain := _gain_map(opcode.parameters, frame, layer, site, down, across)) is not None:
                    plane *= gain
    return gains


def evened(frame: Frame, planes: np.ndarray) -> np.ndarray:
    """The planes of the whole frame, without the lens's shading."""
    gains = lens_gains(frame, planes.shape[1:], frame.layout.period)
    return planes if gains is None else np.multiply(frame.layout.from_bayer(gains), planes, out=gains)


def straightened(picture: np.ndarray, frame: Frame) -> np.ndarray:
    """The RGB `picture` of the whole active area, without its distortion and colour fringes."""
    for opcode in read_opcodes(frame.tags.raw, LIST_3):
        sets = int.from_bytes(opcode.parameters[:4])
        if opcode.kind == WARP_RECTILINEAR and sets in (1, 3) and len(opcode.parameters) == 20 + 48 * sets:
            values = np.frombuffer(opcode.parameters[4:], ">f8")
            parts = [picture] if sets == 1 else cv2.split(picture)
            terms = values[:-2].reshape(sets, 6)
            picture = np.dstack([_warped(part, own, values[-2:]) for part, own in zip(parts, terms)])
    return picture


def _gain_map(
    parameters: bytes, frame: Frame, layer: int, site: tuple[int, int], down: np.ndarray, across: np.ndarray
) -> np.ndarray | None:
    """For the pixels of one `site` of the cell, in the image's `layer`; None if it is not theirs."""
    head = _GAIN_MAP.unpack_from(parameters)
    top, left, bottom, right, first, count, *pitch, rows, columns = head[:10]
    *spacing, top_point, left_point, layers = head[10:]
    points = np.frombuffer(parameters, ">f4", offset=_GAIN_MAP.size).reshape(rows, columns, layers)
    on_pitch = all((at - start) % max(1, step) == 0 for at, start, step in zip(site, (top, left), pitch))
    if not (first <= layer < first + count and on_pitch and points.size):
        return None
    tall, wide = _hats(down, rows, top_point, spacing[0]), _hats(across, columns, left_point, spacing[1])
    height, width = frame.mosaic.shape
    inside = np.outer(_within(down * height, top, bottom), _within(across * width, left, right))
    return np.where(inside, tall @ points[..., min(layer - first, layers - 1)] @ wide.T, 1)


def _within(places: np.ndarray, start: int, end: int) -> np.ndarray:
    """With a pixel to spare, for the mirrored edge."""
    return (places >= start - 1) & (places <= end + 1)


def _hats(places: np.ndarray, count: int, origin: float, spacing: float) -> np.ndarray:
    """(places, count): the weights of linear interpolation, holding the end values beyond the ends."""
    at = np.clip((places - origin) / (spacing or 1), 0, count - 1)
    return np.maximum(0, 1 - np.abs(at[:, None] - np.arange(count))).astype(np.float32)


def _vignette(parameters: bytes, frame: Frame, down: np.ndarray, across: np.ndarray) -> np.ndarray:
    *terms, centre_x, centre_y = struct.unpack(">7d", parameters)
    height, width = frame.mosaic.shape
    squared = np.add.outer(((down - centre_y) * height) ** 2, ((across - centre_x) * width) ** 2)
    return np.polyval([*terms[::-1], 1], squared / _reach(centre_x, centre_y, height, width) ** 2)


def _reach(centre_x: float, centre_y: float, height: int, width: int) -> float:
    """From the optical centre to the farthest corner, in pixels."""
    return float(np.hypot(max(centre_x, 1 - centre_x) * width, max(centre_y, 1 - centre_y) * height))


def _warped(picture: np.ndarray, terms: np.ndarray, centre: np.ndarray) -> np.ndarray:
    height, width = picture.shape[:2]
    reach, middle = _reach(centre[0], centre[1], height, width), centre * (width, height) - 0.5
    step = max(1, width // WARP_POINTS)
    # One more point on each side, so that enlarging the grid holds no value at the picture's edge.
    grid = np.meshgrid(*((np.arange(-1, side // step + 2) + 0.5) * step - 0.5 for side in (width, height)))
    x, y = ((values - start) / reach for values, start in zip(grid, middle))
    squared = x * x + y * y
    radial, (skew, lean) = np.polyval(terms[3::-1], squared), terms[4:]
    moved = (
        radial * x + 2 * skew * x * y + lean * (squared + 2 * x * x),
        radial * y + 2 * lean * x * y + skew * (squared + 2 * y * y),
    )
    coarse = (np.dstack(moved) * reach + middle).astype(np.float32)
    sources = cv2.resize(coarse, None, fx=step, fy=step)[step : step + height, step : step + width]
    return cv2.remap(picture, sources, np.empty(0), cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
