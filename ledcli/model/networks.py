"""Checkpoints to networks and back."""

from typing import Any

import torch

from ledcli.errors import ModelError
from ledcli.model.checkpoint import NOT_A_MODEL, Checkpoint, DomainName, Kind
from ledcli.model.nafnet import NAFNet
from ledcli.model.repnr import Network
from ledcli.model.restormer import Restormer
from ledcli.model.unet import UNet
from ledcli.model.xtrans import XTransUNet

NETWORKS: dict[str, type[Network]] = {n.architecture: n for n in (UNet, XTransUNet, NAFNet, Restormer)}


def checkpoint_to_network(checkpoint: Checkpoint) -> Network:
    """A float32 network on the CPU, with as many CSAs as the checkpoint has."""
    weights = {name: torch.from_numpy(value) for name, value in checkpoint.weights.items()}
    try:
        network = NETWORKS[checkpoint.architecture](checkpoint.widths)
        network.load_weights(weights)
    except (KeyError, IndexError, TypeError, RuntimeError) as error:
        raise ModelError(checkpoint.path, NOT_A_MODEL) from error
    if not all(parameter.sum().isfinite() for parameter in network.parameters()):
        raise ModelError(checkpoint.path, "holds weights that are not finite. Train or copy it again.")
    return network


def network_to_checkpoint(
    network: Network, kind: Kind, domain: DomainName, facts: dict[str, Any]
) -> Checkpoint:
    weights = {name: value.cpu().numpy().copy() for name, value in network.state_dict().items()}
    return Checkpoint(kind, network.architecture, network.widths, domain, weights, facts)
