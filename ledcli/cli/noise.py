"""led noise"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

import ledcli
from ledcli.cli import options
from ledcli.cli.terminal import complain, progress_bar, say, show_json, show_table

if TYPE_CHECKING:
    from ledcli.measuring.report import NoiseReport

DOUBTFUL = 0.1  # a gain's relative error


def noise(
    paths: Annotated[list[Path], Argument(help="Photos, or folders of them.", readable=False)],
    sensor: options.Sensor = None,
    recursive: Annotated[bool, Option("--recursive", "-r", help="Take subfolders too.")] = False,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw variance against level, as PNG or JPEG.")
    ] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace a picture that led did not draw.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Measure each photo's gain (counts per electron) and sigma (noise at black, in counts)."""
    with progress_bar(not json) as progress:
        reports, errors = ledcli.measure_noise(
            paths, sensor=sensor, recursive=recursive, plot=plot, overwrite=overwrite, progress=progress
        )
    for error in errors:
        complain(error)
    if json:
        show_json(list(map(_as_json, reports)))
    elif reports:
        _show(reports, plot)
    if errors:
        raise Exit(1)


def _show(reports: list[NoiseReport], plot: Path | None) -> None:
    rows = (
        (
            report.path,
            _setting(report),
            f"{report.gain:.4g}" + "?" * (report.gain_error > DOUBTFUL),
            f"{report.sigma:.4g}" + "*" * (not report.knows_black),
            f"{report.sigma / report.gain:.1f}",
        )
        for report in reports
    )
    show_table(["File", "Setting", "Gain", "Sigma", "Sigma in e-"], rows, text_columns=2)
    say(("Gain is in counts per electron, and sigma in counts.", "dim"))
    if any(report.gain_error > DOUBTFUL for report in reports):
        say("? Its smooth areas have too little range of light to tell the gain well.")
    if not all(report.knows_black for report in reports):
        say("* A guess, as the file gives no black level. Give that with --sensor.")
    if plot:
        say("Plot: ", plot)


def _setting(report: NoiseReport) -> str:
    shot = report.shot
    return f"ISO {shot.iso}" if shot.iso else "-" if shot.gain is None else f"gain {shot.gain:g}"


def _as_json(report: NoiseReport) -> dict[str, Any]:
    shot = report.shot
    return {
        "file": report.path,
        "gain": report.gain,
        "sigma": report.sigma,
        "gain_error": min(report.gain_error, 1),
        "black": report.black,
        "knows_black": report.knows_black,
        "camera": shot.camera,
        "iso": shot.iso,
        "gain_setting": shot.gain,
        "seconds": shot.seconds,
    }
