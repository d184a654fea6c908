"""How a dump lays its samples into bytes."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Packing:
    """MIPI CSI-2 gives each sample of a group a byte for its high bits, then all one for their low bits."""

    bits: int
    group: int = 1

    def row_bytes(self, width: int) -> int:
        return -(-width // self.group) * self.group * self.bits // 8

    def unpack(self, rows: np.ndarray, width: int) -> np.ndarray:
        """From (H, `row_bytes`) bytes."""
        if self.group == 1:
            return np.ascontiguousarray(rows).view(f"<u{self.bits // 8}")
        groups, low = rows.reshape(len(rows), -1, self.group + 1), self.bits - 8
        samples = groups[..., :-1].astype(np.uint16) << low
        samples |= (groups[..., -1:] >> self._shifts) & (2**low - 1)
        return samples.reshape(len(rows), -1)[:, :width]

    def pack(self, samples: np.ndarray) -> np.ndarray:
        if self.group == 1:
            return samples.astype(f"<u{self.bits // 8}", order="C").view(np.uint8)
        whole = np.pad(samples, ((0, 0), (0, -samples.shape[1] % self.group)))
        groups, low = whole.reshape(len(samples), -1, self.group), self.bits - 8
        rest = ((groups & (2**low - 1)) << self._shifts).sum(2, np.uint8, keepdims=True)
        return np.dstack([(groups >> low).astype(np.uint8), rest]).reshape(len(samples), -1)

    @property
    def _shifts(self) -> np.ndarray:
        return np.arange(0, 8, self.bits - 8, dtype=np.uint8)


PACKINGS = {"u8": Packing(8), "u16": Packing(16), "mipi10": Packing(10, 4), "mipi12": Packing(12, 2)}
