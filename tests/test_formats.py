"""Model files: ours, those of earlier releases, and the paper's authors'."""

import json
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from gains import gain
from rig import Camera, noisy, read_levels, scene, write_dng
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import ledcli
from ledcli.files import Claim
from ledcli.model.checkpoint import load_checkpoint, save_checkpoint
from ledcli.model.networks import checkpoint_to_network
from ledcli.profiles.profile import as_checkpoint, dark_patterns, describe_profile

VERSION_1 = Path(__file__).parent / "data" / "profile-v1.safetensors"  # never regenerate this


@pytest.mark.parametrize("path", [VERSION_1, VERSION_1.with_stem("profile-v2")], ids=lambda path: path.stem)
def test_a_profile_of_each_version_opens_whole_and_keeps_its_gain(path):
    checkpoint = load_checkpoint(path)
    profile, patterns = describe_profile(checkpoint), dark_patterns(checkpoint)
    assert (profile.body.camera, profile.isos, profile.base) == ("Rig R-1", (400, 3200), None)
    assert [pattern.shape for pattern in patterns] == [(193, 256)] * 2
    assert all(len(pattern.hot_counts) > 50 and pattern.columns.shape == (4, 256) for pattern in patterns)
    save_checkpoint(as_checkpoint(profile, checkpoint, patterns), Claim(again := Path("again.safetensors")))
    np.testing.assert_equal(load_file(again), load_file(path))
    assert describe_profile(load_checkpoint(again)) == replace(profile, path=again)
    assert gain(path) > 2
    assert gain(path, Camera(black=1024, white=16383, counts_per_step=4)) > 0


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": "3"}, "newer release"),
        ({"format": "pt"}, "not a led model"),
        ({"widths": "[4, 4]"}, "not a led model"),
        ({"architecture": "abacus"}, "not a led model"),
        ({"facts": "{}"}, "not a led model"),
    ],
)
def test_a_file_that_is_no_model_gets_one_line(refused, photo, change, cause):
    save_file(load_file(VERSION_1), "m.bin", safe_open(VERSION_1, "numpy").metadata() | change)
    assert cause in refused(
        "denoise", photo, write_dng("b.dng", 512 + noisy(scene(0, (32, 32)))), "--model", "m.bin"
    )


def their_weights():
    """A small network under the authors' layer names."""
    torch.manual_seed(0)
    widths, layers = [4, 8, 8, 16, 16, 16], {"conv10_1": torch.nn.Conv2d(8, 4, 1)}
    for level in range(1, 10):
        inputs, width = (
            widths[level - 1 : level + 1] if level < 6 else (2 * widths[10 - level], widths[10 - level])
        )
        layers[f"conv{level}_1"] = torch.nn.Conv2d(inputs, width, 3)
        layers[f"conv{level}_2"] = torch.nn.Conv2d(width, width, 3)
        if level > 5:
            layers[f"upv{level}"] = torch.nn.ConvTranspose2d(widths[11 - level], width, 2)
    return dict(torch.nn.ModuleDict(layers).state_dict())


def their_forward(weights, x):
    def convolve(name, x):
        x = F.pad(x, [1] * 4)
        if f"{name}.main_weight" not in weights:
            return F.leaky_relu(F.conv2d(x, weights[f"{name}.weight"], weights[f"{name}.bias"]), 0.2)
        scale, shift = (
            sum(weights[f"{name}.align_{p}.{k}"] for k in range(5)) / 5 for p in ("weights", "biases")
        )
        return F.leaky_relu(
            F.conv2d(x * scale + shift, weights[f"{name}.main_weight"], weights[f"{name}.main_bias"]), 0.2
        )

    skips = []
    for level in range(1, 10):
        if level > 5:
            up = F.conv_transpose2d(x, weights[f"upv{level}.weight"], weights[f"upv{level}.bias"], stride=2)
            x = torch.cat([up, skips.pop()], 1)
        x = convolve(f"conv{level}_2", convolve(f"conv{level}_1", x))
        if level < 5:
            skips.append(x)
            x = F.max_pool2d(x, 2)
    return F.conv2d(x, weights["conv10_1.weight"], weights["conv10_1.bias"])


def with_repnr(weights):
    result = dict(weights)
    for name in [name[:-7] for name, value in weights.items() if value.shape[-2:] == (3, 3)]:
        weight, bias = result.pop(f"{name}.weight"), result.pop(f"{name}.bias")
        result |= {f"{name}.main_weight": weight, f"{name}.main_bias": bias}
        result |= {f"{name}.aux_weight": 0 * weight, f"{name}.aux_bias": 0 * bias}
        for k in range(6):
            result[f"{name}.align_weights.{k}"] = 1 + torch.randn(1, weight.shape[1], 1, 1) * (
                9 if k == 5 else 0.2
            )
            result[f"{name}.align_biases.{k}"] = 0.1 * torch.randn(1, weight.shape[1], 1, 1)
    return result


@pytest.mark.parametrize("deployed", [False, True])
def test_an_imported_checkpoint_computes_what_theirs_does(led, deployed):
    plain = their_weights()
    pretrained = with_repnr(plain)
    torch.save({"params": pretrained} | ({"params_deploy": plain} if deployed else {}), "theirs.pth")
    assert "licence (CC BY-NC" in led("import", "theirs.pth").output
    checkpoint, x, order = load_checkpoint(Path("theirs.safetensors")), torch.rand(1, 4, 32, 32), [0, 1, 3, 2]
    expected = their_forward(plain if deployed else pretrained, x[:, order])[:, order]
    torch.testing.assert_close(checkpoint_to_network(checkpoint)(x), expected, atol=1e-6, rtol=1e-5)
    assert checkpoint.domain == "linear"


@pytest.mark.parametrize("ratio", [[], ["--ratio", "100"]])
def test_an_imported_model_keeps_exposure_and_highlights(led, ratio):
    weights = {name: 0 * value for name, value in their_weights().items()}  # made into the identity
    for name, first in (("conv1_1", 0), ("conv1_2", 0), ("conv9_1", 8), ("conv9_2", 0)):
        weights[f"{name}.weight"][:4, first : first + 4, 1, 1] = torch.eye(4)
    weights["conv10_1.weight"][:, :4, 0, 0] = torch.eye(4)
    torch.save({"params_deploy": weights}, "theirs.pth")
    counts = np.rint(20 + 80 * scene(0, (400, 400)))
    counts[50:56, 50:56] = 9000
    write_dng("a.dng", 512 + counts)
    led("denoise", "a.dng", "--model", ledcli.import_model("theirs.pth"), *ratio)
    np.testing.assert_allclose(read_levels("a-led.dng") * 15871, counts, atol=1.0)


class Payload:
    def __reduce__(self):
        return os.mkdir, ("ran",)


@pytest.mark.parametrize("content", [{"params": Payload()}, {"params": {"other": torch.ones(1)}}, [1, 2]])
def test_other_checkpoints_are_refused_without_running_them(refused, content):
    torch.save(content, "x.pth")
    assert refused("import", "x.pth").startswith("error: x.pth: is ")
    assert list(Path().iterdir()) == [Path("x.pth")]


def test_a_profile_made_from_an_import_carries_its_licence(small_shoot):
    torch.save({"params": with_repnr(their_weights())}, "theirs.pth")
    result = ledcli.calibrate(
        small_shoot, camera="c", base=ledcli.import_model("theirs.pth"), steps=4, recipe="paper"
    )
    assert json.loads(safe_open(result.profile, "numpy").metadata()["facts"])["licence"] == "CC BY-NC 4.0"
