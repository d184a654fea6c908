"""Kinds of input that other denoisers get wrong, each taken from file to file."""

import cv2
import numpy as np
import pytest
import skimage.data
from awkward_cases import CASES, SPAN
from rig import PATTERNS, field, noisy, opened, psnr, read_levels, render, scene, to_mosaic, write_dng

import ledcli


@pytest.fixture(params=[False, True], ids=["unet", "fast"])
def clean(request):
    """Denoises counts above black, and returns the same."""

    def run(counts, **options):
        source = write_dng("in.dng", np.minimum(counts + 512, 16383), **options)
        return read_levels(ledcli.denoise(source, fast=request.param, overwrite=True)) * SPAN

    return run


def denoised(*args, **options):
    return ledcli.denoise(write_dng("in.dng", *args, **options), fast=True, overwrite=True)


@pytest.mark.parametrize("origin", [(0, 0), (1, 1), (3, 2), (2, 5)])
@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_red_field_stays_red(pattern, origin):
    counts = np.pad(noisy(field((0.4, 0, 0), pattern=pattern) * SPAN), [(n, 0) for n in origin]) + 512
    output = denoised(counts, pattern, tags={50829: ("I", (*origin, *counts.shape))})
    before, after = render("in.dng"), render(output)
    red, green, blue = after.mean((0, 1))
    assert red > 140
    assert max(green, blue) < 12
    assert before.shape == after.shape


def test_black_levels_and_bit_depths_give_the_same_picture():
    light = noisy(scene(1, (128, 160)) * 9000, gain=30, sigma=40) / SPAN
    expected = read_levels(denoised(512 + light * SPAN))
    blacks = np.array([[480, 500], [530, 538]])
    variants = [
        (np.tile(blacks, (64, 80)) + light * SPAN, blacks, 16383),
        (64 + light * 959, 64, 1023),
        (256 + light * 3839, 256, 4095),
    ]
    for counts, black, white in variants:
        result = read_levels(denoised(counts, black=black, white=white))
        assert np.abs(result - expected).mean() < 0.001
        assert abs(result.mean() - expected.mean()) < 1e-4


def test_a_fractional_black_level_is_kept():
    result = read_levels(denoised(512.5 + noisy(np.full((192, 192), 4.0), 1, 2), black=512.5))
    assert result.mean() * SPAN == pytest.approx(4, abs=0.2)


@pytest.mark.parametrize("ceiling", [16383, 15000, 11000, 7000])
def test_blown_areas_stay_neutral(ceiling):
    ramp = np.geomspace(0.05, 4, 384)[None, :, None] * np.ones((128, 1, 3))
    counts = np.minimum(512 + noisy(to_mosaic(ramp) * (ceiling - 512)), ceiling)
    output = denoised(counts)
    columns = render(output, adjust_maximum_thr=0)[8:-8].mean(0)
    assert np.ptp(columns[8:-8], axis=1).max() < 8
    assert columns[-20:].min() > 254
    assert read_levels(output)[:, :200].mean() * SPAN == pytest.approx(
        counts[:, :200].mean() - 512, rel=0.005
    )


@pytest.mark.parametrize("sigma", [3, 100])
def test_a_bright_flat_field_is_not_taken_for_blown(clean, sigma):
    assert clean(noisy(np.full((128, 128), 13000.0), 1e-3, sigma)).mean() == pytest.approx(13000, rel=0.002)


def test_a_faint_ramp_beside_a_lamp_keeps_its_means(clean):
    truth = np.tile(np.linspace(0, 3, 512), (384, 1))
    truth[:128, 192:320] = 9000
    counts = noisy(truth, gain=1.5, sigma=2.5)
    result = clean(counts)
    np.testing.assert_allclose(
        *(x[192:].reshape(192, 4, 128).mean((0, 2)) for x in (result, truth)), atol=0.12
    )
    assert result[8:120, 200:312].mean() == pytest.approx(9000, rel=0.003)
    near, far = ((result - truth)[rows, 192:320] for rows in (slice(134, 160), slice(300, 326)))
    assert abs(near.mean()) < 0.25
    assert near.std() < max(0.3, 2 * far.std())


@pytest.mark.parametrize("level", [40, 2000])
def test_flat_grey_has_no_seam_or_edge_band_and_equal_greens(clean, level):
    truth = field(level, (250, 3400))  # wide enough to be split into bands
    error = (clean(noisy(truth)) - truth) / np.sqrt(4 * truth + 36)
    assert error.std() < 0.1
    assert np.abs(error.mean(0)).max() < 0.15
    assert np.abs(error.mean(1)).max() < 0.12
    assert abs(error[0::2, 1::2].mean() - error[1::2, 0::2].mean()) < 0.02


def test_masked_rows_and_a_black_foreground_keep_the_size():
    counts = 512 + noisy(scene(2, (160, 128)) * 2000)
    counts[:16], counts[100:] = 0, 512
    output = denoised(counts, tags={50829: ("I", (16, 0, 160, 128))})
    with opened("in.dng") as before, opened(output) as after:
        assert after.raw_image.shape == before.raw_image.shape
        assert after.raw_image_visible.shape == before.raw_image_visible.shape == (144, 128)
    assert np.abs(read_levels(output)[100:]).max() * SPAN < 2


@pytest.mark.parametrize("missing", [(50728,), (50721, 50778), (50721, 50728, 50778)])
def test_missing_colour_tags_give_a_usable_file(missing):
    output = denoised(512 + noisy(field(0.2) * SPAN), tags=dict.fromkeys(missing))
    picture = render(output).mean((0, 1))
    assert picture.min() > 50
    if missing == (50728,):
        assert np.ptp(picture) < 3  # daylight, which is this camera's neutral


def test_the_iso_tag_changes_nothing():
    counts = 512 + noisy(scene(3, (96, 128)) * 500)
    np.testing.assert_array_equal(read_levels(denoised(counts)), read_levels(denoised(counts, iso=6400)))


@pytest.mark.parametrize("shape", [(22, 22), (23, 301), (97, 35)])
@pytest.mark.parametrize("pattern", ["RGGB", "BGGR", None])
def test_odd_and_tiny_frames_keep_their_size_and_level(shape, pattern):
    result = read_levels(denoised(512 + noisy(np.full(shape, 800.0)), pattern)) * SPAN
    assert result.shape == shape
    assert result.mean() == pytest.approx(800, rel=0.01)
    assert result.std() < 25


@pytest.mark.parametrize("level", [-511, 0, 1, 700, 13000, SPAN])
def test_a_constant_frame_is_unchanged(clean, level):
    np.testing.assert_allclose(clean(np.full((64, 80), float(level))), level, atol=0.5)


NOISE_FREE = {
    "scene": lambda: scene(4, (192, 256)) * SPAN,
    "ramp": lambda: np.tile(np.linspace(0, 12000, 256), (192, 1)),
    "chart": lambda: (
        to_mosaic(np.kron(np.random.default_rng(0).random((6, 8, 3)), np.ones((27, 27, 1)))) * 12000
    ),
    "checks": lambda: 500 + 7000 * (np.indices((192, 256)) // 11).sum(0) % 14000,
    "grass": lambda: to_mosaic((skimage.data.grass()[:256, :256, None] / 255.0) ** 2.2 * np.ones(3)) * 12000,
}


@pytest.mark.parametrize("kind", NOISE_FREE)
def test_a_noise_free_frame_is_nearly_unchanged(clean, kind):
    truth = np.rint(NOISE_FREE[kind]())
    assert psnr(clean(truth), truth) > 55


@pytest.mark.parametrize("texture", [skimage.data.grass, skimage.data.gravel])
def test_a_sharp_low_iso_photo_keeps_its_detail(clean, texture):
    truth = to_mosaic((texture()[..., None] / 255.0) ** 2.2 * np.ones(3)) * 11000
    counts = noisy(truth, gain=0.3, sigma=1.3)
    assert psnr(clean(counts), truth) > psnr(counts, truth) - 0.3


@pytest.mark.parametrize("hot", [150, 1500, 20000])
def test_faint_stars_stay_and_hot_pixels_go(clean, hot):
    points = np.zeros((320, 320))
    points[20::40, 20::40] = 1
    stars = cv2.GaussianBlur(points, (0, 0), 1.3)
    sky = field(60, points.shape)
    truth = sky + stars / stars.max() * 150 * field(1, points.shape)
    counts = noisy(truth, gain=2, sigma=4)
    sites = np.s_[1::41, 2::39]
    counts[sites] += hot * (stars[sites] < 1e-6)
    result = clean(counts)
    core = stars > 0.3 * stars.max()
    assert (result - sky)[core].sum() > 0.7 * (truth - sky)[core].sum()
    assert np.abs(result - truth)[sites][stars[sites] < 1e-6].max() < 15


@pytest.mark.parametrize("case", CASES)
def test_an_awkward_subject_meets_its_goals(clean, case):
    assert [figure for figure in case(clean, np.random.default_rng(0)) if not figure.holds] == []


def test_a_lower_strength_returns_grain_and_no_defect():
    truth = field(300, (192, 192))
    counts, hot = noisy(truth), np.s_[3::17, 5::19]
    counts[hot] += np.geomspace(350, 9000, 10)
    frame = ledcli.read_raw(write_dng("in.dng", 512 + counts))
    error = ledcli.Denoiser(fast=True, strength=0.3)(frame).mosaic * SPAN - truth
    assert np.abs(error[hot]).max() < 25
    error[hot], counts[hot] = 0, truth[hot]
    assert np.sum(error * (counts - truth)) / np.sum((counts - truth) ** 2) == pytest.approx(0.7, abs=0.03)


def test_a_saturated_hot_pixel_goes_on_a_bright_ground_too(clean):
    counts = noisy(np.full((128, 128), 10000.0))
    counts[5::31, 8::29] = SPAN
    assert clean(counts).max() < 10500


def test_dead_pixels_are_filled_in(clean):
    counts = noisy(np.full((128, 128), 3000.0))
    counts[5::31, 8::29] = -512
    assert np.abs(clean(counts) - 3000).max() < 250


@pytest.mark.parametrize("damage", ["clipped at black", "clipped at white", "coarse"])
def test_clipping_and_coarse_steps_do_not_stop_the_denoising(clean, damage):
    truth = scene(5) * {"clipped at black": 120, "clipped at white": 60000, "coarse": 2500}[damage]
    counts = noisy(truth, gain=10, sigma=15)
    counts = {
        "clipped at black": counts.clip(0),
        "clipped at white": counts.clip(None, SPAN),
        "coarse": np.rint(counts / 60) * 60,
    }[damage]
    truth = truth.clip(None, SPAN)
    assert psnr(clean(counts), truth) > psnr(counts, truth) + 4
