"""led pretrain"""

import os
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

import ledcli
from ledcli.cli import options
from ledcli.cli.terminal import progress_bar, say

if TYPE_CHECKING:
    from ledcli.pretraining.validation import Validation


def pretrain(
    photos: Annotated[list[Path], Argument(help="Clean RAW files, ordinary photos, or folders of them.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The model file to write.")],
    arch: Annotated[
        Literal["unet", "unet-fast", "unet-xtrans", "unet-xtrans-fast", "nafnet", "restormer"] | None,
        Option(help="The network. Default: unet."),
    ] = None,
    start: Annotated[
        Path | None, Option("--from", metavar="MODEL", help="Go on from this model, not from scratch.")
    ] = None,
    teacher: Annotated[
        Path | None, Option(metavar="MODEL", help="Also learn from this model's results.")
    ] = None,
    levels: Annotated[
        int | None, Option(min=1, help="With --from, train only so many of a UNet's finest levels.")
    ] = None,
    widths: Annotated[
        str,
        Option(metavar="LIST", help="With --from, first prune a UNet to these, such as 32,64,128,128,128."),
    ] = "",
    recipe: Annotated[
        Literal["default", "paper"], Option(help="led's own, or section 5.1 of the paper.")
    ] = "default",
    steps: Annotated[
        int | None, Option(min=1, help="Default: 48,000, or 257,600 for the paper's recipe.")
    ] = None,
    minutes: Annotated[float | None, Option(help="Fit the whole schedule into this much time.")] = None,
    batch: Annotated[
        int | None, Option(min=1, help="Samples per step and process. Default: 16, or 1.")
    ] = None,
    crop: Annotated[
        int | None, Option(min=16, help="Side of a sample's planes. Default: 256, or 512.")
    ] = None,
    cameras: Annotated[int, Option(min=1, help="How many virtual cameras.")] = 5,
    noise: Annotated[
        Path | None, Option(metavar="FILE", help="Train on this one calibrated camera (JSON) instead.")
    ] = None,
    validate: Annotated[
        Path | None,
        Option(
            metavar="DIR", help="Score on these photos, and do not train on them. Default: the demo's photos."
        ),
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the model file.")] = False,
    seed: options.Seed = 0,
    device: options.Device = "auto",
) -> None:
    """Train a base model on simulated noise. Run it again to resume."""
    leads = os.environ.get("RANK", "0") == "0"  # under torchrun, one process speaks
    with progress_bar(leads) as progress:
        result = ledcli.pretrain(
            photos,
            output,
            arch=arch,
            start=start,
            teacher=teacher,
            levels=levels,
            widths=options.parse_list(widths, int, "widths. Write them like 32,64,128,128,128."),
            recipe=recipe,
            steps=steps,
            minutes=minutes,
            batch=batch,
            crop=crop,
            cameras=cameras,
            noise=noise,
            validate=validate,
            seed=seed,
            device=device,
            overwrite=overwrite,
            progress=progress,
            validated=_show,
        )
    if not leads:
        return
    if result.first_step:
        say(f"Resumed from step {result.first_step}.")
    if result.losses:
        tenth = max(1, len(result.losses) // 10)
        say(f"The loss went from {fmean(result.losses[:tenth]):.4f} to {fmean(result.losses[-tenth:]):.4f}.")
    say("Model: ", result.path)


def _show(validation: Validation) -> None:
    gains = ", ".join(f"{name} {gain:+.2f}" for name, gain in validation.gains.items())
    say(f"Step {validation.step}: {gains} dB over the noisy input")
