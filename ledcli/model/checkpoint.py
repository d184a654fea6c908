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

from ledcli.errors import FileError, ModelError, reading
from ledcli.files import Claim, digest, shipped
from ledcli.raw.layout import RGGB, Layout
from ledcli.raw.xtrans import X_TRANS

FORMAT, FORMAT_VERSION = "led", 2
NETWORK_PREFIX = "network."
NOT_A_MODEL = (
    "is not a led model, or is damaged. Make one with `led calibrate`, `led pretrain` or `led import`."
)
DAMAGED = "is damaged. Copy it again, or remove it and make a new one."
LINEAGE_TENSOR = NETWORK_PREFIX + "head.weight"  # neither tuning nor folding changes it

Kind = Literal["base", "profile"]
DomainName = Literal["stabilized", "linear"]

ARCHITECTURES: dict[str, tuple[str, tuple[int, ...]]] = {
    "unet": ("unet", (32, 64, 128, 256, 512)),
    "unet-fast": ("unet", (32, 32, 64, 96, 128)),
    "unet-xtrans": ("unet-xtrans", (32, 64, 128, 256, 512)),
    "unet-xtrans-fast": ("unet-xtrans", (32, 32, 64, 96, 128)),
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
    version: int = FORMAT_VERSION  # of the file
    lineage: str = ""  # shared by a base model and the profiles that were tuned from it

    @property
    def network_name(self) -> str:
        design = self.architecture, self.widths
        return next((name for name, known in ARCHITECTURES.items() if known == design), self.architecture)

    @property
    def layout(self) -> Layout:
        return X_TRANS if is_x_trans(self.architecture) else RGGB

    @property
    def fingerprint(self) -> str:
        """Identifies the weights."""
        state = hashlib.sha1()
        for name in sorted(self.weights):
            state.update(self.weights[name].tobytes())
        return state.hexdigest()[:16]

    @property
    def licence(self) -> dict[str, str]:
        """The facts that pass to every model that is made from this one."""
        return {name: self.facts[name] for name in ("imported_from", "licence") if name in self.facts}


def base_model_path(fast: bool = False, x_trans: bool = False) -> Path:
    return shipped("unet" + "-xtrans" * x_trans + "-fast" * fast + ".safetensors")


def shipped_models() -> list[Path]:
    return [base_model_path(fast, x_trans) for fast in (False, True) for x_trans in (False, True)]


def is_fast(network_name: str) -> bool:
    return network_name.endswith("-fast")


def is_x_trans(network_name: str) -> bool:
    return network_name.startswith("unet-xtrans")


def require_layout(model: Layout, photo: Layout, path: Path, option: str) -> None:
    """Refuse the photo at `path` unless the model, which `option` chose, is for its kind of sensor."""
    if model.kind != photo.kind:
        problem = (
            f"has the {photo.kind} pattern, and the chosen model is for {model.kind}. Leave out {option}."
        )
        raise FileError(path, problem)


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
    tensors = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}
    target.write(save(tensors, metadata | {"checksum": _checksum(metadata, tensors)}))


def load_checkpoint(path: Path, header_only: bool = False) -> Checkpoint:
    """Read a model file; with `header_only`, none of its tensors, and unchecked. Raises FileError."""
    with reading(path):
        path.open("rb").close()  # safetensors words these failures less well
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if metadata["format"] != FORMAT:
                raise ValueError(metadata["format"])
            if (version := int(metadata["format_version"])) > FORMAT_VERSION:
                raise ModelError(path, "was written by a newer release of led. Upgrade led to use it.")
            tensors = {name: file.get_tensor(name) for name in ([] if header_only else file.keys())}
            lineage = digest(file.get_tensor(LINEAGE_TENSOR).astype("<f4").tobytes())
        if tensors and not _is_whole(metadata, tensors, version):
            raise ModelError(path, DAMAGED)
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
            version,
            lineage,
        )
    except (SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        theirs = "is not a led model. If it is a checkpoint of the paper's authors, `led import` converts it."
        raise ModelError(path, theirs if path.suffix.lower() == ".pth" else NOT_A_MODEL) from error


def _checksum(metadata: dict[str, str], tensors: dict[str, np.ndarray]) -> str:
    names = sorted(tensors)
    described = [{key: value for key, value in metadata.items() if key != "checksum"}]
    described += [{name: f"{tensors[name].dtype} {tensors[name].shape}"} for name in names]
    contents = (tensors[name].reshape(-1).view(np.uint8).data for name in names)
    return digest(json.dumps(described, sort_keys=True).encode(), *contents)


def _is_whole(metadata: dict[str, str], tensors: dict[str, np.ndarray], version: int) -> bool:
    """Version 1 has no checksum, but no profile's kernel is huge, or ends in a run of zeros."""
    if version > 1:
        return metadata.get("checksum") == _checksum(metadata, tensors)
    kernels = [t for t in tensors.values() if t.ndim == 4 and metadata["kind"] == "profile"]
    return all(kernel.ravel()[-8:].any() and np.abs(kernel).max() < 1e3 for kernel in kernels)
