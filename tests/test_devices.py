"""GPUs that fail, with stand-ins for them, and many cores."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from rig import read_levels

import ledcli
from ledcli.model import device_choice, inference
from ledcli.model.checkpoint import base_model_path, load_checkpoint
from ledcli.model.device import CPU
from ledcli.model.domain import Stabilized
from ledcli.model.networks import checkpoint_to_network
from ledcli.pretraining.processes import process_group
from ledcli.training import loop
from ledcli.training.losses import Batch, l1
from ledcli.training.scenes import BUNDLED_PHOTOS


def small_network():
    return checkpoint_to_network(load_checkpoint(base_model_path(fast=True)))


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


@pytest.fixture
def gpu(monkeypatch):
    """Plugs in a card that gives `fault` of what the CPU computes, and of the precision asked for."""

    def plug(fault, capability=8):
        def runner(network, device):
            own = inference.Runner(network, replace(device, place=CPU.place))
            return own if device.is_cpu else lambda *inputs: fault(own(*inputs), device.dtype)

        monkeypatch.setattr(device_choice, "Runner", runner)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (capability, 0))
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "Stand-in")

    device_choice.fault_of.cache_clear()
    yield plug
    device_choice.fault_of.cache_clear()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (
            raising(RuntimeError("CUDA error: no kernel image is available\nCompile with...")),
            "no kernel image",
        ),
        (lambda planes, _: planes * np.nan, "another result"),
        (lambda planes, _: planes * 1.02, "another result"),
    ],
)
def test_a_faulty_gpu_is_passed_over_in_one_line(led, refused, photo, gpu, fault, cause):
    expected = read_levels(ledcli.denoise(photo, "cpu", fast=True))
    gpu(fault)
    (line,) = led("denoise", photo, "--fast").stderr.splitlines()
    assert cause in line
    assert "the CPU is used" in line
    np.testing.assert_array_equal(read_levels("photo-led.dng"), expected)
    assert cause in refused("denoise", photo, "--overwrite", "--device", "cuda")
    assert cause in json.loads(led("doctor", "--json").stdout)["why"]


@pytest.mark.parametrize(
    ("fault", "capability", "precision"),
    [
        (lambda planes, _: planes, 8, "bfloat16"),
        (lambda planes, _: planes, 7, "float32"),
        (lambda planes, dtype: planes * (dtype == torch.float32), 8, "float32"),
    ],
)
def test_a_sound_gpu_is_used_in_the_precision_that_works(led, gpu, fault, capability, precision):
    gpu(fault, capability)
    output = led("doctor").output
    assert "cuda (Stand-in)" in output
    assert f"Precision  {precision}" in output


@pytest.mark.parametrize(("asked", "dtype"), [("float32", torch.float32), ("", torch.bfloat16)])
def test_what_is_float32_is_never_tf32(gpu, monkeypatch, asked, dtype):
    gpu(lambda planes, _: planes)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", True)
    monkeypatch.setenv("LED_PRECISION", asked)
    assert device_choice.choose_device().dtype == dtype
    assert not torch.backends.cudnn.allow_tf32


def test_the_doctor_says_what_to_install_for_a_card_that_torch_does_not_see(led, monkeypatch):
    monkeypatch.setattr(device_choice, "_best_gpu", lambda: None)
    monkeypatch.setattr("ledcli.doctor.sys.platform", "linux")
    monkeypatch.setattr("ledcli.doctor.shutil.which", lambda program: program)
    monkeypatch.setattr(torch.version, "cuda", None)
    assert "--index-url https://download.pytorch.org/whl/cu" in led("doctor").output
    led("config", "set", "device", "cuda:9")
    output = led("doctor", status=1).output
    assert all(
        words in output for words in ("'cuda:9' is not available", "--index-url", "config unset device")
    )


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB"), "Close other programs"),
        (RuntimeError("DefaultCPUAllocator: can't allocate memory"), "Close other programs"),
        (RuntimeError("CUDA error: an illegal memory access was encountered\nmore"), "The GPU failed"),
    ],
)
def test_lack_of_memory_is_told_from_other_failures(refused, photo, small_shoot, monkeypatch, error, words):
    monkeypatch.setattr(Stabilized, "encode", raising(error))
    assert words in refused("denoise", photo, "--fast")
    assert words in refused("calibrate", small_shoot, "--camera", "c", "--fast")
    assert words in refused(
        "pretrain", BUNDLED_PHOTOS, "-o", "m.safetensors", "--arch", "unet-fast", "--crop", 32
    )


def test_several_processes_never_take_an_apple_gpu(monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setattr(device_choice, "_best_gpu", lambda: "mps")
    for name in "init_process_group", "destroy_process_group", "get_rank":
        monkeypatch.setattr(torch.distributed, name, lambda *_: 0)
    with process_group("auto") as (_, device):
        assert device.is_cpu
    with pytest.raises(ledcli.LedError, match="Apple GPU"), process_group("mps"):
        pass


def trained(steps, spoiled=(), workers=1):
    """The head's weights after so many steps of plain descent."""

    def batch_at(step):
        noisy = torch.rand(4, 4, 16, 16, generator=torch.Generator().manual_seed(step)) * 99
        return Batch(
            noisy * (np.inf if step in spoiled else 1), noisy / 2, Stabilized(torch.ones(4, 1, 1, 1), 2)
        )

    network = small_network()
    optimizers = [torch.optim.SGD(network.head.parameters(), 0.01, momentum=0.9)]
    list(loop.train(network, CPU, optimizers, batch_at, l1, lambda _: 1, range(steps), workers=workers))
    return network.head.weight


def test_a_step_that_is_not_finite_is_left_out_aloud_and_many_end_the_run():
    with pytest.warns(ledcli.LedWarning, match="left out"):
        assert torch.equal(trained(3, spoiled=[2]), trained(2))
    with pytest.warns(ledcli.LedWarning), pytest.raises(ledcli.LedError, match="diverged"):
        trained(99, spoiled=range(99))


def test_workers_that_share_a_batch_take_the_step_of_one():
    assert (trained(3) - trained(0)).abs().max() > 1e-3
    torch.testing.assert_close(trained(3, workers=2), trained(3))


@pytest.mark.parametrize("cores", [3, 4, 8, 16])
def test_many_cores_add_little_work_and_change_nothing(cores, monkeypatch):
    planes, work = np.random.default_rng(0).gamma(9, 5, (4, 1504, 2256)).astype("f4"), []
    convolve = torch.nn.functional.conv2d

    def counted(x, weight, *arguments, **options):
        result = convolve(x, weight, *arguments, **options)
        work.append(result[0, 0].numel() * weight.numel())
        return result

    def run(count):
        work.clear()
        monkeypatch.setattr(inference, "cores", lambda: count)
        with torch.random.fork_rng():
            torch.manual_seed(0)
            network = type(small_network())((2, 4, 8, 16, 32)).initialize(1)
        return inference.Runner(network, CPU)(planes, Stabilized(4, 6)), sum(work)

    monkeypatch.setattr(torch.nn.functional, "conv2d", counted)
    shared, more = run(cores)
    monkeypatch.setattr(inference, "MAX_BAND", 9999)
    whole, least = run(1)
    assert more < 1.15 * least
    np.testing.assert_allclose(shared, whole, atol=0.02)


@pytest.mark.parametrize("cores", [2, 16])
def test_giving_up_ends_every_thread(cores, monkeypatch):
    monkeypatch.setattr(inference, "cores", lambda: cores)
    runner, planes = inference.Runner(small_network(), CPU), np.ones((4, 700, 500), "f4")
    with pytest.raises(KeyboardInterrupt):
        runner(planes, Stabilized(4, 6), raising(KeyboardInterrupt()))
    assert runner(planes[:, :32, :32], Stabilized(4, 6)).shape == (4, 32, 32)
