"""The tables of docs/results.md: scores of the DNGs that led writes.

python benchmarks/quality.py [--tuning] [--calibrate] [--photos FOLDER] [--pairs FOLDER...]

Choose constants with --tuning, and report without it: the two have other scenes and other seeds.
The cameras are those of the tests, which share no code with led's own simulator.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import skimage.data
from timing import header, row

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import awkward_cases
import rig

import ledcli
from ledcli.calibration.calibrate import Calibration
from ledcli.training.scenes import BUNDLED_PHOTOS, PHOTO_SUFFIXES, read_photo

ISOS = {0.3: 3200, 3: 3200, 30: 3200, 300: 400, 3000: 100}  # by mean electrons a pixel
CAMERAS = {
    "Flawless": rig.Camera(flaws=0),
    "Dark pattern": rig.Camera(),
    "Ripple": rig.Camera(flaws=0, ripple=0.9),
    "X-Trans": rig.Camera(pattern=rig.X_TRANS),
}
SHAPE = 496, 512
REPORTED = "immunohistochemistry", "hubble_deep_field", "camera", "brick", "gravel"


@dataclass(frozen=True)
class Bench:
    photos: list[np.ndarray]
    seed: int
    folder: Path
    denoisers: dict[str, ledcli.Denoiser]

    def written(self, source: Path, denoiser: ledcli.Denoiser) -> Path:
        (outcome,) = ledcli.denoise_files([source], self.folder / "out", denoiser=denoiser, overwrite=True)
        if outcome.error:
            raise outcome.error
        return outcome.output

    def calibrated(self, shoot: Path) -> tuple[Calibration, str]:
        """The small network's calibration, and the steps that it kept."""
        output = self.folder / "profile.safetensors"
        result = ledcli.calibrate(shoot, camera="c", output=output, fast=True, seed=self.seed, overwrite=True)
        return result, ", ".join(step.name for step in result.steps if step.kept) or "nothing"

    def shots(self, camera: rig.Camera, electrons: float) -> Iterator[tuple[Path, np.ndarray]]:
        """Each photo's file, and its truth on a scale where white is 1."""
        camera, iso = replace(camera, shape=SHAPE), ISOS[electrons]
        for number, photo in enumerate(self.photos):
            light = rig.to_mosaic(cv2.GaussianBlur((photo / 255) ** 2.2, (0, 0), 0.5), camera.pattern)
            light *= electrons * camera.noise(iso)[0] / (camera.white - camera.black) / light.mean()
            yield (
                camera.shoot(self.folder / "in.dng", light, iso, 0.01, self.seed + number),
                light.clip(max=1),
            )

    def by_exposure(self, camera: rig.Camera, denoiser: ledcli.Denoiser | None) -> list[str]:
        def score(source: Path, truth: np.ndarray) -> float:
            return rig.psnr(rig.read_levels(self.written(source, denoiser) if denoiser else source), truth)

        means = [np.mean([score(*shot) for shot in self.shots(camera, electrons)]) for electrons in ISOS]
        return [f"{value:.2f}" for value in (*means, np.mean(means))]


def denoising(bench: Bench, calibrate: bool) -> None:
    header("Camera", "Model", *(f"{electrons:,} e⁻" for electrons in ISOS), "Mean")
    for name, camera in CAMERAS.items():
        models: dict[str, ledcli.Denoiser | None] = {"Input": None} | bench.denoisers
        for label, denoiser in models.items():
            row(name, label, *bench.by_exposure(camera, denoiser))
        body = replace(camera, shape=SHAPE)
        shoots = {"six pairs": body.pairs} | (
            {} if name in ("Flawless", "X-Trans") else {"four lens-cap frames": body.darks}
        )
        for label, shoot in shoots.items() if calibrate else ():
            result, kept = bench.calibrated(shoot(bench.folder / name / label))
            denoiser = ledcli.Denoiser(model=result.profile, fast=True)
            row(name, f"`--fast`, {label} ({kept})", *bench.by_exposure(camera, denoiser))


def noise_estimate(bench: Bench) -> None:
    """The estimated deviation over the true one, at each photo's median level."""
    ratios, gains = [], {electrons: [] for electrons in ISOS}
    for electrons, iso in ISOS.items():
        for camera in CAMERAS["Flawless"], CAMERAS["Dark pattern"]:
            gain, sigma = camera.noise(iso)
            for source, truth in bench.shots(camera, electrons):
                level = np.median(truth) * (camera.white - camera.black)
                estimate = bench.denoisers["`--fast`"](ledcli.read_raw(source)).noise
                ratios.append((estimate.variance(level) / (gain * level + sigma**2 + 1 / 12)) ** 0.5)
                gains[electrons].append(ledcli.measure_noise([source])[0][0].gain / gain)
    header("Noise estimates", "Within 20%", "Lowest", "Median", "Highest")
    within = np.mean(np.abs(np.subtract(ratios, 1)) <= 0.2)
    row(len(ratios), f"{within:.0%}", *(f"{value:.2f}" for value in np.quantile(ratios, [0, 0.5, 1])))
    header("Gain of `led noise`", *(f"{electrons:,} e⁻" for electrons in ISOS))
    row("Median, over the true one", *(f"{np.median(own):.2f}" for own in gains.values()))
    row("Within 10%", *(f"{np.mean(np.abs(np.subtract(own, 1)) <= 0.1):.0%}" for own in gains.values()))


def awkward(bench: Bench) -> None:
    """Each figure is the worst of three draws."""

    def on_counts(denoiser: ledcli.Denoiser) -> Callable[[np.ndarray], np.ndarray]:
        def denoise(counts: np.ndarray) -> np.ndarray:
            source = rig.write_dng(bench.folder / "in.dng", 512 + counts)
            return rig.read_levels(bench.written(source, denoiser)) * awkward_cases.SPAN

        return denoise

    header("Awkward case", "Goal", *bench.denoisers)
    for case in awkward_cases.CASES:
        columns = [
            zip(*(case(on_counts(denoiser), np.random.default_rng([bench.seed, n])) for n in range(3)))
            for denoiser in bench.denoisers.values()
        ]
        for line in zip(*columns):
            name, _, lowest, highest = line[0][0]
            goal, worst = (f"≥ {lowest}", min) if np.isfinite(lowest) else (f"≤ {highest}", max)
            row(name, goal, *(f"{worst(figure.value for figure in draws):.2f}" for draws in line))


def real_pairs(bench: Bench, folders: list[Path]) -> None:
    header("Real pair", "Input", *bench.denoisers)
    for pair in (pair for folder in folders for pair in ledcli.check_captures(folder).pairs):
        loaded, source = pair.load(), pair.noisy.path
        known = ~(loaded.blown | pair.measured.moved_pixels(loaded.blown.shape))
        truth = loaded.reference[:, known] / pair.true_ratio / loaded.frame.span
        frames = [
            loaded.frame,
            *(ledcli.read_raw(bench.written(source, d)) for d in bench.denoisers.values()),
        ]
        row(source.name, *(f"{rig.psnr(f.planes()[:, known] / f.span, truth):.2f}" for f in frames))


def real_calibrations(bench: Bench, folders: list[Path]) -> None:
    header("Real camera", "Kept", "Gain on the held-back parts")
    for folder in folders:
        try:
            result, kept = bench.calibrated(folder)
            row(folder.name, kept, f"{result.gain:+.2f}")
        except ledcli.CheckFailed as failure:
            row(folder.name, f"Refused: {failure.report.errors[0].code}", "")


def scenes(folder: Path | None) -> list[np.ndarray]:
    """The middle of each photo in `folder`, or else of some of scikit-image's."""
    if folder:
        photos = [
            read_photo(path) for path in sorted(folder.iterdir()) if path.suffix.lower() in PHOTO_SUFFIXES
        ]
    else:
        photos = [skimage.data.stereo_motorcycle()[0], *(getattr(skimage.data, name)() for name in REPORTED)]
    photos = [np.atleast_3d(photo) * np.ones(3, np.float32) for photo in photos]
    return [cv2.getRectSubPix(p, SHAPE[::-1], (p.shape[1] // 2 - 0.5, len(p) // 2 - 0.5)) for p in photos]


def main(folder: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tuning", action="store_true", help="the scenes and seeds for choosing constants")
    parser.add_argument("--calibrate", action="store_true", help="also calibrate each camera; takes minutes")
    parser.add_argument("--photos", type=Path, help="scenes of your own, which no network was trained on")
    parser.add_argument("--pairs", type=Path, nargs="+", help="folders of real pairs, one for each camera")
    options = parser.parse_args()
    os.environ["LED_HOME"] = str(folder)
    photos = scenes(options.photos or (BUNDLED_PHOTOS if options.tuning else None))
    denoisers = {"`--fast`": ledcli.Denoiser(fast=True), "Default": ledcli.Denoiser()}
    bench = Bench(photos, 100 if options.tuning else 200, folder, denoisers)
    denoising(bench, options.calibrate)
    noise_estimate(bench)
    awkward(bench)
    if options.pairs:
        real_pairs(bench, options.pairs)
    if options.pairs and options.calibrate:
        real_calibrations(bench, options.pairs)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
