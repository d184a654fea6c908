"""The one training loop, for pre-training and calibration alike."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import torch
import torch.distributed as distributed
from torch import Tensor

from ledcli.model.device import Device
from ledcli.model.domain import predict
from ledcli.model.repnr import Network
from ledcli.training.losses import Batch, Loss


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
) -> Iterator[Tensor]:
    """Take `steps`, yielding the loss after each. `rate_at` multiplies each group's first learning rate.

    Nothing here waits for a GPU, so that the next batch is queued while it works on this one.
    """

    def loss_on(batch: Batch) -> Tensor:
        with device.training_precision():
            predicted = predict(network, batch.domain, batch.noisy)
        return loss(predicted, batch)

    evaluate = device.compiled(loss_on) if compiled else loss_on
    groups = [group for optimizer in optimizers for group in optimizer.param_groups]
    parameters = [parameter for group in groups for parameter in group["params"]]
    for step in steps:
        batch = batch_at(step).to(device.place)
        network.select_camera(batch.camera)
        value = evaluate(batch)
        network.zero_grad()
        value.backward()
        gradients = [parameter.grad.nan_to_num_(0, 0, 0) for parameter in parameters]
        if distributed.is_available() and distributed.is_initialized():
            _average_across_processes(gradients)
        if max_norm:
            torch.nn.utils.clip_grad_norm_(parameters, max_norm)
        for group in groups:
            group["lr"] = group.setdefault("initial_lr", group["lr"]) * rate_at(step)
        for optimizer in optimizers:
            optimizer.step()
        yield value.detach()


def _average_across_processes(gradients: list[Tensor]) -> None:
    flat = torch.cat([gradient.flatten() for gradient in gradients])
    distributed.all_reduce(flat)
    flat /= distributed.get_world_size()
    for gradient, mean in zip(gradients, flat.split([gradient.numel() for gradient in gradients])):
        gradient.copy_(mean.view(gradient.shape))
