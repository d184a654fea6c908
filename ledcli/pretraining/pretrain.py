"""Pre-training a base model on simulated noise (Algorithm 1 of the paper)."""

import hashlib
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import torch
import torch.distributed as distributed

from ledcli.errors import LedError, one_of
from ledcli.files import PathLike, ensure_free
from ledcli.model.checkpoint import ARCHITECTURES, DomainName, save_checkpoint
from ledcli.model.device import Device, choose_device
from ledcli.model.networks import NETWORKS, network_to_checkpoint
from ledcli.model.repnr import Network
from ledcli.pretraining.cameras import load_camera, virtual_cameras
from ledcli.pretraining.recipes import RECIPES
from ledcli.pretraining.resume import RunState
from ledcli.pretraining.scenes import Scenes
from ledcli.training.loop import train
from ledcli.training.losses import Batch
from ledcli.training.randomness import BatchRandom
from ledcli.work import Progress, silent

FIRST_SAVE_SECONDS, SAVE_SECONDS = 5, 120  # the interval doubles from the one to the other
RESUME_SUFFIX = ".resume"


@dataclass(frozen=True)
class Pretraining:
    path: Path
    first_step: int  # above 0 if the run was resumed
    losses: list[float]  # of this process, from `first_step` on


def pretrain(
    photos: Iterable[PathLike],
    output: PathLike,
    *,
    arch: str = "unet",
    recipe: str = "default",
    steps: int | None = None,
    batch: int | None = None,
    crop: int | None = None,
    cameras: int = 5,
    noise: PathLike | None = None,
    seed: int = 0,
    device: str = "auto",
    overwrite: bool = False,
    progress: Progress = silent,
) -> Pretraining:
    """Train a network from scratch and write it to `output`.

    `steps`, `batch` (per process) and `crop` default to the recipe's. `noise` is the file of one
    calibrated camera, which replaces the virtual ones. Progress is saved to `output` + ".resume",
    and the same call picks it up. Under torchrun, every process makes this call.
    """
    output = Path(output)
    plan = RECIPES[one_of(recipe, RECIPES, "recipe")]
    plan = replace(plan, steps=steps or plan.steps, batch=batch or plan.batch, crop=crop or plan.crop)
    if plan.crop % 16 or min(plan.steps, plan.batch, plan.crop, cameras, seed + 1) < 1:
        raise LedError("Steps, batch and cameras must be 1 or more, and crop a multiple of 16.")
    if noise:
        chosen, plan = [load_camera(Path(noise))], replace(plan, faulty_share=0)
    else:
        chosen = virtual_cameras(plan.space, cameras)
    network = _new_network(one_of(arch, ARCHITECTURES, "architecture"), plan.domain, len(chosen), seed)
    ensure_free(output, overwrite)
    scenes = Scenes(map(Path, photos), progress)
    ensure_free(output, overwrite, inputs=scenes.files)
    facts = {"recipe": recipe, "steps": plan.steps, "batch": plan.batch, "crop": plan.crop, "seed": seed}
    names = b"\0".join(os.fsencode(file.name) for file in scenes.files)
    settings = facts | {"arch": arch, "cameras": repr(chosen), "photos": hashlib.sha1(names).hexdigest()}

    with _process_group(device) as (rank, place):
        network.to(place.place, memory_format=torch.channels_last)  # type: ignore[call-overload]
        optimizers = plan.optimizers(network, place)
        state = RunState(output.with_name(output.name + RESUME_SUFFIX), settings, network, optimizers)
        first = _agreed(state.restore())

        def batch_at(step: int) -> Batch:
            random = BatchRandom((seed, step, rank), plan.batch, place.sampling_place)
            return plan.photograph(scenes.sample(plan.crop, random), chosen, random)

        def rate_at(step: int) -> float:
            return plan.rate(step, plan.steps)

        losses: list[float] = []
        saved_at, interval = time.monotonic(), FIRST_SAVE_SECONDS
        progress("Training", first, plan.steps)
        for loss in train(
            network, place, optimizers, batch_at, plan.loss, rate_at, range(first, plan.steps), plan.max_norm
        ):
            losses.append(loss)
            if rank == 0 and time.monotonic() - saved_at >= interval:
                state.save(first + len(losses))
                saved_at, interval = time.monotonic(), min(2 * interval, SAVE_SECONDS)
            progress("Training", first + len(losses), plan.steps)
        if rank == 0:
            save_checkpoint(network_to_checkpoint(network, "base", plan.domain, facts), output)
            state.path.unlink(missing_ok=True)
    return Pretraining(output, first, losses)


def _new_network(arch: str, domain: DomainName, cameras: int, seed: int) -> Network:
    architecture, widths = ARCHITECTURES[arch]
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = NETWORKS[architecture](widths).initialize(cameras)
    if domain == "stabilized":  # the output is added to the input, so this starts from no change
        for parameter in network.head.parameters():
            torch.nn.init.zeros_(parameter)
    return network


@contextmanager
def _process_group(device_name: str) -> Iterator[tuple[int, Device]]:
    """This process's rank and device. torchrun describes the group in the environment."""
    device = choose_device(device_name)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield 0, device
        return
    if on_cuda := device.place.type == "cuda":
        device = choose_device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}")
        torch.cuda.set_device(device.place)
    distributed.init_process_group("nccl" if on_cuda else "gloo")
    try:
        yield distributed.get_rank(), device
    finally:
        distributed.destroy_process_group()


def _agreed(step: int) -> int:
    """Processes that start from different saves would silently train different networks."""
    if distributed.is_available() and distributed.is_initialized():
        steps = [step] * distributed.get_world_size()
        distributed.all_gather_object(steps, step)
        if len(set(steps)) > 1:
            raise LedError("The machines see different saved runs. Put -o in a folder that they share.")
    return step
