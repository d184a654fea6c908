"""Running as one of several processes under torchrun."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import torch
import torch.distributed as distributed

from ledcli.model.device import Device, choose_device

Value = TypeVar("Value")


@contextmanager
def process_group(device_name: str) -> Iterator[tuple[int, Device]]:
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


def from_each_process(value: Value) -> list[Value]:
    """What every process passed, in the order of their ranks."""
    if not (distributed.is_available() and distributed.is_initialized()):
        return [value]
    values = [value] * distributed.get_world_size()
    distributed.all_gather_object(values, value)
    return values
