"""What is left of a frame when its light is taken out, gathered by ISO."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ledcli.calibration.dark_estimate import Residual
from ledcli.capture.measure import MODEL_ERROR
from ledcli.capture.report import Pair
from ledcli.capture.summary import FrameSummary, summarize
from ledcli.errors import FileError
from ledcli.raw.discover import raw_files_in
from ledcli.raw.read import read_raw
from ledcli.sensor.noise import Noise, estimate_noise
from ledcli.work import in_threads

LEAST_RATIO_ERROR = 0.003
DARK_LIMIT = 3.0  # read-noise deviations above black


@dataclass(frozen=True, eq=False)
class DarkFrame:
    summary: FrameSummary
    noise: Noise

    def residual(self) -> Residual:
        planes = read_raw(self.summary.path).planes()
        return Residual(planes, np.broadcast_to(np.float32(self.noise.sigma**-2), planes.shape), 0.0)


@dataclass
class IsoGroup:
    """The frames of one ISO setting."""

    iso: int | None
    noise: Noise
    pairs: list[Pair] = field(default_factory=list)
    darks: list[DarkFrame] = field(default_factory=list)

    @property
    def seconds(self) -> float | None:
        shots = [pair.noisy.shot for pair in self.pairs] + [dark.summary.shot for dark in self.darks]
        return min((shot.seconds for shot in shots if shot.seconds), default=None)


def read_darks(folder: Path, like: FrameSummary) -> list[DarkFrame]:
    """The lens-cap frames in `folder`, which must be from the camera that took `like`."""

    def read(path: Path) -> DarkFrame:
        frame = read_raw(path)
        summary = summarize(frame)
        if summary.identity != like.identity:
            raise FileError(
                path, "is from another camera or image size than the pairs. Remove it from the darks."
            )
        planes = frame.planes()
        sigma = float(estimate_noise(planes).variance(planes.mean())) ** 0.5
        if summary.highlights * frame.span > DARK_LIMIT * max(1.0, sigma):
            raise FileError(path, "is not dark. Remove it, or reshoot it with the lens cap on.")
        return DarkFrame(summary, Noise(1e-3, sigma))

    if not (files := raw_files_in(folder, recursive=True)):
        raise FileError(folder, "holds no RAW files. Put lens-cap frames there, or leave out --darks.")
    return list({dark.summary.digest: dark for dark in in_threads(read, files, 2)}.values())


def group_by_iso(pairs: Sequence[Pair], darks: Sequence[DarkFrame]) -> list[IsoGroup]:
    """Frames that record no ISO are grouped by their noise."""
    groups: list[IsoGroup] = []

    def group_of(iso: int | None, noise: Noise, level: float) -> IsoGroup:
        for group in groups:
            if group.iso == iso and (iso or group.noise.resembles(noise, level)):
                return group
        groups.append(IsoGroup(iso, noise))
        return groups[-1]

    for pair in pairs:
        group_of(pair.noisy.shot.iso, pair.measured.noise, pair.measured.level).pairs.append(pair)
    for dark in darks:
        group_of(dark.summary.shot.iso, dark.noise, 0).darks.append(dark)
    return groups


def pair_residual(pair: Pair, noisy: np.ndarray, clean: np.ndarray, usable: np.ndarray) -> Residual:
    """`clean` is the reference at the noisy frame's exposure, and `usable` where it can be trusted."""
    measured = pair.measured
    weight = np.empty_like(clean)
    for target, light in zip(weight, clean):
        np.divide(usable, measured.noise.variance(light) + np.square(3 * MODEL_ERROR * light), out=target)
    level = float(np.average(clean[:, ::4, ::4], weights=weight[:, ::4, ::4] + 1e-20))
    return Residual(noisy - clean, weight, level * max(measured.ratio_error, LEAST_RATIO_ERROR))
