"""Guiding and checking a calibration shoot."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ledcli.bare.description import SensorLike
from ledcli.capture.checker import Checker
from ledcli.capture.contact_sheet import write_contact_sheet
from ledcli.capture.listing import DEFAULT_PAIRS
from ledcli.capture.plan import DEFAULT_RATIOS
from ledcli.capture.report import CaptureReport
from ledcli.capture.watch import follow
from ledcli.files import PathLike
from ledcli.raw.sheet import ensure_sheet_path
from ledcli.work import Progress, silent


def check_captures(
    pairs: PathLike = DEFAULT_PAIRS,
    *,
    darks: PathLike | None = None,
    ratios: Sequence[float] = DEFAULT_RATIOS,
    isos: Sequence[int] = (),
    sheet: PathLike | None = None,
    sensor: SensorLike = None,
    progress: Progress = silent,
) -> CaptureReport:
    """Pair and check a folder or a pair list, with its lens-cap frames, and draw them in `sheet`."""
    if sheet:
        ensure_sheet_path(Path(sheet))
    report = Checker(Path(pairs), ratios, isos, Path(darks) if darks else None, sensor).check(progress)
    if sheet:
        write_contact_sheet(report, Path(sheet), sensor)
    return report


def watch_captures(
    pairs: PathLike = DEFAULT_PAIRS,
    *,
    darks: PathLike | None = None,
    ratios: Sequence[float] = DEFAULT_RATIOS,
    isos: Sequence[int] = (),
    sheet: PathLike | None = None,
    sensor: SensorLike = None,
) -> Iterator[tuple[list[Path], CaptureReport]]:
    """Yield the new files and a fresh report whenever the folder changes, without end."""
    if sheet:
        ensure_sheet_path(Path(sheet))
    for arrived, report in follow(Checker(Path(pairs), ratios, isos, Path(darks) if darks else None, sensor)):
        if sheet:
            write_contact_sheet(report, Path(sheet), sensor)
        yield arrived, report
