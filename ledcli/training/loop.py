"""The one training loop, for pre-training and calibration alike."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce

import torch
import torch.distributed as distributed
from torch import Tensor

from ledcli.errors import LedError, LedWarning
from ledcli.model.device import Device
from ledcli.model.domain import predict
from ledcli.model.repnr import Network
from ledcli.model.workers import network_pool
from ledcli.training.losses import Batch, Loss

MOST_FAILURES = 10  # steps in a row
DIVERGED = "Training diverged: its gradients are not finite. Try LED_PRECISION=float32, or --device cpu."


def train(
    network: Network,
    device: Device,
    optimizers: Sequence[torch.optim.Optimizer],
    batch_at: Callable[[int], Batch],
    loss: Loss,
    rate_at: Callable[[int], float],
    steps: Iterable[int],
    max_norm: float | None = None,
    compiled: bool = False,
    workers: int = 1,
) -> Iterator[Tensor]:
    """Take `steps`, yielding the loss after each. `rate_at` multiplies each group's first learning rate.

    Several `workers` each take an equal part of a batch, on one core. A step whose gradient is not finite
    is left out, with a warning; if that keeps on, this raises LedError.
    """
    groups = [group for optimizer in optimizers for group in optimizer.param_groups]
    parameters = [parameter for group in groups for parameter in group["params"]]
    spread = network_pool(workers).map if workers > 1 else lambda work, items: iter([*map(work, items)])
    forward, loss = (device.compiled(network), device.compiled(loss)) if compiled else (network, loss)

    def share_of(part: Batch) -> list[Tensor]:
        with device.training_precision():
            predicted = predict(network, part.domain, part.noisy, forward)
        value = loss(predicted, part) / workers
        gradients = map(_laid_out_like, parameters, torch.autograd.grad(value, parameters))
        return [value.detach(), *gradients]

    coming: dict[int, Batch] = {}
    failures = 0
    for step in steps:
        batch = coming.pop(step, None) or batch_at(step).to(device.place)
        network.select_camera(batch.camera)
        shares = spread(share_of, batch.split(workers))
        coming = {step + 1: batch_at(step + 1).to(device.place)}  # while the workers or the GPU are busy
        value, *gradients = (reduce(Tensor.add_, parts) for parts in zip(*shares))
        if distributed.is_available() and distributed.is_initialized():
            _average_across_processes(gradients)
        failures = 0 if (norm := torch.nn.utils.get_total_norm(gradients)).isfinite() else failures + 1
        if failures == MOST_FAILURES:
            raise LedError(DIVERGED)
        if failures:
            warnings.warn("A training step was left out, as its gradient was not finite.", LedWarning, 1)
        else:
            for parameter, gradient in zip(parameters, gradients):
                parameter.grad = gradient
            if max_norm:
                torch.nn.utils.clip_grads_with_norm_(parameters, max_norm, norm)
            set_rates(optimizers, rate_at(step))
            list(spread(lambda optimizer: optimizer.step(), optimizers))
        yield value


def set_rates(optimizers: Iterable[torch.optim.Optimizer], factor: float) -> None:
    """To this multiple of what each was at first."""
    for group in (group for optimizer in optimizers for group in optimizer.param_groups):
        group["lr"] = group.setdefault("initial_lr", group["lr"]) * factor


def _laid_out_like(parameter: Tensor, gradient: Tensor) -> Tensor:
    """A fused optimiser walks through both in the order of their memory."""
    return (
        gradient if gradient.stride() == parameter.stride() else torch.empty_like(parameter).copy_(gradient)
    )


def _average_across_processes(gradients: list[Tensor]) -> None:
    flat = torch.cat([gradient.flatten() for gradient in gradients])
    distributed.all_reduce(flat)
    flat /= distributed.get_world_size()
    for gradient, mean in zip(gradients, flat.split([gradient.numel() for gradient in gradients])):
        gradient.copy_(mean.view(gradient.shape))
