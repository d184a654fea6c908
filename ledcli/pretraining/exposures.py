"""Photographing clean scenes with simulated cameras."""

import math
from collections.abc import Iterable
from dataclasses import replace

import torch
from torch import Tensor

from ledcli.model.domain import Linear, Stabilized
from ledcli.pretraining import faults
from ledcli.pretraining.awkward import SUBJECTS, Subject
from ledcli.pretraining.cameras import SIMULATED_SPAN, Camera
from ledcli.raw import sony
from ledcli.raw.layout import Layout
from ledcli.training import synthesis
from ledcli.training.losses import Batch
from ledcli.training.planes import EACH_PLANE, EACH_SAMPLE, by_colour
from ledcli.training.randomness import BatchRandom


def expose_as_published(scene: Tensor, layout: Layout, camera: Camera, random: BatchRandom) -> Batch:
    """Section 5.1: a frame 100 to 300 times darker than `scene`, for the linear domain."""
    shape, gain, ratio = scene.shape[1:], camera.draw_gain(random), random.uniform(100, 300)
    white = SIMULATED_SPAN / ratio
    clean = scene.clamp(max=1) * white
    read = camera.draw_read_noise(shape, gain, random)
    noisy = clean + synthesis.shot_noise(clean, gain, random) + read
    noisy += camera.draw_row_noise(shape, gain, random)
    noisy += camera.draw_bias(read.std(EACH_SAMPLE, keepdim=True), random)
    noisy = noisy if camera.tukey is None else synthesis.quantize(noisy)
    return Batch(noisy, clean, Linear(1 / white), highlights=white)


def expose_freely(
    scene: Tensor,
    layout: Layout,
    camera: Camera,
    random: BatchRandom,
    faulty: bool = False,
    subjects: Iterable[Subject] = SUBJECTS.values(),
) -> Batch:
    """A frame of 0.15 to 3,000 electrons a pixel, in the stabilised domain of its true noise.

    A `faulty` camera also has what real sensors have and the paper's model lacks.
    """
    shape, gain = scene.shape[1:], camera.draw_gain(random)
    read = camera.draw_read_noise(shape, gain, random)
    sigma = read.std(EACH_SAMPLE, keepdim=True)
    light = _light(scene, layout, gain, sigma, subjects, random)
    clean = light.clamp(max=SIMULATED_SPAN)
    grain, rows = synthesis.shot_noise(light, gain, random) + read, camera.draw_row_noise(shape, gain, random)
    if faulty:
        camera = replace(camera, relative_bias=0.3 * camera.relative_bias)
    light = light + camera.draw_bias(sigma, random) + 0.01 * sigma * random.normal(EACH_PLANE)
    # Blown areas hold no noise, which must not pass for a sign that their surroundings hold none.
    ceiling = clean.mean(EACH_SAMPLE, keepdim=True) * random.log_uniform(1, 8)
    ceiling = torch.maximum(ceiling, 40 * gain + 20 * sigma)
    step = torch.ones_like(sigma)
    if faulty:
        noisy = light + faults.alter_grain(grain, clean, random)
        noisy += faults.pattern_noise(shape, rows, sigma, random)
        step = torch.minimum(1 + random.chance(0.3) * random.uniform(0, 15), (1.5 * sigma).clamp(min=1))
        noisy = synthesis.quantize(faults.with_defects(noisy, sigma, random), step)
        noisy, clean = faults.process_in_camera(noisy, clean, sigma, layout, random)
        ceiling = ceiling * by_colour(
            (random.chance(0.3, (1,)) * random.uniform(0, 0.7, (3,))).exp(), layout, shape
        )
    else:
        noisy = synthesis.quantize(light + grain + rows)
    white = torch.where(random.chance(0.25) > 0, ceiling, SIMULATED_SPAN).clamp(max=SIMULATED_SPAN)
    noisy, clean = torch.minimum(noisy, white), torch.minimum(clean, white)
    for chosen, theirs in random.some(0.25 * faulty):
        noisy[chosen] = faults.compress_lossily(noisy[chosen], int(theirs.numpy.integers(sony.RUN)))
        step[chosen] = (step[chosen] ** 2 + 4).sqrt()
    domain = Stabilized(gain, (sigma**2 + step**2 / 12).sqrt())
    return Batch(noisy, clean, domain, highlights=torch.maximum(6 * _typical_level(clean), 0.6 * sigma))


def misjudge(batch: Batch, random: BatchRandom) -> Batch:
    """`batch` with its noise as wrongly as it might be estimated from a photo."""
    if not isinstance(batch.domain, Stabilized):
        return batch
    gain, dark_variance, level = batch.domain.gain, batch.domain.sigma**2, _typical_level(batch.clean)
    knee = dark_variance / gain * (random.normal() * (0.25 + 0.9 * random.chance(0.3))).exp()
    error = random.normal() * (0.2 + 0.5 * random.chance(0.2))
    error += random.chance(0.06) * (level > 30 * gain) * random.uniform(0, 2.5)  # texture read as noise
    error -= random.chance(0.06) * random.uniform(0, 2.5)  # clipped areas read as quiet
    gain = (gain * level + dark_variance) * error.exp() / (level + knee)
    return replace(batch, domain=Stabilized(gain, torch.maximum((gain * knee).sqrt(), 0.7 * gain)))


def _light(
    scene: Tensor,
    layout: Layout,
    gain: Tensor,
    sigma: Tensor,
    subjects: Iterable[Subject],
    random: BatchRandom,
) -> Tensor:
    electrons = 0.15 * ((0.7 * random.uniform() + 0.3 * random.uniform()) * math.log(3000 / 0.15)).exp()
    level = torch.maximum(electrons * gain, 0.15 * sigma).clamp(max=0.35 * SIMULATED_SPAN)
    light = scene * (level / scene.mean(EACH_SAMPLE, keepdim=True).clamp(min=1e-9)) + 1e-6
    deviation = (gain * level + sigma**2).sqrt()
    for subject in subjects:
        for chosen, theirs in random.some(subject.share):
            light[chosen] = subject.add(light[chosen], deviation[chosen], layout, theirs)
    return light.clamp(max=2 * SIMULATED_SPAN)


def _typical_level(planes: Tensor) -> Tensor:
    """Of each sample. Unlike a mean, it is not moved by a lamp."""
    ordered = planes[:, :, ::8, ::8].flatten(1).sort().values
    return ordered[:, int(0.6 * ordered.shape[1])].view(-1, 1, 1, 1)
