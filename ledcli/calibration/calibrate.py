"""Calibrating a camera: from a folder of pairs to a profile."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from ledcli.calibration.pair_data import read_pair_data
from ledcli.calibration.picture import write_picture
from ledcli.calibration.proof import score_by_ratio
from ledcli.calibration.residuals import read_darks
from ledcli.calibration.search import Search, Step
from ledcli.calibration.tuning import TUNINGS, Tuning
from ledcli.capture.checker import Checker
from ledcli.capture.findings import Finding
from ledcli.capture.report import CaptureReport, CheckFailed
from ledcli.errors import FileError, LedError, one_of
from ledcli.files import PathLike, ensure_free
from ledcli.model.checkpoint import base_model_path, load_checkpoint, save_checkpoint
from ledcli.model.device import choose_device
from ledcli.model.networks import checkpoint_to_network, network_to_checkpoint
from ledcli.profiles import profile_path, with_camera
from ledcli.raw.read import read_raw
from ledcli.work import Progress, silent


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
    place = choose_device(device)
    original = checkpoint_to_network(start).to(place.place, memory_format=torch.channels_last)  # type: ignore[call-overload]

    report = _checked(Path(pairs), progress)
    dark_frames = read_darks(Path(darks), report.pairs[0].noisy) if darks else []
    frames = [frame for pair in report.pairs for frame in (pair.noisy, *pair.references)]
    claim = ensure_free(
        target, overwrite, inputs=[frame.path for frame in frames + [d.summary for d in dark_frames]]
    )
    data = read_pair_data(report.pairs, dark_frames, seed, progress)
    if not data.held_back:
        raise FileError(
            Path(pairs), "has too few usable pixels to calibrate from. Shoot larger, unblown frames."
        )
    search = Search(original, start.domain, place, data, tuning)
    search.try_dark_pattern()
    search.try_stages(seed, progress)

    result = Calibration(
        target,
        target.with_name(target.stem + "-calibration.png"),
        report.pairs[0].noisy.shot.camera,
        score_by_ratio(lambda tile: tile.noisy, data.held_back),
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
    save_checkpoint(checkpoint, claim)
    write_picture(result.picture, search, read_raw(report.pairs[0].noisy.path))
    return result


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
