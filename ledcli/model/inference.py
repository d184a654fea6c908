"""Denoising planes of any size in bounded memory."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, wait
from dataclasses import dataclass
from functools import partial
from itertools import pairwise, product

import numpy as np
import torch
from torch import Tensor

from ledcli.model.device import Device
from ledcli.model.domain import CONTEXT, Domain, channels_last, predict, present
from ledcli.model.repnr import Network
from ledcli.model.stream import RowQueue, StreamedUNet
from ledcli.model.unet import UNet
from ledcli.model.workers import network_pool, own_threads
from ledcli.work import Advance, cores

GRID = 16  # four halvings
HALO = 96  # how far the UNet sees
ENCODED_ROWS = FINISHED_ROWS = 64
MAX_BAND = 1536  # columns; wider strips fall out of the cache, or fill a small GPU
MOST_WORK = 1.15  # of a frame's bands with their halos, over that of the frame
BOTTOM_HALO_COST = 0.6  # a band ends before the decoder has got that far
LINE_CORES = 8  # how many an assembly line keeps busy: its slowest layer has a ninth of the work
LINE_SPEED = 0.85  # beside that of as many bands
LEAST_FOR_A_LINE = 1 << 18  # pixels of a band
LEAST_STREAMED = 1 << 16  # pixels; on a CPU, a smaller frame is quicker in one piece
TILE, TILE_HALO = 384, 32


@dataclass(frozen=True)
class Span:
    """A stretch of one axis to produce, inside the wider stretch that must be read for it."""

    start: int
    stop: int
    read_start: int
    read_stop: int


class Runner:
    """A network, folded and moved to its device. Threads may share one."""

    def __init__(self, network: Network, device: Device) -> None:
        self.device = device
        self._workers = cores() if device.is_cpu else 1
        if device.is_cpu:
            self._prepare(network)
        else:  # MPS must be used from one thread
            network_pool(1).submit(self._prepare, network).result()

    def _prepare(self, network: Network) -> None:
        self.network = network.fold().to(self.device.place, self.device.dtype)
        for parameter in network.parameters():
            if parameter.ndim == 4:
                parameter.data = channels_last(parameter.data)
        self.streamed = StreamedUNet(network) if isinstance(network, UNet) else None

    def __call__(
        self, planes: np.ndarray, domain: Domain, advance: Advance = lambda share: None
    ) -> np.ndarray:
        """Denoise planes of float32 counts. An exception from `advance` abandons the work."""
        job = _Job(self, planes, domain, advance)
        height, width = job.padded_size
        threads, streams = 0, self.streamed is not None
        if streams and self.device.is_cpu and height * width < LEAST_STREAMED:
            pieces, streams = [(Span(0, height, 0, height), Span(0, width, 0, width))], False
        elif self.streamed:
            pieces = bands(height, width, self._workers)
            is_large = height * width > LEAST_FOR_A_LINE * len(pieces)
            threads = self.streamed.layers * (is_large and len(pieces) % self._workers > 0)
        else:
            pieces = list(product(_tiles(height), _tiles(width)))
        with own_threads(threads * len(pieces)) as lines:
            work = [
                partial(job.stream, *piece, lines[number :: len(pieces)])
                if streams
                else partial(job.blend, *piece)
                for number, piece in enumerate(pieces)
            ]
            futures = list(map(network_pool(self._workers).submit, work))
            try:
                for future in futures:
                    future.result()
            except BaseException:
                job.abandoned = True
                wait([future for future in futures if not future.cancel()])
                raise
        return job.result[:, : planes.shape[1], : planes.shape[2]]


class _Job:
    """One frame, mirrored at the bottom and right up to a multiple of the grid."""

    def __init__(self, runner: Runner, planes: np.ndarray, domain: Domain, advance: Advance) -> None:
        self.network, self.streamed, self.device = runner.network, runner.streamed, runner.device
        self.planes, self.domain, self.advance = planes, domain, advance
        self.padded_size = [GRID * -(-(side + self.network.reach) // GRID) for side in planes.shape[1:]]
        self.result = np.zeros((len(planes), *self.padded_size), np.float32)
        self.abandoned = False
        self._lock = threading.Lock()

    @torch.inference_mode()
    def stream(self, rows: Span, columns: Span, line: Sequence[Executor] = ()) -> None:
        """Fill one band, exactly as a pass over the whole frame would."""
        assert self.streamed
        strip = self.streamed.strip_rows(columns.read_stop - columns.read_start)
        values, top = RowQueue(), rows.read_start
        inner = slice(columns.start - columns.read_start, columns.stop - columns.read_start)
        outputs = self.streamed(self._input_strips(rows, columns, strip, values), strip, line)
        for output in self._finished(outputs, top, columns.read_start) if self.network.reach else outputs:
            bottom = top + output.shape[2]
            clean = self.domain.combine(values.take(output.shape[2]), output.float(), self.network)
            first, last = max(top, rows.start), min(bottom, rows.stop)
            if first < last:
                counts = self.domain.decode(clean[0, :, first - top : last - top, inner])
                self.result[:, first:last, columns.start : columns.stop] = counts.cpu().numpy()
                self._report(counts)
            if bottom >= rows.stop or self.abandoned:
                return
            top = bottom

    @torch.inference_mode()
    def blend(self, rows: Span, columns: Span) -> None:
        """Add one tile, faded into its neighbours: attention sees the whole tile, so they differ."""
        window = self._read(rows.read_start, rows.read_stop, columns.read_start, columns.read_stop)
        counts = self.domain.decode(predict(self.network, self.domain, window))[0].cpu().numpy()
        counts *= _fade(rows)[:, None] * _fade(columns)
        with self._lock:
            self.result[:, rows.read_start : rows.read_stop, columns.read_start : columns.read_stop] += counts
        self._report(self.result[:, rows.start : rows.stop, columns.start : columns.stop])

    def _input_strips(self, rows: Span, columns: Span, strip: int, values: RowQueue) -> Iterator[Tensor]:
        height, width = self.padded_size
        step = strip * -(-ENCODED_ROWS // strip)
        context = CONTEXT + (GRID if self.network.reach else 0)
        left, right = max(0, columns.read_start - context), min(width, columns.read_stop + context)
        for first in range(rows.read_start, rows.read_stop, step):
            last = min(first + step, rows.read_stop)
            top, bottom = max(0, first - context), min(height, last + context)
            encoded = self.domain.encode(self._read(top, bottom, left, right))
            inner = (
                ...,
                slice(first - top, last - top),
                slice(columns.read_start - left, columns.read_stop - left),
            )
            values.put(encoded[inner])
            x = present(self.network, self.domain, encoded, (top, left))[inner].to(self.device.dtype)
            yield from channels_last(x).split(strip, 2)

    def _finished(self, outputs: Iterator[Tensor], top: int, left: int) -> Iterator[Tensor]:
        """Rows wait for those that the network's last step reads below them, and stay for those above."""
        waiting, reach, done = RowQueue(), self.network.reach, 0
        for _ in map(waiting.put, outputs):
            if (rows := waiting.rows) >= FINISHED_ROWS:
                yield self.network.finish(waiting.take(rows, 2 * reach).float(), (top, left))[
                    :, :, done:-reach
                ]
                top, done = top + rows - 2 * reach, reach
        yield self.network.finish(waiting.take(waiting.rows).float(), (top, left))[:, :, done:]

    def _read(self, top: int, bottom: int, left: int, right: int) -> Tensor:
        window = self.planes
        for axis, start, stop in ((1, top, bottom), (2, left, right)):
            side = self.planes.shape[axis]
            mirrored = self.network.layout.inside(np.arange(start, stop), side)
            window = window[(slice(None),) * axis + (slice(start, stop) if stop <= side else mirrored,)]
        return torch.from_numpy(np.array(window, order="C"))[None].to(self.device.place)

    def _report(self, finished: np.ndarray | Tensor) -> None:
        with self._lock:
            self.advance(finished.shape[1] * finished.shape[2] / self.result[0].size)


def _split(length: int, parts: int, halo: int) -> list[Span]:
    edges = sorted({GRID * round(length / GRID * part / parts) for part in range(parts + 1)})
    return [Span(a, b, max(0, a - halo), min(length, b + halo)) for a, b in pairwise(edges)]


def _tiles(length: int) -> list[Span]:
    return _split(length, -(-length // TILE), TILE_HALO)


def bands(height: int, width: int, workers: int) -> list[tuple[Span, Span]]:
    """A band for each worker, if that adds little work. Else a few, which each keep several busy."""

    def work(pieces: list[tuple[Span, Span]]) -> float:
        rows = [r.stop - r.read_start + BOTTOM_HALO_COST * (r.read_stop - r.stop) for r, _ in pieces]
        return sum(n * (c.read_stop - c.read_start) for n, (_, c) in zip(rows, pieces)) / (height * width)

    def duration(pieces: list[tuple[Span, Span]]) -> float:
        busy = workers if len(pieces) % workers == 0 else LINE_SPEED * min(workers, LINE_CORES * len(pieces))
        return work(pieces) / busy

    fewest = -(-width // MAX_BAND)
    splits = [
        list(product(_split(height, down, HALO), _split(width, across, HALO)))
        for across, down in product(range(fewest, fewest + 4), range(1, 5))
    ]
    return min((split for split in splits if split is splits[0] or work(split) < MOST_WORK), key=duration)


def _fade(span: Span) -> np.ndarray:
    """Weights that sum to one with those of the neighbouring spans."""
    centres = np.arange(span.read_start, span.read_stop, dtype=np.float32) + 0.5
    weights = np.ones_like(centres)
    if span.read_start < span.start:
        weights *= np.clip(0.5 + (centres - span.start) / TILE_HALO, 0, 1)
    if span.read_stop > span.stop:
        weights *= np.clip(0.5 + (span.stop - centres) / TILE_HALO, 0, 1)
    return weights
