"""Narrowing only the coarse levels of a UNet, which a CPU can do in an hour.

python -m ledcli.pretraining.distilling PHOTOS FOLDER WIDTHS MODEL...

The fine levels stay as they are. So they run just once for each sample, and the
pruned levels then learn to hand back to them what the wide ones did. Further MODELs must share those levels
with the first, as one that was adapted with `--levels` does. Each is written to FOLDER under its own name.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ledcli.files import ensure_free
from ledcli.model.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from ledcli.model.domain import Stabilized, channels_last, present
from ledcli.model.networks import checkpoint_to_network
from ledcli.model.unet import UNet
from ledcli.model.workers import network_pool, one_core
from ledcli.pretraining.cameras import virtual_cameras
from ledcli.pretraining.pruning import pruned
from ledcli.pretraining.recipes import RECIPES
from ledcli.training.loop import set_rates
from ledcli.training.losses import Batch
from ledcli.training.muon import Muon, suits_muon
from ledcli.training.randomness import BatchRandom
from ledcli.training.scenes import Scenes
from ledcli.work import Progress, cores, counted, silent

RECIPE = RECIPES["default"]
BATCH, RATE, WARM_UP = 4, 1.5e-3, 20
PROBES = 100  # samples from which the channels are pruned and weighed
OTHER_MODELS = 8  # each gets one sample in so many
LEAST_ERROR = 2e-5  # squared, stabilised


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
            light, noise = batch.clean.median(), batch.domain
            assert isinstance(noise, Stabilized)
            power = float(light**2 / (noise.gain * light + noise.sigma**2))  # of the signal, over the noise
            if random.numpy.random() < (1 if power < 5 else 0.5 if power < 50 else 0.2):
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


@one_core()
def distil(
    models: Sequence[Checkpoint],
    photos: Path,
    widths: tuple[int, ...],
    samples: int = 3000,
    steps: int = 3600,
    crop: int = RECIPE.crop,
    progress: Progress = silent,
) -> list[Checkpoint]:
    """Each of `models` with the same new coarse levels. A sample takes 2 MB at the shipped widths."""
    level = next(depth for depth, (old, new) in enumerate(zip(models[0].widths, widths)) if old != new) - 1
    first, *others = (Teacher(_plain(m), Scenes([photos], layout=m.layout), level, crop) for m in models)

    def lesson(number: int) -> Lesson:
        turn = number % OTHER_MODELS
        return (others[turn] if turn < len(others) else first).lesson(number)

    inputs = [first.network_input(first.photograph(number)) for number in range(min(samples, PROBES))]
    pruning = pruned(first.network, widths, inputs).state_dict()
    student = type(first.network)(widths).requires_grad_(False)
    student.load_state_dict(first.network.state_dict() | _learning(pruning, student, level))
    student.to(memory_format=torch.channels_last)
    lessons = counted(network_pool(cores()).map(lesson, range(samples)), samples, "Teaching", progress)
    _train(student, level, list(lessons), steps, progress)
    for block in student.blocks():
        block.reset_csa(checkpoint_to_network(models[0]).cameras)
    new = {name: value.numpy() for name, value in _learning(student.state_dict(), student, level).items()}
    return [
        replace(
            model,
            widths=widths,
            weights={name: value.astype(np.float16) for name, value in (model.weights | new).items()},
            facts=model.facts | {"distilled_from": model.fingerprint},
        )
        for model in models
    ]


def _plain(model: Checkpoint) -> UNet:
    network = checkpoint_to_network(model).fold()
    assert isinstance(network, UNet)
    return network.to(memory_format=torch.channels_last)


def _decoded(network: UNet, encoded: Tensor, level: int) -> Tensor:
    return network.ascend([encoded, *network.descend(encoded, level + 1)], level)


def _coarse_parts(network: UNet, level: int) -> nn.ModuleList:
    """Those below `level`, with the step up to it."""
    return nn.ModuleList(
        [*network.encoder[level + 1 :], *network.up[: -level or None], *network.decoder[: -level - 1]]
    )


def _learning(weights: dict[str, Tensor], network: UNet, level: int) -> dict[str, Tensor]:
    parts = list(_coarse_parts(network, level))
    prefixes = tuple(f"{name}." for name, module in network.named_modules() if module in parts)
    return {name: value for name, value in weights.items() if name.startswith(prefixes)}


def _train(student: UNet, level: int, lessons: Sequence[Lesson], steps: int, progress: Progress) -> None:
    """The loss estimates the logarithm of the student's squared error over the teacher's."""
    influence = torch.stack([lesson.influence for lesson in lessons if lesson.influence is not None]).mean(0)
    parameters = list(_coarse_parts(student, level).requires_grad_().parameters())

    def gradients_of(lesson: Lesson) -> tuple[Tensor, ...]:
        change = (_decoded(student, lesson.encoded.float(), level) - lesson.decoded).movedim(1, -1)
        loss = ((change @ influence * change).sum(-1).mean() / lesson.error).log1p() / BATCH
        return torch.autograd.grad(loss, parameters)

    muon = partial(Muon, lr=RATE, decay=0, dtype=torch.float32)
    adam = torch.optim.Adam([p for p in parameters if not suits_muon(p)], RATE / 10, (0.9, 0.99))
    optimizers = [adam, *(muon([kernel]) for kernel in parameters if suits_muon(kernel))]
    rng, spread = np.random.default_rng(0), network_pool(cores()).map
    order = np.concatenate([rng.permutation(len(lessons)) for _ in range(-(-steps * BATCH // len(lessons)))])
    for step, numbers in enumerate(order[: steps * BATCH].reshape(steps, BATCH).tolist()):
        shares = spread(gradients_of, [lessons[number] for number in numbers])
        gradients = [reduce(Tensor.add_, parts) for parts in zip(*shares)]
        norm = torch.nn.utils.get_total_norm(gradients)  # one lamp must not fill the momentum
        for parameter, gradient in zip(parameters, gradients):
            parameter.grad = gradient / (norm + 1e-12)
        set_rates(optimizers, min(1, (step + 1) / WARM_UP) * (1 - step / steps))
        list(spread(lambda optimizer: optimizer.step(), optimizers))
        progress("Learning", step + 1, steps)


if __name__ == "__main__":
    photos, folder, widths, *paths = sys.argv[1:]
    claims = [ensure_free(Path(folder, Path(path).name), overwrite=False) for path in paths]
    models = [load_checkpoint(Path(path)) for path in paths]
    narrow = distil(
        models, Path(photos), tuple(map(int, widths.split(","))), progress=partial(print, end=" \r")
    )
    for model, claim in zip(narrow, claims):
        save_checkpoint(model, claim)
