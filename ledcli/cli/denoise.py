"""led denoise"""

import time
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Exit, Option

import ledcli
from ledcli.cli import options
from ledcli.cli.terminal import complain, count, mention_profiles, progress_bar, say, show_json

if TYPE_CHECKING:
    from ledcli.denoising.photo_job import Outcome


def denoise(
    paths: Annotated[list[Path], Argument(help="RAW files, or folders of them.", readable=False)],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="DIR", help="Write here, not beside the inputs.")
    ] = None,
    recursive: Annotated[
        bool, Option("--recursive", "-r", help="Take subfolders too, keeping the tree.")
    ] = False,
    camera: options.Camera = None,
    model: options.Model = None,
    no_profile: options.NoProfile = False,
    fast: options.Fast = False,
    strength: Annotated[float, Option(metavar="0..1", help="Less than 1 leaves some of the grain.")] = 1.0,
    format: Annotated[
        Literal["dng", "tiff", "jpg"],
        Option(help="A DNG to edit, or a finished sRGB picture.", case_sensitive=False),
    ] = "dng",
    exposure: Annotated[
        float | None,
        Option(
            metavar="EV",
            help="Brighten a finished picture by this much. By default a dark one is made viewable.",
        ),
    ] = None,
    compare: Annotated[bool, Option("--compare", help="Also write a before/after picture at 100%.")] = False,
    ratio: Annotated[
        float | None,
        Option(help="Exposure ratio, for imported and paper-recipe models. Chosen per photo by default."),
    ] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace whatever is in an output's place.")
    ] = False,
    device: options.Device = "auto",
    json: options.Json = False,
) -> None:
    """Denoise RAW photos into DNGs named NAME-led.dng."""
    began = time.monotonic()
    denoiser = ledcli.Denoiser(
        camera=camera,
        model=model,
        no_profile=no_profile,
        fast=fast,
        strength=strength,
        ratio=ratio,
        device=device,
    )
    outcomes = []
    with progress_bar(not json) as progress:
        for outcome in ledcli.denoise_files(
            paths,
            output,
            denoiser=denoiser,
            format=format,
            exposure=exposure,
            compare=compare,
            recursive=recursive,
            overwrite=overwrite,
            progress=progress,
        ):
            outcomes.append(outcome)
            mention_profiles(denoiser.models)
            if not json:
                _show(outcome)
    tally = Counter(outcome.status for outcome in outcomes)
    if json:
        totals = {status: tally[status] for status in ("done", "skipped", "failed")}
        show_json({"ok": not tally["failed"], **totals, "files": list(map(_as_json, outcomes))})
    elif len(outcomes) > 1 or not tally["failed"]:
        summary = f"Denoised {count(tally['done'], 'photo')} in {time.monotonic() - began:.1f} s"
        if tally["skipped"]:
            named = sum(bool(outcome.warnings) for outcome in outcomes if outcome.status == "skipped")
            summary += (
                f"; skipped {tally['skipped'] - named} already done" if named < tally["skipped"] else ""
            )
            summary += f"; skipped {named} named above" if named else ""
        say(summary, (f"; {tally['failed']} failed" if tally["failed"] else "", "red"), ".")
    if tally["failed"]:
        raise Exit(1)


def _show(outcome: "Outcome") -> None:
    for warning in outcome.warnings:
        complain(warning, "warning")
    if outcome.error:
        complain(outcome.error)
    elif outcome.status == "done":
        first, *rest = outcome.written
        also = "".join(f" and {path.name}" for path in rest)
        say(outcome.source, " -> ", (first, "green"), also, (f" ({outcome.model})", "dim"))


def _as_json(outcome: "Outcome") -> dict[str, Any]:
    return vars(outcome) | {
        "written": list(map(str, outcome.written)),
        "error": outcome.error and str(outcome.error),
        "warnings": list(map(str, outcome.warnings)),
    }
