"""Lens-cap frames: their shoot, their checks, and calibrating from them."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from gains import gain
from rig import Camera, field, write_dng

import ledcli
from ledcli.calibration.shoot_data import read_shoot
from ledcli.work import silent

CAMERA = Camera()
Y, X = np.indices(CAMERA.shape)
GREY = field(1, CAMERA.shape, CAMERA.pattern)
DEVIATION = CAMERA.noise(3200)[1] / (CAMERA.white - CAMERA.black)


def test_the_shoot_is_guided_to_its_end(led):
    def next_step():
        return json.loads(led("capture-check", "--darks", "my caps", "--isos", "800,6400", "--json").stdout)[
            "next"
        ]

    assert "viewfinder" in led("capture-check", "--darks", "my caps").output
    assert "2 frames at ISO 800" in next_step()
    CAMERA.darks(Path("my caps"), [800, 800, 6400], each=1)
    assert "1 more at ISO 6400" in next_step()
    CAMERA.darks(Path("my caps"), [800, 6400])
    assert next_step() == "Run: led calibrate --darks 'my caps' --camera r-1"
    assert "4 good lens-cap frames" in led("capture-check", "my caps").output


LIGHT = {
    "corner": ("light-leak", 0.8 * DEVIATION * GREY * np.exp(-np.hypot(Y, X) / 90)),
    "red edge": ("light-leak", 4 * DEVIATION * field((1, 0, 0), CAMERA.shape, CAMERA.pattern) * (X > 470)),
    "all over": ("light-leak", 0.3 * DEVIATION * GREY),
    "faint scene": ("light-leak", CAMERA.scene(0) / 300),
    "no cap": ("not-dark", CAMERA.scene(0)),
}


@pytest.mark.parametrize("kind", LIGHT)
def test_light_in_a_lens_cap_frame_is_an_error(led, kind):
    code, light = LIGHT[kind]
    CAMERA.shoot(CAMERA.darks(Path("caps"), [3200]) / "lit.dng", light, 3200, 1 / 800)
    assert [(f.code, f.files[0].name) for f in ledcli.check_captures(darks="caps").findings] == [
        (code, "lit.dng")
    ]
    assert f"lit.dng ({code})" in led("calibrate", "--darks", "caps", "--camera", "c", status=1).output


@pytest.mark.parametrize(
    "camera", [replace(CAMERA, flaws=2), Camera(ripple=1.5), Camera(shape=(96, 128))], ids=str
)
def test_a_sensors_own_flaws_are_no_light_leak(camera):
    report = ledcli.check_captures(darks=camera.darks(Path("caps"), [100, 12800], each=3))
    assert (report.findings, len(report.darks), report.ok) == ([], 6, True)


def test_frames_that_are_clipped_at_black_are_not_learnt_from(refused):
    write_dng("caps/a.dng", CAMERA.counts(0 * GREY, 3200, 0).clip(256), black=256, iso=3200)
    assert "shoot pairs instead" in ledcli.check_captures(darks="caps").next_step
    assert "nothing to calibrate from" in refused("calibrate", "--darks", "caps", "--camera", "c")


def test_a_misspelt_folder_is_named(refused, small_shoot):
    CAMERA.darks(Path("caps"), [3200])
    assert "piars: no such" in refused("calibrate", "piars", "--darks", "caps", "--camera", "c")
    assert "cpas: holds no RAW" in refused("calibrate", small_shoot, "--darks", "cpas", "--camera", "c")


def test_lens_cap_frames_alone_teach_the_pattern_and_the_noise():
    camera = Camera(ripple=1.5, shape=(256, 384))
    result = ledcli.calibrate(
        darks=camera.darks(Path("caps"), [3200], each=3), camera="c", fast=True, steps=60
    )
    assert result.simulated
    assert [(step.kept, step.gain > 0.3) for step in result.steps[:2]] == [(True, True)] * 2
    assert gain(None, camera) > 6
    assert gain(None, camera, ratio=10) > 0


def test_a_whole_frame_is_held_back():
    (iso,) = read_shoot(
        [], ledcli.check_captures(darks=CAMERA.darks(Path("caps"), [800], 3)).darks, 0, silent
    )
    trained, held = ({tile.frame for tile in tiles} for tiles in (iso.training, iso.held_back))
    assert (len(trained), len(held), trained & held) == (2, 1, set())


def test_each_iso_keeps_its_pattern_on_its_own_evidence():
    pairs = replace(CAMERA, flaws=0).pairs(Path("pairs"), [(100, 400)] * 2)
    CAMERA.darks(pairs / "Darks", [12800])
    ledcli.calibrate(camera="c", fast=True, steps=0)
    covered = ledcli.open_profile("c").coverage
    assert [(c.iso, c.pairs, c.darks, c.has_pattern) for c in covered] == [
        (400, 2, 0, False),
        (12800, 0, 2, True),
    ]
    assert gain(None, iso=12800) > 2


def test_each_bit_depth_gets_its_own_pattern():
    deep = Camera(black=1024, white=16383, counts_per_step=4, body=4)
    CAMERA.darks(Path("caps/12"), [3200]), deep.darks(Path("caps/14"), [3200])
    ledcli.calibrate(darks="caps", camera="c", fast=True, steps=0)
    assert min(gain(None), gain(None, deep)) > 3
