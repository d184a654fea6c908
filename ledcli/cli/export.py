"""led export"""

from pathlib import Path
from typing import Annotated

from typer import Option

import ledcli
from ledcli.cli import options
from ledcli.cli.terminal import say


def export(
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The .onnx file to write.")],
    camera: Annotated[
        str | None, Option(metavar="NAME", help="This profile's network, not the base one.")
    ] = None,
    model: options.Model = None,
    fast: options.Fast = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace files of these names.")] = False,
) -> None:
    """Write the network as ONNX, for your own pipeline."""
    result = ledcli.export(output, camera=camera, model=model, fast=fast, overwrite=overwrite)
    say("Wrote ", (result.path, "green"), (f" ({result.model})", "dim"))
    if result.dark:
        say("Wrote ", (result.dark, "green"), (" (the dark pattern, to subtract first)", "dim"))
    say("It takes planes (1, 4, H, W) less black, and the gain and sigma that `led noise` reports.")
