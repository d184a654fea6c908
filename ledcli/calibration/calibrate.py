"""Calibrating a camera: from a folder of pairs to a profile."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from ledcli.calibration.pair_data import PairData, read_pair_data
from ledcli.calibration.proof import Judge, Scores
from ledcli.calibration.residuals import read_darks
from ledcli.calibration.samples import as_shot
from ledcli.calibration.tiles import Tile
from ledcli.calibration.tuning import TUNINGS, Tuning, run_stage
from ledcli.capture.checker import Checker
from ledcli.capture.findings import Finding
from ledcli.capture.report import CaptureReport, CheckFailed
from ledcli.denoising.denoiser import Denoiser
from ledcli.denoising.outputs import panels
from ledcli.errors import FileError, LedError, one_of
from ledcli.files import PathLike, ensure_free
from ledcli.model.checkpoint import base_model_path, load_checkpoint, save_checkpoint
from ledcli.model.device import choose_device
from ledcli.model.networks import checkpoint_to_network, network_to_checkpoint
from ledcli.model.repnr import Network
from ledcli.profiles import profile_path, with_camera
from ledcli.raw.read import read_raw
from ledcli.raw.sheet import write_sheet
from ledcli.work import Progress, counted, silent

DARK_PATTERN = "Dark pattern"
MAX_PICTURE_ROWS = 6


@dataclass(frozen=True)
class Step:
    name: str
    gain: float  # dB over the steps kept before it
    kept: bool
    harms: bool  # whether it gained, but lost to the base model at some ratio or on other photos


@dataclass(frozen=True)
class Calibration:
    """Scores are PSNR by ratio, in dB, on parts of the pairs that were held back."""

    profile: Path
    picture: Path
    camera: str | None  # the make and model whose photos it is chosen for
    noisy: dict[float, float]
    base: dict[float, float]
    calibrated: dict[float, float]
    steps: list[Step]
    warnings: list[Finding]

    @property
    def gain(self) -> float:
        return float(np.mean([self.calibrated[ratio] - score for ratio, score in self.base.items()]))


def calibrate(
    pairs: PathLike = "pairs",
    *,
    camera: str,
    output: PathLike | None = None,
    darks: PathLike | None = None,
    base: PathLike | None = None,
    fast: bool = False,
    recipe: str | Tuning = "default",
    steps: int | None = None,
    seed: int = 0,
    device: str = "auto",
    overwrite: bool = False,
    progress: Progress = silent,
) -> Calibration:
    """Check the pairs, fine-tune on them, and write the profile `camera`, or the file `output`.

    `steps` scales the recipe's schedule to that many in all; 0 leaves the network as it is. Raises
    CheckFailed if the pairs have errors. An old profile stays whole until the new one is complete.
    """
    tuning = _tuning(recipe, steps, seed, with_darks=darks is not None)
    if base and fast:
        raise LedError("--base and --fast both choose the starting network. Give only one.")
    start = load_checkpoint(Path(base) if base else base_model_path(fast))
    target = _target(camera, output)
    ensure_free(target, overwrite, inputs=[start.path])
    judge = Judge(start.domain, choose_device(device))
    original = checkpoint_to_network(start).to(judge.device.place, memory_format=torch.channels_last)  # type: ignore[call-overload]

    report = _checked(Path(pairs), progress)
    dark_frames = read_darks(Path(darks), report.pairs[0].noisy) if darks else []
    frames = [frame for pair in report.pairs for frame in (pair.noisy, *pair.references)]
    ensure_free(target, overwrite, inputs=[frame.path for frame in frames + [d.summary for d in dark_frames]])
    data = read_pair_data(report.pairs, dark_frames, Denoiser(fast=True, device=device), seed, progress)
    if not data.held_back:
        raise FileError(
            Path(pairs), "has too few usable pixels to calibrate from. Shoot larger, unblown frames."
        )
    plain = data.without_patterns()
    search = _Search(judge, original, data, plain, tuning)
    search.try_dark_pattern()
    search.try_stages(seed, progress)

    result = Calibration(
        target,
        target.with_name(target.stem + "-calibration.png"),
        report.pairs[0].noisy.shot.camera,
        judge.by_ratio(None, [as_shot(tile) for tile in plain.held_back]),
        search.base.by_ratio,
        search.best.by_ratio,
        search.steps,
        [finding for finding in report.findings if finding.severity == "warning"],
    )
    checkpoint = with_camera(
        network_to_checkpoint(search.network.fold(), "profile", start.domain, start.licence),
        report.pairs[0].noisy.shot,
        search.data.patterns,
        gain=round(result.gain, 3),
        kept=[step.name for step in search.steps if step.kept],
    )
    save_checkpoint(checkpoint, target)
    _draw(result.picture, report, search)
    return result


class _Search:
    """Tries each step in turn, and keeps those that help on the held-back tiles."""

    def __init__(
        self, judge: Judge, network: Network, full: PairData, plain: PairData, tuning: Tuning
    ) -> None:
        self.judge, self.tuning, self.full, self.data = judge, tuning, full, plain
        self.original = self.network = network
        self.base = self.best = judge.scores(network, plain.held_back)
        self.guard = self.base
        self.steps: list[Step] = []

    def try_dark_pattern(self) -> None:
        if self.tuning.as_published:
            return
        scores = self.judge.scores(self.network, self.full.held_back)
        # The simulated photos now hold this pattern too, so later steps are compared on these.
        guard = replace(self.base, unlike=scores.unlike)
        if self._keep(DARK_PATTERN, scores, guard):
            self.data, self.guard = self.full, guard

    def try_stages(self, seed: int, progress: Progress) -> None:
        for stage in self.tuning.stages:
            network = copy.deepcopy(self.network)
            tiles, judge = self.data.training, self.judge
            losses = run_stage(network, judge.domain, tiles, self.tuning, stage, judge.device, seed)
            for _ in counted(losses, stage.steps, f"Tuning {stage.name}", progress):
                pass
            if self._keep(stage.name, judge.scores(network, self.data.held_back), self.guard):
                self.network = network

    def _keep(self, name: str, scores: Scores, guard: Scores) -> bool:
        helps = scores.improves(self.best)
        harms = helps and scores.harms(guard)
        kept = self.tuning.as_published or (helps and not harms)
        self.steps.append(Step(name, scores.mean - self.best.mean, kept, harms))
        if kept:
            self.best = scores
        return kept


def _tuning(recipe: str | Tuning, steps: int | None, seed: int, with_darks: bool) -> Tuning:
    tuning = TUNINGS[one_of(recipe, TUNINGS, "recipe")] if isinstance(recipe, str) else recipe
    if min(steps or 0, seed) < 0:
        raise LedError("Steps and seed cannot be negative.")
    if with_darks and tuning.as_published:
        raise LedError("The paper's recipe uses no dark frames. Leave out either --darks or --recipe paper.")
    return tuning if steps is None else tuning.lasting(steps) if steps else replace(tuning, stages=())


def _target(camera: str, output: PathLike | None) -> Path:
    in_profile_folder = profile_path(camera)
    if not output:
        return in_profile_folder
    return Path(output) / in_profile_folder.name if Path(output).is_dir() else Path(output)


def _checked(source: Path, progress: Progress) -> CaptureReport:
    report = Checker(source).check(progress)
    if report.errors:
        raise CheckFailed(report)
    if not report.pairs:
        raise FileError(source, "holds no pairs. Run `led capture-check` to be guided through the shoot.")
    return report


def _draw(path: Path, report: CaptureReport, search: _Search) -> None:
    """Noisy, base, calibrated and reference crops of held-back tiles."""
    frame, judge, rows = read_raw(report.pairs[0].noisy.path), search.judge, []
    for tile in _one_of_each_pair(search.data.held_back):
        untouched = as_shot(replace(tile, pattern=None))
        versions = {
            f"Noisy, x{tile.exposure.named_ratio:g}": tile.noisy,
            "Base": judge.denoise(search.original, untouched),
            "Calibrated": judge.denoise(search.network, as_shot(tile)),
            "Reference": np.nan_to_num(tile.clean, nan=tile.exposure.highlights),
        }
        rows.append(panels(frame, versions, tile.exposure.span / tile.exposure.highlights))
    write_sheet(path, rows)


def _one_of_each_pair(tiles: Sequence[Tile]) -> list[Tile]:
    liveliest = {tile.exposure: tile for tile in sorted(tiles, key=lambda tile: np.nanstd(tile.clean[1]))}
    chosen = sorted(liveliest.values(), key=lambda tile: tile.exposure.named_ratio)
    return chosen[:: -(-len(chosen) // MAX_PICTURE_ROWS)]
