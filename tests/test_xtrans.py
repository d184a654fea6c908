"""X-Trans sensors. All files are simulated."""

from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from editors import EDITORS, developed
from gains import gain
from hypothesis import given
from hypothesis import strategies as st
from rig import X_TRANS as PATTERN
from rig import Camera, field, noisy, opened, psnr, read_levels, render, scene, write_dng, write_raf

import ledcli
from ledcli.calibration.studio import Studio
from ledcli.files import Claim
from ledcli.model import carriers, inference
from ledcli.model.checkpoint import base_model_path, load_checkpoint, save_checkpoint
from ledcli.model.device import Device
from ledcli.model.domain import Stabilized, predict
from ledcli.model.networks import checkpoint_to_network, network_to_checkpoint
from ledcli.model.unet import UNet
from ledcli.raw.layout import RGGB
from ledcli.raw.xtrans import X_TRANS, XTrans
from ledcli.training.randomness import BatchRandom
from ledcli.training.scenes import BUNDLED_PHOTOS

CAMERA = Camera(pattern=PATTERN)
COLOUR = 0.6, 0.2, 0.05


def shifted(down, across):
    return "".join(np.roll(np.reshape([*PATTERN], (6, 6)), (-down, -across), (0, 1)).flat)


def denoised(counts, pattern=PATTERN):
    frame = ledcli.read_raw(write_dng("a.dng", 512 + counts, pattern))
    return ledcli.Denoiser(fast=True)(frame).mosaic * frame.span


@given(st.integers(0, 5), st.integers(0, 5), st.integers(22, 40), st.integers(22, 40))
def test_planes_hold_every_pixel_and_sort_by_colour(down, across, height, width):
    layout, counts = XTrans(shifted(down, across)), np.arange(height * width).reshape(height, width)
    np.testing.assert_array_equal(layout.unpack(layout.pack(counts), counts.shape), counts)
    planes = layout.pack(field(COLOUR, counts.shape, layout.pattern))
    bayer = RGGB.pack(field(COLOUR, layout.mosaic_shape(planes.shape)))
    np.testing.assert_array_equal(layout.as_bayer(planes), bayer)
    np.testing.assert_array_equal(layout.from_bayer(bayer), planes)


def test_sorting_by_colour_keeps_nearly_every_pixel_nearly_in_place():
    places = np.indices((18, 18))
    moved = np.array([X_TRANS.unpack(X_TRANS.as_bayer(X_TRANS.pack(axis))) for axis in places])[:, 6:12, 6:12]
    assert np.abs(moved - places[:, 6:12, 6:12]).max() == 1
    assert len(np.unique(moved.reshape(2, -1) % 6, axis=1).T) == 34


@pytest.mark.parametrize("origin", [(0, 0), (1, 2), (5, 7)])
def test_turning_the_carriers_keeps_noise_white_and_makes_a_colour_bayer(origin):
    noise = torch.randn(1, 4, 50, 61, generator=torch.Generator().manual_seed(0))
    turned = carriers.to_bayer(noise, origin)
    assert float(turned.std()) == pytest.approx(float(noise.std()), rel=0.01)
    assert (carriers.from_bayer(turned, origin) - noise)[..., 8:-8, 8:-8].std() < 0.03
    planes = X_TRANS.pack(field(COLOUR, (96, 96), X_TRANS.pattern))[:, origin[0] :, origin[1] :]
    flat = carriers.to_bayer(torch.from_numpy(planes)[None], origin)[0]
    assert flat.std((1, 2)).max() < 1e-4 * flat.mean((1, 2)).std()


@pytest.mark.parametrize(("height", "width", "cores"), [(12, 12, 1), (129, 45, 1), (300, 420, 4)])
def test_streamed_equals_whole_frame(height, width, cores, monkeypatch):
    monkeypatch.setattr(inference, "cores", lambda: cores)
    monkeypatch.setattr(inference, "LEAST_STREAMED", 0)
    network = checkpoint_to_network(load_checkpoint(base_model_path(fast=True, x_trans=True)))
    planes, domain = np.random.default_rng(0).gamma(9, 5, (4, height, width)).astype("f4"), Stabilized(4, 6)
    rows, columns = (X_TRANS.inside(np.arange(side + 7 + -(side + 7) % 16), side) for side in (height, width))
    with torch.no_grad():
        whole = domain.decode(
            predict(network, domain, torch.from_numpy(planes[:, rows][:, :, columns])[None])
        )
    streamed = inference.Runner(network, Device(torch.device("cpu"), torch.float32))(planes, domain)
    np.testing.assert_allclose(streamed, whole[0, :, :height, :width], atol=0.05)


def test_every_offset_is_denoised_alike_and_keeps_its_pattern():
    denoiser, gains = ledcli.Denoiser(fast=True), []
    for down, across in np.ndindex(6, 6):
        light = 300 * scene(1, (102, 120), PATTERN)[down:, across:][:95, :113]
        counts = noisy(light)
        path = write_dng(f"{down}{across}.dng", 512 + counts, shifted(down, across))
        (outcome,) = ledcli.denoise_files([path], denoiser=denoiser)
        with opened(path) as original, opened(outcome.output) as output:
            np.testing.assert_array_equal(output.raw_colors_visible, original.raw_colors_visible)
        gains.append(psnr(read_levels(outcome.output) * 15871, light) - psnr(counts, light))
    assert min(gains) > 10
    assert np.ptp(gains) < 1.2


@pytest.mark.parametrize("level", [30, 300, 3000])
def test_it_is_nearly_as_clean_as_bayer(level):
    lights = {pattern: level * scene(2, pattern=pattern) for pattern in (PATTERN, "RGGB")}
    own, bayer = (psnr(denoised(noisy(light), pattern), light) for pattern, light in lights.items())
    assert own > bayer - 1


@pytest.mark.parametrize("level", [30, 3000])
@pytest.mark.parametrize("colour", [(0.3, 0.3, 0.3), COLOUR])
def test_a_flat_colour_shows_no_grid_even_at_the_edges(level, colour):
    light = level * field(colour, (360, 360), PATTERN)
    error = (denoised(noisy(light)) - light) / np.sqrt(4 * light + 36)
    sites, colours = error.reshape(60, 6, 60, 6).mean((0, 2)), XTrans(PATTERN).cell
    assert max(sites[colours == c].std() for c in range(3)) < 0.02
    assert max(error[:4].std(), error[-4:].std(), error[:, :4].std(), error[:, -4:].std()) < 0.2


@pytest.mark.parametrize("blur", [0.6, 1.2])
def test_fine_texture_is_not_read_as_noise(blur):
    grain = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(384, 384)), (0, 0), blur)
    light = 8000 * field((0.4, 0.3, 0.2), grain.shape, PATTERN) * np.exp(0.3 * grain / grain.std())
    counts = noisy(light, 0.3, 2)
    assert psnr(denoised(counts), light) > psnr(counts, light) - 0.1


def test_defects_go_and_stars_stay_on_any_colour():
    ground = 2000 * field(COLOUR, (240, 240), PATTERN)
    stars = np.zeros(ground.shape)
    stars[10::19, 10:120:19] = 4000
    light = ground + cv2.GaussianBlur(stars, (0, 0), 0.7) * field((1, 1, 1), ground.shape, PATTERN)
    counts, hot, dead = noisy(light), np.s_[10::19, 130::19], np.s_[19::19, 139::19]
    counts[hot] += 3000
    counts[dead] = -512
    error = denoised(counts) - light
    assert np.abs(error[hot]).max() < 60
    assert np.abs(error[dead]).max() < 60
    assert np.mean(np.abs(error[stars > 0]) < 0.3 * (light - ground)[stars > 0]) > 0.95


def test_a_sensor_that_saturates_below_white_shows_no_pattern_there():
    ramp = np.linspace(0, 40_000, 300) * field((1, 1, 1), (120, 300), PATTERN)
    result = denoised(np.minimum(noisy(ramp), 12_000))
    assert np.ptp(result[:, -30:]) == 0
    greens = result[:, 132:138][np.tile(XTrans(PATTERN).cell == 1, (20, 1))]
    assert 15_000 < greens.min() <= greens.max() <= 15_872


def test_a_raf_gives_its_settings_black_pattern_and_colours():
    black = 1020 + np.arange(36).reshape(6, 6) % 5
    light = 9000 * scene(3, (600, 720), PATTERN)
    path = write_raf("a.RAF", np.tile(black, (100, 120)) + light, black=black)
    frame = ledcli.read_raw(path)
    np.testing.assert_allclose(frame.layout.unpack(frame.planes(), light.shape), light, atol=0.51)
    output = ledcli.denoise(path, fast=True)
    shot = ledcli.read_shot(output)
    assert (shot.camera, shot.iso, shot.aperture, shot.x_trans) == ("FUJIFILM X-T2", 3200, 2.8, True)
    assert np.abs(render(output) - render(path)).mean() < 0.5
    path.write_bytes(path.read_bytes()[:-5000])
    with pytest.raises(ledcli.FileError, match="truncated"):
        ledcli.read_raw(path)


@pytest.mark.parametrize("editor", EDITORS)
def test_editors_develop_the_output_in_the_originals_colours(editor):
    pattern = shifted(1, 4)
    source = write_dng("a.dng", 512 + noisy(9000 * scene(0, (300, 420), pattern), gain=0.5), pattern)
    before, after = (
        cv2.blur(developed(editor, p), (5, 5)) for p in (source, ledcli.denoise(source, fast=True))
    )
    assert np.ptp(before, axis=2).mean() > 10
    assert np.abs(before - after).mean() < 1.5


def test_finished_pictures_and_previews_have_the_colours_of_a_bayer_frame(led):
    pictures = []
    for name, pattern in ("x", shifted(2, 1)), ("b", "RGGB"):
        path = write_dng(f"{name}.dng", 512 + noisy(9000 * scene(0, (204, 300), pattern)), pattern)
        led("denoise", path, "--fast", "--format", "jpg", "--compare", "--exposure", 0)
        with opened(ledcli.denoise(path, fast=True)) as raw:
            preview = cv2.imdecode(np.frombuffer(raw.extract_thumb().data, np.uint8), cv2.IMREAD_COLOR)
        own = preview, cv2.imread(f"{name}-led.jpg"), cv2.imread(f"{name}-led-compare.jpg")
        pictures.append([cv2.resize(picture, (10, 6), interpolation=cv2.INTER_AREA) for picture in own])
    assert np.abs(np.subtract(*pictures, dtype=float)).mean((1, 2, 3)).max() < 4


def test_a_shoot_is_checked_calibrated_and_scored(led):
    pairs = CAMERA.pairs(Path("pairs"), [(100, 3200), (200, 3200)])
    CAMERA.darks(pairs / "darks", [3200])
    report = ledcli.check_captures(pairs)
    assert (report.errors, len(report.darks)) == ([], 2)
    assert [pair.true_ratio for pair in report.pairs] == pytest.approx([100, 200], rel=0.1)
    result = ledcli.calibrate(pairs, camera="x", fast=True, steps=4)
    assert ledcli.open_profile("x").base == "unet-xtrans-fast"
    assert gain(None, CAMERA) > 2
    assert gain(result.profile, CAMERA, ratio=1) > -0.1
    scores = ledcli.evaluate(pairs, denoiser=ledcli.Denoiser(fast=True)).overall
    assert scores.model.psnr > scores.input.psnr + 10


def test_tuning_lights_its_photos_through_the_sensors_own_filters():
    ((scenes,), (drawings,)) = (studio.photos for studio in Studio.for_proof(X_TRANS))
    for source in scenes, drawings:
        planes = np.hstack(source.sample(96, BatchRandom((0,), 8)).numpy())
        as_x_trans, as_bayer = (np.abs(np.diff(p)).mean() for p in (X_TRANS.as_bayer(planes), planes))
        assert as_x_trans < 0.5 * as_bayer


def test_a_moved_tripod_and_a_light_leak_are_seen():
    pairs = CAMERA.pairs(Path("pairs"), [(60, 3200)])
    CAMERA.short(pairs / "IMG_01.DNG", CAMERA.scene(0, shift=(3, 0)), 60, 3200)
    leak = field((1e-3,) * 3, CAMERA.shape, PATTERN) * (np.arange(CAMERA.shape[1]) < 100)
    CAMERA.shoot(pairs / "darks" / "cap.DNG", leak, 3200, 1 / 800, 100)
    report = ledcli.check_captures(pairs)
    assert report.pairs[0].measured.shift.distance == pytest.approx(3, abs=0.4)
    assert "light-leak" in [finding.code for finding in report.errors]


def test_a_model_is_only_used_on_its_own_kind_of_sensor(led, refused, small_shoot):
    path = write_dng("x.dng", 512 + noisy(300 * scene(0, (96, 96), PATTERN)), PATTERN)
    led("calibrate", small_shoot, "--camera", "r1", "--fast", "--steps", 0)
    assert "fast base model)" in led("denoise", path, "--fast").output
    assert "has the X-Trans pattern" in refused("denoise", path, "--camera", "r1")
    base = base_model_path(fast=True, x_trans=True)
    assert "has the Bayer pattern" in refused("calibrate", small_shoot, "--camera", "c", "--base", base)


def test_a_bayer_network_of_any_widths_is_adapted():
    narrow = network_to_checkpoint(UNet((8, 8, 16)).initialize(5), "base", "stabilized", {})
    save_checkpoint(narrow, Claim(Path("narrow.safetensors")))
    options = {"start": "narrow.safetensors", "steps": 1, "batch": 1, "crop": 32}
    adapted = load_checkpoint(ledcli.pretrain([BUNDLED_PHOTOS], "x", arch="unet-xtrans", **options).path)
    assert (adapted.layout, adapted.widths) == (X_TRANS, (8, 8, 16))


def test_a_bayer_network_is_adapted_in_its_finest_levels_only():
    photo = write_dng("clean.dng", 512 + 5000 * scene(0, (100, 100), PATTERN), PATTERN)
    options = {
        "arch": "unet-xtrans-fast",
        "start": base_model_path(fast=True),
        "steps": 2,
        "batch": 2,
        "crop": 32,
    }
    cv2.imwrite("photo.png", np.random.default_rng(0).integers(256, size=(99, 99, 3), dtype=np.uint8))
    ledcli.pretrain([photo, "photo.png"], "x.safetensors", levels=1, **options)
    before, after = (load_checkpoint(Path(path)).weights for path in (options["start"], "x.safetensors"))
    changed = {name.rsplit(".", 1)[0] for name in before if not np.array_equal(before[name], after[name])}
    assert changed == {"encoder.0.0", "encoder.0.1", "up.3", "decoder.3.0", "decoder.3.1", "head"}
    with pytest.raises(ledcli.FileError, match="has the Bayer pattern"):
        ledcli.pretrain([write_dng("b.dng", 512 + 5000 * scene(0))], "y.safetensors", **options)
