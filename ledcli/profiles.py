"""Camera profiles: where they are kept, what they hold, and which one fits a photo."""

import os
import re
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import platformdirs

from ledcli.errors import FileError, LedError, ModelError
from ledcli.model.checkpoint import NOT_A_MODEL, Checkpoint, load_checkpoint
from ledcli.raw.discover import files_in
from ledcli.raw.shot import Shot
from ledcli.sensor.dark import DarkPattern
from ledcli.sensor.noise import Noise
from ledcli.version import __version__

SUFFIX = ".safetensors"
PATTERN_ARRAYS = "offset", "shading", "columns", "hot_sites", "hot_counts"


@dataclass(frozen=True)
class Profile:
    """What a profile's header says."""

    path: Path
    body: Shot  # make, model and serial number
    network: str
    isos: tuple[int, ...]  # of its dark patterns
    created: datetime
    gain: float  # dB over the base model, on the held-back parts of its pairs

    @property
    def name(self) -> str:
        return self.path.stem

    def fits_model(self, shot: Shot) -> bool:
        return shot.camera is not None and shot.camera.casefold() == (self.body.camera or "").casefold()

    def may_be_body(self, shot: Shot) -> bool:
        """False only if the photo says that another body took it."""
        other_model = shot.camera and self.body.camera and not self.fits_model(shot)
        return not other_model and not (shot.serial and self.body.serial and shot.serial != self.body.serial)


def profile_folder() -> Path:
    home = os.environ.get("LED_HOME")
    return (
        Path(home).expanduser() if home else platformdirs.user_data_path("led", appauthor=False)
    ) / "cameras"


def profile_path(name: str) -> Path:
    if (
        not re.fullmatch(r'[^./\\:*?"<>|\x00-\x1f][^/\\:*?"<>|\x00-\x1f]*', name)
        or len(os.fsencode(name)) > 200
    ):
        raise LedError(f"'{name}' cannot name a camera. Use a short name without slashes, such as a6400.")
    return profile_folder() / (name + SUFFIX)


def list_profiles() -> tuple[list[Profile], list[FileError]]:
    """The profiles in the profile folder, and the files there that do not open."""
    profiles, damaged = [], []
    folder = profile_folder()
    for path in files_in(folder) if folder.is_dir() else ():
        if path.suffix == SUFFIX:
            try:
                profiles.append(describe_profile(load_checkpoint(path, header_only=True)))
            except FileError as error:
                damaged.append(error)
    return profiles, damaged


def best_profile(profiles: list[Profile], shot: Shot, fast: bool) -> Profile | None:
    """Among those of the camera's model: this very body's, then of the wanted size, then the newest."""
    return max(
        (profile for profile in profiles if profile.fits_model(shot)),
        key=lambda p: (p.may_be_body(shot), (p.network == "unet-fast") == fast, p.created),
        default=None,
    )


def describe_profile(checkpoint: Checkpoint) -> Profile:
    if checkpoint.kind != "profile":
        raise ModelError(checkpoint.path, "is a base model, not a camera profile. Use it with --model.")
    try:
        facts = checkpoint.facts
        isos = tuple(sorted(pattern["iso"] for pattern in facts["dark_patterns"] if pattern["iso"]))
        created = datetime.fromisoformat(facts["created"])
        return Profile(
            checkpoint.path, Shot(**facts["camera"]), checkpoint.network_name, isos, created, facts["gain"]
        )
    except (KeyError, TypeError, ValueError) as error:
        raise ModelError(checkpoint.path, NOT_A_MODEL) from error


def with_camera(checkpoint: Checkpoint, shot: Shot, patterns: list[DarkPattern], **facts: Any) -> Checkpoint:
    """A network's checkpoint as a profile."""
    facts |= {
        "camera": {"make": shot.make, "model": shot.model, "serial": shot.serial},
        "created": datetime.now(UTC).isoformat(),
        "led": __version__,
        "dark_patterns": [
            {"iso": p.iso, "seconds": p.seconds, "noise": asdict(p.noise), "shape": p.shape} for p in patterns
        ],
    }
    arrays = {f"dark.{n}.{part}": getattr(p, part) for n, p in enumerate(patterns) for part in PATTERN_ARRAYS}
    return replace(checkpoint, kind="profile", facts=checkpoint.facts | facts, extras=arrays)


def dark_patterns(checkpoint: Checkpoint) -> list[DarkPattern]:
    try:
        return [
            DarkPattern(
                facts["iso"],
                facts["seconds"],
                Noise(**facts["noise"]),
                (facts["shape"][0], facts["shape"][1]),
                *(checkpoint.extras[f"dark.{n}.{part}"] for part in PATTERN_ARRAYS),
            )
            for n, facts in enumerate(checkpoint.facts.get("dark_patterns", []))
        ]
    except (LookupError, TypeError) as error:
        raise ModelError(checkpoint.path, NOT_A_MODEL) from error
