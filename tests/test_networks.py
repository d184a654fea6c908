import copy

import numpy as np
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from rig import noisy, psnr, scene, write_dng

import ledcli
from ledcli.model import inference
from ledcli.model.checkpoint import ARCHITECTURES, base_model_path, load_checkpoint
from ledcli.model.device import Device
from ledcli.model.device_choice import choose_device
from ledcli.model.domain import Linear, Stabilized, predict
from ledcli.model.networks import NETWORKS, checkpoint_to_network
from ledcli.model.repnr import RepNR
from ledcli.model.winograd import RowWinograd

FLOAT32 = Device(torch.device("cpu"), torch.float32)
WIDTHS = {"unet": (8, 16, 32, 32, 32), "nafnet": (8, 8, 16, 16, 16), "restormer": (8, 16, 16, 32)}


def shaken(network, names=("csa", "omnr", "shares", "bias")):
    for name, parameter in network.named_parameters():
        if any(part in name for part in names):
            parameter.data += 0.05 * torch.randn_like(parameter)
    return network


def small(architecture):
    torch.manual_seed(0)
    return shaken(NETWORKS[architecture](WIDTHS[architecture]).initialize(cameras=3))


@pytest.mark.parametrize("size", [1, 3])
def test_a_block_is_an_alignment_then_a_convolution_beside_a_second_one(size):
    torch.manual_seed(0)
    block, x = RepNR(5, 7, size), torch.randn(2, 5, 6, 9)
    torch.nn.init.normal_(block.weight)
    block.reset_csa(3)
    block.add_omnr()
    shaken(block).mix = torch.tensor([[0], [1], [0]])
    padded = torch.nn.functional.pad(x, [size // 2] * 4)
    aligned = padded * block.csa_scale[1, :, None, None] + block.csa_shift[1, :, None, None]
    expected = torch.conv2d(aligned, block.weight, block.bias) + torch.conv2d(
        padded, block.omnr_weight, block.omnr_bias
    )
    torch.testing.assert_close(block(x), expected)


@pytest.mark.parametrize("architecture", WIDTHS)
def test_folded_equals_unfolded_borders_included(architecture):
    network, x = small(architecture), torch.randn(1, 4, 32, 48)
    averaged = network(x)
    network.begin_csa_stage()
    network.begin_omnr_stage()
    torch.testing.assert_close(network(x), averaged)  # CSA^T starts as the average, and OMNR as nothing
    tuned = shaken(network, ("csa", "omnr"))(x)
    assert not torch.allclose(tuned, averaged)
    torch.testing.assert_close(network.fold()(x), tuned)
    assert not any("csa" in name or "omnr" in name for name in network.state_dict())


def test_the_shipped_unet_is_the_papers_with_narrower_coarse_levels():
    network = checkpoint_to_network(load_checkpoint(base_model_path()))
    assert [len(block.csa_scale) for block in network.blocks()] == [5] * 18
    assert network.widths == (32, 64, 128, 160, 256)
    papers = type(network)(ARCHITECTURES["unet"][1])
    assert sum(parameter.numel() for parameter in papers.parameters()) == 7_760_484


def test_winograd_is_a_convolution():
    weight, bias, x = torch.randn(6, 5, 3, 3), torch.randn(6), torch.randn(1, 5, 14, 7)
    expected = torch.conv2d(x, weight, bias, padding=(0, 1))
    torch.testing.assert_close(RowWinograd(weight, bias)(x), expected, atol=1e-4, rtol=0)


@given(st.integers(1, 330), st.integers(1, 330), st.integers(1, 6), st.booleans())
@example(1, 1, 2, True)
@example(17, 900, 3, True)
@example(900, 33, 4, True)
@example(700, 700, 4, False)
def test_streamed_equals_whole_frame(height, width, cores, stabilized):
    network, domain = small("unet"), Stabilized(2.0, 3.0) if stabilized else Linear(0.01)
    planes = np.random.default_rng(0).gamma(2, 20, (4, height, width)).astype(np.float32)
    padded = np.pad(planes, ((0, 0), (0, -height % 16), (0, -width % 16)), "reflect")
    with torch.no_grad():
        whole = domain.decode(predict(network, domain, torch.from_numpy(padded)[None]))[0, :, :height, :width]
    shares = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(inference, "cores", lambda: cores)
        patch.setattr("ledcli.model.stream.CPU_STRIP", 8000 * cores)
        for least_streamed in 0, inference.LEAST_STREAMED:
            patch.setattr(inference, "LEAST_STREAMED", least_streamed)
            result = inference.Runner(network, FLOAT32)(planes, domain, shares.append)
            np.testing.assert_allclose(result, whole, atol=5e-3, rtol=1e-4)
    assert sum(shares) == pytest.approx(2)


@pytest.mark.parametrize("architecture", ["nafnet", "restormer"])
def test_tiles_of_attention_networks_join_without_seams(architecture, monkeypatch):
    monkeypatch.setattr(inference, "TILE", 96)
    network, domain = small(architecture), Linear(0.01)
    planes = np.random.default_rng(0).uniform(0, 100, (4, 208, 272)).astype(np.float32)
    with torch.no_grad():
        whole = domain.decode(predict(copy.deepcopy(network), domain, torch.from_numpy(planes)[None]))[0]
    assert np.abs(inference.Runner(network, FLOAT32)(planes, domain) - whole.numpy()).max() < 2


def test_denoising_gains_as_much_in_half_precision(monkeypatch):
    truth = scene(0, (256, 256)) * 300
    frame, scores = ledcli.read_raw(write_dng("a.dng", 512 + noisy(truth))), []
    for dtype in (torch.float32, torch.bfloat16):
        monkeypatch.setattr(
            "ledcli.model.device_choice.choose_device", lambda _, dtype=dtype: Device(FLOAT32.place, dtype)
        )
        scores.append(psnr(ledcli.Denoiser()(frame).mosaic * frame.span, truth))
    assert scores[0] > psnr(noisy(truth), truth) + 10
    assert scores[1] == pytest.approx(scores[0], abs=0.02)


@pytest.mark.parametrize(("name", "value"), [("ONEDNN_MAX_CPU_ISA", "AVX2"), ("LED_PRECISION", "float32")])
def test_half_precision_can_be_ruled_out(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert choose_device("cpu").dtype == torch.float32
