"""Measuring the noise of files and folders."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ledcli.bare.description import Sensor, SensorLike, load_sensor
from ledcli.denoising.denoiser import Denoiser
from ledcli.denoising.output_names import Task, plan_tasks
from ledcli.errors import FileError, computing
from ledcli.files import PathLike
from ledcli.inputs import read_raw
from ledcli.measuring.transfer import measure_curve
from ledcli.raw.sheet import claim_sheet
from ledcli.raw.shot import Shot
from ledcli.work import Progress, counted, in_threads, silent


@dataclass(frozen=True, eq=False)
class NoiseReport:
    """In the file's own counts: variance = gain * level + sigma^2, where level is above `black`."""

    path: Path
    gain: float
    sigma: float
    gain_error: float  # relative; large where the photo has too little range of light to tell
    black: float
    knows_black: bool  # else `black` is a guess, and so is `sigma`
    shot: Shot
    levels: np.ndarray = field(repr=False)
    variances: np.ndarray = field(repr=False)


@computing("use a smaller frame")
def measure_noise(
    paths: Iterable[PathLike],
    *,
    sensor: SensorLike = None,
    recursive: bool = False,
    plot: PathLike | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> tuple[list[NoiseReport], list[FileError]]:
    """A report for each photo, and the errors of those that cannot be read. `plot` draws them."""
    described, denoiser = load_sensor(sensor), Denoiser(fast=True, no_profile=True)
    tasks = plan_tasks(map(Path, paths), None, recursive, "", described is not None)
    sources = [task.source for task in tasks if isinstance(task, Task)]
    claim = claim_sheet(Path(plot), overwrite, sources) if plot else None
    work = in_threads(lambda path: _measured(path, described, denoiser), sources, 2)
    results = [*tasks, *counted(work, len(sources), "Measuring", progress)]
    reports = [result for result in results if isinstance(result, NoiseReport)]
    if claim and reports:
        from ledcli.measuring.plot import draw_plot

        claim.write(draw_plot(reports, claim.path))
    return reports, [result for result in results if isinstance(result, FileError)]


def _measured(path: Path, sensor: Sensor | None, denoiser: Denoiser) -> NoiseReport | FileError:
    try:
        frame = read_raw(path, sensor)
    except FileError as error:
        return FileError(error.path, error.problem)
    curve, unit = measure_curve(frame, denoiser), frame.unit
    return NoiseReport(
        path,
        curve.noise.gain * unit,
        curve.noise.sigma * unit,
        curve.gain_error,
        float(frame.black.mean()) * unit,
        frame.knows_black,
        frame.shot,
        curve.levels * unit,
        curve.variances * unit**2,
    )
