"""Subjects on which a denoiser easily does harm, for the tests and for benchmarks/quality.py.

Each case takes a function that denoises a mosaic of counts above black, and a random generator.
"""

from typing import NamedTuple

import cv2
import numpy as np
from rig import field, noisy, psnr, scene, to_mosaic

SPAN = 16383 - 512
SHAPE = 384, 512


class Figure(NamedTuple):
    name: str
    value: float
    lowest: float = -np.inf
    highest: float = np.inf

    @property
    def holds(self):
        return self.lowest <= self.value <= self.highest


def shot(truth, gain, sigma, rng):
    return np.rint(noisy(truth, gain, sigma, rng)).clip(max=SPAN)


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def grain(blur, rng):
    values = cv2.GaussianBlur(rng.normal(size=SHAPE), (0, 0), blur)
    return values / values.std()


def _points(kind, denoise, rng, colours, spreads, peaks):
    """Each cell of a grid holds one point of light, or every fourth a hot pixel."""
    gain, sigma, side = rng.uniform(2, 8), rng.uniform(4, 12), 16
    sky = field(rng.uniform(20, 80), SHAPE)
    deviation = np.sqrt(gain * sky.mean() + sigma**2)
    cells = SHAPE[0] // side, SHAPE[1] // side

    def split(mosaic):
        return mosaic.reshape(cells[0], side, cells[1], side).swapaxes(1, 2).reshape(-1, side * side)

    def each(values):
        return np.kron(values, np.ones((side, side)))

    y, x = (axis % side - each(rng.uniform(7, 9, cells)) for axis in np.indices(SHAPE))
    is_hot = np.arange(np.prod(cells)).reshape(cells) % 4 == 0
    light = np.exp(-(y**2 + x**2) / (2 * each(rng.uniform(*spreads, cells)) ** 2))
    filters = np.array(colours)[rng.integers(len(colours), size=cells)]
    rows, columns = np.indices(SHAPE)
    light *= filters[rows // side, columns // side, rows % 2 + columns % 2]
    light *= each(~is_hot * deviation * np.exp(rng.uniform(*np.log(peaks), cells)))
    hot = (np.maximum(abs(y), abs(x)) < 0.5) * each(is_hot * deviation * np.exp(rng.uniform(3, 5, cells)))
    counts = shot(sky + light + hot, gain, sigma, rng)
    light, hot, before, after = map(split, (light, hot, counts - sky, denoise(counts) - sky))

    wings = light * (light < light.max(1, keepdims=True))
    telling = (wings * before).sum(1) > 6 * deviation * np.linalg.norm(wings, axis=1)  # a matched filter
    lit = light > 0.02 * light.max(1, keepdims=True)
    kept = (after * lit).sum(1) >= 0.7 * np.minimum((light * lit).sum(1), (before * lit).sum(1))
    return [
        Figure(f"{kind} that keep 70% of their light, %", 100 * kept[telling].mean(), lowest=95),
        Figure(
            "Hot pixels among them that go, %", 100 * np.mean(abs(after[hot > 0]) < 0.2 * hot[hot > 0]), 95
        ),
    ]


def stars(denoise, rng):
    colours = (0.5, 1, 0.6), (1, 0.9, 0.35), (0.35, 0.9, 1)
    return _points("Sharp stars", denoise, rng, colours, (0.45, 0.8), (10, 100))


def pure_colours(denoise, rng):
    return _points("Pure red or blue points", denoise, rng, ((1, 0, 0), (0, 0, 1)), (0.9, 1.5), (15, 100))


def fine_texture(denoise, rng):
    y, x = np.indices(SHAPE)
    foliage = 700 * np.exp(0.35 * grain(0.65, rng) + 0.3 * grain(4, rng))
    threads = [np.sin(rng.uniform(0.7, 1.3) * (axis + grain(8, rng))) for axis in (y + 0.2 * x, x - 0.2 * y)]
    pictures = {
        "foliage with sky gaps": foliage
        + 2 * SPAN * cv2.GaussianBlur(1.0 * (grain(2.5, rng) > 1.4), (0, 0), 0.7),
        "sand": 1200 * np.exp(0.5 * grain(0.6, rng)),
        "a bright page": 11000 - 9500 * cv2.GaussianBlur(1.0 * (abs(grain(2, rng)) < 0.35), (0, 0), 0.65),
        "a knit": 2500 * np.exp(0.5 * threads[0] * threads[1] + 0.12 * grain(0.6, rng)),
    }
    figures = []
    for name, picture in pictures.items():
        truth = to_mosaic(picture[..., None] * rng.uniform(0.6, 1, 3))
        counts, truth = shot(truth, rng.uniform(0.2, 0.6), 1.5, rng), truth.clip(max=SPAN)
        figures.append(
            Figure(
                f"Gain on {name} at base ISO, dB", psnr(denoise(counts), truth) - psnr(counts, truth), -0.3
            )
        )
    return figures


def sequence(denoise, rng):
    truth = 6000 * scene(rng, SHAPE) * np.exp(0.1 * grain(0.7, rng))
    scores = [psnr(denoise(shot(truth, 3, 4, rng)), truth) for _ in range(6)]
    return [Figure("Spread over six frames of one scene, dB", np.ptp(scores), highest=0.2)]


def dead_pixels(denoise, rng):
    truth, figures = 1200 + 6000 * scene(rng, SHAPE), []
    for name, value, dead in ("zero", -512, np.s_[3::10, 1::4]), ("black", 0, np.s_[6::16, ::2]):
        counts = shot(truth, 4, 6, rng)
        counts[dead] = value
        filled = abs(denoise(counts) / truth - 1)[dead] < 0.25
        figures.append(
            Figure(f"Rows of pixels at {name} that are filled in, %", 100 * filled.mean(), lowest=98)
        )
    return figures


def _night(rng):
    """A dark, flat ground with lamps, and each pixel's distance from them."""
    lamps = np.zeros(SHAPE)
    for level in 1000, 4000, 12000:
        top, left = rng.integers(30, 300), rng.integers(30, 400)
        lamps[top : top + rng.integers(8, 60), left : left + rng.integers(8, 80)] = level
    lamps = cv2.GaussianBlur(lamps, (3, 3), 0.6) * field(1, SHAPE)
    return lamps, cv2.distanceTransform(np.uint8(lamps == 0), cv2.DIST_L2, 5)


def lamp_halo(denoise, rng):
    lamps, distance = _night(rng)
    truth, near = lamps + 4, (distance > 4) & (distance <= 16)
    counts = shot(truth, 5, 8, rng)
    left = rms((denoise(counts) - truth)[near]) / rms((counts - truth)[near])
    return [Figure("Noise that stays 4 to 16 pixels from a lamp, %", 100 * left, highest=30)]


def lossy_steps(denoise, rng):
    """As in a lossy ARW, each run of 16 like-coloured pixels has 128 levels between its extremes."""
    lamps, distance = _night(rng)
    truth = lamps + 150 * scene(rng, SHAPE) + 20
    exact = shot(truth, 0.4, 1.5, rng)
    codes = [0, 1000, 1300, 1612.5, 1762.5, 2047]
    levels = [-512, 1488, 2688, 5188, 7588, 16692]
    runs = np.rint(np.interp(exact, levels, codes)).reshape(SHAPE[0], -1, 16, 2)
    low = runs.min(2, keepdims=True)
    step = 2 ** np.ceil(np.log2((np.ptp(runs, 2, keepdims=True) + 1) / 128)).clip(0)
    counts = np.interp(low + np.rint((runs - low) / step) * step, codes, levels).reshape(SHAPE).clip(max=SPAN)
    coarse = np.broadcast_to(step > 2, runs.shape).reshape(SHAPE) & (distance > 2)
    left = rms((denoise(counts) - truth)[coarse]) / rms((counts - truth)[coarse])
    return [Figure("Error that stays in a lossy ARW's coarse runs, %", 100 * left, highest=100)]


CASES = stars, pure_colours, fine_texture, sequence, dead_pixels, lamp_halo, lossy_steps
