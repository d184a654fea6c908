import json
import shutil
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from rig import Camera, psnr, write_dng
from safetensors.numpy import load_file

import ledcli
from ledcli.calibration.pair_data import read_pair_data
from ledcli.calibration.proof import Scores, tile_denoiser
from ledcli.calibration.tuning import TUNINGS, Stage, run_stage
from ledcli.model.checkpoint import base_model_path, load_checkpoint
from ledcli.model.device import choose_device
from ledcli.model.networks import checkpoint_to_network
from ledcli.profiles import Profile, best_profile, dark_patterns
from ledcli.raw.frame import Box
from ledcli.raw.layout import Layout
from ledcli.raw.shot import Shot
from ledcli.sensor.dark import DarkPattern
from ledcli.sensor.dark_match import remove_dark_pattern
from ledcli.sensor.noise import Noise
from ledcli.work import silent

CAMERA = Camera()
QUICK = "--fast", "--steps", "2"


def gain(profile, camera=CAMERA, ratio=200, iso=3200, window=np.s_[:, :], **shot):
    """Of the profile over its base model, in dB, on a scene that is not among the pairs."""
    light = camera.scene(77) / ratio
    shot = {"iso": iso, "seconds": 800 / ratio / iso} | shot
    counts = camera.counts(light, iso, seed=77)[window]
    frame = ledcli.read_raw(write_dng("t.dng", counts, camera.pattern, camera.black, camera.white, **shot))
    base, tuned = (
        ledcli.Denoiser(**options)(frame).mosaic for options in ({"fast": True}, {"model": profile})
    )
    return psnr(tuned, light[window]) - psnr(base, light[window])


def test_a_profile_cleans_dark_photos_better_than_the_base_model(calibration):
    assert gain(calibration.profile) > 2
    assert gain(calibration.profile, ratio=300, iso=400) > 1
    assert list(calibration.base) == [100, 200, 300]
    assert all(
        calibration.noisy[r] < calibration.base[r] < calibration.calibrated[r] for r in calibration.base
    )
    assert cv2.imread(str(calibration.picture)).shape[1] > 4 * 128


@pytest.mark.parametrize(
    "unlike",
    [
        {"ratio": 1},
        {"ratio": 1, "iso": 100},
        {"iso": 1600},
        {"iso": 500},
        {"iso": 12800},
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


def test_a_lit_frame_among_the_darks_is_refused(refused, shoot):
    CAMERA.reference("darks/lit.dng", CAMERA.scene(0))
    assert "lit.dng: is not dark" in refused("calibrate", shoot, "--camera", "c", *QUICK, "--darks", "darks")


def test_each_stage_changes_only_its_own_parameters(shoot):
    tiles = read_pair_data(ledcli.check_captures(shoot).pairs[:2], [], 0, silent).training
    network, tuning = (
        checkpoint_to_network(load_checkpoint(base_model_path(fast=True))),
        TUNINGS["default"].lasting(4),
    )
    for stage, own in zip(tuning.stages, ("csa_", "omnr_")):
        steps = run_stage(network, "stabilized", tiles, tuning, stage, choose_device("cpu"), seed=0)
        before = {name: value.clone() for name, value in network.state_dict().items()}
        assert len(list(steps)) == 2
        changed = {
            name for name, value in network.state_dict().items() if not torch.equal(value, before[name])
        }
        assert changed == {name for name in before if own in name}
        assert len(changed) == 36


RIPPLING = Camera(flaws=0, ripple=1.5, shape=(256, 384))


@pytest.mark.parametrize(
    ("stage", "least"), [(Stage("CSA^T", 50, 4e-3), 1.5), (Stage("OMNR", 50, 1e-4), 1.5)]
)
def test_each_stage_learns_noise_of_an_unfamiliar_shape(stage, least):
    """The wave moves from shot to shot, so no dark pattern can stand in for the tuning."""
    pairs = RIPPLING.pairs(Path("pairs"), [(60, 3200)] * 3)
    alone = replace(TUNINGS["default"], stages=(stage,), as_published=True)
    result = ledcli.calibrate(pairs, camera="c", output="c.safetensors", fast=True, recipe=alone)
    assert result.gain > least
    assert gain(result.profile, RIPPLING) > least


def test_the_proof_sees_what_a_user_gets(shoot):
    pair = ledcli.check_captures(shoot).pairs[1]
    tile = replace(read_pair_data([pair], [], 0, silent).held_back[0], pattern=None)
    network = checkpoint_to_network(load_checkpoint(base_model_path(fast=True)))
    proof = tile_denoiser(network, "stabilized", choose_device("cpu"))
    frame = ledcli.read_raw(pair.noisy.path)
    planes = frame.planes()
    whole = replace(tile, noisy=planes, window=Box(0, 0, *planes.shape[1:]))
    np.testing.assert_array_equal(proof(whole), ledcli.Denoiser(fast=True)(frame).planes)


def test_held_back_tiles_are_not_trained_on(shoot):
    data = read_pair_data(ledcli.check_captures(shoot).pairs, [], 0, silent)
    trained, held = ({(t.pair, t.window) for t in tiles} for tiles in (data.training, data.held_back))
    assert len({pair for pair, _ in held}) == 6
    assert not trained & held


def test_a_step_that_does_not_help_is_left_out(shoot):
    default = TUNINGS["default"]
    wild = replace(default, stages=(replace(default.stages[1], steps=3, rate=0.05),))
    result = ledcli.calibrate(shoot, camera="c", fast=True, recipe=wild)
    assert [(step.name, step.kept) for step in result.steps] == [("Dark pattern", True), ("OMNR", False)]
    base = checkpoint_to_network(load_checkpoint(base_model_path(fast=True))).fold().state_dict()
    assert all(
        np.array_equal(value, base[name]) for name, value in load_checkpoint(result.profile).weights.items()
    )


def test_the_papers_recipe_keeps_both_stages_and_no_pattern(led, shoot):
    assert [(s.steps, s.rate) for s in TUNINGS["paper"].stages] == [(1000, 1e-4), (500, 1e-5)]
    led(
        "calibrate",
        shoot,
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


def test_the_profile_is_listed_and_chosen_by_camera(led, pairs, photo):
    assert "no camera profiles" in led("cameras").output
    assert "Calibrated" in led("calibrate", "--camera", "my [r1]", *QUICK).output
    assert "my [r1]" in led("cameras").output
    assert json.loads(led("cameras", "--json").stdout)[0]["isos"] == [400, 3200]
    assert "(profile my [r1])" in led("denoise", photo).output
    other = write_dng("other.dng", np.full((32, 32), 600), model="R-2")
    assert "(base model)" in led("denoise", other).output
    assert "(profile my [r1])" in led("denoise", other, "--camera", "my [r1]", "--overwrite").output


def test_an_old_profile_survives_a_refusal_and_an_interrupt(led, refused, pairs, home):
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


def test_a_damaged_profile_is_passed_over_aloud(led, calibration, home, photo):
    (home / "cameras").mkdir()
    shutil.copy(calibration.profile, home / "cameras")
    (home / "cameras" / "broken.safetensors").write_bytes(calibration.profile.read_bytes()[:5000])
    result = led("denoise", photo)
    assert "broken.safetensors" in result.stderr
    assert "(profile r1)" in result.stdout


def test_the_pattern_that_is_proved_was_measured_without_the_held_back_tiles():
    """A glow that lies only in a held-back tile reaches the final pattern, and not the proved one."""
    pairs = ledcli.check_captures(replace(CAMERA, flaws=0).pairs(Path("pairs"), [(100, 3200)])).pairs
    window = read_pair_data(pairs, [], 0, silent).held_back[0].window
    light = CAMERA.scene(0) / 100
    light[2 * window.top + 16 :, 2 * window.left + 16 :][: window.height, : window.width] += 1e-3
    replace(CAMERA, flaws=0).short(pairs[0].noisy.path, light, 1, 3200)
    data = read_pair_data(pairs, [], 0, silent)
    tile = data.held_back[0]
    proved, final = (
        np.ptp(tile.noisy - replace(tile, pattern=p).corrected()) for p in (tile.pattern, *data.patterns)
    )
    assert proved < 0.3 * final


def test_a_stage_that_gains_on_the_pairs_but_harms_other_photos_is_left_out(shoot, monkeypatch):
    scores = [
        Scores({100: 30 + n}, {"well exposed": exposed}) for n, exposed in enumerate((40, 40, 39.9, 40))
    ]
    monkeypatch.setattr("ledcli.calibration.search.score", lambda *_: scores.pop(0))
    steps = ledcli.calibrate(shoot, camera="c", fast=True, steps=2).steps
    assert [(step.kept, step.harms) for step in steps] == [(True, False), (False, True), (True, False)]


def test_a_bodys_own_profile_is_preferred_to_a_newer_one():
    def profile(serial, year):
        return Profile(Path(serial), Shot("Rig", "R-1", serial), "unet", (), datetime(year, 1, 1), 1.0)

    profiles = [profile("old", 2020), profile("new", 2026)]
    assert best_profile(profiles, Shot("Rig", "R-1", "old"), fast=False).name == "old"
    assert best_profile(profiles, Shot("Rig", "R-1"), fast=False).name == "new"


@pytest.mark.parametrize(("seconds", "heat", "left"), [(10, 1, 0), (0.1, 0.2, 0), (10, 0.2, -1.6)])
def test_the_offset_fades_with_the_hot_pixels_in_a_much_shorter_exposure(seconds, heat, left):
    sites = np.array([np.arange(50) % 4, 5 + np.arange(50), 58 - np.arange(50)])
    parts = np.full(4, 2.0), np.zeros((4, 2, 2)), np.zeros((4, 64)), sites, np.full(50, 200.0)
    pattern = DarkPattern(800, 10, Noise(1, 1), (64, 64), *parts)
    planes = np.random.default_rng(0).normal(2 * heat, 1, (4, 64, 64)).astype(np.float32)
    planes[tuple(sites)] += 200 * heat
    assert remove_dark_pattern(planes, [pattern], Shot(iso=800, seconds=seconds), pattern.noise)
    assert planes.mean() == pytest.approx(left, abs=0.05)
