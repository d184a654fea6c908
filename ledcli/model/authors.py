"""Reading the checkpoints of the LED paper's authors."""

import pickle
import re
from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor

from ledcli.errors import FileError, reading
from ledcli.model.checkpoint import Checkpoint
from ledcli.model.networks import network_to_checkpoint
from ledcli.model.unet import UNet

LICENCE = "CC BY-NC 4.0"
THEIR_PLANES = [0, 1, 3, 2]  # R, G1, B, G2; the same swap leads there and back
NOT_THEIRS = (
    "is not one of the LED authors' UNet checkpoints. Import a pre-trained or deployed .pth of theirs."
)

Weights = dict[str, Tensor]


def read_authors_checkpoint(path: Path) -> Checkpoint:
    """A pre-trained checkpoint keeps its CSAs; a fine-tuned one is taken in its deployed form."""
    with reading(path), path.open("rb") as file:
        try:
            content = torch.load(file, "cpu", weights_only=True)
        except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, LookupError, ValueError) as error:
            problem = "is damaged, or holds more than plain tensors. Download the checkpoint again."
            raise FileError(path, problem) from error
    try:
        theirs = content.get("params_deploy") or content.get("params") or content
        network = _to_network({_bare(name): tensor.float() for name, tensor in theirs.items()})
    except (AttributeError, LookupError, TypeError, RuntimeError) as error:
        raise FileError(path, NOT_THEIRS) from error
    return network_to_checkpoint(network, "base", "linear", {"imported_from": path.name, "licence": LICENCE})


def _bare(name: str) -> str:
    """Without the prefixes of whatever modules wrapped the network in training."""
    return re.sub(r"^(\w+\.)*?(?=(conv|upv)\d)", "", name)


def _to_network(theirs: Weights) -> UNet:
    ours: Weights = {}
    for their_name, name in _layers():
        layer = {
            k.removeprefix(their_name + "."): v for k, v in theirs.items() if k.startswith(their_name + ".")
        }
        ours |= {f"{name}.{part}": tensor for part, tensor in _convert(layer).items()}
    for name, tensor in ours.items():
        if name.startswith("encoder.0.0.") and tensor.ndim > 1:
            ours[name] = tensor[:, THEIR_PLANES]
        elif name.startswith("head."):
            ours[name] = tensor[THEIR_PLANES]
    network = UNet(tuple(len(ours[f"encoder.{depth}.0.weight"]) for depth in range(5)))
    network.load_weights(ours)
    return network


def _layers() -> Iterator[tuple[str, str]]:
    for level in range(1, 10):
        place = f"encoder.{level - 1}" if level <= 5 else f"decoder.{level - 6}"
        yield from ((f"conv{level}_{n}", f"{place}.{n - 1}") for n in (1, 2))
    yield from ((f"upv{level}", f"up.{level - 6}") for level in range(6, 10))
    yield "conv10_1", "head"


def _convert(layer: Weights) -> Weights:
    if "main_weight" not in layer:
        return {"weight": layer["weight"], "bias": layer["bias"]}
    # The last slot is the target camera's and may be stale. With no deployed form, so is the OMNR branch.
    cameras = range(sum(name.startswith("align_weights.") for name in layer) - 1)
    return {
        "weight": layer["main_weight"],
        "bias": layer["main_bias"],
        "csa_scale": torch.stack([layer[f"align_weights.{k}"].flatten() for k in cameras]),
        "csa_shift": torch.stack([layer[f"align_biases.{k}"].flatten() for k in cameras]),
    }
