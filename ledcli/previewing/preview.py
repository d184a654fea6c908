"""Denoising a few crops of a photo in several ways."""

import math
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ledcli.bare.description import SensorLike
from ledcli.denoising.denoiser import Denoiser
from ledcli.denoising.pipeline import Conditions, cleaned, without_pattern
from ledcli.errors import FileError, computing
from ledcli.files import Claim, PathLike
from ledcli.inputs import read_raw
from ledcli.previewing.columns import Column, columns_for
from ledcli.previewing.places import Place, on_mosaic, telling_places
from ledcli.raw.dng import require_colour
from ledcli.raw.frame import Box, Frame
from ledcli.raw.lens import lens_gains
from ledcli.raw.preview import viewing_gain
from ledcli.raw.render import develop, upright
from ledcli.raw.sheet import Panel, claim_sheet, encode_sheet
from ledcli.sensor.highlights import find_blown
from ledcli.work import in_threads

# In rows and columns of the planes:
SIDE = 120  # of a crop
HALO = 32  # around it, at least, for the network
RIM = 3  # around it, for demosaicing
POOLING = 16  # a window starts where the network's coarsest level has a pixel in the whole frame too

MAX_PLACES = 12


@dataclass(frozen=True)
class Preview:
    path: Path
    places: list[Place]  # one for each row
    columns: list[Column]  # after the original's
    model: str


@dataclass(frozen=True)
class _Crop:
    """Boxes on the planes, each inside the next."""

    shown: Box
    developed: Box
    denoised: Box


@computing("try --device cpu")
def preview(
    photo: PathLike,
    output: PathLike | None = None,
    *,
    at: Iterable[tuple[int, int]] = (),
    denoiser: Denoiser | None = None,
    sensor: SensorLike = None,
    overwrite: bool = False,
) -> Preview:
    """Write a picture of 100% crops: the original beside several looks, among them `denoiser`'s.

    `at` holds X and Y in the upright picture. An earlier preview is replaced without `overwrite`.
    """
    photo, active = Path(photo), denoiser or Denoiser()
    places = [Place("At", x, y) for x, y in at]
    if len(places) > MAX_PLACES:
        raise FileError(photo, f"can be previewed at {MAX_PLACES} places at most. Give --at fewer times.")
    # Importing torch takes longest, and nothing else needs it.
    with ThreadPoolExecutor(1) as background:
        background.submit(active.warm_up)
        frame = read_raw(photo, sensor)
        require_colour(frame)
        claim = _claim(photo, Path(output) if output else None, overwrite)
        planes, gain = frame.planes(), viewing_gain(frame)
        places = places or telling_places(frame, planes, SIDE, gain)
        crops = [_crop_around(place, frame, planes.shape[1:]) for place in places]
        wanted, lasting = active.settings(frame.shot), active.settings(frame.shot, {})
        networks = {active.models.choose(frame.shot, fast).network for fast in (False, True)}
        columns = columns_for(wanted, lasting, len(networks) > 1)
        rows = _versions(frame, planes, crops, columns, active)
    gains = lens_gains(frame, planes.shape[1:], frame.layout.period)
    pictures = in_threads(lambda row: _developed(frame, *row, gains, gain), zip(crops, rows))
    labels = [" ".join(column.options).replace(" --colour", "\n--colour") for column in columns]
    panels = [
        list(map(Panel, row, [f"Original, {place.name.lower()} {place.x},{place.y}", *labels]))
        for place, row in zip(places, pictures)
    ]
    claim.write(encode_sheet(claim.path, panels))
    return Preview(claim.path, places, columns, active.choose(frame.shot).label)


def _claim(photo: Path, output: Path | None, overwrite: bool) -> Claim:
    name = f"{photo.stem}-led-preview.png"
    path = photo.with_name(name) if not output else output / name if output.is_dir() else output
    return claim_sheet(path, overwrite, [photo])


def _crop_around(place: Place, frame: Frame, shape: Sequence[int]) -> _Crop:
    layout = frame.layout

    def grown(box: Box, margin: int, step: int) -> Box:
        top, left = (max(0, start - margin) // step * step for start in box[:2])
        bottom, right = (min(size, part.stop + margin) for size, part in zip(shape, box.slices))
        return Box(top, left, bottom - top, right - left)

    sides = [min(SIDE, size) for size in shape]
    middle = (
        (at - start) // layout.period for at, start in zip(on_mosaic(place, frame), layout.mosaic_sites[0])
    )
    top, left = (min(max(0, at - side // 2), size - side) for at, side, size in zip(middle, sides, shape))
    shown = Box(top, left, *sides)
    return _Crop(
        shown, grown(shown, RIM, layout.repeat), grown(shown, HALO, math.lcm(POOLING, layout.repeat))
    )


def _versions(
    frame: Frame, planes: np.ndarray, crops: list[_Crop], columns: list[Column], denoiser: Denoiser
) -> list[list[np.ndarray]]:
    """For each crop, the planes of the original and of each column, over its `denoised` box."""

    def windows(whole: np.ndarray) -> list[np.ndarray]:
        return [whole[:, *crop.denoised.slices].copy() for crop in crops]

    conditions, originals = Conditions.of(frame, planes, denoiser.ratio), windows(planes)
    chosen = {column.fast: denoiser.models.choose(frame.shot, column.fast) for column in columns}
    # The noise and the dark pattern are judged on the whole frame, as `led denoise` judges them.
    corrected = {}
    for model in {model.profile: model for model in chosen.values()}.values():
        patterns = denoiser.models.dark_patterns(model, frame.shot)
        whole = planes.copy() if patterns else planes
        without_pattern(whole, conditions, patterns)
        corrected[model.profile] = windows(whole)

    def versions(index: int) -> list[np.ndarray]:
        results, blown = [originals[index]], find_blown(originals[index], conditions.saturation)
        for fast, model in chosen.items():
            network = denoiser.network(model, frame)
            own = replace(
                conditions, ratio=network.ratio_for(planes, conditions.saturation.span, conditions.ratio)
            )
            looks = [column.look for column in columns if column.fast == fast]
            results += cleaned(corrected[model.profile][index].copy(), blown, own, network, looks)
        return results

    return list(in_threads(versions, range(len(crops)), len(crops)))


def _developed(
    frame: Frame, crop: _Crop, versions: list[np.ndarray], lens: np.ndarray | None, gain: float
) -> list[np.ndarray]:
    """Side by side in one mosaic, as LibRaw takes a while to start."""
    layout, box = frame.layout, crop.developed
    rows, columns = (np.arange(start, start + size) for start, size in zip(box[:2], box[2:]))
    columns = box.left + layout.inside(np.arange(box.width + -box.width % layout.repeat), box.width)
    parts = [planes[:, rows - crop.denoised.top][..., columns - crop.denoised.left] for planes in versions]
    if lens is not None:
        parts = [part * layout.from_bayer(lens[:, rows][..., columns]) for part in parts]
    strip = np.concatenate(parts, axis=2)
    level = frame.sized_for(strip)
    picture = develop(replace(level, geometry=replace(level.geometry, orientation=1)), strip, gain)
    shown = Box(crop.shown.top - box.top, crop.shown.left - box.left, *crop.shown[2:])
    pixels = Box(*(layout.period * value for value in shown))
    return [
        upright(part[pixels.slices], frame.geometry.orientation) for part in np.hsplit(picture, len(parts))
    ]
