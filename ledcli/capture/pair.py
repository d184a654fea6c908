"""A noisy frame with its references."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ledcli.capture.summary import FrameSummary
from ledcli.raw.frame import Frame
from ledcli.sensor.grids import shrink
from ledcli.sensor.highlights import blown_cells, nearly_blown


@dataclass(frozen=True, eq=False)
class LoadedPair:
    frame: Frame  # the noisy one
    noisy: np.ndarray  # planes
    reference: np.ndarray  # planes: the references' mean, at their own exposure, in the noisy frame's counts
    blown: np.ndarray  # (H, W): in any of the frames


def load_pair(
    noisy: FrameSummary,
    references: Sequence[FrameSummary],
    read: Callable[[FrameSummary], Frame] = FrameSummary.read,
) -> LoadedPair:
    """The frames must have the same size and pattern, and the references the same exposure."""
    frame, planes, blown = _load(read(noisy))
    mean = None
    for summary in references:
        other, reference, also_blown = _load(read(summary))
        blown |= also_blown
        if (share := frame.span / other.span / len(references)) != 1:
            reference *= share
        mean = reference if mean is None else np.add(mean, reference, out=mean)
    assert mean is not None
    green = frame.layout.green
    if (limit := _linear_limit(planes[green], mean[green])) is not None:
        blown |= blown_cells(mean, np.full(len(mean), limit))
    return LoadedPair(frame, planes, mean, blown)


def _linear_limit(noisy: np.ndarray, reference: np.ndarray) -> float | None:
    """The level above which the reference falls behind the noisy frame, where its sensor saturates softly."""
    cell = max(1, max(noisy.shape) // 256)
    seen, level = (shrink(plane, cell, cell).ravel() for plane in (noisy, reference))
    top = float(np.quantile(level, 0.999))
    bands = (level * (20 / max(top, 1))).astype(int)
    filled = [band for band in range(20) if np.count_nonzero(bands == band) >= 30]
    if len(filled) < 6 or filled[3] >= 12:
        return None
    x, y = np.transpose([(np.median(level[bands == b]), np.median(seen[bands == b])) for b in filled])
    slope, offset = np.polyfit(x[x < 0.6 * top], y[x < 0.6 * top], 1)
    excess = (y - offset) / max(slope, 1e-9) / np.maximum(x, 1)
    if excess[-1] < 2:
        return None
    return 0.95 * float(x[excess < 1.1].max(initial=0.6 * top))


def _load(frame: Frame) -> tuple[Frame, np.ndarray, np.ndarray]:
    planes = frame.planes()
    return frame, planes, nearly_blown(frame, planes)
