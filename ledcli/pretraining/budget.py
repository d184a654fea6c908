"""How long a pre-training run may last, and how much of that it has used."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from ledcli.pretraining.processes import from_each_process


@dataclass
class Budget:
    """So many steps or so many seconds, whichever ends first."""

    max_steps: int | None
    max_seconds: float | None
    steps: int = 0
    seconds: float = 0.0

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
