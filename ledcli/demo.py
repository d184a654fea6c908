"""A simulated shoot, for trying led without a camera."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import product
from pathlib import Path

import numpy as np

from ledcli.capture.plan import DEFAULT_RATIOS, HIGH_ISO, LOW_ISO
from ledcli.errors import FileError
from ledcli.files import PathLike
from ledcli.inputs import read_shot
from ledcli.simulator import MAKE, SimulatedCamera, photo_to_light
from ledcli.training.randomness import BatchRandom
from ledcli.training.scenes import BUNDLED_PHOTOS, read_photo

PAIR_SCENES, NIGHT_SCENE = ("astronaut", "rocket", "cat"), "coffee"
REFERENCE_ISO, REFERENCE_SECONDS = 100, 8.0
NIGHT_RATIO = 100
START = datetime(2027, 1, 1, 20)


@dataclass(frozen=True)
class Shoot:
    pairs: Path  # a folder, as it would come off the card
    photo: Path  # a dark frame of another scene


def simulate_shoot(folder: PathLike) -> Shoot:
    """Write a simulated camera's calibration pairs and one night photo into `folder`."""
    shoot = Shoot(Path(folder) / "pairs", Path(folder) / "night.dng")
    body, random = SimulatedCamera(), BatchRandom((0,))
    for path in (shoot.photo, *shoot.pairs.glob("SIM*.dng")):
        if path.exists() and read_shot(path).make != MAKE:
            raise FileError(path, "would be replaced by the demo. Choose another folder with -o.")
    photos = [read_photo(BUNDLED_PHOTOS / f"{name}.jpg") for name in PAIR_SCENES]
    scenes = photos + [photo[:, ::-1] for photo in photos]
    shoot_pairs(shoot.pairs, body, scenes, product(DEFAULT_RATIOS, (LOW_ISO, HIGH_ISO)), random)
    light = photo_to_light(read_photo(BUNDLED_PHOTOS / f"{NIGHT_SCENE}.jpg")) / NIGHT_RATIO
    body.shoot(
        shoot.photo, light, HIGH_ISO, _seconds(NIGHT_RATIO, HIGH_ISO), START + timedelta(hours=1), random
    )
    return shoot


def shoot_pairs(
    folder: Path,
    body: SimulatedCamera,
    scenes: Iterable[np.ndarray],
    settings: Iterable[tuple[float, int]],
    random: BatchRandom,
) -> None:
    """One pair for each sRGB scene, at the ratio and ISO that `settings` gives it."""
    for number, ((ratio, iso), scene) in enumerate(zip(settings, scenes)):
        light = photo_to_light(scene)
        frames = (light, REFERENCE_ISO, REFERENCE_SECONDS), (light / ratio, iso, _seconds(ratio, iso))
        for index, frame in enumerate(frames, 2 * number + 1):
            body.shoot(folder / f"SIM{index:04}.dng", *frame, START + timedelta(minutes=index), random)


def _seconds(ratio: float, iso: int) -> float:
    return REFERENCE_ISO * REFERENCE_SECONDS / ratio / iso
