"""Living with profiles: choosing, comparing, managing, and surviving damage."""

import json
import shutil
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
from gains import gain
from rig import Camera, write_dng
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import ledcli
from ledcli.files import Claim
from ledcli.model.checkpoint import base_model_path, load_checkpoint, save_checkpoint
from ledcli.profiles.folder import best_profile
from ledcli.profiles.profile import Profile
from ledcli.raw.shot import Shot

CAMERA = Camera()
UNTUNED = "--fast", "--steps", 0


@pytest.fixture(scope="module")
def untuned(shoot, tmp_path_factory):
    output = tmp_path_factory.mktemp("untuned") / "mine.safetensors"
    return ledcli.calibrate(shoot, camera="mine", output=output, fast=True, steps=0).profile


@pytest.fixture
def installed(untuned, home):
    (home / "cameras").mkdir()
    return Path(shutil.copy(untuned, home / "cameras"))


def model_for(photo, **options):
    return ledcli.Denoiser(**options).choose(ledcli.read_shot(photo))


def test_a_profile_is_listed_shown_chosen_and_removed(led, refused, small_shoot, photo, home):
    assert "no camera profiles" in led("cameras").output
    assert "Calibrated" in led("calibrate", small_shoot, "--camera", "my [r1]", *UNTUNED).output
    assert "my [r1]" in led("cameras").output
    assert "Kept: Dark pattern" in led("cameras", "show", "my [r1]").output
    (listed,) = json.loads(led("cameras", "--json").stdout)
    assert listed == json.loads(led("cameras", "show", "my [r1]", "--json").stdout)
    (covered,) = listed["coverage"]
    assert (listed["isos"], covered["pairs"], covered["gain"] > 1) == ([3200], 1, True)
    assert tuple(covered["noise"].values()) == pytest.approx(CAMERA.noise(3200), rel=0.25)
    assert "(profile my [r1])" in led("denoise", photo, "--fast").output
    assert "(fast base model)" in led("denoise", photo, "--fast", "--no-profile").output
    other = write_dng("other.dng", np.full((32, 32), 600), model="R-2")
    assert (model_for(other).label, model_for(other, camera="my [r1]").label) == (
        "base model",
        "profile my [r1]",
    )
    led("cameras", "remove", "my [r1]")
    assert not list((home / "cameras").iterdir())
    assert all(
        "no camera named" in refused("cameras", verb, "my [r1]") for verb in ("show", "prefer", "remove")
    )


def test_a_bodys_own_profile_comes_first_and_then_the_preferred():
    def profile(name, serial, year):
        return Profile(Path(name), Shot("Rig", "R-1", serial), "unet", datetime(year, 1, 1), 1.0)

    profiles = [profile("old", "07", 2020), profile("new", "8", 2026)]
    assert best_profile(profiles, Shot("Rig", "R-1", "7"), False, ["new"]).name == "old"
    assert best_profile(profiles, Shot("Rig", "R-1"), False).name == "new"
    assert best_profile(profiles, Shot("Rig", "R-1"), False, ["old"]).name == "old"


def test_a_poorer_calibration_under_another_name_waits_to_be_preferred(led, installed, photo):
    few = CAMERA.pairs(Path("few"), [(100, 400)])
    assert "go on using it" in led("calibrate", few, "--camera", "second", *UNTUNED).output
    assert model_for(photo).label == "profile mine"
    led("cameras", "prefer", "second")
    assert model_for(photo).label == "profile second"
    led("cameras", "remove", "second")
    assert model_for(photo).label == "profile mine"


def test_overwriting_keeps_what_the_earlier_profile_does_better_and_adds_the_rest(led, installed):
    before = [gain(None, iso=iso) for iso in (400, 3200)]
    few = CAMERA.pairs(Path("few"), [(100, 400)])
    CAMERA.darks(few / "darks", [12800])
    output = led("calibrate", few, "--camera", "mine", *UNTUNED, "--overwrite").output
    assert "dark pattern at ISO 400, dark pattern at ISO 3200" in output
    assert [gain(None, iso=iso) for iso in (400, 3200)] == before
    assert ledcli.open_profile("mine").isos == (400, 3200, 12800)


def test_overwriting_replaces_a_pattern_that_no_longer_holds(led, installed):
    repaired = replace(CAMERA, body=4)
    led("calibrate", repaired.pairs(Path("few"), [(200, 3200)]), "--camera", "mine", *UNTUNED, "--overwrite")
    assert gain(None, repaired) > 2


def rewritten(path, weights=lambda tensor: tensor, **facts):
    checkpoint = load_checkpoint(path)
    changed = {name: weights(tensor) for name, tensor in checkpoint.weights.items()}
    save_checkpoint(replace(checkpoint, weights=changed, facts=checkpoint.facts | facts), Claim(path, True))


def test_an_untuned_profile_follows_the_base_model_and_a_tuned_one_says_when_that_moved_on(
    led, installed, photo
):
    rewritten(installed, lambda tensor: tensor * np.float32(0.99))  # as if from an earlier release
    assert [model_for(photo, fast=fast).network for fast in (False, True)] == [
        *map(base_model_path, (False, True))
    ]
    assert "would pay" not in led("cameras").output
    rewritten(installed, kept=["Dark pattern", "CSA^T"])
    assert model_for(photo).network == installed
    assert all("would pay" in led(*words).stderr for words in (["cameras"], ["denoise", photo]))


def as_version_1(path):
    metadata = safe_open(path, "numpy").metadata()
    facts = {
        k: v for k, v in json.loads(metadata["facts"]).items() if k not in ("coverage", "base", "yields_to")
    }
    del metadata["checksum"]
    save_file(load_file(path), path, metadata | {"format_version": "1", "facts": json.dumps(facts)})


def test_a_version_1_profile_is_known_to_come_from_the_shipped_network(installed, photo):
    as_version_1(installed)
    assert (ledcli.open_profile("mine").base, model_for(photo).network) == ("unet-fast", base_model_path())


DAMAGE = {
    "zeroed tail": lambda data: data[: len(data) // 2].ljust(len(data), b"\0"),
    "cut short": lambda data: data[:-9],
    "one bit": lambda data: data[:-5000] + bytes([data[-5000] ^ 1]) + data[-4999:],
    "a fact": lambda data: data.replace(b"3200", b"3100", 1),
}


@pytest.mark.parametrize(("damage", "version"), [*((name, 2) for name in DAMAGE), ("zeroed tail", 1)])
def test_a_damaged_profile_is_passed_over_by_name(led, refused, installed, photo, damage, version):
    broken = Path(shutil.copy(installed, installed.with_stem("broken")))
    led("cameras", "prefer", "broken")
    if version == 1:
        as_version_1(broken)
    broken.write_bytes(DAMAGE[damage](broken.read_bytes()))
    result = led("denoise", photo, shutil.copy(photo, "b.dng"), "--fast")
    (line,) = result.stderr.splitlines()
    assert line.startswith(f"passed over: {broken}: ")
    assert result.stdout.count("(profile mine)") == 2
    assert "broken.safetensors" in led("cameras").stderr
    assert "damaged" in refused("denoise", photo, "--camera", "broken")


def test_a_profile_for_other_isos_leaves_those_of_the_earlier_one_to_it(led, installed):
    led("calibrate", "--darks", CAMERA.darks(Path("caps"), [12800]), "--camera", "caps", *UNTUNED)
    photos = (write_dng(f"{iso}.dng", np.full((32, 32), 600), iso=iso) for iso in (400, 12800))
    assert [model_for(photo).label for photo in photos] == ["profile mine", "profile caps"]


def test_the_same_shoot_again_does_not_lose_to_itself(small_shoot):
    for name in "aab":
        result = ledcli.calibrate(small_shoot, camera=name, fast=True, steps=0, overwrite=True)
        assert (result.inherited, result.outdone_by) == ((), None)
