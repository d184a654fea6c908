"""Running as one of several processes under torchrun."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
import torch.distributed as distributed

from ledcli.errors import LedError
from ledcli.model.device import Device
from ledcli.model.device_choice import choose_device


@contextmanager
def process_group(device_name: str) -> Iterator[tuple[int, Device]]:
    """This process's rank and device. torchrun describes the group in the environment."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield 0, choose_device(device_name)
        return
    if device_name == "mps":
        raise LedError("Several processes cannot share an Apple GPU. Run one, or use --device cpu.")
    # Every process must do alike, so none falls back on the CPU by itself.
    on_cuda = device_name.startswith("cuda") or (device_name == "auto" and torch.cuda.is_available())
    others = "cpu" if device_name == "auto" else device_name
    device = choose_device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if on_cuda else others)
    if on_cuda:
        torch.cuda.set_device(device.place)
    distributed.init_process_group("nccl" if on_cuda else "gloo")
    try:
        yield distributed.get_rank(), device
    finally:
        distributed.destroy_process_group()


def from_each_process[Value](value: Value) -> list[Value]:
    """What every process passed, in the order of their ranks."""
    if not (distributed.is_available() and distributed.is_initialized()):
        return [value]
    values = [value] * distributed.get_world_size()
    distributed.all_gather_object(values, value)
    return values
