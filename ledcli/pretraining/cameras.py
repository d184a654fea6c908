"""Cameras as points in the paper's parameter space (equations 4 and 5)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from torch import Tensor

from ledcli.model.domain import Scalar
from ledcli.training import synthesis
from ledcli.training.planes import EACH_PLANE
from ledcli.training.randomness import BatchRandom

SIMULATED_SPAN = 15871.0  # simulated sensors have 14 bits, less their black level


class LogLine(NamedTuple):
    """log(sigma) is normal about slope * log(gain) + intercept."""

    slope: Scalar
    intercept: Scalar
    scatter: Scalar

    def draw(self, gain: Tensor, random: BatchRandom) -> Tensor:
        return (self.slope * gain.log() + self.intercept + self.scatter * random.normal()).exp()


@dataclass(frozen=True)
class Camera:
    gains: tuple[float, float]  # lowest and highest, in counts per electron
    read: LogLine
    row: LogLine | None = None
    tukey: Scalar | None = None  # None makes this the Poisson-Gaussian model
    bias: Scalar = 0.0  # of the black level, in counts
    bias_scatter: float = 0.0  # between planes, in counts
    relative_bias: Scalar = 0.0  # of the black level, in read-noise deviations

    def draw_gain(self, random: BatchRandom) -> Tensor:
        return random.log_uniform(*self.gains)

    def draw_read_noise(self, shape: synthesis.Shape, gain: Tensor, random: BatchRandom) -> Tensor:
        return synthesis.read_noise(shape, self.read.draw(gain, random), self.tukey, random)

    def draw_row_noise(self, shape: synthesis.Shape, gain: Tensor, random: BatchRandom) -> Tensor:
        return synthesis.row_noise(shape, self.row.draw(gain, random) if self.row else 0.0, random)

    def draw_bias(self, sigma: Tensor, random: BatchRandom) -> Tensor:
        return self.bias + self.bias_scatter * random.normal(EACH_PLANE) + self.relative_bias * sigma


Position = Callable[[], Scalar]  # asked once for each parameter; 0 to 1 along its range
Space = Callable[[Position], Camera]


def default_space(position: Position) -> Camera:
    """The space that the shipped networks were trained on."""
    read, row, tukey = _shared_parameters(position)
    return Camera((0.15, 60), read, row, tukey, relative_bias=_between(-0.06, 0.06, position))


def paper_space(position: Position) -> Camera:
    read, row, tukey = _shared_parameters(position)
    return Camera((0.1, 30), read, row, tukey, bias=_between(-1.9, 4.1, position), bias_scatter=0.2)


def virtual_cameras(space: Space, count: int) -> list[Camera]:
    """`count` cameras at even points of every range, both ends included."""
    return [space(partial(float, k / (count - 1) if count > 1 else 0.5)) for k in range(count)]


def _shared_parameters(at: Position) -> tuple[LogLine, LogLine, Scalar]:
    read = LogLine(_between(0.462, 0.656, at), _between(-0.090, 1.537, at), _between(0.239, 0.389, at))
    row = LogLine(_between(0.448, 0.729, at), _between(-1.798, -0.592, at), _between(0.232, 0.294, at))
    return read, row, _between(-0.243, 0.2, at)


def _between(low: float, high: float, position: Position) -> Scalar:
    return low + (high - low) * position()
