import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from rig import noisy, scene
from scipy import stats

from ledcli.errors import FileError
from ledcli.pretraining.awkward import SUBJECTS
from ledcli.pretraining.cameras import (
    SIMULATED_SPAN,
    LogLine,
    default_space,
    paper_space,
    virtual_cameras,
)
from ledcli.pretraining.exposures import expose_as_published, expose_freely
from ledcli.pretraining.faults import compress_lossily
from ledcli.pretraining.noise_file import load_camera
from ledcli.raw.layout import RGGB, Layout
from ledcli.sensor.noise import estimate_noise
from ledcli.training import synthesis
from ledcli.training.randomness import BatchRandom

SHAPE = 4, 400, 400


@pytest.mark.parametrize(("signal", "gain"), [(3.0, 5.0), (800.0, 0.4)])
def test_shot_noise_is_poisson(signal, gain):
    values = synthesis.shot_noise(torch.full(SHAPE, signal), gain, BatchRandom((0,))).numpy().ravel()
    assert values.mean() == pytest.approx(0, abs=0.005 * (gain * signal) ** 0.5)
    assert values.var() == pytest.approx(gain * signal, rel=0.01)
    assert stats.skew(values) == pytest.approx((gain / signal) ** 0.5, abs=0.02)


@pytest.mark.parametrize("shape", [-0.1, 0.14, 0.2, None])
def test_read_noise_is_tukey_lambda_or_gaussian(shape):
    values = synthesis.read_noise(SHAPE, 3.0, shape, BatchRandom((0,))).numpy().ravel()
    expected = stats.norm(scale=3) if shape is None else stats.tukeylambda(shape, scale=3)
    assert values.mean() == pytest.approx(0, abs=0.03)
    assert values.var() == pytest.approx(expected.var(), rel=0.015)
    assert stats.kurtosis(values) == pytest.approx(expected.stats("k"), rel=0.15, abs=0.03)


def test_row_noise_follows_mosaic_rows_and_columns_follow_columns():
    for draw, shape, axis in (
        (synthesis.row_noise, (4, 5000, 3), 1),
        (synthesis.column_noise, (4, 3, 5000), 0),
    ):
        planes = draw(shape, 2.0, BatchRandom((0,)))[0].expand(shape).numpy()
        mosaic = Layout("RGGB").unpack(planes, (2 * shape[1], 2 * shape[2]))
        assert not np.ptp(mosaic, axis=axis).any()
        lines = mosaic.mean(axis)
        assert lines.std() == pytest.approx(2, rel=0.03)
        assert abs(np.corrcoef(lines[::2], lines[1::2])[0, 1]) < 0.05


def test_quantisation_noise_is_uniform():
    values = BatchRandom((0,)).uniform(0, 1000, SHAPE)
    assert float((synthesis.quantize(values) - values).var()) == pytest.approx(1 / 12, rel=0.01)


def test_noise_levels_follow_the_gain_along_a_log_line():
    random = BatchRandom((0,), batch=50_000)
    gain = virtual_cameras(paper_space, 5)[0].draw_gain(random)
    x, y = gain.log().flatten().numpy(), LogLine(0.6, 0.3, 0.25).draw(gain, random).log().flatten().numpy()
    assert stats.kstest(x, stats.uniform(math.log(0.1), math.log(300)).cdf).statistic < 0.01
    assert np.polyfit(x, y, 1) == pytest.approx([0.6, 0.3], abs=0.01)
    assert (y - 0.6 * x).std() == pytest.approx(0.25, rel=0.02)


def test_virtual_cameras_lie_at_even_points_with_both_ends():
    cameras = virtual_cameras(paper_space, 5)
    assert [camera.tukey for camera in cameras] == pytest.approx(np.linspace(-0.243, 0.2, 5))
    assert [camera.row.intercept for camera in cameras] == pytest.approx(np.linspace(-1.798, -0.592, 5))


CAMERA = {"gain": [2, 2], "read": {"slope": 0, "intercept": math.log(3), "scatter": 0}}
FULL = {
    "model": "full",
    "tukey": 0.1,
    "bias": 1.5,
    "row": {"slope": 0, "intercept": math.log(2), "scatter": 0},
}


@pytest.mark.parametrize(
    ("facts", "bias", "variance"),
    [({"model": "poisson-gaussian"}, 0, 9), (FULL, 1.5, 9 * stats.tukeylambda(0.1).var() + 4 + 1 / 12)],
)
def test_a_calibrated_cameras_parts_add_up(facts, bias, variance):
    Path("n.json").write_text(json.dumps(CAMERA | facts), "utf-8-sig")
    batch = expose_as_published(
        torch.full((1, 4, 3000, 64), 0.1), RGGB, load_camera(Path("n.json")), BatchRandom((0,))
    )
    signal, error = float(batch.clean.mean()), batch.noisy - batch.clean
    assert 100 <= 0.1 * SIMULATED_SPAN / signal <= 300
    assert float(batch.domain.encode(batch.clean).mean()) == pytest.approx(0.1)
    assert float(error.mean()) == pytest.approx(bias, abs=0.1)
    assert float(error.var()) == pytest.approx(2 * signal + variance, rel=0.015)


@pytest.mark.parametrize(
    "content", ["{", "[]", json.dumps(CAMERA), json.dumps(CAMERA | FULL | {"gain": [0, 1]})]
)
def test_a_bad_noise_file_is_refused(content):
    Path("n.json").write_text(content)
    with pytest.raises(FileError, match="does not describe a camera's noise"):
        load_camera(Path("n.json"))


def test_a_misspelt_key_in_a_noise_file_is_named():
    Path("n.json").write_text(json.dumps(CAMERA | FULL | {"bais": 2}))
    with pytest.raises(FileError, match="'bais' is none of"):
        load_camera(Path("n.json"))


@pytest.mark.parametrize(
    ("floor", "ceiling", "step"), [(None, None, 1), (0, None, 1), (None, 150, 1), (None, None, 32)]
)
def test_the_estimate_holds_under_clipping_and_coarse_steps(floor, ceiling, step):
    truth = scene(0, (768, 768)) * 400
    counts = np.clip(np.rint(noisy(truth, gain=3, sigma=12) / step) * step, floor, ceiling)
    estimate = estimate_noise(Layout("RGGB").pack(counts))
    expected = replace(estimate, gain=3, sigma=np.sqrt(144 + step**2 / 12))
    assert estimate.variance(np.array([10, 60])) == pytest.approx(
        expected.variance(np.array([10, 60])), rel=0.25
    )


@pytest.mark.parametrize("subject", SUBJECTS)
def test_each_awkward_subject_reaches_the_training_frames(subject):
    random, always = BatchRandom((0,), batch=16), [SUBJECTS[subject]._replace(share=1)]
    batch = expose_freely(
        torch.ones(16, 4, 96, 96), RGGB, default_space(random.uniform), random, subjects=always
    )
    assert (batch.clean.std((2, 3)) > 0.01 * batch.clean.mean((2, 3))).float().mean() > 0.6


def test_lossy_compression_coarsens_only_the_runs_that_cross_a_bright_edge():
    counts = BatchRandom((0,)).uniform(0, 200, (4, 50, 32))
    counts[..., 0] = 15000
    error = (compress_lossily(counts) - counts).abs()
    assert float(error[..., 16:].max()) <= 1
    assert float(error[..., 1:16].max()) == pytest.approx(16, abs=1.1)
