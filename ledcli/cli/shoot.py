"""How a shoot's report reads in the terminal."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from ledcli.capture.dial import shutter_text
from ledcli.cli.terminal import Part, count, explain, say, show_table

if TYPE_CHECKING:
    from ledcli.capture.findings import Finding
    from ledcli.capture.report import CaptureReport, Pair

STYLES = {"error": "bold red", "warning": "yellow", "info": "cyan"}

INTRODUCTION = (
    "led learns your camera from pairs of RAW photos. A pair is a well-exposed reference, then the very same "
    "view at a higher ISO and a far shorter shutter, so that it looks almost black. Its ratio is how many "
    "times darker it is."
)
ADVICE = (
    "Use a tripod and a remote or timer, with the electronic shutter. Nothing may move within a pair.",
    "Use manual exposure and focus, with stabilisation off. Change only ISO and shutter within a pair.",
    "Shoot RAW, with long-exposure and high-ISO noise reduction off.",
    "Choose still, colourful scenes in dim, steady light: no flickering lamps or passing clouds.",
    "Pause 5 seconds between frames, so that the sensor stays cool.",
    "A new scene for each pair is best, but one reference may serve several noisy frames.",
    "If you mostly shoot at other ISOs than those below, name your own with --isos: they gain the most.",
    "No tripod at hand? Lens-cap frames alone give most of the gain: run `led capture-check --darks darks`.",
)
DARK_INTRODUCTION = (
    "led learns your camera's noise from RAW frames shot with the lens cap on. That takes two minutes, and "
    "no tripod."
)
DARK_ADVICE = (
    "Put the lens cap on and cover the viewfinder. A dark room is safest.",
    "Shoot RAW in manual mode, with long-exposure and high-ISO noise reduction off.",
    "Use the shutter mode that you take photos with, and for long exposures their shutter speed too.",
    "Shoot two frames or more at each ISO that you use, as many ISOs as you like; --isos names them.",
)


def show_report(report: CaptureReport, sheet: Path | None = None, darks: Path | None = None) -> None:
    started = report.pairs or report.findings or report.reference or report.darks
    if not started:
        say((f"There are no RAW files in {darks or report.source} yet.", "bold"))
        say()
        explain(DARK_INTRODUCTION if report.darks_only else INTRODUCTION)
        say()
        for number, advice in enumerate(DARK_ADVICE if report.darks_only else ADVICE, 1):
            explain(advice, f"{number}. ")
        say()
    if report.pairs:
        say((f"{count(len(report.pairs), 'pair')} in {report.source}", "bold"))
        headers = ["Noisy", "Reference", "Ratio", "Measured", "ISO", "Shift", "Verdict"]
        show_table(headers, (_pair_row(pair, report) for pair in report.pairs), text_columns=2)
    if report.darks or report.missing_darks:
        _show_darks(report)
    show_findings(report.findings, report.source)
    if report.missing and not report.errors and (not report.reference or report.reference.shot.exposure):
        _show_plan(report)
    if sheet and started:
        say(f"The frames are drawn in {sheet}.")
    show_next(report.next_step)


def show_arrivals(arrived: list[Path], report: CaptureReport) -> None:
    """The verdict on each new frame."""
    say()
    pairs = {pair.noisy.path: pair for pair in report.pairs}
    for path in arrived:
        if findings := [finding for finding in report.findings if path in finding.files]:
            show_findings(findings, report.source)
        else:
            role = f"pair at ratio {pairs[path].ratio:g}" if path in pairs else "reference"
            role = "lens-cap frame" if path in report.dark_files else role
            say(("ok ", "green"), f"{_name(path, report.source)}: a good {role}.")
    show_next(report.next_step)


def show_findings(findings: Iterable[Finding], source: Path) -> None:
    for finding in findings:
        name = "" if finding.code == "one-iso" else f"{_name(finding.files[0], source)} "
        say((f"{finding.severity}: ", STYLES[finding.severity]), (name, "bold"), (f"({finding.code})", "dim"))
        explain(finding.message, "  ")
        say()


def mention_default_pairs(pairs: Path, darks: Path | None) -> None:
    if darks and pairs == Path("pairs") and pairs.is_dir() and pairs not in darks.parents:
        say(("The folder ./pairs is used too. To leave it out, run this from another folder.", "dim"))


def show_next(step: str) -> None:
    say(("Next: ", "bold green"), step)


def _show_plan(report: CaptureReport) -> None:
    after = f", after {report.reference.path.name} or a reference like it" if report.reference else ""
    say((f"{count(len(report.missing), 'noisy frame')} still to shoot{after}", "bold"))
    unknown = "needs a longer reference" if report.reference else "given once a reference is here"
    rows = (
        (f"{s.ratio:g}", s.iso, shutter_text(s.seconds) if s.seconds else unknown) for s in report.missing
    )
    show_table(["Ratio", "ISO", "Shutter"], rows, text_columns=3)


def _show_darks(report: CaptureReport) -> None:
    say((count(len(report.darks), "good lens-cap frame"), "bold"))
    sigmas: dict[int | None, list[float]] = {iso: [] for iso in report.missing_darks}
    for dark in report.darks:
        sigmas.setdefault(dark.summary.shot.iso, []).append(dark.noise.sigma)
    rows = (
        (
            iso or "?",
            len(own),
            f"{sum(own) / len(own):.2f}" if own else "",
            report.missing_darks.get(iso or 0, 0),
        )
        for iso, own in sorted(sigmas.items(), key=lambda entry: entry[0] or 0)
    )
    show_table(["ISO", "Frames", "Read noise", "Still to shoot"], rows)


def _pair_row(pair: Pair, report: CaptureReport) -> list[Part]:
    findings = [finding for finding in report.findings_for(pair) if finding.severity != "info"]
    repeats = f" +{len(pair.references) - 1}" if len(pair.references) > 1 else ""
    return [
        _name(pair.noisy.path, report.source),
        _name(pair.reference.path, report.source) + repeats,
        f"{pair.ratio:g}",
        f"{pair.measured.ratio:.1f}",
        pair.noisy.shot.iso or "?",
        f"{pair.measured.shift.distance:.1f} px",
        (findings[0].severity, STYLES[findings[0].severity]) if findings else ("ok", "green"),
    ]


def _name(path: Path, source: Path) -> str:
    folder = source if source.is_dir() else source.parent
    return str(path.relative_to(folder) if path.is_relative_to(folder) else path)
