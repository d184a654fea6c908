"""A network as one step of the pipeline: counts in, counts out."""

import cv2
import numpy as np

from ledcli.model.checkpoint import DomainName
from ledcli.model.device import Device
from ledcli.model.domain import Linear, Stabilized
from ledcli.model.inference import Runner
from ledcli.model.repnr import Network
from ledcli.sensor.grids import shrink
from ledcli.sensor.noise import Noise
from ledcli.work import Advance

MAX_RATIO = 300  # the darkest that networks with linear input were trained on
HEADROOM = 0.8


class LoadedNetwork:
    """Takes over `network`, which it folds and moves. Threads may share one."""

    def __init__(self, network: Network, domain: DomainName, device: Device) -> None:
        self._runner = Runner(network, device)
        self.layout, self.is_linear = network.layout, domain == "linear"

    def __call__(
        self, planes: np.ndarray, noise: Noise, span: float, ratio: float | None, advance: Advance
    ) -> np.ndarray:
        """At the frame's own exposure. What a linear network would clip is left as it was shot."""
        if not self.is_linear:
            return self._runner(planes, Stabilized(noise.gain, noise.sigma), advance)
        scale = (self.ratio_for(planes, span, ratio) or 1) / span
        clean = self._runner(planes, Linear(scale), advance)
        for result, plane in zip(clean, planes):
            # A point of light spreads over its neighbours, which noise and hot pixels do not.
            bright = cv2.blur(plane, (3, 3)) * scale
            np.copyto(result, plane, where=(bright > 0.95) | ((plane * scale > 1) & (result * scale > 0.9)))
        return clean

    def ratio_for(self, planes: np.ndarray, span: float, given: float | None) -> float | None:
        """For a network with linear input: the `given` one, or else one that suits these planes."""
        return given or (_automatic_ratio(planes, span) if self.is_linear else None)


def _automatic_ratio(planes: np.ndarray, span: float) -> float:
    """The ratio that brings the highlights just below white."""
    cell = min(8, *planes.shape[1:])
    highlights = float(np.quantile(shrink(planes, cell, cell).max(0), 0.999))
    return float(np.clip(HEADROOM * span / max(highlights, 1e-6), 1, MAX_RATIO))
