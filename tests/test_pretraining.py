import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from rig import ROOT, Camera, noisy, psnr, read_levels, scene, write_dng

import ledcli
from ledcli.model.checkpoint import load_checkpoint
from ledcli.pretraining import resume

PHOTOS = ROOT / "ledcli" / "photos"
TINY = {"arch": "unet-fast", "steps": 6, "batch": 2, "crop": 32, "device": "cpu"}


def words(**options):
    return [word for name, value in (TINY | options).items() for word in (f"--{name}", str(value))]


def weights(path):
    return np.concatenate([value.ravel() for value in load_checkpoint(Path(path)).weights.values()])


def test_a_short_run_learns_to_denoise():
    ledcli.pretrain([PHOTOS], "m.safetensors", **TINY | {"steps": 320, "batch": 4})
    truth = scene(0, (128, 128)) * 300
    frame = ledcli.read_raw(write_dng("a.dng", 512 + noisy(truth)))
    assert (
        psnr(ledcli.Denoiser(model="m.safetensors")(frame).mosaic * frame.span, truth)
        > psnr(noisy(truth), truth) + 1.5
    )


def test_a_seed_repeats_a_run_even_across_a_kill(monkeypatch):
    def kill(stage, done, total):
        if (stage, done) == ("Training", 4):
            raise KeyboardInterrupt

    monkeypatch.setattr(resume, "SAVE_SECONDS", 0)
    ledcli.pretrain([PHOTOS], "whole.safetensors", **TINY)
    ledcli.pretrain([PHOTOS], "other.safetensors", **TINY, seed=1)
    with pytest.raises(KeyboardInterrupt):
        ledcli.pretrain([PHOTOS], "killed.safetensors", **TINY, progress=kill)
    with pytest.raises(ledcli.FileError, match="a run with other seed"):
        ledcli.pretrain([PHOTOS], "killed.safetensors", **TINY, seed=1)
    assert ledcli.pretrain([PHOTOS], "killed.safetensors", **TINY).first_step == 4
    np.testing.assert_array_equal(weights("killed.safetensors"), weights("whole.safetensors"))
    assert not np.array_equal(weights("other.safetensors"), weights("whole.safetensors"))
    assert not list(Path().glob("*.resume"))


def test_two_processes_train_one_model_on_both_their_batches(led):
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node",
        "2",
        "--rdzv-backend",
        "c10d",
    ]
    torchrun += ["--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1", "-m", "ledcli"]
    run = subprocess.run(
        [*torchrun, "pretrain", PHOTOS, "-o", "two.safetensors", *words()], capture_output=True, text=True
    )
    assert (run.returncode, run.stdout.count("Model:")) == (0, 1), run.stderr
    led("pretrain", PHOTOS, "-o", "one.safetensors", *words())
    assert 1e-5 < np.abs(weights("two.safetensors") - weights("one.safetensors")).max() < 1e-2


def test_the_papers_recipe_trains_each_cameras_own_csa_on_raw_files(led):
    Camera(shape=(48, 96)).reference("raws/clean.dng", scene(0, (48, 96)))
    led("pretrain", "raws", "-o", "m.safetensors", *words(recipe="paper", steps=1, cameras=3))
    checkpoint = load_checkpoint(Path("m.safetensors"))
    assert checkpoint.domain == "linear"
    assert sorted((checkpoint.weights["encoder.0.0.csa_scale"] != 1).any(1)) == [False, False, True]


def test_one_calibrated_camera_replaces_the_virtual_ones(led):
    line = {"slope": 0.5, "intercept": 1, "scatter": 0.1}
    Path("n.json").write_text(json.dumps({"model": "poisson-gaussian", "gain": [1, 8], "read": line}))
    led("pretrain", PHOTOS, "-o", "m.safetensors", *words(noise="n.json", steps=2))
    assert load_checkpoint(Path("m.safetensors")).weights["encoder.0.0.csa_scale"].shape == (1, 4)


@pytest.mark.parametrize("arch", ["nafnet", "restormer"])
def test_other_architectures_go_from_pretraining_to_a_clean_file(led, photo, arch):
    led("pretrain", PHOTOS, "-o", "m.safetensors", *words(arch=arch, steps=2))
    Camera(shape=(128, 192)).pairs(Path("pairs"), [(20, 400)])
    led("calibrate", "--camera", "c", "--base", "m.safetensors", "--steps", 2, "--recipe", "paper")
    assert arch in led("cameras").output
    assert "(profile c)" in led("denoise", photo).output
    assert read_levels("photo-led.dng").mean() == pytest.approx(read_levels(photo).mean(), rel=0.05)


def test_a_file_that_is_no_photo_is_named(refused):
    Path("a.jpg").write_text("no photo")
    assert "a.jpg: is not a photo" in refused("pretrain", "a.jpg", "-o", "m.safetensors", *words())
