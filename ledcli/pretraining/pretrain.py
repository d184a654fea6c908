"""Pre-training a base model on simulated noise (Algorithm 1 of the paper)."""

import hashlib
import math
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from ledcli.errors import LedError, one_of
from ledcli.files import PathLike, ensure_free
from ledcli.model.checkpoint import ARCHITECTURES, load_checkpoint, save_checkpoint
from ledcli.model.networks import network_to_checkpoint
from ledcli.pretraining.budget import Budget
from ledcli.pretraining.cameras import load_camera, virtual_cameras
from ledcli.pretraining.processes import process_group
from ledcli.pretraining.recipes import RECIPES
from ledcli.pretraining.resume import RunState
from ledcli.pretraining.scenes import BUNDLED_PHOTOS, Scenes
from ledcli.pretraining.starting import Teacher, continued_network, new_network, require_domain
from ledcli.pretraining.validation import Validation, Validator
from ledcli.training.loop import train
from ledcli.training.losses import Batch
from ledcli.training.randomness import BatchRandom
from ledcli.work import Progress, silent

VALIDATIONS, VALIDATION_SECONDS = 10, 30  # so many in a run, but no closer together than this
CONTINUED_RATE = 0.3  # of the recipe's, for a network that is already trained


@dataclass(frozen=True)
class Pretraining:
    path: Path
    first_step: int  # above 0 if the run was resumed
    losses: list[float]  # of this process, from `first_step` on
    validations: list[Validation]  # from `first_step` to the end


def pretrain(
    photos: Iterable[PathLike],
    output: PathLike,
    *,
    arch: str | None = None,
    start: PathLike | None = None,
    teacher: PathLike | None = None,
    recipe: str = "default",
    steps: int | None = None,
    minutes: float | None = None,
    batch: int | None = None,
    crop: int | None = None,
    cameras: int = 5,
    noise: PathLike | None = None,
    validate: Iterable[PathLike] = (),
    seed: int = 0,
    device: str = "auto",
    overwrite: bool = False,
    progress: Progress = silent,
    validated: Callable[[Validation], None] = lambda validation: None,
) -> Pretraining:
    """Train a new network of `arch`, or go on from the model `start`, and write it to `output`.

    The run lasts `steps` or `minutes`, whichever ends first. Those, `batch` (per process) and `crop`
    default to the recipe's. `teacher` is a model to distil from. `noise` is the file of one calibrated
    camera, which replaces the virtual ones. The photos in `validate` are not trained on; `validated`
    is called with each score on them. Progress is saved to `output` + ".resume", and the same call
    picks it up. Under torchrun, every process makes this call.
    """
    output, usual = Path(output), RECIPES[one_of(recipe, RECIPES, "recipe")]
    plan = replace(usual, batch=batch or usual.batch, crop=crop or usual.crop)
    budget = Budget(steps or (None if minutes else plan.steps), minutes and 60 * minutes)
    if plan.crop % 16 or min(budget.max_steps or 1, plan.batch, plan.crop, cameras, seed + 1) < 1:
        raise LedError("Steps, batch and cameras must be 1 or more, and crop a multiple of 16.")
    if minutes is not None and not 0 < minutes < math.inf:
        raise LedError(f"A run of {minutes} minutes is not possible. Give a time above 0.")
    if noise:
        chosen, plan = [load_camera(Path(noise))], replace(plan, faulty_share=0)
    else:
        chosen = virtual_cameras(plan.space, cameras)

    models = {
        role: load_checkpoint(Path(path)) for role, path in (("from", start), ("teacher", teacher)) if path
    }
    for model in models.values():
        require_domain(model, plan.domain)
    if start:
        if arch not in (None, name := models["from"].network_name):
            raise LedError(f"--from holds a {name}, but --arch asks for a {arch}. Leave out --arch.")
        network = continued_network(models["from"], len(chosen))
        # Smaller batches are noisier, and at the same rate would undo what the network knows.
        rate = CONTINUED_RATE * math.sqrt(plan.batch / usual.batch) * plan.crop / usual.crop
    else:
        arch = one_of(arch or "unet", ARCHITECTURES, "architecture")
        network, rate = new_network(arch, plan.domain, len(chosen), seed), 1.0
    ensure_free(output, overwrite, inputs=[model.path for model in models.values()])

    with process_group(device) as (rank, place):
        held_out = Scenes(map(Path, validate := list(validate) or [BUNDLED_PHOTOS]))
        skipped = [] if validate == [BUNDLED_PHOTOS] else held_out.files
        scenes = Scenes(map(Path, photos), place.sampling_place, skipped, progress)
        ensure_free(output, overwrite, inputs=scenes.files + held_out.files)
        facts = {"recipe": recipe, "batch": plan.batch, "crop": plan.crop, "seed": seed}
        facts |= {role: models[role].fingerprint if role in models else None for role in ("from", "teacher")}
        names = hashlib.sha1(b"\0".join(os.fsencode(file.name) for file in scenes.files)).hexdigest()
        settings = facts | {"steps": budget.max_steps, "minutes": minutes, "arch": arch, "photos": names}

        network.to(place.place, memory_format=torch.channels_last)  # type: ignore[call-overload]
        optimizers = plan.optimizers(network, place)
        state = RunState(output, settings | {"cameras": repr(chosen)}, network, optimizers, budget)
        state.restore()
        first, validator = budget.steps, Validator(held_out, plan, place)
        taught = Teacher(models["teacher"], place) if teacher else lambda batch: batch

        def batch_at(step: int) -> Batch:
            random = BatchRandom((seed, step, rank), plan.batch, place.sampling_place)
            return taught(plan.photograph(scenes.sample(plan.crop, random), chosen, random))

        def rate_at(step: int) -> float:
            return rate * plan.rate(step, budget.used)

        losses: list[torch.Tensor] = []
        validations: list[Validation] = []

        def score() -> Budget:
            """Returns the budget as it stood then."""
            if rank == 0:
                validations.append(validator(network, budget.steps))
                validated(validations[-1])
            return replace(budget)

        scored = score()
        total = budget.max_steps or budget.max_seconds or 1
        progress("Training", round(budget.used * total), total)
        run = train(
            network, place, optimizers, batch_at, plan.loss, rate_at, budget, plan.max_norm, compiled=True
        )
        for loss in run:
            losses.append(loss)
            budget.spend()
            if rank == 0:
                state.save_if_due()
            due = budget.used > scored.used + 1 / VALIDATIONS
            if budget.used == 1 or (due and budget.seconds > scored.seconds + VALIDATION_SECONDS):
                scored = score()
            progress("Training", round(budget.used * total), total)
        if rank == 0:
            for model in models.values():
                facts |= model.licence
            facts["steps"] = budget.steps
            save_checkpoint(network_to_checkpoint(network, "base", plan.domain, facts), output)
            state.path.unlink(missing_ok=True)
    return Pretraining(output, first, [float(loss) for loss in losses], validations)
