"""The model file: one self-describing safetensors format for base models and camera profiles.

docs/formats.md specifies it. Nothing here needs torch.
"""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, cast, get_args

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from ledcli.errors import ModelError, reading
from ledcli.files import Claim, shipped

FORMAT, FORMAT_VERSION = "led", 1
NETWORK_PREFIX = "network."
NOT_A_MODEL = (
    "is not a led model, or is damaged. Make one with `led calibrate`, `led pretrain` or `led import`."
)

Kind = Literal["base", "profile"]
DomainName = Literal["stabilized", "linear"]

ARCHITECTURES: dict[str, tuple[str, tuple[int, ...]]] = {
    "unet": ("unet", (32, 64, 128, 256, 512)),
    "unet-fast": ("unet", (32, 32, 64, 96, 128)),
    "nafnet": ("nafnet", (32, 64, 128, 256, 512)),
    "restormer": ("restormer", (32, 64, 128, 256)),
}


@dataclass(frozen=True, eq=False)
class Checkpoint:
    kind: Kind
    architecture: str
    widths: tuple[int, ...]
    domain: DomainName
    weights: dict[str, np.ndarray]
    facts: dict[str, Any] = field(default_factory=dict)  # where it came from; a profile's camera
    extras: dict[str, np.ndarray] = field(default_factory=dict)  # a profile's dark pattern
    path: Path = Path()

    @property
    def network_name(self) -> str:
        design = self.architecture, self.widths
        return next((name for name, known in ARCHITECTURES.items() if known == design), self.architecture)

    @property
    def fingerprint(self) -> str:
        """Identifies the weights."""
        digest = hashlib.sha1()
        for name in sorted(self.weights):
            digest.update(self.weights[name].tobytes())
        return digest.hexdigest()[:16]

    @property
    def licence(self) -> dict[str, str]:
        """The facts that pass to every model that is made from this one."""
        return {name: self.facts[name] for name in ("imported_from", "licence") if name in self.facts}


def base_model_path(fast: bool = False) -> Path:
    return shipped("unet-fast.safetensors" if fast else "unet.safetensors")


def save_checkpoint(checkpoint: Checkpoint, target: Claim) -> None:
    tensors = {NETWORK_PREFIX + name: value for name, value in checkpoint.weights.items()} | checkpoint.extras
    metadata = {
        "format": FORMAT,
        "format_version": str(FORMAT_VERSION),
        "kind": checkpoint.kind,
        "architecture": checkpoint.architecture,
        "widths": json.dumps(checkpoint.widths),
        "domain": checkpoint.domain,
        "facts": json.dumps(checkpoint.facts),
    }
    target.write(save({name: np.ascontiguousarray(t) for name, t in tensors.items()}, metadata))


def load_checkpoint(path: Path, header_only: bool = False) -> Checkpoint:
    """Read a model file; with `header_only`, none of its tensors. Raises FileError."""
    with reading(path):
        path.open("rb").close()  # safetensors words these failures less well
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if metadata["format"] != FORMAT:
                raise ValueError(metadata["format"])
            if int(metadata["format_version"]) > FORMAT_VERSION:
                raise ModelError(path, "was written by a newer release of led. Upgrade led to use it.")
            tensors = {name: file.get_tensor(name) for name in ([] if header_only else file.keys())}
        if metadata["kind"] not in get_args(Kind) or metadata["domain"] not in get_args(DomainName):
            raise ValueError(metadata)
        return Checkpoint(
            cast(Kind, metadata["kind"]),
            metadata["architecture"],
            tuple(json.loads(metadata["widths"])),
            cast(DomainName, metadata["domain"]),
            {n.removeprefix(NETWORK_PREFIX): t for n, t in tensors.items() if n.startswith(NETWORK_PREFIX)},
            dict(json.loads(metadata["facts"])),
            {n: t for n, t in tensors.items() if not n.startswith(NETWORK_PREFIX)},
            path,
        )
    except (SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        theirs = "is not a led model. If it is a checkpoint of the paper's authors, `led import` converts it."
        raise ModelError(path, theirs if path.suffix.lower() == ".pth" else NOT_A_MODEL) from error
