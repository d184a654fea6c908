"""Writing the network as ONNX, and a profile's dark patterns beside it."""

import io
import logging
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from ledcli.errors import FileError, ModelError
from ledcli.exporting.deployed import Deployed, choose
from ledcli.files import PathLike, ensure_free
from ledcli.model.checkpoint import load_checkpoint
from ledcli.model.inference import GRID
from ledcli.profiles.profile import dark_patterns
from ledcli.raw.frame import Box
from ledcli.sensor.dark import DarkPattern
from ledcli.version import __version__

OPSET = 18
CONTRACT = {
    "planes": "float32 (1, 4, H, W): R, G1, G2 and B of a mosaic that starts RGGB, in counts above black, "
    "with negative values kept. H and W are any multiples of 16",
    "gain": "float32 scalar: counts per electron, as `led noise` reports it",
    "sigma": "float32 scalar: the noise's deviation at black in counts, as `led noise` reports it",
    "clean": "the output: float32 (1, 4, H, W), in counts above black",
}


@dataclass(frozen=True)
class Export:
    path: Path
    model: str
    dark: Path | None  # the file of dark patterns, if the profile has any


def export(
    output: PathLike,
    *,
    camera: str | None = None,
    model: PathLike | None = None,
    fast: bool = False,
    overwrite: bool = False,
) -> Export:
    """Write what `load_network` gives as one self-contained graph."""
    if (path := Path(output)).suffix.lower() != ".onnx":
        raise FileError(path, "is not the name of an ONNX file. End it in .onnx.")
    chosen, beside = choose(camera, model, fast), path.with_suffix(".dark.npz")
    patterns = dark_patterns(load_checkpoint(chosen.profile.path)) if chosen.profile else []
    deployed, claim = Deployed(chosen.network), ensure_free(path, overwrite, [chosen.network])
    dark_claim = ensure_free(beside, overwrite) if patterns else None
    if (layout := deployed.network.layout).repeat > 1:
        raise ModelError(
            chosen.network, f"is for {layout.kind}, and only Bayer networks export. Use load_network."
        )
    facts = {"model": chosen.label, "dark": beside.name if patterns else "none"} | deployed.licence
    graph = _graph(deployed, CONTRACT | facts)
    if dark_claim:
        dark_claim.write(_dark_file(patterns))
    claim.write(graph)
    return Export(path, chosen.label, beside if patterns else None)


def _graph(deployed: Deployed, metadata: dict[str, str]) -> bytes:
    example = torch.zeros(1, 4, 4 * GRID, 6 * GRID), torch.tensor(1.0), torch.tensor(2.0)
    sides = {2: GRID * torch.export.Dim("rows"), 3: GRID * torch.export.Dim("columns")}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists the libraries that it could also serve
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            deployed,
            example,
            input_names=["planes", "gain", "sigma"],
            output_names=["clean"],
            dynamic_shapes=(sides, None, None),
            opset_version=OPSET,
            verbose=False,
        )
    assert program
    graph = program.model
    for part in graph.graph, *graph.graph:
        part.metadata_props.clear()  # tracebacks, with the paths of this installation
    graph.producer_name, graph.producer_version = "led", __version__
    graph.doc_string = "RAW denoiser. " + " ".join(f"{name}: {text}." for name, text in CONTRACT.items())
    graph.metadata_props.update(metadata)
    return bytes(program.model_proto.SerializeToString())


def _dark_file(patterns: list[DarkPattern]) -> bytes:
    arrays: dict[str, np.ndarray] = {
        "iso": np.array([pattern.iso or 0 for pattern in patterns]),
        "setting": np.array([np.nan if p.setting is None else p.setting for p in patterns]),
        "gain": np.array([p.noise.gain * p.unit * p.noise.knows_gain for p in patterns], np.float32),
        "sigma": np.array([pattern.noise.sigma * pattern.unit for pattern in patterns], np.float32),
    }
    for number, pattern in enumerate(patterns):
        planes = np.zeros((len(pattern.offset), *pattern.shape), np.float32)
        pattern.subtract(planes, Box(0, 0, *pattern.shape))
        arrays[f"dark_{number}"] = planes * np.float32(-pattern.unit)
    np.savez(file := io.BytesIO(), allow_pickle=False, **arrays)
    return file.getvalue()
