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

STEP_NAMES = {
    "Dark pattern": "Dark pattern (the same in every frame)",
    "CSA^T": "CSA^T (adjusting to the noise)",
    "OMNR": "OMNR (learning what is unfamiliar)",
}


def calibrate(
    camera: Annotated[str, Option(metavar="NAME", help="Your name for the profile, such as a6400.")],
    pairs: options.Pairs = Path("pairs"),
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write here, not in the profile folder.")
    ] = None,
    darks: options.Darks = None,
    sensor: options.Sensor = None,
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
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace a profile of this name, keeping whatever it does better.")
    ] = False,
    seed: options.Seed = 0,
    device: options.Device = "auto",
) -> None:
    """Teach the denoiser your camera from pairs or lens-cap frames, and save a profile."""
    from ledcli.profiles.folder import preferred_names

    shoot.mention_default_pairs(pairs, darks)
    try:
        with progress_bar() as progress:
            result = ledcli.calibrate(
                pairs,
                camera=camera,
                output=output,
                darks=darks,
                sensor=sensor,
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
        raise ledcli.FileError(pairs if pairs.exists() else darks or pairs, problem) from None
    shoot.show_findings(result.warnings, pairs)
    _show(result, camera)
    run = command("Run:", "led", "denoise", "PHOTO", *(("--sensor", sensor) if sensor else ()))
    if output:
        shoot.show_next(f"{run} --model {command(result.profile)}")
    elif result.outdone_by:
        why = (
            "is the one you prefer"
            if result.outdone_by in preferred_names()
            else "did better on these frames, or as well from more"
        )
        say(f"The profile {result.outdone_by} {why}, so photos go on using it.")
        shoot.show_next(
            f"To use the new one all the same, run: {command('led', 'cameras', 'prefer', camera)}"
        )
    elif result.camera:
        shoot.show_next(f"{run}   (photos from the {result.camera} now use this profile)")
    else:
        shoot.show_next(f"{run} --camera {command(camera)}")


def _show(result: Calibration, name: str) -> None:
    held = (
        "held-back frames, lens-cap ones under a simulated scene"
        if result.simulated
        else "parts of the pairs that were held back"
    )
    say((f"PSNR in dB on {held}; higher is better", "bold"))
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
            else "stopped early: it was not helping"
            if step.stopped
            else "left out: too little gain"
        )
        say(f"{STEP_NAMES[step.name]:<39}{step.gain:+6.2f} dB  ", (verdict, "green" if step.kept else "dim"))
    if result.inherited:
        say(f"The earlier profile {name} was better in part. Kept from it: {', '.join(result.inherited)}.")
        say(f"To start afresh instead, run {command('led', 'cameras', 'remove', name)} and calibrate again.")
    if result.inherited or any(step.kept for step in result.steps):
        gains = ", ".join(f"{kind} {gain:+.2f}" for kind, gain in result.other_photos.items())
        say(f"Gain on simulated photos: {gains}")
    else:
        say("No step helped, so this profile denoises as the base model does.")
    say()
    say("Profile: ", result.profile)
    if result.picture:
        say("Picture: ", result.picture)
