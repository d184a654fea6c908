"""Photographing clean scenes with simulated cameras."""

import math
from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from ledcli.model.domain import Linear, Stabilized
from ledcli.pretraining.cameras import SIMULATED_SPAN, Camera
from ledcli.training import synthesis
from ledcli.training.losses import Batch
from ledcli.training.randomness import BatchRandom

EACH_SAMPLE = 1, 2, 3


def expose_as_published(scene: Tensor, camera: Camera, random: BatchRandom) -> Batch:
    """Section 5.1: a frame 100 to 300 times darker than `scene`, for the linear domain."""
    shape, gain, ratio = scene.shape[1:], camera.draw_gain(random), random.uniform(100, 300)
    clean = scene.clamp(max=1) * SIMULATED_SPAN / ratio
    read = camera.draw_read_noise(shape, gain, random)
    noisy = (
        clean + synthesis.shot_noise(clean, gain, random) + read + camera.draw_row_noise(shape, gain, random)
    )
    noisy = noisy + camera.draw_bias(read.std(EACH_SAMPLE, keepdim=True), random)
    return Batch(
        noisy if camera.tukey is None else synthesis.quantize(noisy), clean, Linear(ratio / SIMULATED_SPAN)
    )


def expose_freely(scene: Tensor, camera: Camera, random: BatchRandom, faulty: bool = False) -> Batch:
    """A frame of 0.15 to 3,000 electrons a pixel, for the stabilised domain.

    A `faulty` camera also has what real sensors have and the paper's model lacks.
    """
    shape, gain = scene.shape[1:], camera.draw_gain(random)
    read = camera.draw_read_noise(shape, gain, random)
    sigma = read.std(EACH_SAMPLE, keepdim=True)
    electrons = 0.15 * ((0.7 * random.uniform() + 0.3 * random.uniform()) * math.log(3000 / 0.15)).exp()
    brightness = torch.maximum(electrons * gain, 0.15 * sigma).clamp(max=0.35 * SIMULATED_SPAN)
    signal = (scene / scene.mean(EACH_SAMPLE, keepdim=True).clamp(min=1e-9) * brightness).clamp(
        max=2 * SIMULATED_SPAN
    )
    clean = signal.clamp(max=SIMULATED_SPAN)
    grain, rows = (
        synthesis.shot_noise(signal, gain, random) + read,
        camera.draw_row_noise(shape, gain, random),
    )
    if faulty:
        camera = replace(camera, relative_bias=0.3 * camera.relative_bias)
    bias = camera.draw_bias(sigma, random) + 0.01 * sigma * random.normal((4, 1, 1))
    # Blown areas hold no noise, which must not pass for a sign that their surroundings hold none.
    ceiling = torch.maximum(
        clean.mean(EACH_SAMPLE, keepdim=True) * random.log_uniform(1, 8), 40 * gain + 20 * sigma
    )
    step = torch.ones_like(sigma)
    if faulty:
        grain = _alter_grain(grain, clean, random) + _pattern_noise(shape, rows, sigma, random)
        step = torch.minimum(1 + random.chance(0.3) * random.uniform(0, 15), (1.5 * sigma).clamp(min=1))
        noisy, clean = _process_in_camera(
            synthesis.quantize(signal + grain + bias, step), clean, sigma, random
        )
        ceiling = ceiling * (random.chance(0.3) * random.uniform(0, 0.7, (4, 1, 1))).exp()
    else:
        noisy = synthesis.quantize(signal + grain + rows + bias)
    white = torch.where(random.chance(0.25) > 0, ceiling, SIMULATED_SPAN).clamp(max=SIMULATED_SPAN)
    noisy, clean = torch.minimum(noisy, white), torch.minimum(clean, white)
    return Batch(noisy, clean, _misjudge(gain, sigma**2 + step**2 / 12, clean, random))


def _alter_grain(grain: Tensor, clean: Tensor, random: BatchRandom) -> Tensor:
    """Pixels of unequal sensitivity, in-camera smoothing, and in-camera vignetting correction."""
    grain = grain + random.chance(0.5) * random.uniform(0, 0.008) * clean * random.normal(clean.shape[1:])
    smoothed = F.avg_pool2d(grain, 3, 1, 1, count_include_pad=False)
    grain = torch.lerp(grain, smoothed, random.chance(0.08) * random.uniform(0, 0.4))
    return grain * (random.chance(0.1) * random.uniform(0, 0.3) * random.smooth(2, clean.shape[2:])).exp()


def _pattern_noise(shape: synthesis.Shape, rows: Tensor, sigma: Tensor, random: BatchRandom) -> Tensor:
    """Rows of other strengths that may differ by plane, columns and hot pixels."""
    by_plane = random.normal((4, shape[1], 1)) * rows.std(EACH_SAMPLE, keepdim=True)
    rows = torch.lerp(rows, by_plane, random.chance(0.3) * random.uniform())
    rows = rows * (0.6 * random.normal()).exp() * random.chance(0.85)
    columns = synthesis.column_noise(
        shape, sigma * random.chance(0.3) * random.log_uniform(0.02, 0.25), random
    )
    return (
        rows
        + columns
        + synthesis.hot_pixels(shape, random.chance(0.4) * random.log_uniform(1e-5, 2e-3), sigma, random)
    )


def _process_in_camera(
    noisy: Tensor, clean: Tensor, sigma: Tensor, random: BatchRandom
) -> tuple[Tensor, Tensor]:
    """Clipping at or just below black, and white balance applied to the RAW data."""
    lowest = torch.where(random.chance(0.1) > 0, -sigma * random.uniform(-1, 2).clamp(min=0), -SIMULATED_SPAN)
    balance = 1 + random.chance(0.1) * random.uniform(0, 0.8, (4, 1, 1))
    balance[:, 1:3] = 1
    return torch.maximum(noisy, lowest) * balance, clean * balance


def _misjudge(gain: Tensor, dark_variance: Tensor, clean: Tensor, random: BatchRandom) -> Stabilized:
    """The noise as wrongly as it might be estimated from a photo."""
    level = clean.mean(EACH_SAMPLE, keepdim=True)
    knee = dark_variance / gain * (random.normal() * (0.25 + 0.9 * random.chance(0.3))).exp()
    error = random.normal() * (0.2 + 0.5 * random.chance(0.2))
    error = error + random.chance(0.15) * (level > 30 * gain) * random.uniform(
        0, 3.3
    )  # texture read as noise
    error = error - random.chance(0.06) * random.uniform(0, 2.5)  # clipped areas read as quiet
    gain = (gain * level + dark_variance) * error.exp() / (level + knee)
    return Stabilized(gain, torch.maximum((gain * knee).sqrt(), 0.7 * gain))
