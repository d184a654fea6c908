"""led import"""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import ledcli
from ledcli.cli.shoot import show_next
from ledcli.cli.terminal import say

LICENCE = "The authors' licence (CC BY-NC: no commercial use) still applies, also to profiles made from it."


def import_model(
    file: Annotated[
        Path, Argument(help="A pre-trained or deployed .pth of the LED paper's authors.", readable=False)
    ],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write here, not beside the input.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the model file.")] = False,
) -> None:
    """Convert a checkpoint of the paper's authors into a led model."""
    path = ledcli.import_model(file, output, overwrite=overwrite)
    say("Model: ", path)
    say((LICENCE, "yellow"))
    show_next(f"Run: led denoise PHOTO --model {shlex.quote(str(path))}")
