"""What the narrowed coarse levels of a UNet learn from, and what their mistakes cost."""

from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ledcli.model.domain import Stabilized, channels_last, predict, present
from ledcli.model.unet import UNet
from ledcli.pretraining.awkward import SUBJECTS
from ledcli.pretraining.cameras import virtual_cameras
from ledcli.pretraining.exposures import expose_freely
from ledcli.pretraining.recipes import RECIPES
from ledcli.training.losses import Batch
from ledcli.training.planes import by_colour
from ledcli.training.randomness import BatchRandom
from ledcli.training.scenes import Scenes

RECIPE = RECIPES["default"]
PROBES = 100  # samples from which the channels are pruned and weighed
LEAST_ERROR = 2e-5  # squared, stabilised
DARK, DIM = 5, 50  # the power of the signal over that of the noise
BLOTCH, BLOTCH_WEIGHT = 8, 8  # a change that holds over so many pixels of the level counts so much more
FIELD = 128  # side of a smooth field's planes


class Lesson(NamedTuple):
    """One sample at the coarsest level that keeps its width, in half floats."""

    encoded: Tensor
    decoded: Tensor  # by the wide network
    error: float  # of its final result, squared
    influence: Tensor | None  # (channels, channels): how a change of `decoded` shows in that result


@dataclass(frozen=True)
class Teacher:
    network: UNet
    scenes: Scenes
    level: int
    crop: int

    def photograph(self, number: int) -> Batch:
        """Mostly dark samples, as the coarse levels do little for the others."""
        cameras = virtual_cameras(RECIPE.space, 5)
        for attempt in count():
            random = BatchRandom((number, attempt))
            batch = RECIPE.photograph(
                self.scenes.sample(self.crop, random), self.scenes.layout, cameras, random
            )
            power = _power(batch)
            if random.numpy.random() < (1 if power < DARK else 0.5 if power < DIM else 0.2):
                break
        return batch

    def network_input(self, batch: Batch) -> Tensor:
        return channels_last(present(self.network, batch.domain, batch.domain.encode(batch.noisy), (0, 0)))

    def lesson(self, number: int) -> Lesson:
        network, batch = self.network, self.photograph(number)
        *finer, encoded = network.descend(self.network_input(batch), stop=self.level + 1)
        decoded = _decoded(network, encoded, self.level).requires_grad_(number < PROBES)
        output = network.finish(network.head(network.ascend([*finer, decoded])), (0, 0))
        miss = batch.domain.encode(batch.noisy) + output.detach() - batch.domain.encode(batch.clean)
        influence = None
        if decoded.requires_grad:  # a random probe of the Jacobian
            probe = BatchRandom((number,)).normal(output.shape[1:])
            slopes = torch.autograd.grad(output, decoded, probe)[0][0].flatten(1)
            influence = slopes @ slopes.T / output.numel()
        error = float(miss.square().mean()) + LEAST_ERROR
        return Lesson(encoded.half(), decoded.detach().half(), error, influence)


def _decoded(network: UNet, encoded: Tensor, level: int) -> Tensor:
    return network.ascend([encoded, *network.descend(encoded, level + 1)], level)


def imitation_loss(student: UNet, level: int, influence: Tensor, lesson: Lesson) -> Tensor:
    """About the logarithm of the student's squared error over the teacher's, with blotches stressed."""

    def shown(change: Tensor) -> Tensor:
        change = change.movedim(1, -1)
        return (change @ influence * change).sum(-1).mean()

    change = _decoded(student, lesson.encoded.float(), level) - lesson.decoded
    return ((shown(change) + BLOTCH_WEIGHT * shown(F.avg_pool2d(change, BLOTCH))) / lesson.error).log1p()


def drift_loss(student: UNet, number: int) -> Tensor:
    """How far it moves the means of a faint smooth field. Photos have few, so the teacher brightens them."""
    lamps, shape = SUBJECTS["lamps"]._replace(share=0.2), (1, student.layout.planes, FIELD, FIELD)
    for attempt in count():
        random = BatchRandom((number, attempt, 0))
        ramp = (1 + random.uniform(0, 0.8) * random.smooth(2, shape[2:])).clamp(min=0.01)
        tint = by_colour((0.5 * random.chance(0.5, (1,)) * random.normal((3,))).exp(), student.layout, shape)
        camera = replace(RECIPE.space(random.uniform), relative_bias=0.0, row=None)
        batch = expose_freely(ramp * tint, student.layout, camera, random, subjects=[lamps])
        if _power(batch) < DARK:
            break
    result = batch.domain.decode(predict(student, batch.domain, batch.noisy))
    drift, error = ((result - counts) / _deviation(batch) for counts in (batch.noisy, batch.clean))
    return (0.5 * drift.mean((2, 3)).square().mean() / (error.detach().square().mean() + 1e-3)).log1p()


def _deviation(batch: Batch) -> Tensor:
    assert isinstance(batch.domain, Stabilized)
    return (batch.domain.gain * batch.clean + batch.domain.sigma**2).sqrt()


def _power(batch: Batch) -> float:
    return float((batch.clean / _deviation(batch)).median() ** 2)
