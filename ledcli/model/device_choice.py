"""Choosing a device. A GPU is trusted only once it has denoised a tile as the CPU does."""

import os
import re
import warnings
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch

from ledcli.errors import LedError, LedWarning, first_line
from ledcli.model.checkpoint import base_model_path, load_checkpoint
from ledcli.model.device import CPU, Device
from ledcli.model.domain import Stabilized
from ledcli.model.inference import Runner
from ledcli.model.networks import checkpoint_to_network

TILE = 48
MOST_DIFFERENCE = 0.1  # deviations of the noise, rms; bfloat16 makes about a fifth of that


@dataclass(frozen=True)
class Choice:
    device: Device
    why: str  # that precision
    refusal: str | None = None  # why a GPU that torch sees, or that was asked for, cannot be used


def choose_device(name: str = "auto") -> Device:
    """`auto`, `cpu`, `mps`, `cuda` or `cuda:N`. Warns if `auto` has to pass a GPU over."""
    if (choice := weigh_devices(name)).refusal:
        if name != "auto":
            raise LedError(f"{choice.refusal}. Use --device auto; `led doctor` says more.")
        warnings.warn(f"{choice.refusal}, so the CPU is used. `led doctor` says more.", LedWarning, 1)
    return choice.device


def weigh_devices(name: str) -> Choice:
    """In bfloat16 where that is fast. Never in float16, which overflows on a bright light."""
    gpu = _best_gpu() if name == "auto" else None if name == "cpu" else name
    forced = os.environ.get("LED_PRECISION") == "float32"
    why, refusal = "LED_PRECISION asks for it" if forced else "", None
    if gpu and name != "auto" and not _exists(gpu):
        refusal = f"The device '{name}' is not available here"
    elif gpu:
        # Else CUDA rounds the factors of a float32 product to 10 bits, too few for X-Trans's rotation.
        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
        for dtype in (torch.bfloat16, torch.float32)[forced:]:
            if not (fault := fault_of(device := Device(torch.device(gpu), dtype))):
                half = "works on this GPU" if dtype == torch.bfloat16 else "is slow or faulty on this GPU"
                return Choice(device, why or f"bfloat16 {half}")
        refusal = f"The GPU ({gpu}) {fault}"
    if forced or not _cpu_has_bfloat16():
        return Choice(CPU, why or "this CPU has no fast bfloat16", refusal)
    return Choice(Device(CPU.place, torch.bfloat16), "this CPU has it natively", refusal)


@cache
def fault_of(device: Device) -> str | None:
    """What goes wrong when `device` denoises a small tile, if anything."""
    light = np.geomspace(10, 4000, TILE, dtype=np.float32) * np.ones((4, TILE, 1), np.float32)
    deviation, checkpoint = np.sqrt(2 * light + 9), load_checkpoint(base_model_path(fast=True))
    planes = light + deviation * np.random.default_rng(0).standard_normal(light.shape, np.float32)

    def denoised(on: Device) -> np.ndarray:
        return Runner(checkpoint_to_network(checkpoint), on)(planes, Stabilized(2, 3))

    expected = denoised(CPU)
    try:
        with warnings.catch_warnings(action="ignore"):  # torch says at length that it lacks the kernels
            if device.dtype == torch.bfloat16 and _emulates_bfloat16(device):
                return "only emulates bfloat16"
            difference = float(np.sqrt(np.mean(np.square((denoised(device) - expected) / deviation))))
    except Exception as error:  # drivers and backends raise all kinds
        return f"failed on a test tile ({first_line(error)})"
    return None if difference < MOST_DIFFERENCE else "gave another result than the CPU on a test tile"


def _best_gpu() -> str | None:
    with warnings.catch_warnings(action="ignore"):  # of an old driver, which `led doctor` explains
        return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else None


def _exists(name: str) -> bool:
    is_cuda = re.fullmatch(r"cuda(:\d+)?", name) and int(name[5:] or 0) < torch.cuda.device_count()
    return bool(is_cuda) or (name == "mps" and torch.backends.mps.is_available())


def _emulates_bfloat16(device: Device) -> bool:
    return device.place.type == "cuda" and torch.cuda.get_device_capability(device.place)[0] < 8


def _cpu_has_bfloat16() -> bool:
    """Emulated bfloat16 is up to eight times slower than float32."""
    capabilities = torch.cpu.get_capabilities()
    limit = (os.environ.get("ONEDNN_MAX_CPU_ISA") or os.environ.get("DNNL_MAX_CPU_ISA") or "ALL").upper()
    allowed = any(word in limit for word in ("ALL", "DEFAULT", "BF16", "FP16", "AMX", "AVX10"))
    present = capabilities.get("avx512_bf16") or capabilities.get("amx_bf16")
    return bool(present) and allowed and torch.backends.mkldnn.is_available()
