"""Pre-training a base model on simulated noise (Algorithm 1 of the paper)."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from ledcli.errors import FileError, LedError, computing, one_of
from ledcli.files import PathLike, ensure_free
from ledcli.model.checkpoint import save_checkpoint
from ledcli.model.networks import network_to_checkpoint
from ledcli.pretraining.budget import Budget
from ledcli.pretraining.cameras import virtual_cameras
from ledcli.pretraining.noise_file import load_camera
from ledcli.pretraining.origin import Origin
from ledcli.pretraining.processes import process_group
from ledcli.pretraining.recipes import RECIPES
from ledcli.pretraining.resume import RunState
from ledcli.pretraining.validation import Validation, Validator
from ledcli.training.loop import train
from ledcli.training.losses import Batch
from ledcli.training.randomness import BatchRandom
from ledcli.training.scenes import BUNDLED_PHOTOS, Scenes
from ledcli.work import Progress, counted, silent

PRUNING_PIXELS = 7_000_000  # of the planes; the coarsest level has one for every 256


@dataclass(frozen=True)
class Pretraining:
    path: Path
    first_step: int  # above 0 if the run was resumed
    losses: list[float]  # of this process, from `first_step` on
    validations: list[Validation]  # from `first_step` to the end


@computing("lower --batch or --crop")
def pretrain(
    photos: Iterable[PathLike],
    output: PathLike,
    *,
    arch: str | None = None,
    start: PathLike | None = None,
    teacher: PathLike | None = None,
    levels: int | None = None,
    widths: Sequence[int] | None = None,
    recipe: str = "default",
    steps: int | None = None,
    minutes: float | None = None,
    batch: int | None = None,
    crop: int | None = None,
    cameras: int = 5,
    noise: PathLike | None = None,
    validate: PathLike | None = None,
    seed: int = 0,
    device: str = "auto",
    overwrite: bool = False,
    progress: Progress = silent,
    validated: Callable[[Validation], None] = lambda validation: None,
) -> Pretraining:
    """Train a new network of `arch`, or go on from the model `start`, and write it to `output`.

    The run lasts `steps` or `minutes`, whichever ends first. Those, `batch` (per process) and `crop`
    default to the recipe's. A Bayer `start` with an X-Trans `arch` is adapted to that. With `levels`,
    only so many of a UNet's finest levels learn, and with `widths` it is first pruned to those.
    `teacher` is a model to distil from. `noise` is the file
    of one calibrated camera, which replaces the virtual ones. The folder `validate` is not trained on, and
    `validated` is called with each score on it. Progress is saved to `output` + ".resume", and the same
    call picks it up. Under torchrun, every process makes this call.
    """
    output, usual = Path(output), RECIPES[one_of(recipe, RECIPES, "recipe")]
    plan = replace(usual, batch=batch or usual.batch, crop=crop or usual.crop)
    budget = Budget(steps or (plan.steps if minutes is None else None), minutes and 60 * minutes)
    if min(steps or 1, plan.batch, cameras, seed + 1) < 1:
        raise LedError("Steps, batch and cameras must be 1 or more, and the seed 0 or more.")
    if plan.crop % 16 or plan.crop < 16:
        raise LedError(f"A crop of {plan.crop} is not possible. Give --crop a multiple of 16.")
    if validate and not Path(validate).is_dir():
        raise FileError(
            Path(validate), "is not a folder. Give --validate the folder of the photos to score on."
        )
    if noise:
        chosen, plan = [load_camera(Path(noise))], replace(plan, faulty_share=0)
    else:
        chosen = virtual_cameras(plan.space, cameras)
    origin = Origin.load(start, teacher, plan.domain, levels, widths)
    network, rate = origin.network(arch, len(chosen), seed), origin.rate(plan, usual)
    ensure_free(output, overwrite, inputs=origin.files)

    with process_group(device) as (rank, place), _quickest_kernels():
        held_out = Scenes([Path(validate or BUNDLED_PHOTOS)], layout=network.layout)
        skipped = held_out.files if validate else []
        scenes = Scenes(map(Path, photos), place.sampling_place, skipped, progress, network.layout)
        claim = ensure_free(output, overwrite, inputs=scenes.files + held_out.files)
        facts = {"recipe": recipe, "batch": plan.batch, "crop": plan.crop, "seed": seed} | origin.facts
        settings = facts | {"steps": budget.max_steps, "minutes": minutes, "arch": arch}
        settings |= {"cameras": repr(chosen), "photos": scenes.digest}

        def photographed(*key: int) -> Batch:
            random = BatchRandom((seed, *key), plan.batch, place.sampling_place)
            return plan.photograph(scenes.sample(plan.crop, random), network.layout, chosen, random)

        if widths:
            count = -(-PRUNING_PIXELS // (plan.batch * plan.crop**2))
            samples = (photographed(step, 0, 0) for step in range(min(count, budget.max_steps or count)))
            network = origin.narrowed(network, counted(samples, count, "Pruning", progress), len(chosen))
        network.to(place.place, memory_format=torch.channels_last)  # type: ignore[call-overload]
        optimizers = plan.optimizers(network, place)
        state = RunState(output, settings, network, optimizers, budget)
        state.restore()
        first, taught = budget.steps, origin.teaching(place)
        validator = Validator(held_out, plan, place, validated)

        def batch_at(step: int) -> Batch:
            return taught(photographed(step, rank))

        def rate_at(step: int) -> float:
            return rate * plan.rate(step, budget.used)

        def keep_track() -> None:
            if rank == 0:
                state.save_if_due()
                validator.score_if_due(network, budget)
            progress("Training", round(budget.used * budget.total), budget.total)

        losses = []
        keep_track()
        for loss in train(
            network, place, optimizers, batch_at, plan.loss, rate_at, budget, plan.max_norm, compiled=True
        ):
            losses.append(loss)
            budget.spend()
            keep_track()
        if rank == 0:
            facts["steps"] = budget.steps
            save_checkpoint(network_to_checkpoint(network, "base", plan.domain, facts), claim)
            state.path.unlink(missing_ok=True)
    return Pretraining(output, first, [float(loss) for loss in losses], validator.history)


def _quickest_kernels() -> AbstractContextManager[None]:
    cudnn = torch.backends.cudnn
    return cudnn.flags(enabled=True, benchmark=True, allow_tf32=cudnn.allow_tf32)
