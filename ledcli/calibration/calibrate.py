"""Calibrating a camera: from a shoot to a profile."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from ledcli.bare.description import SensorLike
from ledcli.calibration.assembly import assemble
from ledcli.calibration.picture import picture_rows
from ledcli.calibration.proof import score
from ledcli.calibration.search import Search, Step
from ledcli.calibration.shoot_data import read_shoot
from ledcli.calibration.tuning import TUNINGS, Tuning
from ledcli.capture.checker import Checker
from ledcli.capture.findings import Finding
from ledcli.capture.listing import DEFAULT_PAIRS
from ledcli.capture.report import CaptureReport, CheckFailed
from ledcli.errors import FileError, LedError, computing, one_of, reading
from ledcli.files import PathLike, ensure_free
from ledcli.model.checkpoint import (
    base_model_path,
    load_checkpoint,
    require_layout,
    save_checkpoint,
    shipped_models,
)
from ledcli.model.device_choice import choose_device
from ledcli.model.networks import checkpoint_to_network
from ledcli.model.workers import one_core
from ledcli.profiles.folder import picture_path, profile_path
from ledcli.raw.sheet import write_sheet
from ledcli.work import Progress, silent


@dataclass(frozen=True)
class Calibration:
    """Scores are PSNR by ratio, in dB, on what was held back. Lens-cap frames get a simulated scene."""

    profile: Path
    picture: Path | None  # None if it could not be written
    camera: str | None  # the make and model whose photos it is chosen for
    noisy: dict[float, float]
    base: dict[float, float]
    calibrated: dict[float, float]
    steps: list[Step]
    warnings: list[Finding]
    simulated: bool  # whether any of those scores is of a simulated scene
    other_photos: dict[str, float]  # the gain on simulated photos that are unlike the shoot
    inherited: tuple[str, ...]  # what was kept of the profile that it replaced, as that was better
    outdone_by: str | None  # another profile, which this camera's photos go on using

    @property
    def gain(self) -> float:
        return float(np.mean([self.calibrated[ratio] - score for ratio, score in self.base.items()]))


@computing("try --fast or --device cpu")
@one_core()
def calibrate(
    pairs: PathLike = DEFAULT_PAIRS,
    *,
    camera: str,
    output: PathLike | None = None,
    darks: PathLike | None = None,
    sensor: SensorLike = None,
    base: PathLike | None = None,
    fast: bool = False,
    recipe: str | Tuning = "default",
    steps: int | None = None,
    seed: int = 0,
    device: str = "auto",
    overwrite: bool = False,
    progress: Progress = silent,
) -> Calibration:
    """Check the pairs and the lens-cap frames, learn from them, and write the profile `camera` or `output`.

    `steps` scales the recipe's schedule to that many in all; 0 leaves the network as it is. Raises
    CheckFailed if the shoot has errors. An old profile stays whole until the new one is complete.
    """
    tuning = _tuning(recipe, steps, seed, with_darks=darks is not None)
    if base and fast:
        raise LedError("--base and --fast both choose the starting network. Give only one.")
    given = load_checkpoint(Path(base)) if base else None
    target = _target(camera, output)
    ensure_free(target, overwrite, inputs=[given.path] if given else shipped_models())
    place = choose_device(device)

    report = _checked(Path(pairs), Path(darks) if darks else None, sensor, tuning, progress)
    frames = [frame for pair in report.pairs for frame in pair.frames] + [d.summary for d in report.darks]
    claim = ensure_free(target, overwrite, inputs=[frame.path for frame in frames])
    start = given or load_checkpoint(base_model_path(fast, frames[0].shot.x_trans))
    require_layout(start.layout, frames[0].layout, frames[0].path, "--base")
    original = checkpoint_to_network(start).to(place.place, memory_format=torch.channels_last)  # type: ignore[call-overload]
    shoot = [iso for iso in read_shoot(report.pairs, report.darks, seed, progress) if iso.held_back]
    if not shoot:
        problem = "has too few usable pixels to calibrate from. Shoot larger, unblown frames."
        raise FileError(frames[0].path.parent, problem)
    search = Search(original, start.domain, place, shoot, tuning)
    search.run(seed, progress)

    shipped = None if base else start.network_name
    made = assemble(search, start, shipped, frames[0].shot, target, not (output or tuning.as_published))
    rows = picture_rows(search, made.best, frames[0].read())
    before, after = search.base.scores, made.best.scores
    result = Calibration(
        target,
        picture_path(target),
        frames[0].shot.camera,
        score(lambda tile: tile.noisy, search.trials).by_ratio,
        before.by_ratio,
        after.by_ratio,
        search.steps,
        [finding for finding in report.findings if finding.severity == "warning"],
        not all(iso.group.pairs for iso in shoot),
        {name: after.unlike[name] - value for name, value in before.unlike.items()},
        made.inherited,
        made.outdone_by,
    )
    save_checkpoint(made.checkpoint, claim)
    try:
        write_sheet(picture_path(target), rows)
    except FileError as error:  # the profile is in place, so its scores must still be told
        lost = Finding(
            "no-picture",
            "warning",
            (error.path,),
            f"It {error.problem.partition('. ')[0]}.",
            "The profile is saved.",
        )
        return replace(result, picture=None, warnings=[*result.warnings, lost])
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


def _checked(
    source: Path, darks: Path | None, sensor: SensorLike, tuning: Tuning, progress: Progress
) -> CaptureReport:
    if darks and source != DEFAULT_PAIRS:  # a misspelt folder must not pass for a shoot without pairs
        with reading(source):
            source.stat()
    report = Checker(source, darks=darks, sensor=sensor).check(progress)
    if report.errors:
        raise CheckFailed(report)
    if darks and not any(darks in path.parents for path in report.dark_files):
        raise FileError(darks, "holds no RAW files. Put lens-cap frames there, or leave out --darks.")
    report = replace(report, darks=[]) if tuning.as_published else report
    if not report.ok:
        problem = (
            "holds nothing to calibrate from. Run `led capture-check` on it to be guided through the shoot."
        )
        raise FileError(darks or source, problem)
    return report
