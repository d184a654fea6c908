"""led capture-check"""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

import ledcli
from ledcli.cli import options, shoot
from ledcli.cli.terminal import progress_bar, say, show_json

if TYPE_CHECKING:
    from ledcli.capture.report import CaptureReport


def capture_check(
    pairs: options.Pairs = Path("pairs"),
    ratios: Annotated[
        str, Option(metavar="LIST", help="How many times darker than the reference the noisy frames are.")
    ] = "100,200,300",
    watch: Annotated[
        bool, Option("--watch", help="Follow the folder while you shoot, until Ctrl-C.")
    ] = False,
    sheet: Annotated[
        Path | None,
        Option(metavar="FILE", help="Draw the pairs, with their problems marked, as PNG or JPEG."),
    ] = None,
    json: options.Json = False,
) -> None:
    """Guide the calibration shoot, and check its pairs."""
    wanted = _parse_ratios(ratios)
    if watch:
        report = _watch(pairs, wanted, sheet, json)
    else:
        with progress_bar(not json) as progress:
            report = ledcli.check_captures(pairs, ratios=wanted, sheet=sheet, progress=progress)
        if json:
            show_json(report.as_json())
        else:
            shoot.show_report(report, sheet)
    if report and report.errors:
        raise Exit(1)


def _watch(pairs: Path, ratios: list[float], sheet: Path | None, json: bool) -> "CaptureReport | None":
    last = None
    if not json:
        say((f"Watching {pairs}. Press Ctrl-C to stop.", "dim"))
    with suppress(KeyboardInterrupt):
        for arrived, report in ledcli.watch_captures(pairs, ratios=ratios, sheet=sheet):
            if json:
                show_json(report.as_json(), indent=None)
            elif last is None:
                shoot.show_report(report, sheet)
            else:
                shoot.show_arrivals(arrived, report)
            last = report
    if last and not json:
        say()
        shoot.show_next(last.next_step)
    return last


def _parse_ratios(text: str) -> list[float]:
    try:
        return [float(word.strip("xX")) for word in text.replace(",", " ").split()]
    except ValueError:
        raise ledcli.LedError(f"'{text}' is not a list of ratios. Write them like 100,200,300.") from None
