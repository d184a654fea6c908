"""Denoising one frame in memory."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ledcli.denoising.models import ChosenModel, Models
from ledcli.errors import LedError
from ledcli.files import PathLike
from ledcli.model.checkpoint import base_model_path
from ledcli.raw.frame import Frame
from ledcli.sensor.dark_match import remove_dark_pattern
from ledcli.sensor.highlights import find_blown, keep_blown, saturation_levels
from ledcli.sensor.hot import repair_dead_pixels, repair_hot_pixels
from ledcli.sensor.noise import NO_NOISE, Noise, estimate_noise
from ledcli.sensor.shadows import calm_shadows
from ledcli.work import Advance


@dataclass(frozen=True, eq=False)
class Denoised:
    frame: Frame  # as it was read
    planes: np.ndarray  # (4, H, W) float32 counts above black: R, G1, G2, B
    model: str  # which one was used, in words
    noise: Noise  # of the input, as estimated
    dark_pattern: bool  # whether a profile's was found in this frame

    @property
    def mosaic(self) -> np.ndarray:
        """Float32, laid out like `frame.mosaic`, with 0 at black and 1 at white."""
        mosaic = self.frame.layout.unpack(self.planes, self.frame.mosaic.shape)
        return mosaic / np.float32(self.frame.span)


class Denoiser:
    """Denoises frames, loading each model once. Threads may share one.

    It uses the profile of each frame's camera, else the base model, unless `camera` names a profile
    or `model` a file. `strength` blends from the input (0) to the result (1). `ratio` is for models
    with linear input, and is chosen for each frame if left out.
    """

    def __init__(
        self,
        *,
        camera: str | None = None,
        model: PathLike | None = None,
        fast: bool = False,
        strength: float = 1.0,
        ratio: float | None = None,
        device: str = "auto",
    ) -> None:
        if not 0 <= strength <= 1:
            raise LedError(f"A strength of {strength} is not possible. Choose one from 0 to 1.")
        if ratio is not None and not 0 < ratio < 1e6:
            raise LedError(f"A ratio of {ratio} is not possible. Choose one such as 100, or leave it out.")
        self.models = Models(camera, Path(model) if model else None, fast, device)
        if ratio and not self.models.takes_ratio():
            raise LedError(
                "This model needs no ratio. Leave out --ratio; --exposure brightens a JPEG or TIFF."
            )
        self._strength, self._ratio = strength, ratio

    def __call__(
        self, frame: Frame, advance: Advance = lambda share: None, ratio: float | None = None
    ) -> Denoised:
        """`advance` is called with each share of the frame that is finished."""
        choice = self.models.choose(frame.shot)
        planes = frame.planes()
        noise = estimate_noise(planes, frame.span)
        blown = find_blown(planes, saturation_levels(frame, planes, noise))
        repair_dead_pixels(planes, frame.black, noise)
        matched = remove_dark_pattern(
            planes, self.models.dark_patterns(choice, frame.shot), frame.shot, noise
        )
        clean, noise = self._run(choice, planes, frame.span, noise, ratio or self._ratio, advance)
        del planes
        if self._strength < 1:
            clean *= self._strength
            clean += (1 - self._strength) * frame.planes()
        keep_blown(clean, blown, frame)
        return Denoised(frame, clean, choice.label, noise, matched)

    def _run(
        self,
        choice: ChosenModel,
        planes: np.ndarray,
        span: float,
        noise: Noise,
        ratio: float | None,
        advance: Advance,
    ) -> tuple[np.ndarray, Noise]:
        if noise == NO_NOISE:
            return planes, noise
        fitted, noise = noise, self.discount_texture(planes, span, noise)
        repair_hot_pixels(planes, noise)
        runner, domain = self.models.runner(choice.network)

        from ledcli.denoising.lamps import clear_halos
        from ledcli.denoising.linear import denoise_linear
        from ledcli.denoising.texture import protect_texture
        from ledcli.model.domain import Stabilized  # torch is not needed before here

        if domain == "linear":
            return denoise_linear(runner, planes, span, ratio, advance), noise
        stabilized = Stabilized(noise.gain, noise.sigma)
        clean = runner(planes, stabilized, advance)
        if noise == fitted:
            clear_halos(runner, planes, clean, stabilized)
            calm_shadows(clean, noise)
        else:
            protect_texture(planes, clean, noise)
        return clean, noise

    def warm_up(self) -> None:
        """Import torch now, for instance while a first file is being read."""
        self.models.runner(base_model_path(fast=True))

    def discount_texture(self, planes: np.ndarray, span: float, noise: Noise) -> Noise:
        """Correct an estimate. The judge is always the small base network, whatever model denoises."""
        judge, _ = self.models.runner(base_model_path(fast=True))
        from ledcli.denoising.texture import discount_texture

        return discount_texture(planes, span, noise, judge)
