"""Luminance and colour, and the preview of them. All files are simulated."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from rig import X_TRANS, Camera, field, noisy, read_levels, render, scene, write_dng

import ledcli
from ledcli.raw.sheet import GAP

SPAN = 15871


def noise_left(counts, pattern, **look):
    """Of brightness and of colour in the developed picture, as shares of the original's."""
    source = write_dng("a.dng", 512 + counts, pattern)
    (outcome,) = ledcli.denoise_files([source], denoiser=ledcli.Denoiser(fast=True, **look))

    def deviations(path):
        picture = cv2.cvtColor(render(path, output_bps=16).astype("f4"), cv2.COLOR_RGB2YCrCb)[20:-20, 20:-20]
        return np.array([picture[..., 0].std(), picture[..., 1:].std((0, 1)).mean()])

    return deviations(outcome.output) / deviations(source)


@pytest.mark.parametrize("pattern", ["GRBG", X_TRANS])
def test_half_the_luminance_keeps_grain_and_no_colour(pattern):
    counts = noisy(2000 * field((0.5, 0.3, 0.2), (516, 516), pattern))
    grain, colour = noise_left(counts, pattern, luminance=0.5)
    assert 0.33 < grain < 0.55
    assert colour < 0.18
    assert noise_left(counts, pattern, colour=0.5)[1] == pytest.approx(0.5, abs=0.07)


def test_grain_brings_its_detail_and_neither_banding_nor_hot_pixels():
    flat = 300 * field((0.4, 0.4, 0.4), (400, 400))
    weave = 0.02 * flat * cv2.GaussianBlur(np.random.default_rng(1).normal(0, 3.5, flat.shape), (0, 0), 1)
    rows = np.random.default_rng(2).normal(0, 2, (400, 1))
    counts = noisy(flat + weave) + rows
    counts[::40, ::40] += 2000
    frame = ledcli.read_raw(write_dng("a.dng", 512 + counts))
    clean, grainy = (ledcli.Denoiser(fast=True, luminance=share)(frame).mosaic * SPAN for share in (1, 0.5))
    returned, lost = grainy - clean, flat + weave - clean
    assert np.sum(returned * weave) / np.sum(lost * weave) > 0.3
    assert returned.mean(1).std() < 0.1 * rows.std()
    assert np.abs(returned[::40, ::40]).max() < 30


def test_strength_sets_both_and_either_beats_it(led, photo):
    def result(*words):
        led("denoise", photo, "--fast", *words)
        return read_levels("photo-led.dng")

    half = result("--strength", 0.5)
    np.testing.assert_array_equal(result("--luminance", 0.5, "--color", 0.5), half)
    grainy = result("--luminance", 0.5)
    np.testing.assert_array_equal(result("--strength", 0.5, "--colour", 1), grainy)
    assert not np.array_equal(grainy, half)


def panel(sheet, preview, row, column, side=240):
    height = (len(sheet) - GAP) // len(preview.places)
    return sheet[GAP + row * height :, GAP + column * (side + GAP) :][:side, :side].astype(float)


@pytest.mark.parametrize(("pattern", "orientation"), [("GRBG", 1), ("BGGR", 6), ("RGGB", 8), (X_TRANS, 3)])
def test_each_column_is_what_its_options_give_at_that_place(led, pattern, orientation):
    counts = 512 + noisy(900 * scene(0, (602, 700), pattern))
    photo = write_dng("a.dng", counts, pattern, tags={274: ("H", (orientation,))})
    preview = ledcli.preview(photo, at=[(250, 330)], denoiser=ledcli.Denoiser(luminance=0.2, colour=0.9))
    sheet = cv2.imread(str(preview.path))
    assert len(preview.columns) == 6
    for number, column in list(enumerate(preview.columns, 1))[1::2]:
        led("denoise", photo, *column.options, "--format", "tiff")
        whole = cv2.imread("a-led.tiff").astype("f4")
        misses = cv2.matchTemplate(whole, panel(sheet, preview, 0, number).astype("f4"), cv2.TM_SQDIFF)
        top, left = np.unravel_index(misses.argmin(), misses.shape)
        assert (left + 120, top + 120) == pytest.approx((250, 330), abs=2)
        there = whole[top : top + 240, left : left + 240]
        errors = [
            (there / there.mean() - p / p.mean()).std()
            for p in (panel(sheet, preview, 0, n) for n in range(7))
        ]
        assert np.argmin(errors) == number
        assert errors[number] < 0.015


def test_a_preview_finds_detail_a_smooth_midtone_and_the_shadow():
    light = field((0.25, 0.25, 0.25), (720, 1080))
    light[:, :360] = 2 * scene(0, (720, 360))
    light[:, 720:] = 0.05 * scene(1, (720, 360))
    light[:300, :300] = 9
    preview = ledcli.preview(write_dng("a.dng", np.minimum(512 + noisy(12_000 * light), 16383)))
    assert [(place.name, place.x // 360) for place in preview.places] == [
        ("Detail", 0),
        ("Midtone", 1),
        ("Shadow", 2),
    ]


def test_a_preview_uses_the_dark_pattern_as_denoising_does(led, shoot):
    camera = Camera()
    ledcli.calibrate(shoot, camera="r1", fast=True, steps=0)
    photo = camera.short(Path("a.dng"), camera.scene(9), 300, 3200)
    own, base = (
        cv2.imread(str(ledcli.preview(photo, denoiser=ledcli.Denoiser(no_profile=without)).path))
        for without in (False, True)
    )
    assert np.abs(own.astype(float) - base).mean() > 2
    assert "profile r1" in led("preview", photo).output


@pytest.mark.parametrize("shape", [(22, 22), (96, 128), (30, 700)])
@pytest.mark.parametrize("pattern", ["GBRG", X_TRANS, ""])
def test_small_and_monochrome_photos_are_previewed_whole(shape, pattern):
    photo = write_dng("a.dng", 512 + noisy(3000 * scene(0, shape, pattern or "RGGB")), pattern)
    assert cv2.imread(str(ledcli.preview(photo, "p.jpg").path)).shape[0] > min(shape)


def test_a_preview_replaces_only_a_preview(led, refused, photo):
    for _ in range(2):
        assert "photo-led-preview.png" in led("preview", photo, "--at", "10,20").output
    Path("mine.png").write_text("mine")
    assert "already exists" in refused("preview", photo, "-o", "mine.png")
    assert "End it in .png" in refused("preview", photo, "-o", photo, "--overwrite")
    assert "is 128x96, so 128,5 lies outside" in refused("preview", photo, "--at", "128,5")
    assert "is not a place" in refused("preview", photo, "--at", "middle")
    assert "Denoised 1 photo" in led("denoise", photo, "photo-led-preview.png", "--fast").output
