"""Saving a pre-training run as it goes, and picking it up again."""

import io
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from ledcli.errors import FileError, LedError
from ledcli.files import write_atomically
from ledcli.model.repnr import Network
from ledcli.pretraining.budget import Budget
from ledcli.pretraining.processes import from_each_process

FIRST_SAVE_SECONDS, SAVE_SECONDS = 5, 120  # the interval grows from the one to the other
SUFFIX = ".resume"


@dataclass
class RunState:
    """Batches depend only on the seed and the step, so this is all the state there is."""

    output: Path  # the model that the run will write
    settings: dict[str, Any]  # a run resumes only with the same
    network: Network
    optimizers: list[torch.optim.Optimizer]
    budget: Budget
    saved_at: float = 0.0  # seconds of the budget

    @property
    def path(self) -> Path:
        return self.output.with_name(self.output.name + SUFFIX)

    def save_if_due(self) -> None:
        interval = min(max(FIRST_SAVE_SECONDS, self.saved_at), SAVE_SECONDS)
        if self.budget.seconds - self.saved_at >= interval:
            content, self.saved_at = io.BytesIO(), self.budget.seconds
            states = [self.network.state_dict(), *(optimizer.state_dict() for optimizer in self.optimizers)]
            spent = {"step": self.budget.steps, "seconds": self.budget.seconds}
            torch.save({"settings": self.settings, "states": states} | spent, content)
            write_atomically(self.path, content.getvalue())

    def restore(self) -> None:
        """Load what was saved, if anything was."""
        if self.path.exists():
            self._load()
        # Processes that start from different saves would silently train different networks.
        if len(set(from_each_process(self.budget.steps))) > 1:
            raise LedError("The machines see different saved runs. Put -o in a folder that they share.")

    def _load(self) -> None:
        try:
            saved = torch.load(self.path, "cpu", weights_only=True)
            changed = [name for name, value in self.settings.items() if saved["settings"].get(name) != value]
        except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError, OSError) as error:
            raise FileError(self.path, "is damaged. Delete it to start afresh.") from error
        if changed:
            problem = f"is from a run with other {', '.join(changed)}."
            raise FileError(self.path, f"{problem} Repeat that command, or delete this file.")
        self.network.load_state_dict(saved["states"][0])
        for optimizer, state in zip(self.optimizers, saved["states"][1:]):
            optimizer.load_state_dict(state)
        self.budget.steps = int(saved["step"])
        self.budget.seconds = self.saved_at = float(saved.get("seconds", 0))
