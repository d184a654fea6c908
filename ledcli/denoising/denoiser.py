"""Denoising one frame in memory."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ledcli.config import Config, Settings, checked
from ledcli.denoising.grain import Look
from ledcli.denoising.models import ChosenModel, Models
from ledcli.denoising.pipeline import Conditions, denoise_planes
from ledcli.errors import LedError
from ledcli.files import PathLike
from ledcli.model.checkpoint import require_layout
from ledcli.raw.frame import Frame
from ledcli.raw.shot import Shot
from ledcli.sensor.noise import Noise
from ledcli.work import Advance

if TYPE_CHECKING:
    from ledcli.denoising.network import LoadedNetwork


@dataclass(frozen=True, eq=False)
class Denoised:
    frame: Frame  # as it was read
    planes: np.ndarray  # (4, H, W) float32 counts above black; of a Bayer sensor, R, G1, G2 and B
    model: str  # which one was used, in words
    noise: Noise  # of the input, as estimated
    dark_pattern: bool  # whether a profile's was found in this frame
    look: Look

    @property
    def mosaic(self) -> np.ndarray:
        """Float32, laid out like `frame.mosaic`, with 0 at black and 1 at white."""
        mosaic = self.frame.layout.unpack(self.planes, self.frame.mosaic.shape)
        return mosaic / np.float32(self.frame.span)


class Denoiser:
    """Denoises frames, loading each model once. Threads may share one.

    It uses the profile of each frame's camera, else the base model, unless `camera` names a profile
    or `model` a file, or `no_profile` is set. `luminance` and `colour` are the shares of those kinds of
    noise to remove, and `strength` is both. `ratio` is for models with linear input, and is chosen for
    each frame if left out. Anything else that is left out comes from `config`, if one is given.
    """

    def __init__(
        self,
        *,
        camera: str | None = None,
        model: PathLike | None = None,
        no_profile: bool = False,
        fast: bool | None = None,
        strength: float | None = None,
        luminance: float | None = None,
        colour: float | None = None,
        ratio: float | None = None,
        device: str | None = None,
        config: Config | None = None,
    ) -> None:
        look = {"strength": strength, "luminance": luminance, "colour": colour}
        self._given = checked(look | {"fast": None if fast is None else bool(fast), "device": device})
        self.config, self.ratio = config or Config(), ratio
        if ratio is not None and not 0 < ratio < 1e6:
            raise LedError(f"A ratio of {ratio} is not possible. Choose one such as 100, or leave it out.")
        self._general = self.config.settings(given=self._given)
        path = Path(model) if model else None
        self.models = Models(camera, path, bool(fast), self._general["device"], not no_profile)
        if ratio and not self.models.takes_ratio():
            raise LedError(
                "This model needs no ratio. Leave out --ratio; --exposure brightens a JPEG or TIFF."
            )

    def __call__(
        self, frame: Frame, advance: Advance = lambda share: None, ratio: float | None = None
    ) -> Denoised:
        """`advance` is called with each share of the frame that is finished."""
        chosen, look, planes = self.choose(frame.shot), self.look(frame.shot), frame.planes()
        conditions = Conditions.of(frame, planes, ratio or self.ratio)
        patterns = self.models.dark_patterns(chosen, frame.shot)

        def network(*inputs: Any) -> np.ndarray:  # all before it can go on while torch is being imported
            return self.network(chosen, frame)(*inputs)

        result = denoise_planes(planes, conditions, network, patterns, look=look, advance=advance)
        return Denoised(frame, result.planes, chosen.label, conditions.noise, result.dark_pattern, look)

    def settings(self, shot: Shot, given: Settings | None = None) -> Settings:
        """For a photo's camera: the lasting defaults, under this denoiser's options or else `given` ones."""
        profile = self.config.cameras and self.models.choose(shot, self._general["fast"]).profile
        names = shot.camera, shot.model, profile.name if profile else None
        return self.config.settings(names, self._given if given is None else given)

    def look(self, shot: Shot) -> Look:
        return Look.of(self.settings(shot))

    def choose(self, shot: Shot) -> ChosenModel:
        return self.models.choose(shot, self.settings(shot)["fast"])

    def network(self, chosen: ChosenModel, frame: Frame) -> LoadedNetwork:
        network = self.models.network(chosen.network)
        require_layout(network.layout, frame.layout, frame.path, "--model or --camera")
        return network

    def recipe(self, shot: Shot) -> str:
        """All that decides the result for a photo, but for the photo itself."""
        ratio = f", ratio {self.ratio:g}" if self.ratio else ""
        return f"model {self.models.fingerprint(self.choose(shot))}, {self.look(shot)}{ratio}"

    def warm_up(self) -> None:
        """Import torch now, for instance while a first file is being read."""
        import_module("ledcli.denoising.network")
