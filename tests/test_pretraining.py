import json
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from rig import ROOT, Camera, noisy, psnr, read_levels, scene, write_dng

import ledcli
from ledcli.files import Claim
from ledcli.model.checkpoint import ARCHITECTURES, base_model_path, load_checkpoint, save_checkpoint
from ledcli.model.networks import checkpoint_to_network, network_to_checkpoint
from ledcli.pretraining import budget, resume
from ledcli.training.scenes import BUNDLED_PHOTOS

PHOTOS = ROOT / "ledcli" / "photos"
SHIPPED = base_model_path(fast=True)
TINY = {"arch": "unet-fast", "steps": 6, "batch": 2, "crop": 32, "device": "cpu"}


def words(**options):
    return [word for name, value in (TINY | options).items() for word in (f"--{name}", str(value))]


def weights(path):
    return np.concatenate([value.ravel() for value in load_checkpoint(Path(path)).weights.values()])


def test_a_short_run_learns_to_denoise(monkeypatch):
    """Without Muon, the small tensors alone gain under a third of these bars."""
    monkeypatch.setitem(ARCHITECTURES, "unet-fast", ("unet", (32,) * 5))
    result = ledcli.pretrain([PHOTOS], "m.safetensors", **TINY | {"steps": 400, "batch": 4})
    first, *_, last = result.validations
    assert (first.gains["photos"], last.step) == (pytest.approx(0, abs=1e-3), 400)
    assert last.gains["photos"] > 3
    truth = scene(0, (128, 128)) * 300
    frame = ledcli.read_raw(write_dng("a.dng", 512 + noisy(truth)))
    clean = ledcli.Denoiser(model="m.safetensors")(frame).mosaic * frame.span
    assert psnr(clean, truth) > psnr(noisy(truth), truth) + 3


def test_a_run_goes_on_from_a_model_without_forgetting():
    result = ledcli.pretrain([PHOTOS], "m.safetensors", start=SHIPPED, **TINY | {"steps": 20})
    first, last = (validation.gains for validation in result.validations)
    assert list(first) == ["photos", "stars", "lamps", "texture"]
    assert all(5 < first[kind] < last[kind] + 0.2 for kind in first)
    assert not np.array_equal(weights("m.safetensors"), weights(SHIPPED))
    assert load_checkpoint(Path("m.safetensors")).facts["from"] == load_checkpoint(SHIPPED).fingerprint


def test_a_folded_model_gets_new_csas_and_passes_on_its_licence(led):
    folded = checkpoint_to_network(load_checkpoint(SHIPPED)).fold()
    save_checkpoint(
        network_to_checkpoint(folded, "base", "stabilized", {"licence": "X"}), Claim(Path("f.safetensors"))
    )
    led("pretrain", PHOTOS, "-o", "m.safetensors", "--from", "f.safetensors", *words(steps=1, cameras=2))
    result = load_checkpoint(Path("m.safetensors"))
    assert (result.weights["encoder.0.0.csa_scale"].shape, result.facts["licence"]) == ((2, 4), "X")


def test_a_teacher_pulls_the_target_towards_its_own_result():
    """The student is its teacher here, so half of its error is gone from the loss."""
    alone, taught = (
        ledcli.pretrain([PHOTOS], f"{n}.safetensors", start=SHIPPED, teacher=teacher, **TINY).losses
        for n, teacher in enumerate((None, SHIPPED))
    )
    assert np.mean(alone) - np.mean(taught) == pytest.approx(np.log(2), abs=0.2)


def test_a_time_budget_ends_the_run_and_holds_across_a_kill(monkeypatch):
    def kill(stage, done, total):
        if stage == "Training" and done >= 30:
            raise KeyboardInterrupt

    monkeypatch.setattr(budget, "time", SimpleNamespace(monotonic=count(0, 10).__next__))  # 10 s a step
    monkeypatch.setattr(resume, "SAVE_SECONDS", 0)
    options = TINY | {"steps": None, "minutes": 1}
    with pytest.raises(KeyboardInterrupt):
        ledcli.pretrain([PHOTOS], "m.safetensors", **options, progress=kill)
    result = ledcli.pretrain([PHOTOS], "m.safetensors", **options)
    assert (result.first_step, len(result.losses)) == (3, 3)


def test_validation_photos_are_not_trained_on(led, refused):
    shutil.copytree(PHOTOS, "all")
    Path("all/held").mkdir()
    Path("all/cat.jpg").rename("all/held/cat.jpg")
    assert (
        "Step 6: photos +"
        in led("pretrain", "all", "-o", "a.safetensors", *words(validate="all/held")).output
    )
    Path("all/held").rename("held")
    led("pretrain", "all", "-o", "b.safetensors", *words(validate="held"))
    np.testing.assert_array_equal(weights("a.safetensors"), weights("b.safetensors"))
    assert "leaves no photos" in refused("pretrain", "all", "-o", "c.safetensors", *words(validate="all"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"from": SHIPPED, "arch": "unet"}, "Leave out --arch"),
        ({"teacher": SHIPPED, "recipe": "paper"}, "Use --recipe default"),
        ({"from": "gone.safetensors"}, "no such file"),
        ({"validate": PHOTOS / "cat.jpg"}, "is not a folder"),
        ({"minutes": 0}, "above 0"),
        ({"minutes": "nan"}, "above 0"),
    ],
)
def test_a_bad_option_gets_one_line(refused, options, cause):
    assert cause in refused("pretrain", PHOTOS, "-o", "m.safetensors", *words(**options))


def test_the_model_to_start_from_is_never_replaced(refused):
    shutil.copy(SHIPPED, "m.safetensors")
    options = "-o", "m.safetensors", "--from", "m.safetensors", "--overwrite"
    assert "is one of the inputs" in refused("pretrain", PHOTOS, *options, *words())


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
def test_other_architectures_go_from_pretraining_to_a_clean_file(led, photo, monkeypatch, arch):
    monkeypatch.setitem(ARCHITECTURES, arch, (arch, tuple(width // 2 for width in ARCHITECTURES[arch][1])))
    led("pretrain", PHOTOS, "-o", "m.safetensors", *words(arch=arch, steps=2))
    Camera(shape=(128, 192)).pairs(Path("pairs"), [(20, 400)])
    led("calibrate", "--camera", "c", "--base", "m.safetensors", "--steps", 2, "--recipe", "paper")
    assert arch in led("cameras").output
    assert "(profile c)" in led("denoise", photo).output
    assert read_levels("photo-led.dng").mean() == pytest.approx(read_levels(photo).mean(), rel=0.05)


def test_a_file_that_is_no_photo_is_named(refused):
    Path("a.jpg").write_text("no photo")
    assert "a.jpg: is not a photo" in refused("pretrain", "a.jpg", "-o", "m.safetensors", *words())


def test_a_pruned_network_does_nearly_what_it_did(led, refused):
    start = base_model_path(fast=True)
    words = "pretrain", BUNDLED_PHOTOS, "--from", start, "--steps", 6, "--batch", 4, "--crop", 96
    led(*words, "-o", "slim.safetensors", "--widths", "32,32,64,80,64", "--teacher", start)
    assert load_checkpoint(Path("slim.safetensors")).widths == (32, 32, 64, 80, 64)
    light = 1000 * scene(0, (192, 192))
    frame = ledcli.read_raw(write_dng("a.dng", 512 + noisy(light)))
    slim, wide = (
        psnr(ledcli.Denoiser(model=m)(frame).mosaic * frame.span, light) for m in ("slim.safetensors", start)
    )
    assert slim > wide - 1
    assert "widths below its 32,32,64,96,128" in refused(*words, "-o", "b.safetensors", "--widths", "32,64")
    assert "Give --levels 1 to 5" in refused(*words, "-o", "b.safetensors", "--levels", 9)
    assert "Name one with --from" in refused("pretrain", PHOTOS, "-o", "b.safetensors", "--widths", "8,8")
