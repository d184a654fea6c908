"""How much to brighten a dark picture so that it can be viewed."""

import cv2
import numpy as np

MIDDLE_GREY, HIGHLIGHT, MOST_GAIN = 0.18, 0.9, 4096
SUBJECT = np.ones((3, 3), np.uint8)  # anything narrower is a glint or a star
BLOWN = 0.9


def gain_for(linear: np.ndarray) -> float:
    """For white-balanced RGB that is 1 at white, some hundreds of pixels long. 1 if it is exposed well."""
    step = max(1, len(linear) // 128)
    sample = linear[::step, ::step]
    highlights, mean = float(np.quantile(sample.max(2), 0.99)), float(sample.mean())
    gain = min(HIGHLIGHT / max(highlights, 1e-9), MIDDLE_GREY / max(mean, 1e-9), MOST_GAIN)
    return max(1.0, min(gain, HIGHLIGHT / _brightest_subject(linear, 1 / gain)) if gain > 1 else 1.0)


def _brightest_subject(linear: np.ndarray, limit: float) -> float:
    """The peak of the brightest thing above `limit`, such as the moon. A blown lamp has nothing to lose."""
    level = np.maximum.reduce(cv2.split(linear))
    solid = cv2.morphologyEx(level, cv2.MORPH_OPEN, SUBJECT)
    count, things = cv2.connectedComponents((solid > limit).view(np.uint8))
    peaks, inside = np.zeros(count), things > 0
    np.maximum.at(peaks, things[inside].astype(int), level[inside])
    return float(peaks[peaks < BLOWN].max(initial=HIGHLIGHT * limit))
