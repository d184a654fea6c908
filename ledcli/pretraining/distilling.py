"""Narrowing only the coarse levels of a UNet, which a CPU can do in an hour.

python -m ledcli.pretraining.distilling PHOTOS FOLDER WIDTHS MODEL...

The fine levels stay as they are. So they run just once for each sample, and the
pruned levels then learn to hand back to them what the wide ones did. Further MODELs must share those levels
with the first, as one that was adapted with `--levels` does. Each is written to FOLDER under its own name.
"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from ledcli.files import ensure_free
from ledcli.model.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from ledcli.model.networks import checkpoint_to_network
from ledcli.model.unet import UNet
from ledcli.model.workers import network_pool, one_core
from ledcli.pretraining.lessons import PROBES, RECIPE, Lesson, Teacher, drift_loss, imitation_loss
from ledcli.pretraining.pruning import pruned
from ledcli.training.loop import set_rates
from ledcli.training.muon import Muon, suits_muon
from ledcli.training.scenes import Scenes
from ledcli.work import Progress, cores, counted, silent

BATCH, RATE, WARM_UP = 4, 1.5e-3, 20
OTHER_MODELS = 8  # each gets one sample in so many
WITH_FIELDS = 0.15  # the last share of the steps, in which a smooth field takes one place of each batch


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
    influence = torch.stack([lesson.influence for lesson in lessons if lesson.influence is not None]).mean(0)
    parameters = list(_coarse_parts(student, level).requires_grad_().parameters())

    muon = partial(Muon, lr=RATE, decay=0, dtype=torch.float32)
    adam = torch.optim.Adam([p for p in parameters if not suits_muon(p)], RATE / 10, (0.9, 0.99))
    optimizers = [adam, *(muon([kernel]) for kernel in parameters if suits_muon(kernel))]
    rng, spread = np.random.default_rng(0), network_pool(cores()).map
    order = np.concatenate([rng.permutation(len(lessons)) for _ in range(-(-steps * BATCH // len(lessons)))])
    for step, numbers in enumerate(order[: steps * BATCH].reshape(steps, BATCH).tolist()):
        losses = [partial(imitation_loss, student, level, influence, lessons[number]) for number in numbers]
        if step > (1 - WITH_FIELDS) * steps:
            losses[-1] = partial(drift_loss, student, step)
        shares = spread(lambda loss: torch.autograd.grad(loss(), parameters), losses)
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
