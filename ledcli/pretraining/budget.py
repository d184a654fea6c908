"""How long a pre-training run may last, and how much of that it has used."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass

from ledcli.errors import LedError
from ledcli.pretraining.processes import from_each_process


@dataclass
class Budget:
    """So many steps or so many seconds, whichever ends first."""

    max_steps: int | None
    max_seconds: float | None
    steps: int = 0
    seconds: float = 0.0

    def __post_init__(self) -> None:
        if self.max_seconds is not None and not 0 < self.max_seconds < math.inf:
            raise LedError(f"A run of {self.max_seconds / 60} minutes is not possible. Give a time above 0.")

    @property
    def total(self) -> float:
        """What progress is counted in: steps if they are limited, else seconds."""
        return self.max_steps or self.max_seconds or 0

    @property
    def used(self) -> float:
        """From 0 to 1."""
        limits = (self.steps, self.max_steps), (self.seconds, self.max_seconds)
        return min(1.0, max(spent / limit for spent, limit in limits if limit))

    def __iter__(self) -> Iterator[int]:
        """The number of each step that is left. Call `spend` after taking it."""
        self._began = time.monotonic() - self.seconds
        while self.used < 1:
            yield self.steps

    def spend(self) -> None:
        self.steps, self.seconds = self.steps + 1, time.monotonic() - self._began
        if self.max_seconds:  # every process must take the same steps at the same rates
            self.seconds = from_each_process(self.seconds)[0]
