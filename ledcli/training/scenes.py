"""Clean scenes to train on, from ordinary photos and from clean RAW files."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Self

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ledcli.errors import FileError, LedError, reading
from ledcli.inputs import read_raw
from ledcli.raw.discover import files_in
from ledcli.raw.layout import RGGB, Layout
from ledcli.raw.suffixes import RAW_SUFFIXES
from ledcli.training.randomness import BatchRandom
from ledcli.training.unprocess import unprocess
from ledcli.work import Progress, counted, in_threads, silent

PHOTO_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".tif", ".tiff", ".webp", ".bmp"})
PHOTO_EXPOSURE = 0.1  # the mean of a well-exposed RAW file
BUNDLED_PHOTOS = Path(__file__).parents[1] / "photos"
CPU = torch.device("cpu")


def read_photo(path: Path) -> np.ndarray:
    """8-bit RGB."""
    with reading(path):
        content = np.fromfile(path, np.uint8)
    photo = cv2.imdecode(content, cv2.IMREAD_COLOR_RGB) if content.size else None
    if photo is None:
        raise FileError(path, "is not a photo that can be read. Remove it, or save it as JPEG or PNG.")
    return photo


class Scenes:
    """Held in memory: photos as (3, H, W) bytes, RAW files as planes of half floats from 0 to 1.

    They are kept on `place`, where they are also cropped, as far as half of its free memory holds them.
    """

    def __init__(
        self,
        paths: Iterable[Path],
        place: torch.device = CPU,
        skipped: Iterable[Path] = (),
        progress: Progress = silent,
        layout: Layout = RGGB,
    ) -> None:
        self.layout = layout
        paths, unwanted = list(paths), {path.resolve() for path in skipped}
        if not (found := list(_expand(paths))):
            where = ", ".join(map(str, paths))
            raise LedError(
                f"There are no photos in {where}. Name clean RAW files, photos or folders of them."
            )
        self.files = [path for path in found if path.resolve() not in unwanted]
        if not self.files:
            raise LedError("--validate leaves no photos to train on. Give it a folder of other photos.")
        room = torch.cuda.mem_get_info(place)[0] // 2 if place.type == "cuda" else 0
        self._scenes: list[Tensor] = []
        loaded = in_threads(lambda path: _load(path, layout), self.files)
        for scene in counted(loaded, len(self.files), "Reading photos", progress):
            room -= scene.nbytes
            self._scenes.append(scene.to(place) if room > 0 else scene)

    @classmethod
    def drawn(cls, pictures: Iterable[np.ndarray], layout: Layout) -> Self:
        """From 8-bit RGB pictures that are in no file."""
        scenes = cls.__new__(cls)
        scenes.layout, scenes.files = layout, []
        scenes._scenes = [torch.from_numpy(picture).permute(2, 0, 1) for picture in pictures]
        return scenes

    @cached_property
    def _odds(self) -> np.ndarray:
        odds = np.array([scene.numel() for scene in self._scenes]) ** 0.8
        return odds / odds.sum()

    @property
    def digest(self) -> str:
        """Of the files' names."""
        return hashlib.sha1(b"\0".join(os.fsencode(file.name) for file in self.files)).hexdigest()

    def sample(self, size: int, random: BatchRandom) -> Tensor:
        """A batch of planes, `size` a side, at a usual exposure on a scale where white is 1."""
        chosen = [self._scenes[i] for i in random.numpy.choice(len(self._scenes), random.batch, p=self._odds)]
        planes = [_crop(s, size, self.layout, random)[None] for s in chosen if s.dtype != torch.uint8]
        if photos := [scene for scene in chosen if scene.dtype == torch.uint8]:
            views = _views(photos, RGGB.period * size, random)
            planes.append(PHOTO_EXPOSURE * unprocess(views, self.layout, random.resized(len(photos))))
        return torch.cat(planes)


def _expand(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        if path.is_dir():
            usable = PHOTO_SUFFIXES | RAW_SUFFIXES
            yield from (file for file in files_in(path, recursive=True) if file.suffix.lower() in usable)
        else:
            yield path


def _load(path: Path, layout: Layout) -> Tensor:
    if path.suffix.lower() not in RAW_SUFFIXES:
        return torch.from_numpy(read_photo(path)).permute(2, 0, 1)
    frame = read_raw(path)
    if frame.layout.kind != layout.kind:
        problem = f"has the {frame.layout.kind} pattern, and this network takes {layout.kind}. Leave it out."
        raise FileError(path, problem)
    return torch.from_numpy(frame.planes() / np.float32(frame.span)).clamp(0, 1).half()


def _crop(planes: Tensor, size: int, layout: Layout, random: BatchRandom) -> Tensor:
    """A frame that is too small is mirrored."""
    for axis, side in enumerate(planes.shape[1:], 1):
        start = layout.in_step(int(random.numpy.integers(max(1, side - size + 1))))
        places = layout.inside(np.arange(start, start + size), side)
        planes = planes.index_select(axis, torch.from_numpy(places).to(planes.device))
    return planes.to(random.device, torch.float32)


def _views(photos: list[Tensor], size: int, random: BatchRandom) -> Tensor:
    """A randomly placed, scaled, turned and mirrored square of each photo, from 0 to 1."""
    parts, warps = zip(*(_part_and_warp(photo, size, random.numpy) for photo in photos))
    warp = torch.from_numpy(np.stack(warps)).float().to(random.device, non_blocking=True)[:, None, None]
    offsets = torch.arange(size, device=random.device)[:, None] - size / 2
    grids = warp[..., 0] * offsets + (warp[..., 1] * offsets[:, None] + warp[..., 2])
    # Resampling bytes would round the shadows a second time, so the part in reach becomes float first.
    views = [
        F.grid_sample(
            part.to(random.device).float()[None], grid, "bicubic", "reflection", align_corners=False
        )
        for part, grid in zip(parts, grids.split(1))
    ]
    return (torch.cat(views) / 255).clamp(0, 1)


def _part_and_warp(photo: Tensor, size: int, rng: np.random.Generator) -> tuple[Tensor, np.ndarray]:
    """The part of `photo` in reach, and the map from a view's x and y to that part's, which span -1 to 1."""
    step = np.exp(rng.uniform(*np.log((0.5, 1.5) if rng.random() < 0.9 else (1.5, 2.5))))
    angle = np.pi / 2 * (rng.integers(4) + (rng.random() < 0.4) * rng.random())
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = step * turn * [rng.choice([-1, 1]), 1]
    sides = np.array([photo.shape[2], photo.shape[1]])
    centre = sides / 2 + rng.uniform(-0.5, 0.5, 2) * np.maximum(0, sides - 0.6 * size * step)
    reach = np.abs(linear).sum(1) * size / 2 + 3
    low, high = np.maximum(0, centre - reach).astype(int), np.minimum(sides, centre + reach).astype(int)
    warp = np.column_stack([linear, centre - (low + high) / 2]) / ((high - low)[:, None] / 2)
    return photo[:, low[1] : high[1], low[0] : high[0]], warp
