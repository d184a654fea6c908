"""led calibrate"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

import ledcli
from ledcli.cli import options, shoot
from ledcli.cli.terminal import count, progress_bar, say, show_table
from ledcli.shell import command

if TYPE_CHECKING:
    from ledcli.calibration.calibrate import Calibration


def calibrate(
    camera: Annotated[str, Option(metavar="NAME", help="Your name for the profile, such as a6400.")],
    pairs: options.Pairs = Path("pairs"),
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write here, not in the profile folder.")
    ] = None,
    darks: Annotated[
        Path | None,
        Option(metavar="DIR", help="Lens-cap frames at the noisy frames' ISOs and shutter speeds."),
    ] = None,
    fast: options.Fast = False,
    base: Annotated[
        Path | None, Option(metavar="FILE", help="Start from this model, not the shipped one.")
    ] = None,
    recipe: Annotated[
        Literal["default", "paper"],
        Option(help="paper is the published schedule alone, with no dark pattern."),
    ] = "default",
    steps: Annotated[
        int | None, Option(min=0, help="Training steps in all. 0 measures only the dark pattern.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a profile of this name.")] = False,
    seed: options.Seed = 0,
    device: options.Device = "auto",
) -> None:
    """Teach the denoiser your camera from its pairs, and save a profile."""
    try:
        with progress_bar() as progress:
            result = ledcli.calibrate(
                pairs,
                camera=camera,
                output=output,
                darks=darks,
                base=base,
                fast=fast,
                recipe=recipe,
                steps=steps,
                seed=seed,
                device=device,
                overwrite=overwrite,
                progress=progress,
            )
    except ledcli.CheckFailed as failure:
        shoot.show_findings(failure.report.errors, pairs)
        problem = f"has {count(len(failure.report.errors), 'error')}. Put that right, then calibrate again."
        raise ledcli.FileError(pairs, problem) from None
    shoot.show_findings(result.warnings, pairs)
    _show(result)
    if output:
        shoot.show_next(f"Run: led denoise PHOTO --model {command(result.profile)}")
    elif result.camera:
        shoot.show_next(f"Run: led denoise PHOTO   (photos from the {result.camera} now use this profile)")
    else:
        shoot.show_next(f"Run: led denoise PHOTO --camera {command(camera)}")


def _show(result: "Calibration") -> None:
    say(("PSNR in dB on parts of the pairs that were held back; higher is better", "bold"))
    rows = (
        (f"{ratio:g}", *(f"{x:.2f}" for x in (result.noisy[ratio], base, tuned)), f"{tuned - base:+.2f}")
        for (ratio, base), tuned in zip(result.base.items(), result.calibrated.values())
    )
    show_table(["Ratio", "Noisy", "Base", "Calibrated", "Gain"], rows)
    for step in result.steps:
        verdict = (
            "kept"
            if step.kept
            else "left out: it would harm other photos"
            if step.harms
            else "left out: no gain"
        )
        say(f"{step.name:<13}{step.gain:+6.2f} dB  ", (verdict, "green" if step.kept else "dim"))
    if not any(step.kept for step in result.steps):
        say("No step helped, so this profile denoises as the base model does.")
    say()
    say("Profile: ", result.profile)
    say("Picture: ", result.picture)
