"""Tables 4, 10 and 11 of the LED paper, repeated on simulated cameras.

PHOTOS is a folder of at least twelve photos that the networks were not trained on: the first six
are scenes for calibration, the next six for scoring. Tuning is the paper's recipe on the small
network, shortened to STEPS, with learning rates raised by as much.

python benchmarks/ablations.py PHOTOS [STEPS]
"""

import sys
import tempfile
from dataclasses import replace
from itertools import cycle, product
from pathlib import Path

import numpy as np
from timing import header, row

import ledcli
from ledcli.calibration.tuning import TUNINGS, Tuning
from ledcli.demo import shoot_pairs
from ledcli.simulator import SimulatedCamera
from ledcli.training.randomness import BatchRandom
from ledcli.training.scenes import read_photo

RATIOS = 100, 250, 300
SPREAD = 400, 3200
BODIES = {
    "A": SimulatedCamera("A", seed=1),
    "B": SimulatedCamera("B", gain=0.4, read=(1.4, 1.2), tukey=-0.1, rows=0.3, offset=-0.3, seed=2),
    "C": SimulatedCamera("C", gain=0.15, tukey=0.15, columns=0, shading=0, offset=0, hot=0, seed=3),
}


def variants(steps: int) -> dict[str, tuple[Tuning, tuple[int, ...]]]:
    """Each is a schedule, and the ISOs of the pairs at each ratio."""
    paper = TUNINGS["paper"]
    shortening = sum(stage.steps for stage in paper.stages) / steps
    stages = tuple(replace(stage, rate=stage.rate * shortening) for stage in paper.lasting(steps).stages)
    both, csa = replace(paper, stages=stages), replace(paper, stages=stages[:1])
    return {
        "CSA": (csa, SPREAD),
        "CSA + OMNR": (both, SPREAD),
        "CSA from the identity": (replace(csa, from_average=False), SPREAD),
        "1 pair, one ISO": (both, (400,)),
        "2 pairs, one ISO": (both, (400,) * 2),
        "4 pairs, one ISO": (both, (400,) * 4),
    }


def score(pairs: Path, denoiser: ledcli.Denoiser) -> list[float]:
    return [
        result.model.psnr_fitted for result in ledcli.evaluate(pairs, denoiser=denoiser).by_ratio.values()
    ]


def main(photos: list[np.ndarray], steps: int, folder: Path) -> None:
    results: dict[str, list[list[float]]] = {}
    for name, body in BODIES.items():
        test = folder / name / "test"
        shoot_pairs(test, body, photos[6:], list(product(RATIOS, SPREAD)), BatchRandom((body.seed, 0)))
        results.setdefault("No tuning", []).append(score(test, ledcli.Denoiser(fast=True)))
        for number, (variant, (tuning, isos)) in enumerate(variants(steps).items()):
            pairs = folder / name / str(number)
            shoot_pairs(
                pairs, body, cycle(photos[:6]), list(product(RATIOS, isos)), BatchRandom((body.seed, 1))
            )
            profile = ledcli.calibrate(pairs, camera=name, output=pairs, fast=True, recipe=tuning).profile
            results.setdefault(variant, []).append(score(test, ledcli.Denoiser(model=profile, fast=True)))
    header("PSNR, fitted", *(f"x{ratio}" for ratio in RATIOS), *(f"Camera {name}" for name in BODIES))
    for variant, scores in results.items():
        row(variant, *(f"{value:.2f}" for value in (*np.mean(scores, 0), *np.mean(scores, 1))))


if __name__ == "__main__":
    scenes = [read_photo(path) for path in sorted(Path(sys.argv[1]).iterdir())[:12]]
    with tempfile.TemporaryDirectory() as scratch:
        main(scenes, int(sys.argv[2]) if len(sys.argv) > 2 else 300, Path(scratch))
