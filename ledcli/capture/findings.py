"""What a check has to say."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

Severity = Literal["error", "warning", "info"]


@dataclass(frozen=True)
class Finding:
    """Errors stop a calibration; warnings only make it less good. The file to reshoot comes first."""

    code: str
    severity: Severity
    files: tuple[Path, ...]
    problem: str  # what was measured
    remedy: str

    @property
    def message(self) -> str:
        return f"{self.problem} {self.remedy}"

    def as_json(self) -> dict[str, Any]:
        files = list(map(str, self.files))
        return {"code": self.code, "severity": self.severity, "files": files, "message": self.message}


def place_of(cells: np.ndarray) -> str:
    """Where the marked cells of a picture lie, such as "top left"."""
    y, x = (int(3 * index.mean() / side) for index, side in zip(cells.nonzero(), cells.shape))
    return f"{('top', 'middle', 'bottom')[y]} {('left', '', 'right')[x]}".strip()
