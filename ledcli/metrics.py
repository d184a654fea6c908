"""Scores of (planes, H, W) pictures from 0 to 1. The truth is NaN where it is not known."""

import cv2
import numpy as np

GAMMA = 2.2
SSIM_WINDOW, SSIM_DEVIATION = 11, 1.5


def psnr(picture: np.ndarray, truth: np.ndarray) -> float:
    """In dB, and at most 100."""
    return float(-10 * np.log10(max(np.nanmean(np.square(picture - truth), dtype=float), 1e-10)))


def as_viewed(picture: np.ndarray, white: float) -> np.ndarray:
    """Brightened so that `white` is 1, and gamma-encoded, so that shadows count as they do for a viewer."""
    return np.clip(picture / np.float32(white), 0, 1) ** np.float32(1 / GAMMA)


def ssim(picture: np.ndarray, truth: np.ndarray) -> float:
    """Structural similarity (Wang et al. 2004) with a Gaussian window, averaged over the planes."""
    return float(np.mean([_plane_ssim(a, b) for a, b in zip(picture, truth)]))


def fit_brightness(picture: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """`picture` times the factor that best matches the unsaturated truth, as the paper's scores are."""
    usable = truth < 1
    seen, wanted = picture[usable], truth[usable]
    factor = np.sum(seen * wanted, dtype=float) / max(np.sum(seen * seen, dtype=float), 1e-30)
    return np.clip(picture * np.float32(factor), 0, 1)


def _plane_ssim(a: np.ndarray, b: np.ndarray) -> float:
    def local(values: np.ndarray) -> np.ndarray:
        edge = SSIM_WINDOW // 2
        return cv2.GaussianBlur(values, (SSIM_WINDOW, SSIM_WINDOW), SSIM_DEVIATION)[edge:-edge, edge:-edge]

    mean_a, mean_b = local(a), local(b)
    product, squares = mean_a * mean_b, mean_a**2 + mean_b**2
    brightness = (2 * product + 0.01**2) / (squares + 0.01**2)
    structure = (2 * (local(a * b) - product) + 0.03**2) / (local(a * a + b * b) - squares + 0.03**2)
    return float(np.nanmean(brightness * structure, dtype=float))
