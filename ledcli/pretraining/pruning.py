"""Narrowing a trained UNet.

Each layer keeps the channels from which the next one's result is best predicted. That one is then fitted,
by least squares, to give from those what it gave from all of them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ledcli.model.repnr import RepNR
from ledcli.model.unet import SLOPE, UNet

Layer = RepNR | nn.ConvTranspose2d | nn.Conv2d

RIDGE = 1e-4  # of the inputs' mean variance
MOST_ROWS = 1024  # pixels of one batch that enter a fit


@dataclass(frozen=True)
class _Flow:
    """One point of the network, for each batch: in the wide network, and in the narrow one."""

    wide: list[Tensor]
    narrow: list[Tensor]

    def apply(self, function: Callable[[Tensor], Tensor]) -> _Flow:
        wide = list(map(function, self.wide))
        return _Flow(wide, wide if self.narrow is self.wide else list(map(function, self.narrow)))

    def beside(self, other: _Flow) -> _Flow:
        wide, narrow = (
            [torch.cat(both, 1) for both in zip(*sides)]
            for sides in ((self.wide, other.wide), (self.narrow, other.narrow))
        )
        return _Flow(wide, narrow)


@torch.no_grad()
def pruned(wide: UNet, widths: tuple[int, ...], inputs: Sequence[Tensor]) -> UNet:
    """A plain network of these `widths` that does to such `inputs` nearly what `wide`, a plain one, does."""
    narrow, batches = type(wide)(widths), list(inputs)
    shapes = {name: value.shape for name, value in narrow.state_dict().items()}
    narrow.load_state_dict({n: v for n, v in wide.state_dict().items() if v.shape == shapes[n]}, strict=False)
    finest = next(level for level, (old, new) in enumerate(zip(wide.widths, widths)) if old != new)
    old, new = _layers(wide), _layers(narrow)
    steps = zip(old, new, old[1:])

    def through(flow: _Flow, layers: int) -> _Flow:
        for step in islice(steps, layers):
            flow = _narrowed(flow, *step)
        return flow

    flow, skips = _Flow(batches, batches), []
    for depth in range(len(widths)):
        flow = through(flow.apply(lambda x: F.max_pool2d(x, 2)) if depth else flow, 2)
        skips += [flow] * (finest - 1 <= depth < len(widths) - 1)  # finer levels keep their weights
    for skip in reversed(skips):
        flow = through(through(flow, 1).beside(skip), 2)
    if not finest:
        _fit(narrow.head, flow.narrow, list(map(wide.head, flow.wide)))
    return narrow


def _layers(network: UNet) -> list[Layer]:
    """In the order in which they work."""
    parts = nn.ModuleList([network.encoder, *chain(*zip(network.up, network.decoder)), network.head])
    return [module for module in parts.modules() if isinstance(module, Layer)]


def _narrowed(flow: _Flow, old: Layer, new: Layer, after: Layer) -> _Flow:
    """Give `new` its weights, and pass `flow` through both layers. The layer `after` takes the result."""
    activate = (lambda x: F.leaky_relu(x, SLOPE)) if isinstance(old, RepNR) else (lambda x: x)
    results = [old(x) for x in flow.wide]
    wide = list(map(activate, results))
    kept = _telling_channels(wide, after, new.weight.shape[isinstance(new, nn.ConvTranspose2d)])
    if flow.narrow is flow.wide and len(kept) == wide[0].shape[1]:
        return _Flow(wide, wide)
    _fit(new, flow.narrow, [result[:, kept] for result in results])
    return _Flow(wide, [activate(new(x)) for x in flow.narrow])


def _telling_channels(values: list[Tensor], after: Layer, count: int) -> Tensor:
    """Greedily, each time the one that explains most of what is still unexplained."""
    if count == (channels := values[0].shape[1]):
        return torch.arange(count)
    covariance = torch.cat([_some(_rows(x)) for x in values]).T.double().cov()
    weight = after.weight if isinstance(after, nn.ConvTranspose2d) else after.weight.transpose(0, 1)
    weight = weight[:channels].flatten(1).double()
    effect = weight @ weight.T
    chosen: list[int] = []
    for _ in range(count):
        merit = (effect @ covariance * covariance).sum(0) / (covariance.diag() + 1e-9)
        merit[chosen] = -1
        chosen.append(best := int(merit.argmax()))
        covariance = covariance - covariance[:, best].outer(covariance[best]) / (
            covariance[best, best] + 1e-9
        )
    return torch.tensor(sorted(chosen))


def _fit(layer: Layer, inputs: list[Tensor], targets: list[Tensor]) -> None:
    is_up, gram, moments = isinstance(layer, nn.ConvTranspose2d), torch.zeros(()), torch.zeros(())
    for x, y in zip(inputs, targets):
        seen = _some(_rows(F.unfold(x, 3, padding=1) if isinstance(layer, RepNR) else x))
        seen = F.pad(seen, (0, 1), value=1)
        gram = gram + (seen.T @ seen).double()
        moments = moments + (seen.T @ _some(_rows(F.pixel_unshuffle(y, 2) if is_up else y))).double()
    solution = torch.linalg.solve(gram + RIDGE * gram.diag().mean() * torch.eye(len(gram)), moments)
    layer.weight.copy_((solution[:-1] if is_up else solution[:-1].T).reshape(layer.weight.shape))
    assert layer.bias is not None
    layer.bias.copy_(solution[-1].view(len(layer.bias), -1).mean(1))


def _rows(x: Tensor) -> Tensor:
    return x.movedim(1, -1).flatten(0, -2)


def _some(rows: Tensor) -> Tensor:
    return rows[:: len(rows) // MOST_ROWS | 1]
