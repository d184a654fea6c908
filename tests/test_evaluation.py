import json
from pathlib import Path

import numpy as np
import pytest
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

import ledcli
from ledcli import metrics


@pytest.mark.parametrize("deviation", [0.003, 0.2])
def test_the_metrics_are_scikit_images(deviation):
    rng = np.random.default_rng(0)
    truth = rng.random((4, 40, 57)).cumsum(2).astype(np.float32) / 40
    picture = (truth + rng.normal(0, deviation, truth.shape)).clip(0, 1).astype(np.float32)
    options = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False, "channel_axis": 0}
    assert metrics.psnr(picture, truth) == pytest.approx(
        peak_signal_noise_ratio(truth, picture, data_range=1)
    )
    expected = structural_similarity(picture, truth, data_range=1, **options)
    assert metrics.ssim(picture, truth) == pytest.approx(expected, abs=1e-4)


def test_the_brightness_fit_ignores_what_is_saturated():
    truth = np.linspace(0, 2, 400, dtype=np.float32).reshape(4, 10, 10)
    np.testing.assert_allclose(
        metrics.fit_brightness(truth * 0.4, truth.clip(0, 1)), truth.clip(0, 1), atol=1e-6
    )


def test_scores_are_given_by_ratio_for_input_and_model(led, shoot):
    base = json.loads(led("evaluate", shoot, "--fast", "--json").stdout)
    assert [(row["ratio"], row["pairs"]) for row in base["ratios"]] == [(100, 2), (200, 2), (300, 2)]
    assert base["psnr"] == pytest.approx(np.mean([row["psnr"] for row in base["ratios"]]))
    assert base["input"]["psnr"] + 8 < base["psnr"] < base["psnr_fitted"]
    assert base["input"]["ssim"] < base["ssim"] < 1
    assert f"{base['psnr']:.2f}" in led("evaluate", shoot, "--fast").output


def test_a_pair_list_is_scored_by_the_papers_protocol(pairs):
    Path("list.txt").write_text("./pairs/IMG_01.DNG ./pairs/IMG_00.DNG ISO400 F5.6\n")
    noisy, truth = (ledcli.read_raw(pairs / f"IMG_0{n}.DNG").planes()[:, 2:-2, 2:-2] / 3839 for n in (1, 0))
    expected = peak_signal_noise_ratio(truth.clip(0, 1), (noisy * 100).clip(0, 1), data_range=1)
    assert ledcli.evaluate("list.txt").overall.input.psnr == pytest.approx(expected, abs=1e-3)


def test_a_folder_without_pairs_gets_one_line(refused):
    assert "holds no pairs" in refused("evaluate", ".")
