"""The values that a camera's dials have, in thirds of a stop."""

import math
from collections.abc import Sequence

ISOS = [iso * 10**decade for decade in (0, 1) for iso in (100, 125, 160, 200, 250, 320, 400, 500, 640, 800)]
ISOS = [50, 64, 80, *ISOS, 10000, 12800, 16000, 20000, 25600, 32000, 40000, 51200, 64000, 80000, 102400]
LOWEST_USUAL_ISO = 100
APERTURES = [
    1,
    1.1,
    1.2,
    1.4,
    1.6,
    1.7,
    1.8,
    2,
    2.2,
    2.4,
    2.5,
    2.8,
    3.2,
    3.5,
    4,
    4.5,
    5,
    5.6,
    6.3,
    6.7,
    7.1,
    8,
    9,
    9.5,
    10,
    11,
]
APERTURES += [13, 14, 16, 18, 19, 20, 22, 25, 29, 32, 36, 40, 45]

_FRACTIONS = [4, 5, 6, 8, 10, 13, 15, 20, 25, 30, 40, 50, 60, 80, 100, 125, 160, 200, 250, 320, 400, 500]
_FRACTIONS += [640, 800, 1000, 1250, 1600, 2000, 2500, 3200, 4000]  # not every camera goes further
_WHOLE = [30, 25, 20, 15, 13, 10, 8, 6, 5, 4, 3.2, 2.5, 2, 1.6, 1.3, 1, 0.8, 0.6, 0.5, 0.4, 0.3]
SHUTTER_SPEEDS = [*_WHOLE, *(1 / fraction for fraction in _FRACTIONS)]


def stops_between(first: float, second: float) -> float:
    return abs(math.log2(first / second))


def nearest(values: Sequence[float], wanted: float) -> float:
    return min(values, key=lambda value: stops_between(value, wanted))


def shutter_text(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds > 0.29 else f"1/{1 / seconds:.0f} s"
