"""A whole simulated camera body, which shoots DNG files."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
import torch

from ledcli.files import write_atomically
from ledcli.pretraining.cameras import SIMULATED_SPAN
from ledcli.raw.colour import XYZ_TO_SRGB, Colour
from ledcli.raw.dng import encode_dng
from ledcli.raw.frame import Frame, Geometry
from ledcli.raw.layout import RGGB
from ledcli.raw.shot import Shot
from ledcli.raw.tags import Tags
from ledcli.training import synthesis
from ledcli.training.planes import EACH_PLANE, rgb_to_planes
from ledcli.training.randomness import BatchRandom

MAKE, SOFTWARE = "Simulated", "led simulator"
BLACK = 512
SRGB_TO_SENSOR = np.array([[0.33, 0.14, 0.03], [0.11, 0.72, 0.17], [0.03, 0.17, 0.45]], np.float32)


@dataclass(frozen=True)
class SimulatedCamera:
    """The paper's noise model, plus a dark pattern that is the same in every frame."""

    model: str = "Demo"
    gain: float = 0.25  # counts per electron at ISO 100
    read: tuple[float, float] = (1.0, 0.8)  # scale before the amplifier (electrons) and after it (counts)
    tukey: float = 0.05
    rows: float = 0.1  # this and the next three are in units of the read noise's scale
    columns: float = 0.15
    shading: float = 0.15
    offset: float = 0.25
    hot: float = 3e-4  # share of the pixels
    seed: int = 0

    def expose(self, light: torch.Tensor, iso: int, random: BatchRandom) -> np.ndarray:
        """Planes of counts above black, for (1, planes, H, W) `light` on a scale where white is 1."""
        shape, gain = light.shape[1:], self.gain * iso / 100
        scale = float(np.hypot(self.read[0] * gain, self.read[1]))
        fixed, per_iso = BatchRandom((self.seed, 1)), BatchRandom((self.seed, 2, iso))
        dark = synthesis.column_noise(shape, self.columns, fixed) + self.shading * fixed.smooth(3, shape[1:])
        dark = dark + synthesis.hot_pixels(shape, self.hot, 2.0, fixed)
        dark += self.offset * (1 + 0.4 * per_iso.normal(EACH_PLANE))
        grain = synthesis.read_noise(shape, 1.0, self.tukey, random)
        grain += synthesis.row_noise(shape, self.rows, random)
        signal = light * SIMULATED_SPAN
        signal += synthesis.shot_noise(signal, gain, random)
        counts = synthesis.quantize(signal + scale * (dark + grain))
        return counts.clamp(-BLACK, SIMULATED_SPAN)[0].numpy()

    def shoot(
        self, path: Path, light: torch.Tensor, iso: int, seconds: float, taken: datetime, random: BatchRandom
    ) -> None:
        planes = (self.expose(light, iso, random) + BLACK).astype(np.uint16)
        frame = Frame(
            path,
            RGGB.unpack(planes),
            RGGB,
            np.full(RGGB.planes, BLACK),
            BLACK + SIMULATED_SPAN,
            Shot(MAKE, self.model, iso=iso, seconds=seconds, aperture=8.0, taken=taken),
            Colour(SRGB_TO_SENSOR.sum(1), SRGB_TO_SENSOR @ XYZ_TO_SRGB),
            Geometry.plain(*RGGB.mosaic_shape(planes.shape)),
            Tags(),
        )
        write_atomically(path, encode_dng(frame, SOFTWARE))


def photo_to_light(photo: np.ndarray) -> torch.Tensor:
    """An 8-bit sRGB photo as a well-exposed frame records it: (1, planes, H, W), where white is 1."""
    even = photo[: len(photo) & ~1, : photo.shape[1] & ~1]
    rgb = (even.astype(np.float32) / 255) ** 2.2 @ SRGB_TO_SENSOR.T
    return 0.8 * rgb_to_planes(torch.from_numpy(rgb).permute(2, 0, 1)[None], RGGB)
