"""led preview"""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import ledcli
from ledcli.cli import options
from ledcli.cli.terminal import mention_profiles, say


def preview(
    photo: Annotated[Path, Argument(help="A RAW file.", readable=False)],
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="A PNG or JPEG. Default: NAME-led-preview.png."),
    ] = None,
    at: Annotated[
        list[str] | None,
        Option(metavar="X,Y", help="Show this place of the upright picture, in pixels. May be repeated."),
    ] = None,
    strength: options.Strength = None,
    luminance: options.Luminance = None,
    colour: options.Colour = None,
    fast: options.FastOrNot = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a picture that is no preview.")] = False,
    sensor: options.Sensor = None,
    camera: options.Camera = None,
    model: options.Model = None,
    no_profile: options.NoProfile = False,
    ratio: options.Ratio = None,
    device: options.AnyDevice = None,
) -> None:
    """See a few crops of a photo in several looks, before you denoise it."""
    places = list(map(_place, at or ()))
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
    result = ledcli.preview(photo, output, at=places, denoiser=denoiser, sensor=sensor, overwrite=overwrite)
    mention_profiles(denoiser.models)
    say(photo, " -> ", (result.path, "green"), (f" ({result.model})", "dim"))
    say("View it at 100%. Give a column's options to `led denoise`, or keep them with `led config set`.")


def _place(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"\s*(-?\d{1,9})\s*[, ]\s*(-?\d{1,9})\s*", text)):
        raise ledcli.LedError(f"'{text}' is not a place. Give pixels from the top left, as in --at 1200,800.")
    return int(found[1]), int(found[2])
