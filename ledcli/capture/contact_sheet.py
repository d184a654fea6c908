"""A picture of the pairs, with their problems marked."""

from pathlib import Path

import cv2
import numpy as np

from ledcli.bare.description import SensorLike
from ledcli.capture.findings import Finding
from ledcli.capture.report import CaptureReport, Pair
from ledcli.errors import FileError
from ledcli.inputs import read_raw
from ledcli.raw.preview import preview
from ledcli.raw.render import upright
from ledcli.raw.sheet import Panel, write_sheet
from ledcli.work import in_threads

SIDE, PER_ROW = 360, 4
COLOURS = {"error": (255, 80, 70), "warning": (255, 200, 60), None: (120, 220, 130)}


def write_contact_sheet(report: CaptureReport, path: Path, sensor: SensorLike) -> None:
    """Each pair side by side, then the files that are in none."""
    panels = [
        panel
        for both in in_threads(lambda pair: _pair_panels(report, pair, sensor), report.pairs)
        for panel in both
    ]
    paired = {summary.path for pair in report.pairs for summary in pair.frames}
    loose = [finding for finding in report.findings if finding.files[0] not in paired]
    panels += (_panel(finding.files[0], sensor, "", [finding]) for finding in loose)
    panels += (_panel(dark.path, sensor, "lens cap", []) for dark in report.darks)
    if report.reference and report.reference.path not in paired | {finding.files[0] for finding in loose}:
        panels.append(_panel(report.reference.path, sensor, "reference", []))
    if panels:
        write_sheet(path, [panels[at : at + PER_ROW] for at in range(0, len(panels), PER_ROW)])


def _pair_panels(report: CaptureReport, pair: Pair, sensor: SensorLike) -> tuple[Panel, Panel]:
    findings = report.findings_for(pair)
    on_noisy = [finding for finding in findings if pair.noisy.path in finding.files]
    moved = pair.measured.moved if any(finding.code == "subject-moved" for finding in findings) else None
    settings = f"x{pair.ratio:g}" + (f", ISO {pair.noisy.shot.iso}" if pair.noisy.shot.iso else "")
    return (
        _panel(
            pair.reference.path,
            sensor,
            "reference",
            [finding for finding in findings if finding not in on_noisy],
        ),
        _panel(pair.noisy.path, sensor, settings, on_noisy, moved),
    )


def _panel(
    path: Path, sensor: SensorLike, role: str, findings: list[Finding], outline: np.ndarray | None = None
) -> Panel:
    colour = COLOURS.get(findings[0].severity if findings else None, COLOURS[None])
    try:
        frame = read_raw(path, sensor)
        picture, orientation = preview(frame, SIDE), frame.geometry.orientation
    except FileError:
        picture, orientation = np.zeros((2, 3, 3), np.uint8), 1
    scale = SIDE / max(picture.shape)
    picture = cv2.resize(picture, None, fx=scale, fy=scale)
    if outline is not None:
        mask = cv2.resize(outline.astype(np.uint8), picture.shape[1::-1], interpolation=cv2.INTER_NEAREST)
        cv2.drawContours(
            picture, cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], -1, colour, 2
        )
    if findings:
        cv2.rectangle(picture, (0, 0), (picture.shape[1] - 1, len(picture) - 1), colour, 5)
    verdict = ", ".join(finding.code for finding in findings) or "ok"
    return Panel(upright(picture, orientation), f"{path.name}  {role}\n{verdict}", colour)
