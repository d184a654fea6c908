"""Muon (Jordan et al. 2024) for convolution kernels. torch's own takes only two-dimensional ones."""

from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM = 0.95
NEWTON_SCHULZ = 3.4445, -4.775, 2.0315


class Muon(torch.optim.Optimizer):
    """Steps each kernel, as a matrix, along its orthogonalised Nesterov momentum."""

    def __init__(self, kernels: Iterable[Tensor], lr: float, decay: float, dtype: torch.dtype) -> None:
        super().__init__([{"params": list(kernels)}], {"lr": lr, "decay": decay})
        self.dtype = dtype

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for kernel in group["params"]:
                momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
                momentum.lerp_(kernel.grad, 1 - MOMENTUM)
                direction = kernel.grad.lerp(momentum, MOMENTUM).reshape(len(kernel), -1).to(self.dtype)
                update = _orthogonalize(direction).reshape(kernel.shape)
                kernel.mul_(1 - group["lr"] * group["decay"]).sub_(update, alpha=group["lr"])


def suits_muon(parameter: Tensor) -> bool:
    """Kernels between wide layers; not the first, the last or depthwise ones."""
    return parameter.ndim == 4 and min(parameter.shape[:2]) > 4


def _orthogonalize(matrix: Tensor) -> Tensor:
    a, b, c = NEWTON_SCHULZ
    x = matrix / (matrix.norm() + 1e-9)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
