"""Guiding and checking a calibration shoot."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ledcli.capture.checker import Checker
from ledcli.capture.contact_sheet import write_contact_sheet
from ledcli.capture.plan import DEFAULT_RATIOS
from ledcli.capture.report import CaptureReport
from ledcli.capture.watch import follow
from ledcli.files import PathLike
from ledcli.raw.sheet import ensure_sheet_path
from ledcli.work import Progress, silent


def check_captures(
    pairs: PathLike = "pairs",
    *,
    ratios: Sequence[float] = DEFAULT_RATIOS,
    sheet: PathLike | None = None,
    progress: Progress = silent,
) -> CaptureReport:
    """Pair and check a folder or a pair list, and draw the pairs in `sheet` if there are any."""
    if sheet:
        ensure_sheet_path(Path(sheet))
    report = Checker(Path(pairs), ratios).check(progress)
    if sheet:
        write_contact_sheet(report, Path(sheet))
    return report


def watch_captures(
    pairs: PathLike = "pairs", *, ratios: Sequence[float] = DEFAULT_RATIOS, sheet: PathLike | None = None
) -> Iterator[tuple[list[Path], CaptureReport]]:
    """Yield the new files and a fresh report whenever the folder changes, without end."""
    if sheet:
        ensure_sheet_path(Path(sheet))
    for arrived, report in follow(Checker(Path(pairs), ratios)):
        if sheet:
            write_contact_sheet(report, Path(sheet))
        yield arrived, report
