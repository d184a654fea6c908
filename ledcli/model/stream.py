"""Running a folded UNet on a few rows at a time.

Each layer is a generator of row strips that keeps only the rows it still needs. The result is that
of one pass over the whole frame, nothing is computed twice, and the activations stay in the cache.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor

from ledcli.model.repnr import RepNR
from ledcli.model.unet import SLOPE, UNet

Strips = Iterator[Tensor]  # each (1, channels, rows, width), top to bottom


class RowQueue:
    """Rows go in by the strip, and come out by the count."""

    def __init__(self) -> None:
        self._strips: deque[Tensor] = deque()

    def put(self, strip: Tensor) -> None:
        self._strips.append(strip)

    def take(self, rows: int) -> Tensor:
        taken = []
        while rows:
            strip = self._strips.popleft()
            if strip.shape[2] > rows:
                self._strips.appendleft(strip[:, :, rows:])
            taken.append(strip[:, :, :rows])
            rows -= taken[-1].shape[2]
        return taken[0] if len(taken) == 1 else torch.cat(taken, 2)

    def tap(self, strips: Strips) -> Strips:
        for strip in strips:
            self.put(strip)
            yield strip


def stream_unet(network: UNet, strips: Strips) -> Strips:
    """The output for `strips`. It lags behind them, and is cut at other rows."""
    skips: list[RowQueue] = []
    for depth, level in enumerate(network.encoder):
        if depth:
            skips.append(RowQueue())
            strips = _pool(skips[-1].tap(strips))
        strips = _level(cast(Iterable[RepNR], level), strips)
    for up, level in zip(network.up, network.decoder):
        strips = _level(cast(Iterable[RepNR], level), _join(map(up, strips), skips.pop()))
    return map(network.head, strips)


def _level(blocks: Iterable[RepNR], strips: Strips) -> Strips:
    for block in blocks:
        strips = _convolve(block, strips)
    return strips


def _convolve(block: RepNR, strips: Strips) -> Strips:
    def apply(rows: Tensor) -> Tensor:
        return F.leaky_relu_(F.conv2d(rows, block.weight, block.bias, padding=(0, 1)), SLOPE)

    kept = padding = None
    for strip in strips:
        if kept is None:
            kept = padding = torch.zeros_like(strip[:, :, :1])
        rows = torch.cat([kept, strip], 2)
        kept = rows[:, :, -2:]
        if rows.shape[2] > 2:
            yield apply(rows)
    if kept is not None and padding is not None:
        yield apply(torch.cat([kept, padding], 2))


def _pool(strips: Strips) -> Strips:
    waiting, count = RowQueue(), 0
    for strip in waiting.tap(strips):
        pairs, count = divmod(count + strip.shape[2], 2)
        if pairs:
            rows = waiting.take(2 * pairs)
            rows = torch.maximum(rows[:, :, ::2], rows[:, :, 1::2])  # max_pool2d also computes indices
            yield torch.maximum(rows[..., ::2], rows[..., 1::2])


def _join(strips: Strips, skip: RowQueue) -> Strips:
    for strip in strips:
        yield torch.cat([strip, skip.take(strip.shape[2])], 1)
