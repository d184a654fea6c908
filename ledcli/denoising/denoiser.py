"""Denoising one frame in memory."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import numpy as np

from ledcli.denoising.models import Models
from ledcli.denoising.pipeline import Conditions, denoise_planes
from ledcli.errors import LedError
from ledcli.files import PathLike
from ledcli.model.checkpoint import require_layout
from ledcli.raw.frame import Frame
from ledcli.raw.shot import Shot
from ledcli.sensor.noise import Noise
from ledcli.work import Advance


@dataclass(frozen=True, eq=False)
class Denoised:
    frame: Frame  # as it was read
    planes: np.ndarray  # (4, H, W) float32 counts above black; of a Bayer sensor, R, G1, G2 and B
    model: str  # which one was used, in words
    noise: Noise  # of the input, as estimated
    dark_pattern: bool  # whether a profile's was found in this frame
    strength: float

    @property
    def mosaic(self) -> np.ndarray:
        """Float32, laid out like `frame.mosaic`, with 0 at black and 1 at white."""
        mosaic = self.frame.layout.unpack(self.planes, self.frame.mosaic.shape)
        return mosaic / np.float32(self.frame.span)


class Denoiser:
    """Denoises frames, loading each model once. Threads may share one.

    It uses the profile of each frame's camera, else the base model, unless `camera` names a profile
    or `model` a file, or `no_profile` is set. `strength` is the share of the grain to remove.
    `ratio` is for models with linear input, and is chosen for each frame if left out.
    """

    def __init__(
        self,
        *,
        camera: str | None = None,
        model: PathLike | None = None,
        no_profile: bool = False,
        fast: bool = False,
        strength: float = 1.0,
        ratio: float | None = None,
        device: str = "auto",
    ) -> None:
        if not 0 <= strength <= 1:
            raise LedError(f"A strength of {strength} is not possible. Choose one from 0 to 1.")
        if ratio is not None and not 0 < ratio < 1e6:
            raise LedError(f"A ratio of {ratio} is not possible. Choose one such as 100, or leave it out.")
        self.models = Models(camera, Path(model) if model else None, fast, device, not no_profile)
        if ratio and not self.models.takes_ratio():
            raise LedError(
                "This model needs no ratio. Leave out --ratio; --exposure brightens a JPEG or TIFF."
            )
        self._strength, self._ratio = strength, ratio

    def __call__(
        self, frame: Frame, advance: Advance = lambda share: None, ratio: float | None = None
    ) -> Denoised:
        """`advance` is called with each share of the frame that is finished."""
        chosen, planes = self.models.choose(frame.shot), frame.planes()
        conditions = Conditions.of(frame, planes, ratio or self._ratio)
        network, patterns = self.models.network(chosen.network), self.models.dark_patterns(chosen, frame.shot)
        require_layout(network.layout, frame.layout, frame.path, "--model or --camera")
        result = denoise_planes(
            planes, conditions, network, patterns, strength=self._strength, advance=advance
        )
        return Denoised(
            frame, result.planes, chosen.label, conditions.noise, result.dark_pattern, self._strength
        )

    def recipe(self, shot: Shot) -> str:
        """All that decides the result for a photo, but for the photo itself."""
        ratio = f", ratio {self._ratio:g}" if self._ratio else ""
        return (
            f"model {self.models.fingerprint(self.models.choose(shot))}, strength {self._strength:g}{ratio}"
        )

    def warm_up(self) -> None:
        """Import torch now, for instance while a first file is being read."""
        import_module("ledcli.denoising.network")
