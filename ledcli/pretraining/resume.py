"""Saving a pre-training run as it goes, and picking it up again."""

import io
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from ledcli.errors import FileError
from ledcli.files import write_atomically
from ledcli.model.repnr import Network


@dataclass(frozen=True)
class RunState:
    """Batches depend only on the seed and the step, so weights and optimisers are all the state there is."""

    path: Path
    settings: dict[str, Any]  # a run resumes only with the same
    network: Network
    optimizers: list[torch.optim.Optimizer]

    def save(self, step: int) -> None:
        content = io.BytesIO()
        states = [self.network.state_dict(), *(optimizer.state_dict() for optimizer in self.optimizers)]
        torch.save({"settings": self.settings, "step": step, "states": states}, content)
        write_atomically(self.path, content.getvalue())

    def restore(self) -> int:
        """Load what was saved, if anything was, and return the step to go on from."""
        if not self.path.exists():
            return 0
        try:
            saved = torch.load(self.path, "cpu", weights_only=True)
            changed = [name for name, value in self.settings.items() if saved["settings"].get(name) != value]
        except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError, OSError) as error:
            raise FileError(self.path, "is damaged. Delete it to start afresh.") from error
        if changed:
            problem = (
                f"is from a run with other {', '.join(changed)}. Repeat that command, or delete this file."
            )
            raise FileError(self.path, problem)
        self.network.load_state_dict(saved["states"][0])
        for optimizer, state in zip(self.optimizers, saved["states"][1:]):
            optimizer.load_state_dict(state)
        return int(saved["step"])
