"""Narrowing a trained network's coarse levels."""

import numpy as np
import torch

from ledcli.model.checkpoint import base_model_path, load_checkpoint
from ledcli.model.networks import checkpoint_to_network
from ledcli.pretraining.distilling import distil
from ledcli.pretraining.lessons import Teacher
from ledcli.training.scenes import BUNDLED_PHOTOS, Scenes

WIDTHS = 32, 32, 64, 32, 32


def test_coarse_levels_learn_what_the_wide_ones_did_and_fine_ones_stay():
    wide = [load_checkpoint(base_model_path(True, x_trans)) for x_trans in (False, True)]
    (begun,) = distil(wide[:1], BUNDLED_PHOTOS, WIDTHS, samples=8, steps=1, crop=64)
    bayer, x_trans = distil(wide, BUNDLED_PHOTOS, WIDTHS, samples=8, steps=60, crop=64)
    for before, after in zip(wide, (bayer, x_trans)):
        changed = [
            name for name, value in after.weights.items() if not np.array_equal(value, before.weights[name])
        ]
        parts = {".".join(name.split(".")[:2]) for name in changed}
        assert parts == {"encoder.3", "encoder.4", "up.0", "decoder.0", "up.1"}
        assert all(np.array_equal(after.weights[name], bayer.weights[name]) for name in changed)

    teacher = Teacher(checkpoint_to_network(wide[0]), Scenes([BUNDLED_PHOTOS]), 2, 64)
    inputs = torch.cat([teacher.network_input(teacher.photograph(number)) for number in range(8)])
    with torch.no_grad():
        first, last = (
            (checkpoint_to_network(model)(inputs) - teacher.network(inputs)).square().mean((1, 2, 3))
            for model in (begun, bayer)
        )
    assert (last / first).mean() < 0.85
