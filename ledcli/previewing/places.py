"""Where in a photo to look, and how a place in the upright picture relates to the sensor."""

from dataclasses import dataclass

import cv2
import numpy as np

from ledcli.errors import FileError
from ledcli.raw.frame import Frame, Geometry
from ledcli.raw.render import MIRRORED, UPSIDE_DOWN
from ledcli.sensor.grids import shrink

CELLS = 8  # along a crop's side; over fewer pixels, noise would pass for detail
MIDTONE, BLOWN = 0.45, 0.95  # after gamma
BLOWN_COST = 30  # outweighs any smoothness: nothing is smoother than a blown area
SHADOWS = 0.2  # share of the picture

Point = tuple[int, int]  # row and column of the mosaic


@dataclass(frozen=True)
class Place:
    name: str
    x: int  # of its middle, in pixels of the upright picture
    y: int


def telling_places(frame: Frame, planes: np.ndarray, side: int, gain: float) -> list[Place]:
    """Squares of `side` planes: the most detail, the smoothest midtone, and the shadow with most in it."""
    period, crop = frame.layout.period, frame.geometry.crop
    cell = max(1, min(side, *(length // period for length in crop[2:])) // CELLS)
    inside = tuple(slice(part.start // period, part.stop // period) for part in crop.slices)
    grey = shrink(planes[:, inside[0], inside[1]], cell, cell).mean(0) / frame.colour.neutral.mean()
    shown = (grey * gain / frame.span).clip(1e-4, 1).astype(np.float32) ** (1 / 2.2)
    # A root counts texture all over for more than one hard edge.
    fine = np.abs(cv2.Laplacian(shown, -1)) ** 0.5
    level, detail, blown = (
        cv2.blur(x, (CELLS, CELLS)) for x in (shown, fine, (shown > BLOWN).astype(np.float32))
    )
    midtone = min(MIDTONE, np.quantile(level, 0.75))
    merits = {
        "Detail": detail * level**0.5 * (1 - blown),
        "Midtone": -np.log(detail + 1e-6) - 2 * np.abs(np.log(level / midtone)) - BLOWN_COST * blown,
        "Shadow": np.where(level <= np.quantile(level, SHADOWS), detail, -level),
    }
    free, half, places = np.zeros(level.shape, bool), CELLS // 2, []
    free[half : len(free) - half + 1, half : free.shape[1] - half + 1] = True
    for name, merit in merits.items():
        if free.any():
            row, column = divmod(int(np.where(free, merit, -np.inf).argmax()), free.shape[1])
            free[max(0, row - CELLS + 1) : row + CELLS, max(0, column - CELLS + 1) : column + CELLS] = False
            point = crop.top + row * cell * period, crop.left + column * cell * period
            places.append(Place(name, *_upright(point, frame.geometry)))
    return places or [Place("Middle", *(side // 2 for side in upright_size(frame.geometry)))]


def upright_size(geometry: Geometry) -> tuple[int, int]:
    """Width and height."""
    height, width = geometry.crop[2:]
    return (height, width) if geometry.orientation > 4 else (width, height)


def on_mosaic(place: Place, frame: Frame) -> Point:
    geometry = frame.geometry
    width, height = upright_size(geometry)
    if not (0 <= place.x < width and 0 <= place.y < height):
        problem = f"is {width}x{height}, so {place.x},{place.y} lies outside it. Give --at a place inside."
        raise FileError(frame.path, problem)
    row, column = _flipped((place.x, place.y) if geometry.orientation > 4 else (place.y, place.x), geometry)
    return geometry.crop.top + row, geometry.crop.left + column


def _upright(point: Point, geometry: Geometry) -> tuple[int, int]:
    row, column = _flipped((point[0] - geometry.crop.top, point[1] - geometry.crop.left), geometry)
    return (row, column) if geometry.orientation > 4 else (column, row)


def _flipped(point: Point, geometry: Geometry) -> Point:
    """Within the crop, as `render.upright` flips it before it swaps the axes."""
    (row, column), crop = point, geometry.crop
    return (
        crop.height - 1 - row if geometry.orientation in UPSIDE_DOWN else row,
        crop.width - 1 - column if geometry.orientation in MIRRORED else column,
    )
