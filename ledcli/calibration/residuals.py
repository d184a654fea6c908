"""What is left of a frame when its light is taken out, gathered by ISO."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ledcli.calibration.dark_estimate import Residual
from ledcli.capture.darks import DarkFrame
from ledcli.capture.measure import MODEL_ERROR
from ledcli.capture.pair import LoadedPair
from ledcli.capture.report import Pair
from ledcli.capture.summary import FrameSummary
from ledcli.raw.frame import Frame
from ledcli.sensor.noise import Noise

LEAST_RATIO_ERROR = 0.003


@dataclass
class IsoGroup:
    """The frames of one ISO setting and bit depth."""

    iso: int | None
    depth: int
    noise: Noise
    gain: float | None  # an astronomy camera's setting, which stands for the ISO
    pairs: list[Pair] = field(default_factory=list)
    darks: list[DarkFrame] = field(default_factory=list)

    @property
    def frames(self) -> int:
        return len(self.pairs) + len(self.darks)

    @property
    def seconds(self) -> float | None:
        shots = [pair.noisy.shot for pair in self.pairs] + [dark.summary.shot for dark in self.darks]
        return min((shot.seconds for shot in shots if shot.seconds), default=None)


def group_by_iso(pairs: Sequence[Pair], darks: Sequence[DarkFrame]) -> list[IsoGroup]:
    """Frames that record no ISO are grouped by their noise."""
    groups: list[IsoGroup] = []

    def group_of(frame: FrameSummary, noise: Noise, level: float) -> IsoGroup:
        iso, gain = frame.shot.iso, frame.shot.gain
        for group in groups:
            is_alike = iso or gain is not None or group.noise.resembles(noise, level)
            if (group.iso, group.gain, group.depth) == (iso, gain, frame.depth) and is_alike:
                return group
        groups.append(IsoGroup(iso, frame.depth, noise, gain))
        return groups[-1]

    for pair in pairs:
        group_of(pair.noisy, pair.measured.noise, pair.measured.level).pairs.append(pair)
    for dark in darks:
        group_of(dark.summary, dark.noise, 0).darks.append(dark)
    return sorted(groups, key=lambda group: (group.iso or 0, group.noise.sigma))


def pair_residual(pair: Pair, loaded: LoadedPair, clean: np.ndarray, usable: np.ndarray) -> Residual:
    """`clean` is the reference at the noisy frame's exposure, and `usable` where it can be trusted."""
    measured = pair.measured
    weight = np.empty_like(clean)
    for target, light in zip(weight, clean):
        np.divide(usable, measured.noise.variance(light) + np.square(3 * MODEL_ERROR * light), out=target)
    level = float(np.average(clean[:, ::4, ::4], weights=weight[:, ::4, ::4] + 1e-20))
    return Residual.of(
        loaded.frame, loaded.noisy - clean, weight, level * max(measured.ratio_error, LEAST_RATIO_ERROR)
    )


def dark_residual(dark: DarkFrame, frame: Frame) -> Residual:
    planes = frame.planes()
    return Residual.of(frame, planes, np.full_like(planes, dark.noise.sigma**-2), 0.0)
