"""Where a network runs, and in what precision."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec

import torch


@dataclass(frozen=True)
class Device:
    place: torch.device
    dtype: torch.dtype  # of activations; sums and weights under training stay float32

    @property
    def is_cpu(self) -> bool:
        return self.place.type == "cpu"

    @property
    def precision(self) -> str:
        return str(self.dtype).removeprefix("torch.")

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


CPU = Device(torch.device("cpu"), torch.float32)
