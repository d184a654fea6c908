"""Where a network runs, and in what precision."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec

import torch

from ledcli.errors import LedError


@dataclass(frozen=True)
class Device:
    place: torch.device
    dtype: torch.dtype  # of activations; sums and weights under training stay float32

    @property
    def is_cpu(self) -> bool:
        return self.place.type == "cpu"

    @property
    def sampling_place(self) -> torch.device:
        """Where to simulate noise. MPS cannot draw Poisson numbers."""
        return self.place if self.place.type == "cuda" else torch.device("cpu")

    def training_precision(self) -> torch.autocast:
        return torch.autocast(self.place.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16)

    def compiled(self, function: Callable[..., torch.Tensor]) -> Callable[..., torch.Tensor]:
        """Fused into fewer GPU kernels where that can be done. The first call is then slow."""
        recent_gpu = self.place.type == "cuda" and self.dtype == torch.bfloat16
        return torch.compile(function, dynamic=False) if recent_gpu and find_spec("triton") else function


def choose_device(name: str = "auto") -> Device:
    """`auto`, `cpu`, `mps`, `cuda` or `cuda:N`, in bfloat16 where that is fast.

    Never in float16, which overflows on a bright light. LED_PRECISION=float32 forces float32.
    """
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    if name == "cpu":
        half = torch.bfloat16 if _cpu_has_bfloat16() else torch.float32
    elif name == "mps" and torch.backends.mps.is_available():
        half = torch.bfloat16
    elif re.fullmatch(r"cuda(:\d+)?", name) and int(name[5:] or 0) < torch.cuda.device_count():
        half = torch.bfloat16 if torch.cuda.get_device_capability(name)[0] >= 8 else torch.float32
    else:
        raise LedError(f"The device '{name}' is not available here. Use --device auto or --device cpu.")
    return Device(torch.device(name), torch.float32 if os.environ.get("LED_PRECISION") == "float32" else half)


def _cpu_has_bfloat16() -> bool:
    """Emulated bfloat16 is up to eight times slower than float32."""
    capabilities = torch.cpu.get_capabilities()
    limit = (os.environ.get("ONEDNN_MAX_CPU_ISA") or os.environ.get("DNNL_MAX_CPU_ISA") or "ALL").upper()
    allowed = any(word in limit for word in ("ALL", "DEFAULT", "BF16", "FP16", "AMX", "AVX10"))
    present = capabilities.get("avx512_bf16") or capabilities.get("amx_bf16")
    return bool(present) and allowed and torch.backends.mkldnn.is_available()
