"""Photographing clean scenes with simulated cameras."""

import math
from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from ledcli.model.domain import Linear, Stabilized
from ledcli.training import noise
from ledcli.training.batch import Batch
from ledcli.training.cameras import WHITE, Camera
from ledcli.training.dice import Dice

EACH_SAMPLE = 1, 2, 3


def expose_as_published(scene: Tensor, camera: Camera, dice: Dice) -> Batch:
    """Section 5.1: a frame 100 to 300 times darker than `scene`, for the linear domain."""
    shape, gain, ratio = scene.shape[1:], camera.draw_gain(dice), dice.uniform(100, 300)
    clean = scene.clamp(max=1) * WHITE / ratio
    read = camera.draw_read_noise(shape, gain, dice)
    noisy = clean + noise.shot_noise(clean, gain, dice) + read + camera.draw_row_noise(shape, gain, dice)
    noisy = noisy + camera.draw_bias(read.std(EACH_SAMPLE, keepdim=True), dice)
    return Batch(noisy if camera.tukey is None else noise.quantize(noisy), clean, Linear(ratio / WHITE))


def expose_freely(scene: Tensor, camera: Camera, dice: Dice, faulty: bool = False) -> Batch:
    """A frame of 0.15 to 3,000 electrons a pixel, for the stabilised domain.

    A `faulty` camera also has what real sensors have and the paper's model lacks.
    """
    shape, gain = scene.shape[1:], camera.draw_gain(dice)
    read = camera.draw_read_noise(shape, gain, dice)
    sigma = read.std(EACH_SAMPLE, keepdim=True)
    electrons = 0.15 * ((0.7 * dice.uniform() + 0.3 * dice.uniform()) * math.log(3000 / 0.15)).exp()
    brightness = torch.maximum(electrons * gain, 0.15 * sigma).clamp(max=0.35 * WHITE)
    signal = (scene / scene.mean(EACH_SAMPLE, keepdim=True).clamp(min=1e-9) * brightness).clamp(max=2 * WHITE)
    clean = signal.clamp(max=WHITE)
    grain, rows = noise.shot_noise(signal, gain, dice) + read, camera.draw_row_noise(shape, gain, dice)
    if faulty:
        camera = replace(camera, relative_bias=0.3 * camera.relative_bias)
    bias = camera.draw_bias(sigma, dice) + 0.01 * sigma * dice.normal((4, 1, 1))
    # Blown areas hold no noise, which must not pass for a sign that their surroundings hold none.
    ceiling = torch.maximum(
        clean.mean(EACH_SAMPLE, keepdim=True) * dice.log_uniform(1, 8), 40 * gain + 20 * sigma
    )
    step = torch.ones_like(sigma)
    if faulty:
        grain = _alter_grain(grain, clean, dice) + _pattern_noise(shape, rows, sigma, dice)
        step = torch.minimum(1 + dice.chance(0.3) * dice.uniform(0, 15), (1.5 * sigma).clamp(min=1))
        noisy, clean = _process_in_camera(noise.quantize(signal + grain + bias, step), clean, sigma, dice)
        ceiling = ceiling * (dice.chance(0.3) * dice.uniform(0, 0.7, (4, 1, 1))).exp()
    else:
        noisy = noise.quantize(signal + grain + rows + bias)
    white = torch.where(dice.chance(0.25) > 0, ceiling, WHITE).clamp(max=WHITE)
    noisy, clean = torch.minimum(noisy, white), torch.minimum(clean, white)
    return Batch(noisy, clean, _misjudge(gain, sigma**2 + step**2 / 12, clean, dice))


def _alter_grain(grain: Tensor, clean: Tensor, dice: Dice) -> Tensor:
    """Pixels of unequal sensitivity, in-camera smoothing, and in-camera vignetting correction."""
    grain = grain + dice.chance(0.5) * dice.uniform(0, 0.008) * clean * dice.normal(clean.shape[1:])
    smoothed = F.avg_pool2d(grain, 3, 1, 1, count_include_pad=False)
    grain = torch.lerp(grain, smoothed, dice.chance(0.08) * dice.uniform(0, 0.4))
    return grain * (dice.chance(0.1) * dice.uniform(0, 0.3) * dice.smooth(2, clean.shape[2:])).exp()


def _pattern_noise(shape: noise.Shape, rows: Tensor, sigma: Tensor, dice: Dice) -> Tensor:
    """Rows of other strengths that may differ by plane, columns and hot pixels."""
    by_plane = dice.normal((4, shape[1], 1)) * rows.std(EACH_SAMPLE, keepdim=True)
    rows = torch.lerp(rows, by_plane, dice.chance(0.3) * dice.uniform())
    rows = rows * (0.6 * dice.normal()).exp() * dice.chance(0.85)
    columns = noise.column_noise(shape, sigma * dice.chance(0.3) * dice.log_uniform(0.02, 0.25), dice)
    return (
        rows + columns + noise.hot_pixels(shape, dice.chance(0.4) * dice.log_uniform(1e-5, 2e-3), sigma, dice)
    )


def _process_in_camera(noisy: Tensor, clean: Tensor, sigma: Tensor, dice: Dice) -> tuple[Tensor, Tensor]:
    """Clipping at or just below black, and white balance applied to the RAW data."""
    lowest = torch.where(dice.chance(0.1) > 0, -sigma * dice.uniform(-1, 2).clamp(min=0), -WHITE)
    balance = 1 + dice.chance(0.1) * dice.uniform(0, 0.8, (4, 1, 1))
    balance[:, 1:3] = 1
    return torch.maximum(noisy, lowest) * balance, clean * balance


def _misjudge(gain: Tensor, dark_variance: Tensor, clean: Tensor, dice: Dice) -> Stabilized:
    """The noise as wrongly as it might be estimated from a photo."""
    level = clean.mean(EACH_SAMPLE, keepdim=True)
    knee = dark_variance / gain * (dice.normal() * (0.25 + 0.9 * dice.chance(0.3))).exp()
    error = dice.normal() * (0.2 + 0.5 * dice.chance(0.2))
    error = error + dice.chance(0.15) * (level > 30 * gain) * dice.uniform(0, 3.3)  # texture read as noise
    error = error - dice.chance(0.06) * dice.uniform(0, 2.5)  # clipped areas read as quiet
    gain = (gain * level + dark_variance) * error.exp() / (level + knee)
    return Stabilized(gain, torch.maximum((gain * knee).sqrt(), 0.7 * gain))
