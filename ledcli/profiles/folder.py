"""The folder of profiles: listing them, choosing among them, and the user's say in that."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from ledcli.errors import FileError, LedError, reading
from ledcli.files import home, write_atomically
from ledcli.model.checkpoint import load_checkpoint
from ledcli.profiles.profile import Profile, dark_patterns, describe_profile
from ledcli.raw.discover import files_in
from ledcli.raw.shot import Shot

SUFFIX = ".safetensors"
PREFERRED = "preferred.txt"  # names, the most preferred first


def profile_folder() -> Path:
    return home() / "cameras"


def profile_path(name: str) -> Path:
    if (
        not re.fullmatch(r'[^./\\:*?"<>|\x00-\x1f][^/\\:*?"<>|\x00-\x1f]*', name)
        or len(os.fsencode(name)) > 200
    ):
        raise LedError(f"'{name}' cannot name a camera. Use a short name without slashes, such as a6400.")
    return profile_folder() / (name + SUFFIX)


def picture_path(profile: Path) -> Path:
    return profile.with_name(profile.stem + "-calibration.png")


def existing_profile(name: str) -> Path:
    if not (path := profile_path(name)).exists():
        raise LedError(
            f"There is no camera named '{name}'. `led cameras` lists them; `led calibrate` adds one."
        )
    return path


def open_profile(name: str) -> Profile:
    """Raises LedError if there is none of this name, or it is damaged."""
    return _whole(existing_profile(name))


def list_profiles(whole: bool = True) -> tuple[list[Profile], list[FileError]]:
    """The profiles in the folder, and the files there that are damaged. Unless `whole`, by their headers."""
    profiles, damaged = [], []
    folder = profile_folder()
    for path in files_in(folder) if folder.is_dir() else ():
        if path.suffix == SUFFIX:
            try:
                profiles.append(
                    _whole(path) if whole else describe_profile(load_checkpoint(path, header_only=True))
                )
            except FileError as error:
                damaged.append(error)
    return profiles, damaged


def best_profile(
    profiles: Sequence[Profile], shot: Shot, fast: bool, preferred: Sequence[str] = ()
) -> Profile | None:
    """Among those of the camera's model, by the first of these that tells them apart.

    It is this very body's. The user prefers it. It did not lose to another when it was made. It covers
    the photo's ISO. Its network has the wanted size. It is newer.
    """
    fitting = [profile for profile in profiles if profile.fits_model(shot) and profile.fits_sensor(shot)]
    made = {profile.created for profile in fitting}

    def rank(profile: Profile) -> tuple[object, ...]:
        place = preferred.index(profile.name) if profile.name in preferred else len(preferred)
        sized = profile.is_fast == fast or bool(profile.base and not profile.is_tuned)
        covers = shot.iso in profile.isos
        return (
            profile.may_be_body(shot),
            -place,
            profile.yields_to not in made,
            covers,
            sized,
            profile.created,
        )

    return max(fitting, key=rank, default=None)


def preferred_names() -> list[str]:
    if not (path := profile_folder() / PREFERRED).exists():
        return []
    with reading(path):
        return path.read_text("utf-8-sig", "surrogateescape").splitlines()


def prefer_profile(name: str) -> Profile:
    """Use this profile for its camera's photos, whichever others there are."""
    profile = open_profile(name)
    if not profile.body.camera:
        raise FileError(profile.path, "is of a camera whose files do not name it. Choose it with --camera.")
    _write_preferred([name, *(other for other in preferred_names() if other != name)])
    return profile


def remove_profile(name: str) -> Path:
    """Delete a profile, damaged or not, and its picture."""
    path = existing_profile(name)
    try:
        path.unlink()
        picture_path(path).unlink(missing_ok=True)
    except OSError as error:
        raise FileError(path, f"cannot be removed ({error.strerror}). Check its permissions.") from error
    if name in (names := preferred_names()):
        _write_preferred([other for other in names if other != name])
    return path


def _whole(path: Path) -> Profile:
    checkpoint = load_checkpoint(path)
    profile = describe_profile(checkpoint)
    dark_patterns(checkpoint)
    return profile


def _write_preferred(names: list[str]) -> None:
    lines = "".join(f"{name}\n" for name in names)
    write_atomically(profile_folder() / PREFERRED, lines.encode(errors="surrogateescape"))
