import json
import shutil
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import skimage.data
import torch
from gains import gain
from rig import Camera, to_mosaic
from safetensors.numpy import load_file

import ledcli
from ledcli.calibration.proof import Scores, tile_denoiser
from ledcli.calibration.search import EARLY_STEP
from ledcli.calibration.shoot_data import read_shoot
from ledcli.calibration.shot_shape import measure_shot_shape
from ledcli.calibration.tuning import TUNINGS, Stage, run_stage
from ledcli.model.checkpoint import base_model_path, load_checkpoint
from ledcli.model.device_choice import choose_device
from ledcli.model.networks import checkpoint_to_network
from ledcli.profiles.profile import dark_patterns
from ledcli.raw.frame import Box
from ledcli.raw.layout import RGGB, Layout
from ledcli.sensor.noise import Noise
from ledcli.work import silent

CAMERA = Camera()
QUICK = "--fast", "--steps", "2"


@pytest.fixture(scope="module")
def calibration(shoot, tmp_path_factory):
    output = tmp_path_factory.mktemp("profile") / "r1.safetensors"
    return ledcli.calibrate(shoot, camera="r1", output=output, fast=True, steps=60)


def test_a_profile_cleans_dark_photos_better_than_the_base_model(calibration):
    assert gain(calibration.profile) > 2
    assert gain(calibration.profile, ratio=300, iso=400) > 1
    assert list(calibration.base) == [100, 200, 300]
    assert all(
        calibration.noisy[r] < calibration.base[r] < calibration.calibrated[r] for r in calibration.base
    )
    assert cv2.imread(str(calibration.picture)).shape[1] > 4 * 128


def test_evaluating_shows_the_gain_of_a_profile(led, shoot, calibration):
    base, tuned = (
        json.loads(led("evaluate", shoot, "--json", *model).stdout)["psnr"]
        for model in (["--fast"], ["--model", calibration.profile])
    )
    assert tuned > base + 1


@pytest.mark.parametrize(
    "unlike",
    [
        {"ratio": 1},
        {"ratio": 1, "iso": 100},
        {"iso": 1600},
        {"iso": 500},
        {"iso": 12800},
        {"iso": 100, "ratio": 30},
        {"camera": replace(CAMERA, black=1024, white=16383, counts_per_step=4)},
        {"camera": replace(CAMERA, flaws=0.2), "seconds": 1e-5},
        {"camera": replace(CAMERA, flaws=2.0), "seconds": 30},
        {"window": np.s_[64:320, 96:416]},
        {"window": np.s_[10:300, 20:400]},
        {"camera": replace(CAMERA, body=2)},
        {"camera": replace(CAMERA, body=3), "ratio": 1},
        {"camera": replace(CAMERA, flaws=0)},
    ],
    ids=str,
)
def test_a_profile_does_not_harm_photos_unlike_the_pairs(calibration, unlike):
    assert gain(calibration.profile, **unlike) > -0.1


def test_a_photo_without_an_iso_still_gets_its_dark_pattern(calibration):
    light = CAMERA.scene(77) / 200
    frames = [
        ledcli.read_raw(CAMERA.shoot("t.dng", light, 3200, 1 / 800, exif=exif)) for exif in (True, False)
    ]
    with_iso, without = map(ledcli.Denoiser(model=calibration.profile), frames)
    assert with_iso.dark_pattern
    np.testing.assert_array_equal(with_iso.planes, without.planes)


def pattern_error(profile):
    (pattern,) = (p for p in dark_patterns(load_checkpoint(profile)) if p.iso == 3200)
    left = Layout(CAMERA.pattern).pack(CAMERA.dark(3200))
    pattern.subtract(left, Box(0, 0, *pattern.shape))
    return np.sqrt(np.mean(left**2)) / CAMERA.noise(3200)[1]


def test_the_dark_pattern_is_recovered_and_better_with_darks(led, shoot, calibration):
    for n in range(6):
        CAMERA.shoot(f"darks/{n}.dng", np.zeros(CAMERA.shape), 3200, 1 / 800, minute=90 + n)
    led(
        "calibrate", shoot, "--camera", "c", "--fast", "--steps", 0, "--darks", "darks", "-o", "d.safetensors"
    )
    assert pattern_error(Path("d.safetensors")) < pattern_error(calibration.profile) < 0.08


def test_each_stage_changes_only_its_own_parameters(shoot):
    tiles = read_shoot(ledcli.check_captures(shoot).pairs[:1], [], 0, silent)[0].training
    network, tuning = (
        checkpoint_to_network(load_checkpoint(base_model_path(fast=True))),
        TUNINGS["default"].lasting(4),
    )
    for stage, own in zip(tuning.stages, ("csa_", "omnr_")):
        steps = run_stage(
            network, "stabilized", tiles, tuning, stage, choose_device("cpu"), 0, lambda tile: tile.clean
        )
        before = {name: value.clone() for name, value in network.state_dict().items()}
        assert len(list(steps)) == stage.steps
        changed = {
            name for name, value in network.state_dict().items() if not torch.equal(value, before[name])
        }
        assert changed == {name for name in before if own in name}
        assert len(changed) == 36


RIPPLING = Camera(flaws=0, ripple=1.5, shape=(256, 384))


@pytest.mark.parametrize(
    ("stage", "least"), [(Stage("CSA^T", 50, 4e-3), 1.5), (Stage("OMNR", 50, 1e-4, 1.5e-3), 1.5)]
)
def test_each_stage_learns_noise_of_an_unfamiliar_shape(stage, least):
    """The wave moves from shot to shot, so no dark pattern can stand in for the tuning."""
    pairs = RIPPLING.pairs(Path("pairs"), [(60, 3200)] * 3)
    alone = replace(TUNINGS["default"], stages=(stage,), as_published=True)
    result = ledcli.calibrate(pairs, camera="c", output="c.safetensors", fast=True, recipe=alone)
    assert result.gain > least
    assert gain(result.profile, RIPPLING) > least


def test_a_step_that_does_not_help_is_left_out(small_shoot):
    default = TUNINGS["default"]
    wild = replace(default, stages=(replace(default.stages[1], steps=3, rate=0.05),))
    result = ledcli.calibrate(small_shoot, camera="c", fast=True, recipe=wild)
    assert [(step.name, step.kept) for step in result.steps] == [("Dark pattern", True), ("OMNR", False)]
    base = checkpoint_to_network(load_checkpoint(base_model_path(fast=True))).fold().state_dict()
    assert all(
        np.array_equal(value, base[name]) for name, value in load_checkpoint(result.profile).weights.items()
    )


def test_the_papers_recipe_keeps_both_stages_and_no_pattern(led, small_shoot):
    assert [(s.steps, s.rate) for s in TUNINGS["paper"].stages] == [(1000, 1e-4), (500, 1e-5)]
    led(
        "calibrate",
        small_shoot,
        "--camera",
        "c",
        "--fast",
        "--steps",
        3,
        "--recipe",
        "paper",
        "-o",
        "p.safetensors",
    )
    assert load_checkpoint(Path("p.safetensors")).facts["kept"] == ["CSA^T", "OMNR"]
    assert all(name.endswith((".weight", ".bias")) for name in load_file("p.safetensors"))


def test_an_old_profile_survives_a_refusal_and_an_interrupt(led, refused, small_shoot, home):
    shutil.copytree(small_shoot, "pairs")
    (old := home / "cameras" / "c.safetensors").parent.mkdir()
    old.write_text("old")
    assert "--overwrite" in refused("calibrate", "--camera", "c", *QUICK)

    def interrupt(stage, done, total):
        if "OMNR" in stage:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ledcli.calibrate(camera="c", fast=True, steps=2, overwrite=True, progress=interrupt)
    assert [(path, path.read_text()) for path in old.parent.iterdir()] == [(old, "old")]
    led("calibrate", "--camera", "c", *QUICK, "--overwrite")
    assert load_checkpoint(old).kind == "profile"


def test_no_input_is_ever_replaced(refused, pairs):
    line = refused("calibrate", "--camera", "c", *QUICK, "-o", pairs / "IMG_00.DNG", "--overwrite")
    assert "is one of the inputs" in line


def test_errors_in_the_pairs_stop_it(led, pairs, home):
    (pairs / "IMG_30.DNG").unlink()
    assert "IMG_31.DNG (missing-reference)" in led("calibrate", "--camera", "c", status=1).output
    assert not list(home.rglob("*.*"))


@pytest.mark.parametrize("name", ["../out", "/tmp/x", "a/b", "a\\b", "..", ".hidden", "", "C:x"])
def test_a_camera_name_cannot_leave_the_profile_folder(refused, name):
    assert "cannot name a camera" in refused("calibrate", "--camera", name)


def test_the_proof_sees_what_a_user_gets(shoot):
    pair = ledcli.check_captures(shoot).pairs[1]
    tile = read_shoot([pair], [], 0, silent)[0].held_back[0]
    network = checkpoint_to_network(load_checkpoint(base_model_path(fast=True)))
    proof = tile_denoiser(network, [], "stabilized", choose_device("cpu"))
    frame = ledcli.read_raw(pair.noisy.path)
    planes = frame.planes()
    whole = replace(tile, noisy=planes, window=Box(0, 0, *planes.shape[1:]))
    np.testing.assert_array_equal(proof(whole), ledcli.Denoiser(fast=True)(frame).planes)


def test_held_back_tiles_are_not_trained_on(shoot):
    for iso in read_shoot(ledcli.check_captures(shoot).pairs, [], 0, silent):
        trained, held = ({(t.frame, t.window) for t in tiles} for tiles in (iso.training, iso.held_back))
        assert len({frame for frame, _ in held}) == 3
        assert not trained & held


def test_the_pattern_that_is_proved_was_measured_without_the_held_back_tiles():
    """A glow that lies only in a held-back tile reaches the final pattern, and not the proved one."""
    pairs = ledcli.check_captures(replace(CAMERA, flaws=0).pairs(Path("pairs"), [(100, 3200)])).pairs
    window = read_shoot(pairs, [], 0, silent)[0].held_back[0].window
    light = CAMERA.scene(0) / 100
    light[2 * window.top + 16 :, 2 * window.left + 16 :][: window.height, : window.width] += 1e-3
    replace(CAMERA, flaws=0).short(pairs[0].noisy.path, light, 1, 3200)
    (iso,) = read_shoot(pairs, [], 0, silent)
    tile = iso.held_back[0]
    proved, final = (
        np.ptp(tile.noisy - replace(tile, pattern=p).corrected()) for p in (tile.pattern, iso.pattern)
    )
    assert proved < 0.3 * final


@pytest.mark.parametrize(
    ("gains", "kept", "harms"),
    [  # on the pairs and on other photos: after CSA^T, after OMNR, at a half, a quarter and an eighth
        ([(1, -0.11), (2, 0)], [True, True], [False, False]),
        ([(1, 0), (2, -0.3), (0.5, -0.11), (0.3, 0)], [True, False], [False, True]),
        ([(1, -0.11), (2, -0.2), (1.5, 0)], [True, True], [False, False]),
        ([(1, -0.11), (2, -0.4), (1, -0.2), (0.6, -0.11), (0.4, 0)], [True, True], [False, False]),
        ([(1, -0.11), (2, -0.3), (1, -0.2), (0.5, -0.11)], [False, False], [True, True]),
        ([(0.1, 0), (0.15, 0)], [False, False], [False, False]),
    ],
)
def test_tuning_is_kept_only_as_far_as_it_pays_and_harms_nothing(
    small_shoot, monkeypatch, gains, kept, harms
):
    script = [(0, 0), (0, 0), *gains]

    def scored(_, trials):
        own, other = script.pop(0) if script else (0, 0)
        return Scores({100: 30 + own}, {trials[0].iso: 30 + own}, {"well exposed": 40 + other})

    monkeypatch.setattr("ledcli.calibration.search.score", scored)
    monkeypatch.setattr("ledcli.calibration.search.run_stage", lambda *_: [0.0])
    _, *stages = ledcli.calibrate(small_shoot, camera="c", output="c.safetensors", fast=True, steps=1).steps
    assert ([step.kept for step in stages], [step.harms for step in stages], script) == (kept, harms, [])


def test_the_default_recipe_keeps_what_it_learns_of_a_ripple_and_harms_no_exposure():
    result = ledcli.calibrate(
        RIPPLING.pairs(Path("pairs"), [(60, 3200)] * 3), camera="c", fast=True, steps=80
    )
    assert [step.kept for step in result.steps[1:]] == [True, True]
    assert gain(result.profile, RIPPLING) > 4
    assert gain(result.profile, RIPPLING, ratio=1) > -0.1
    assert all(name.endswith((".weight", ".bias")) or "dark" in name for name in load_file(result.profile))


@pytest.mark.parametrize("fault", ["smoothing", "banding", "misaligned reference", None])
def test_only_a_filter_on_the_shot_noise_is_taken_for_one(fault):
    rng, noise, kernel = np.random.default_rng(0), Noise(2, 3), np.outer(*[[0.1, 0.8, 0.1]] * 2)
    light = RGGB.pack(100 * CAMERA.scene(0))
    residual = rng.normal(0, np.sqrt(noise.variance(light))).astype(np.float32)
    if fault == "smoothing":
        residual = np.stack([cv2.filter2D(plane, -1, kernel) for plane in residual])
    elif fault == "banding":
        residual += RGGB.pack(rng.normal(0, 3, (384, 1)) * np.ones(512))
    elif fault:
        residual += RGGB.pack(100 * CAMERA.scene(0, shift=(1, 0))) - light
    found = measure_shot_shape([(residual, light, noise)]).kernel
    assert (found is not None) == (fault == "smoothing")
    if fault == "smoothing":
        np.testing.assert_allclose(found / found.sum(), np.pad(kernel, 1), atol=0.04)


def test_the_scores_are_printed_even_if_the_picture_cannot_be_written(led, small_shoot, home):
    (home / "cameras" / "c-calibration.png").mkdir(parents=True)
    output = led("calibrate", small_shoot, "--camera", "c", "--fast", "--steps", 0).output
    assert all(words in output for words in ("no-picture", "Calibrated", "Profile: "))


class Photographing(Camera):
    """Tuning would learn a little from drawn scenes themselves, which the base model has never seen."""

    def scene(self, seed):
        photo = skimage.data.immunohistochemistry() if seed else skimage.data.stereo_motorcycle()[0]
        light = (photo[: self.shape[0], : self.shape[1]] / 255) ** 2.2
        return to_mosaic(cv2.GaussianBlur(light, (0, 0), 0.6), self.pattern)


@pytest.mark.parametrize("ripple", [0, 0.9])
def test_tuning_stops_early_only_where_the_noise_is_familiar(ripple):
    pairs = Photographing(flaws=0, ripple=ripple).pairs(Path("pairs"), [(100, 3200), (300, 400)])
    recipe = replace(TUNINGS["default"], stages=(Stage("CSA^T", 100, 2e-3),))

    def leave_once_past_the_stop(stage, done, total):
        if "CSA^T" in stage and done > EARLY_STEP:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) if ripple else nullcontext():
        result = ledcli.calibrate(
            pairs, camera="c", fast=True, recipe=recipe, progress=leave_once_past_the_stop
        )
        assert result.steps[1].stopped
