"""Training the tiny network behind the noise estimate, in a quarter of an hour of one core.

python -m ledcli.pretraining.noise_estimator PHOTOS OUTPUT [--x-trans]
"""

import sys
from itertools import pairwise, repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors.numpy import save
from torch import Tensor

from ledcli.files import write_atomically
from ledcli.model.domain import Stabilized
from ledcli.pretraining.awkward import SUBJECTS, Subject
from ledcli.pretraining.cameras import SIMULATED_SPAN, default_space
from ledcli.pretraining.exposures import expose_freely
from ledcli.raw.layout import RGGB, Layout
from ledcli.raw.xtrans import X_TRANS
from ledcli.sensor.block_noise import BLOCK, LAYERS, blocks_of, judge_blocks
from ledcli.sensor.grids import sample_blocks
from ledcli.sensor.noise import NO_NOISE
from ledcli.training.planes import EACH_SAMPLE, by_colour, grey_to_planes, mean_colour
from ledcli.training.randomness import BatchRandom
from ledcli.training.scenes import Scenes

CROP, BATCH, WIDTH = 96, 64, 96
BANDS = 4  # of brightness; each must be right by itself, as the whole frame must
# Too low an estimate only leaves some grain, and one far too high erases texture. These are the costs
# of each unit of error in the logarithm of the variance: below, above, and above TOLERANCE.
TOO_LOW, TOO_HIGH, FAR_TOO_HIGH, TOLERANCE = 0.3, 0.7, 6.0, 0.3


class Frames(NamedTuple):
    """Simulated frames, each as all its blocks from dark to bright."""

    features: Tensor  # (frames, blocks, features)
    share: Tensor  # (frames, blocks, planes): the true answer, or NaN in a block that does not vary


def _mean_colour(light: Tensor, layout: Layout) -> Tensor:
    """For each pixel, the mean of those of its colour."""
    return by_colour(mean_colour(light, layout), layout, light.shape)


def _add_harsh_texture(light: Tensor, deviation: Tensor, layout: Layout, random: BatchRandom) -> Tensor:
    """Well exposed, all over the frame and hardly blurred, so that the noise often cannot be told."""
    size = RGGB.mosaic_shape(light.shape)
    grain = random.band(size, torch.zeros(1), random.log_uniform(0.12, 0.5))
    texture = (random.log_uniform(0.06, 1.2) * grey_to_planes(grain)).exp() * light ** random.uniform(0, 1.5)
    texture *= _mean_colour(light, layout) / _mean_colour(texture, layout)
    return SIMULATED_SPAN * random.log_uniform(0.02, 0.4) * texture / texture.mean(EACH_SAMPLE, keepdim=True)


def _add_chart(light: Tensor, deviation: Tensor, layout: Layout, random: BatchRandom) -> Tensor:
    """Flat patches with edges sharper than any lens gives, in two tones or in many."""
    side, cell = RGGB.period * CROP, int(random.numpy.integers(3, 40))
    tones = random.uniform(shape=(1, side // cell + 1, side // cell + 1))
    checks = (torch.arange(tones.shape[2])[:, None] + torch.arange(tones.shape[3])) % 2
    tones = torch.lerp(tones, torch.where(random.chance(0.5) > 0, tones.round(), checks), random.chance(0.6))
    chart = tones.repeat_interleave(cell, 2).repeat_interleave(cell, 3)[..., :side, :side]
    colour = _mean_colour(light, layout) / light.mean(EACH_SAMPLE, keepdim=True)
    chart = (grey_to_planes(chart) + random.log_uniform(0.01, 1)) * colour ** random.chance(0.5)
    return SIMULATED_SPAN * random.log_uniform(0.02, 0.4) * chart


def simulate_frames(scenes: Scenes, batches: int) -> Frames:
    subjects = (
        *SUBJECTS.values(),
        SUBJECTS["texture"],
        Subject(_add_harsh_texture, 0.1),
        Subject(_add_chart, 0.04),
    )
    frames: list[Frames] = []
    for number in range(batches):
        random = BatchRandom((number,), BATCH)
        camera = default_space(random.uniform)
        batch = expose_freely(
            scenes.sample(CROP, random), scenes.layout, camera, random, number % 2 == 1, subjects
        )
        assert isinstance(batch.domain, Stabilized)
        variance = batch.domain.gain * batch.clean + batch.domain.sigma**2
        well_exposed = batch.clean.mean(EACH_SAMPLE, keepdim=True) > 0.02 * SIMULATED_SPAN
        noiseless = (random.chance(0.08) > 0) & well_exposed  # drawn, or already denoised
        noisy = torch.where(noiseless, batch.clean.round(), batch.noisy)
        variance = torch.where(noiseless, NO_NOISE.sigma**2, variance)
        frames += map(_frame, noisy.numpy(), variance.numpy(), repeat(scenes.layout))
    return Frames(*map(torch.stack, zip(*frames)))


def train_estimator(frames: Frames, steps: int) -> dict[str, np.ndarray]:
    random, weights = BatchRandom((0,)), {}
    sizes = frames.features.shape[2], *[WIDTH] * (LAYERS - 1), 2 * RGGB.planes
    for layer, shape in enumerate(pairwise(sizes)):
        weights[f"{layer}.weight"] = (0.5 * random.normal(shape)[0] / shape[0] ** 0.5).requires_grad_()
        weights[f"{layer}.bias"] = torch.zeros(shape[1], requires_grad=True)
    optimizer = torch.optim.AdamW(weights.values(), weight_decay=0.03)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, steps, pct_start=0.05)
    for _ in range(steps):
        chosen = torch.from_numpy(random.numpy.integers(len(frames.share), size=BATCH))
        share, trust = judge_blocks(frames.features[chosen].float(), weights)
        error = share - frames.share[chosen]
        trust, error = trust.masked_fill(error.isnan(), -1e4), error.nan_to_num()
        loss = _pooled_loss(error, trust, 1) + 0.5 * _pooled_loss(error, trust, BANDS)
        optimizer.zero_grad()
        (loss + 0.03 * error.abs().mean()).backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1)
        optimizer.step()
        schedule.step()
    return {name: value.detach().numpy() for name, value in weights.items()}


def _frame(noisy: np.ndarray, variance: np.ndarray, layout: Layout) -> Frames:
    blocks = blocks_of(noisy, layout, noisy.size)
    truth = sample_blocks(layout.as_bayer(variance), BLOCK, noisy.size).mean((2, 3))
    share = np.log(truth / np.where(blocks.variance.all(1, keepdims=True), blocks.variance, np.nan))
    order = blocks.level.mean(1).argsort()
    return Frames(torch.from_numpy(blocks.features[order]).half(), torch.from_numpy(share[order]))


def _pooled_loss(error: Tensor, trust: Tensor, groups: int) -> Tensor:
    """The cost of each group's mean error, weighted as the estimate weighs blocks."""
    error, trust = (x.reshape(len(x), groups, -1) for x in (error, trust))
    mean = (error * trust.softmax(2)).sum(2)
    return (
        TOO_LOW * (-mean).relu() + TOO_HIGH * mean.relu() + FAR_TOO_HIGH * (mean - TOLERANCE).relu()
    ).mean()


if __name__ == "__main__":
    photos, output = map(Path, sys.argv[1:3])
    scenes = Scenes([photos], layout=X_TRANS if "--x-trans" in sys.argv else RGGB)
    write_atomically(output, save(train_estimator(simulate_frames(scenes, 400), 20_000)))
