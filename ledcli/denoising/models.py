"""Choosing the model for a photo, and loading each only once."""

import threading
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ledcli.errors import FileError, LedError, reading
from ledcli.files import digest
from ledcli.model.checkpoint import base_model_path, is_fast, load_checkpoint
from ledcli.profiles import folder
from ledcli.profiles.profile import Profile, dark_patterns, describe_profile
from ledcli.raw.shot import Shot
from ledcli.sensor.dark import DarkPattern

if TYPE_CHECKING:
    from ledcli.denoising.network import LoadedNetwork


@dataclass(frozen=True)
class ChosenModel:
    """A network, and the profile whose dark patterns go with it."""

    label: str
    network: Path
    profile: Profile | None = None


class Models:
    """Safe to share between threads. torch is imported when the first network is asked for."""

    def __init__(
        self, camera: str | None, model: Path | None, fast: bool, device: str, use_profiles: bool
    ) -> None:
        """With `fast`, a `model` must hold the small network or be a profile."""
        self._device = device
        self._lock, self._choosing = threading.Lock(), threading.Lock()
        self._networks: dict[Path, LoadedNetwork] = {}
        self._patterns: dict[Path, list[DarkPattern]] = {}
        self._digests: dict[Path, str] = {}
        self._profiles: list[Profile] = []
        self._preferred: list[str] = []
        self._fixed: Profile | Path | None = None
        self.damaged: list[FileError] = []  # profiles that had to be passed over
        self.advice: list[FileError] = []  # on profiles that were used
        if sum((camera is not None, bool(model), not use_profiles)) > 1:
            raise LedError("--camera, --model and --no-profile each choose the model. Give only one.")
        if model := model if camera is None else folder.existing_profile(camera):
            self._fixed = self._from_file(model, fast)
        elif use_profiles:
            self._profiles, self.damaged = folder.list_profiles(whole=False)
            self._preferred = folder.preferred_names()

    def choose(self, shot: Shot, fast: bool) -> ChosenModel:
        """A profile is read whole when it is first chosen, and passed over from then on if it is damaged."""
        if isinstance(self._fixed, Path):
            return ChosenModel(f"model {self._fixed.name}", self._fixed)
        with self._choosing:
            if self._fixed:
                return self._with_profile(self._fixed, fast)
            while profile := folder.best_profile(self._profiles, shot, fast, self._preferred):
                try:
                    return self._with_profile(profile, fast)
                except FileError as error:
                    self.damaged.append(error)
                    self._profiles.remove(profile)
        return ChosenModel("fast base model" if fast else "base model", base_model_path(fast, shot.x_trans))

    def fingerprint(self, chosen: ChosenModel) -> str:
        """Identifies the files that `chosen` reads."""
        paths = dict.fromkeys([chosen.network, *([chosen.profile.path] if chosen.profile else [])])
        for path in paths.keys() - self._digests.keys():
            with reading(path):
                self._digests[path] = digest(path.read_bytes())
        return "+".join(self._digests[path] for path in paths)

    def takes_ratio(self) -> bool:
        """Whether any model that might be chosen has linear input."""
        choices = [self._fixed] if self._fixed else self._profiles
        paths = [choice if isinstance(choice, Path) else choice.path for choice in choices]
        return any(load_checkpoint(path, header_only=True).domain == "linear" for path in paths)

    def network(self, path: Path) -> LoadedNetwork:
        with self._lock:
            if path not in self._networks:
                from ledcli.denoising.network import LoadedNetwork
                from ledcli.model.device_choice import choose_device
                from ledcli.model.networks import checkpoint_to_network

                checkpoint, device = load_checkpoint(path), choose_device(self._device)
                self._networks[path] = LoadedNetwork(
                    checkpoint_to_network(checkpoint), checkpoint.domain, device
                )
            return self._networks[path]

    def dark_patterns(self, chosen: ChosenModel, shot: Shot) -> list[DarkPattern]:
        profile = chosen.profile
        return self._patterns[profile.path] if profile and profile.may_be_body(shot) else []

    def _from_file(self, path: Path, fast: bool) -> Profile | Path:
        header = load_checkpoint(path, header_only=True)
        if header.kind == "profile":
            self._with_profile(profile := describe_profile(header), fast)
            return profile
        if fast and not is_fast(header.network_name):
            raise FileError(path, "holds no small network. Leave out either --fast or --model.")
        return path

    def _with_profile(self, profile: Profile, fast: bool) -> ChosenModel:
        if profile.path not in self._patterns:
            self._patterns[profile.path] = dark_patterns(load_checkpoint(profile.path))
            self.advice += filter(None, [profile.advice])
        network = profile.network_path(fast)
        beside = "fast base model with " if profile.is_tuned and network != profile.path else ""
        return ChosenModel(f"{beside}profile {profile.name}", network, profile)
