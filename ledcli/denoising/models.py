"""Choosing the model for a photo, and loading each only once."""

import threading
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ledcli import profiles
from ledcli.errors import FileError, LedError, reading
from ledcli.files import digest
from ledcli.model.checkpoint import base_model_path, load_checkpoint
from ledcli.profiles import Profile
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

    def __init__(self, camera: str | None, model: Path | None, fast: bool, device: str) -> None:
        self._fast, self._device = fast, device
        self._lock = threading.Lock()
        self._networks: dict[Path, LoadedNetwork] = {}
        self._patterns: dict[Path, list[DarkPattern]] = {}
        self._digests: dict[Path, str] = {}
        self._profiles: list[Profile] = []
        self._fixed: ChosenModel | None = None
        self.damaged: list[FileError] = []  # profiles that had to be passed over
        if camera is not None and model:
            raise LedError("--camera and --model both choose the model. Give only one.")
        if camera is not None and not (model := profiles.profile_path(camera)).exists():
            raise LedError(
                f"There is no camera named '{camera}'. `led cameras` lists them; `led calibrate` adds one."
            )
        if model:
            self._fixed = self._from_file(model)
        else:
            self._profiles, self.damaged = profiles.list_profiles()

    def choose(self, shot: Shot) -> ChosenModel:
        if self._fixed:
            return self._fixed
        if profile := profiles.best_profile(self._profiles, shot, self._fast):
            return self._with_profile(profile)
        return ChosenModel("fast base model" if self._fast else "base model", base_model_path(self._fast))

    def fingerprint(self, chosen: ChosenModel) -> str:
        """Identifies the files that `chosen` reads."""
        paths = dict.fromkeys([chosen.network, *([chosen.profile.path] if chosen.profile else [])])
        for path in paths.keys() - self._digests.keys():
            with reading(path):
                self._digests[path] = digest(path.read_bytes())
        return "+".join(self._digests[path] for path in paths)

    def takes_ratio(self) -> bool:
        """Whether any model that might be chosen has linear input."""
        paths = [self._fixed.network] if self._fixed else [profile.path for profile in self._profiles]
        return any(load_checkpoint(path, header_only=True).domain == "linear" for path in paths)

    def network(self, path: Path) -> "LoadedNetwork":
        with self._lock:
            if path not in self._networks:
                from ledcli.denoising.network import LoadedNetwork
                from ledcli.model.device import choose_device
                from ledcli.model.networks import checkpoint_to_network

                checkpoint, device = load_checkpoint(path), choose_device(self._device)
                self._networks[path] = LoadedNetwork(
                    checkpoint_to_network(checkpoint), checkpoint.domain, device
                )
            return self._networks[path]

    def dark_patterns(self, chosen: ChosenModel, shot: Shot) -> list[DarkPattern]:
        if not (chosen.profile and chosen.profile.may_be_body(shot)):
            return []
        if (path := chosen.profile.path) not in self._patterns:
            self._patterns[path] = profiles.dark_patterns(load_checkpoint(path))
        return self._patterns[path]

    def _from_file(self, path: Path) -> ChosenModel:
        header = load_checkpoint(path, header_only=True)
        if header.kind == "profile":
            return self._with_profile(profiles.describe_profile(header))
        if self._fast and header.network_name != "unet-fast":
            raise FileError(path, "holds no small network. Leave out either --fast or --model.")
        return ChosenModel(f"model {path.name}", path)

    def _with_profile(self, profile: Profile) -> ChosenModel:
        if self._fast and profile.network != "unet-fast":
            return ChosenModel(
                f"fast base model with profile {profile.name}", base_model_path(fast=True), profile
            )
        return ChosenModel(f"profile {profile.name}", profile.path, profile)
