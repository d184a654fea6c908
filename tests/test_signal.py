"""The steps around the network, each by itself, so that a good network cannot hide a broken one."""

import numpy as np
import pytest
from awkward_cases import SHAPE, grain, shot
from rig import field, noisy, scene

from ledcli.denoising import give_back as giving
from ledcli.denoising.grain import CLEAN, Look
from ledcli.raw.layout import RGGB
from ledcli.sensor.defects import repair_defects
from ledcli.sensor.noise import Noise, estimate_noise

NOISE = Noise(gain=4, sigma=6)
SKY = np.full((256, 256), 91.0)  # whose deviation is 20


def point(spread, filters=(1, 1, 1)):
    """A peak of 1 on a red pixel."""
    y, x = np.indices(SKY.shape)
    return np.exp(-((y - 128) ** 2 + (x - 100) ** 2) / (2 * spread**2)) * np.take(filters, y % 2 + x % 2)


def given_back(counts, clean, look=CLEAN):
    planes = RGGB.pack(clean)
    giving.give_back(RGGB.pack(counts), planes, RGGB, NOISE, look, np.ones(4, "f4"))
    return RGGB.unpack(planes)


@pytest.mark.parametrize(
    ("light", "is_signal"),
    [(point(0.5), True), (point(1.0, (1, 0, 0)), True), (point(1.4, (1, 0, 0)), True), (point(0.1), False)],
    ids=["star", "red point", "wide red point", "hot pixel"],
)
def test_a_point_with_wings_is_light_and_one_without_is_a_defect(light, is_signal):
    counts = noisy(SKY) + 800 * light
    planes = RGGB.pack(counts)
    repair_defects(planes, RGGB, NOISE)
    for result in RGGB.unpack(planes), given_back(counts, SKY):
        assert (result - SKY)[128, 100] == pytest.approx(800 * is_signal, abs=70)


@pytest.mark.parametrize("second", [(129, 101), (128, 101), (128, 102)])
def test_a_second_hot_pixel_is_no_wing(second):
    counts = noisy(SKY) + 3000 * point(0.1)
    counts[second] += 600
    np.testing.assert_allclose(given_back(counts, SKY), SKY, atol=1e-3)


def test_most_hot_pixels_are_repaired_among_edges():
    truth = 3000 * scene(1, (256, 256))
    counts, hot = noisy(truth), np.s_[8::17, 8::17]
    counts[hot] += 3000
    planes = RGGB.pack(counts)
    repair_defects(planes, RGGB, NOISE)
    assert np.mean((RGGB.unpack(planes) - truth)[hot] < 1000) > 0.9


@pytest.mark.parametrize("blown", [[0], [1, 2], [1, 2, 3]])
def test_the_noise_is_found_though_some_colours_are_blown_everywhere(blown):
    planes = RGGB.pack(noisy(SKY))
    planes[blown] = 15871
    assert estimate_noise(planes).variance(91) ** 0.5 == pytest.approx(20, rel=0.2)


def test_plain_noise_is_neither_repaired_nor_given_back():
    planes = RGGB.pack(counts := noisy(SKY))
    repair_defects(planes, RGGB, NOISE)
    np.testing.assert_array_equal(planes, RGGB.pack(counts))
    np.testing.assert_allclose(given_back(counts, SKY), SKY, atol=1e-3)


def test_noise_that_is_stronger_than_estimated_is_not_given_back():
    np.testing.assert_allclose(given_back(SKY + 2 * (noisy(SKY) - SKY), SKY), SKY, atol=1e-3)


def test_a_thin_black_line_is_not_taken_for_dead_pixels():
    truth = field(3000, (64, 64))
    truth[30], truth[:, 41] = 0, 0
    planes = RGGB.pack(counts := noisy(truth))
    repair_defects(planes, RGGB, NOISE)
    np.testing.assert_array_equal(planes, RGGB.pack(counts))


def test_smeared_texture_is_given_back():
    truth = 3000 * np.exp(0.4 * grain(0.6, np.random.default_rng(0)))
    counts, smeared = noisy(truth), 0.8 * truth + 600
    assert (
        (given_back(counts, smeared) - truth).std() < 1.2 * (counts - truth).std() < (smeared - truth).std()
    )


def test_a_smeared_weave_is_given_back_though_it_has_no_finest_detail():
    y, x = np.indices(SKY.shape)
    weave = 6000 + 2500 * (np.sin(0.7 * y) + np.sin(0.7 * x))
    truth = weave + 300 * grain(0.6, np.random.default_rng(0))[:256, :256]
    counts = noisy(truth)
    assert (given_back(counts, weave) - truth).std() < 0.8 * (weave - truth).std()


@pytest.mark.parametrize("look", [Look(0.8, 0.8), Look(0.3, 1)])
def test_bands_leave_no_seam(monkeypatch, look):
    truth = 3000 * scene(0, (300, 96))
    counts = noisy(truth)
    counts[::7, ::5] += 400
    monkeypatch.setattr(giving, "BAND", 36)
    banded = given_back(counts, truth, look)
    monkeypatch.setattr(giving, "BAND", 1000)
    np.testing.assert_allclose(banded, given_back(counts, truth, look), atol=1e-2)


@pytest.mark.parametrize("gain", [0.3, 3, 30])
@pytest.mark.parametrize("contrast", [0, 0.03, 0.1, 0.5])
def test_texture_is_never_read_as_noise(gain, contrast):
    rng = np.random.default_rng(0)
    truth = field(2500, SHAPE) * np.exp(contrast * grain(0.6, rng))
    estimate = estimate_noise(RGGB.pack(shot(truth, gain, 2 * gain, rng)))
    ratio = np.sqrt(estimate.variance(2000) / Noise(gain, 2 * gain).variance(2000))
    texture_hides_the_noise = contrast * 2000 > 2 * np.sqrt(2000 * gain)
    assert (0 if texture_hides_the_noise else 0.8) < ratio < 1.2


def test_the_estimate_does_not_depend_on_the_unit():
    planes = RGGB.pack(noisy(1000 * scene(0)))
    small, large = estimate_noise(planes), estimate_noise(16 * planes)
    assert (large.gain, large.sigma) == pytest.approx((16 * small.gain, 16 * small.sigma), rel=0.01)
    assert (small.gain, small.sigma) == pytest.approx((4, 6), rel=0.25)
