"""The `led` command. Each module here parses, calls the library, and prints."""

import ctypes
import gc
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated

import typer

from ledcli.cli import (
    calibrate,
    cameras,
    capture_check,
    config,
    demo,
    denoise,
    doctor,
    evaluate,
    export,
    import_model,
    noise,
    plugins,
    pretrain,
    preview,
)
from ledcli.cli.terminal import reporting_errors
from ledcli.version import __version__

# Importing torch makes a million objects, which the collector would go through again and again.
RARE_COLLECTIONS = 200_000, 2, 2
M_ARENA_MAX = -8  # in glibc

app = typer.Typer(
    help="Denoise RAW photos, and teach the denoiser your own camera. Start with `led demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)

COMMANDS: dict[str, dict[str, Callable[..., None]]] = {
    "For photographers": {
        "denoise": denoise.denoise,
        "preview": preview.preview,
        "capture-check": capture_check.capture_check,
        "calibrate": calibrate.calibrate,
        "install-plugin": plugins.install_plugin,
        "doctor": doctor.doctor,
        "demo": demo.demo,
    },
    "For engineers and astronomers": {"noise": noise.noise, "export": export.export},
    "For researchers": {
        "evaluate": evaluate.evaluate,
        "pretrain": pretrain.pretrain,
        "import": import_model.import_model,
    },
}
for panel, commands in COMMANDS.items():
    for name, command in commands.items():
        app.command(name, rich_help_panel=panel)(reporting_errors(command))
app.add_typer(cameras.app, name="cameras", rich_help_panel="For photographers")
app.add_typer(config.app, name="config", rich_help_panel="For photographers")
app.command("serve-darktable", hidden=True)(reporting_errors(plugins.serve_darktable))


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"led {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # A scheduler's kill then cleans up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # numpy's matrices here are small, and its idle threads would spin on the network's cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(*RARE_COLLECTIONS)
    if sys.platform == "linux":  # each thread's own heap would keep the most that it ever held
        with suppress(AttributeError):  # musl has no such heaps
            ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
    try:
        app(prog_name="led")
    except SystemExit as ending:
        # Every file is closed by now, and taking torch apart would cost a quarter of a second.
        with suppress(OSError):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(int(ending.code or 0))
