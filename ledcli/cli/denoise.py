"""led denoise"""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

import ledcli
from ledcli.cli import options
from ledcli.cli.outcomes import Tally
from ledcli.cli.terminal import mention_profiles, progress_bar, say

CARD = "The card"


def denoise(
    paths: Annotated[list[Path], Argument(help="RAW files, or folders of them.", readable=False)],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="DIR", help="Write here, not beside the inputs.")
    ] = None,
    strength: options.Strength = None,
    luminance: options.Luminance = None,
    colour: options.Colour = None,
    fast: options.FastOrNot = None,
    recursive: Annotated[
        bool, Option("--recursive", "-r", help="Take subfolders too, keeping the tree.", rich_help_panel=CARD)
    ] = False,
    min_iso: Annotated[
        int | None, Option(metavar="N", help="Pass over photos below this ISO.", rich_help_panel=CARD)
    ] = None,
    min_rating: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Pass over photos with fewer stars. 0 leaves out only rejects.",
            rich_help_panel=CARD,
        ),
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="List what would be written, and how large.", rich_help_panel=CARD)
    ] = False,
    watch: Annotated[
        bool, Option("--watch", help="Go on with the photos that arrive, until Ctrl-C.", rich_help_panel=CARD)
    ] = False,
    format: Annotated[
        Literal["auto", "dng", "tiff", "jpg"] | None,
        Option(
            help="A DNG to edit, or a finished sRGB picture. auto is DNG, but bare data keeps its format.",
            case_sensitive=False,
        ),
    ] = None,
    suffix: Annotated[str | None, Option(metavar="TEXT", help="End the names in this, not in -led.")] = None,
    exposure: Annotated[
        float | None,
        Option(
            metavar="EV",
            help="Brighten a finished picture by this much. By default a dark one is made viewable.",
        ),
    ] = None,
    compare: Annotated[bool, Option("--compare", help="Also write a before/after picture at 100%.")] = False,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Redo led's earlier outputs, even ones that were edited since.")
    ] = False,
    sensor: options.Sensor = None,
    camera: options.Camera = None,
    model: options.Model = None,
    no_profile: options.NoProfile = False,
    ratio: options.Ratio = None,
    device: options.AnyDevice = None,
    json: options.Json = False,
) -> None:
    """Denoise RAW photos into DNGs named NAME-led.dng."""
    tally = Tally(json, watch, dry_run)
    denoiser = ledcli.Denoiser(
        camera=camera,
        model=model,
        no_profile=no_profile,
        fast=fast,
        strength=strength,
        luminance=luminance,
        colour=colour,
        ratio=ratio,
        device=device,
        config=ledcli.load_config(),
    )
    if watch and not json and all(path.is_dir() for path in paths):
        say((f"Watching {', '.join(map(str, paths))}. Press Ctrl-C to stop.", "dim"))
    with suppress(*[KeyboardInterrupt] * watch), progress_bar(not (json or watch)) as progress:
        for outcome in ledcli.denoise_files(
            paths,
            output,
            denoiser=denoiser,
            sensor=sensor,
            format=format,
            suffix=suffix,
            exposure=exposure,
            compare=compare,
            recursive=recursive,
            min_iso=min_iso,
            min_rating=min_rating,
            overwrite=overwrite,
            dry_run=dry_run,
            watch=watch,
            progress=progress,
        ):
            mention_profiles(denoiser.models)
            tally.add(outcome)
    tally.sum_up()
    if tally.failed:
        raise Exit(1)
