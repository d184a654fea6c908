"""led install-plugin, and the command that the plug-in runs."""

import os
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import ledcli
from ledcli.cli.terminal import say


def install_plugin(
    editor: Annotated[Literal["darktable"], Argument(help="The editor.", case_sensitive=False)],
    config_dir: Annotated[
        Path | None, Option(metavar="DIR", help="darktable's settings folder, if it is not the usual one.")
    ] = None,
) -> None:
    """Give darktable a button that denoises the selected photos."""
    say("Installed ", (ledcli.install_darktable_plugin(config_dir), "green"))
    say('Restart darktable, select photos, and press "denoise with led" under "selected images".')
    say("It uses the defaults that `led config` shows.")


def serve_darktable(run: Path, home: str = "") -> None:
    from ledcli.plugins.darktable import serve

    if home:  # a desktop's launcher does not know the shell's variables
        os.environ.setdefault("LED_HOME", home)
    serve(run)
