"""led capture-check"""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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
    isos: Annotated[
        str, Option(metavar="LIST", help="The ISOs that you shoot at, such as 800,6400. Default: 400,3200.")
    ] = "",
    darks: options.Darks = None,
    sensor: options.Sensor = None,
    watch: Annotated[
        bool, Option("--watch", help="Follow the folder while you shoot, until Ctrl-C.")
    ] = False,
    sheet: Annotated[
        Path | None,
        Option(metavar="FILE", help="Draw the pairs, with their problems marked, as PNG or JPEG."),
    ] = None,
    json: options.Json = False,
) -> None:
    """Guide the calibration shoot, and check its pairs and lens-cap frames."""
    wanted: dict[str, Any] = {
        "ratios": options.parse_list(ratios, float, "ratios. Write them like 100,200,300."),
        "isos": options.parse_list(isos, int, "ISOs. Write them like 800,6400."),
        "darks": darks,
        "sensor": sensor,
    }
    if not json:
        shoot.mention_default_pairs(pairs, darks)
    if watch:
        report = _watch(pairs, wanted, sheet, json)
    else:
        with progress_bar(not json) as progress:
            report = ledcli.check_captures(pairs, sheet=sheet, progress=progress, **wanted)
        if json:
            show_json(report.as_json())
        else:
            shoot.show_report(report, sheet, darks)
    if report and report.errors:
        raise Exit(1)


def _watch(pairs: Path, wanted: dict[str, Any], sheet: Path | None, json: bool) -> CaptureReport | None:
    last = None
    if not json:
        say((f"Watching {wanted['darks'] or pairs}. Press Ctrl-C to stop.", "dim"))
    with suppress(KeyboardInterrupt):
        for arrived, report in ledcli.watch_captures(pairs, sheet=sheet, **wanted):
            if json:
                show_json(report.as_json(), indent=None)
            elif last is None:
                shoot.show_report(report, sheet, wanted["darks"])
            else:
                shoot.show_arrivals(arrived, report)
            last = report
    if last and not json:
        say()
        shoot.show_next(last.next_step)
    return last
