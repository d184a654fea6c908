"""Clean scenes to train on, from ordinary photos and from clean RAW files."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from ledcli.errors import FileError, LedError, reading
from ledcli.pretraining.unprocess import unprocess
from ledcli.raw.discover import RAW_SUFFIXES, files_in
from ledcli.raw.read import read_raw
from ledcli.training.randomness import BatchRandom
from ledcli.work import Progress, counted, in_threads, silent

PHOTO_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".tif", ".tiff", ".webp", ".bmp"})
PHOTO_EXPOSURE = 0.1  # the mean of a well-exposed RAW file


def read_photo(path: Path) -> np.ndarray:
    """8-bit RGB."""
    with reading(path):
        content = np.fromfile(path, np.uint8)
    photo = cv2.imdecode(content, cv2.IMREAD_COLOR_RGB) if content.size else None
    if photo is None:
        raise FileError(path, "is not a photo that can be read. Remove it, or save it as JPEG or PNG.")
    return photo


class Scenes:
    """Held in memory: photos as (H, W, 3) bytes, RAW files as (4, H, W) half floats from 0 to 1."""

    def __init__(self, paths: Iterable[Path], progress: Progress = silent) -> None:
        self.files = list(_expand(paths))
        if not self.files:
            raise LedError(
                "There are no photos to train on. Name clean RAW files, photos or folders of them."
            )
        self._scenes = list(
            counted(in_threads(_load, self.files), len(self.files), "Reading photos", progress)
        )
        odds = np.array([scene.size for scene in self._scenes]) ** 0.8
        self._odds = odds / odds.sum()

    def sample(self, size: int, random: BatchRandom) -> Tensor:
        """A batch of planes, `size` a side, at a usual exposure on a scale where white is 1."""
        chosen = [self._scenes[i] for i in random.numpy.choice(len(self._scenes), random.batch, p=self._odds)]
        photos = {i: scene for i, scene in enumerate(chosen) if scene.dtype == np.uint8}
        planes = torch.empty(random.batch, 4, size, size, device=random.device)
        if photos:
            views = np.stack([_view(photo, 2 * size, random.numpy) for photo in photos.values()])
            srgb = torch.from_numpy(views).to(random.device).permute(0, 3, 1, 2).contiguous().clamp(0, 1)
            photo_random = BatchRandom((int(random.numpy.integers(1 << 62)),), len(photos), random.device)
            planes[list(photos)] = PHOTO_EXPOSURE * unprocess(srgb, photo_random)
        for i, scene in enumerate(chosen):
            if i not in photos:
                planes[i] = torch.from_numpy(_crop(scene, size, random.numpy))
        return planes


def _expand(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        if path.is_dir():
            usable = PHOTO_SUFFIXES | RAW_SUFFIXES
            yield from (file for file in files_in(path, recursive=True) if file.suffix.lower() in usable)
        else:
            yield path


def _load(path: Path) -> np.ndarray:
    if path.suffix.lower() not in RAW_SUFFIXES:
        return read_photo(path)
    frame = read_raw(path)
    return (frame.planes() / np.float32(frame.span)).clip(0, 1).astype(np.float16)


def _crop(planes: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    top, left = (rng.integers(max(1, side - size + 1)) for side in planes.shape[1:])
    crop = planes[:, top : top + size, left : left + size].astype(np.float32)
    return np.pad(crop, [(0, 0), *((0, size - side) for side in crop.shape[1:])], "reflect")


def _view(photo: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """A randomly placed, scaled, turned and mirrored square of `photo`, from 0 to 1."""
    step = np.exp(rng.uniform(np.log(0.5), np.log(1.5)))
    angle = np.pi / 2 * (rng.integers(4) + (rng.random() < 0.4) * rng.random())
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = step * turn * [rng.choice([-1, 1]), 1]
    sides = np.array(photo.shape[1::-1])
    centre = sides / 2 + rng.uniform(-0.5, 0.5, 2) * np.maximum(0, sides - 0.6 * size * step)
    # Resampling bytes would round the shadows a second time, so the part in reach becomes float first.
    reach = 0.71 * size * step + 3
    low, high = np.maximum(0, centre - reach).astype(int), (centre + reach).astype(int)
    part = photo[low[1] : high[1], low[0] : high[0]].astype(np.float32) / 255
    warp = np.column_stack([linear, centre - low - linear @ (size / 2, size / 2)])
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(part, warp, (size, size), flags=flags, borderMode=cv2.BORDER_REFLECT_101)
