"""Running a folded UNet on a few rows at a time.

Each layer is a generator of row strips that keeps only the rows it still needs. The result is that
of one pass over the whole frame, nothing is computed twice, and the activations stay in the cache.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ledcli.model.repnr import RepNR
from ledcli.model.unet import SLOPE, UNet
from ledcli.model.winograd import GROUP, RowWinograd

WINOGRAD_CHANNELS = 32  # in narrower layers, mixing the rows costs more than it saves
CPU_STRIP, GPU_STRIP = 64_000, 800_000  # bytes of one channel
AHEAD = 2  # strips

Strips = Iterator[Tensor]  # each (1, channels, rows, width), top to bottom


class RowQueue:
    """Rows go in by the strip, and come out by the count. One thread may put while another takes rows
    that are there, but `rows` is then not to be relied on.
    """

    def __init__(self) -> None:
        self._strips: deque[Tensor] = deque()
        self.rows = 0

    def put(self, strip: Tensor) -> None:
        self._strips.append(strip)
        self.rows += strip.shape[2]

    def take(self, rows: int, overlap: int = 0) -> Tensor:
        """The next `rows`, of which the last `overlap` also stay in the queue."""
        self.rows -= rows - overlap
        parts = []
        while rows:
            strip = self._strips.popleft()
            if strip.shape[2] > rows:
                self._strips.appendleft(strip[:, :, rows:])
            parts.append(strip[:, :, :rows])
            rows -= parts[-1].shape[2]
        taken = parts[0] if len(parts) == 1 else torch.cat(parts, 2)
        if overlap:
            self._strips.appendleft(taken[:, :, -overlap:].clone())  # a view would hold on to all of it
        return taken

    def tap(self, strip: Tensor) -> Tensor:
        self.put(strip)
        return strip


class _Convolution:
    """A 3x3 convolution and its activation."""

    def __init__(self, block: RepNR) -> None:
        weight, bias = block.folded()
        self._plain = partial(F.conv2d, weight=weight, bias=bias, padding=(0, 1))
        self._grouped: Callable[[Tensor], Tensor] = self._plain
        if weight.is_cpu and weight.dtype == torch.float32 and weight.shape[1] >= WINOGRAD_CHANNELS:
            self._grouped = RowWinograd(weight, bias)

    def __call__(self, strips: Strips) -> Strips:
        waiting, begun = RowQueue(), False
        for _ in map(waiting.put, _padded(strips)):  # a named strip would stay alive until the next
            # The first rows go at once, which keeps the groups in step with those of the layer before.
            # Otherwise each layer would lag by a whole group, and the skips would pile up.
            group, convolve = (GROUP, self._grouped) if begun else (1, self._plain)
            if (ready := (waiting.rows - 2) // group * group) > 0:
                begun = True
                yield F.leaky_relu_(convolve(waiting.take(ready + 2, overlap=2)), SLOPE)
        if waiting.rows > 2:
            yield F.leaky_relu_(self._plain(waiting.take(waiting.rows)), SLOPE)


class StreamedUNet:
    def __init__(self, network: UNet) -> None:
        def convolutions(levels: nn.ModuleList) -> list[list[_Convolution]]:
            return [[_Convolution(b) for b in level.children() if isinstance(b, RepNR)] for level in levels]

        self._network = network
        self._encoder, self._decoder = convolutions(network.encoder), convolutions(network.decoder)

    def strip_rows(self, width: int) -> int:
        """The best height of a strip. Smaller ones waste time on each call, and larger ones on memory."""
        weight = self._network.head.weight
        rows = (CPU_STRIP if weight.is_cpu else GPU_STRIP) // (weight.element_size() * width)
        return max(8, rows // 8 * 8)

    @property
    def layers(self) -> int:
        return 2 * (len(self._encoder) + len(self._decoder))

    def __call__(self, strips: Strips, rows: int, threads: Sequence[Executor] = ()) -> Strips:
        """The output for `strips` of `rows`. It lags behind them, and is cut at other rows.

        Given `threads`, one for each of the `layers`, all layers work at once, as on an assembly line.
        """
        idle, skips = list(threads), []

        def through(level: list[_Convolution], strips: Strips) -> Strips:
            for convolution in level:
                strips = convolution(_ahead(strips, idle.pop()) if idle else strips)
            return strips

        for depth, level in enumerate(self._encoder):
            if depth:
                skips.append(RowQueue())
                strips = _pool(map(skips[-1].tap, strips))
            strips = through(level, strips)
        for up, level in zip(self._network.up, self._decoder):
            strips = through(level, _join(map(up, _thin(strips, rows // 2)), skips.pop()))
        return map(self._network.head, strips)


def _ahead(strips: Strips, thread: Executor) -> Strips:
    """The same strips, which `thread` works out before they are asked for."""
    step = torch.inference_mode()(lambda: next(strips, None))
    coming = deque(thread.submit(step) for _ in range(AHEAD))
    while (strip := coming.popleft().result()) is not None:
        coming.append(thread.submit(step))
        yield strip


def _padded(strips: Strips) -> Strips:
    """With a row of zeros above and below."""
    first = [next(strips)]
    zeros = torch.zeros_like(first[0][:, :, :1])
    yield zeros
    yield first.pop()
    yield from strips
    yield zeros


def _thin(strips: Strips, rows: int) -> Strips:
    """Without this, every upsampling would double the strips' height."""
    for strip in strips:
        yield from strip.split(rows, 2)


def _pool(strips: Strips) -> Strips:
    waiting = RowQueue()
    for _ in map(waiting.put, strips):
        if waiting.rows > 1:
            yield _halve(waiting.take(waiting.rows & ~1))


def _halve(rows: Tensor) -> Tensor:
    rows = torch.maximum(rows[:, :, ::2], rows[:, :, 1::2])  # max_pool2d also computes indices
    return torch.maximum(rows[..., ::2], rows[..., 1::2])


def _join(strips: Strips, skip: RowQueue) -> Strips:
    return map(lambda strip: torch.cat([strip, skip.take(strip.shape[2])], 1), strips)  # noqa: C417
