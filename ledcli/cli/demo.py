"""led demo"""

from pathlib import Path
from typing import Annotated

from typer import Option

import ledcli
from ledcli.cli.calibrate import calibrate
from ledcli.cli.capture_check import capture_check
from ledcli.cli.denoise import denoise
from ledcli.cli.shoot import show_next
from ledcli.cli.terminal import say
from ledcli.shell import command

STEPS = 200


def demo(
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to fill.")] = Path(
        "led-demo"
    ),
    steps: Annotated[int, Option(min=0, help="Training steps of the calibration.")] = STEPS,
) -> None:
    """See the whole flow on a simulated camera."""
    say(
        (
            "The camera in this demo is simulated. The commands that run on its files are the real ones.",
            "bold",
        )
    )
    shoot = ledcli.simulate_shoot(output)
    profile = output / "demo.safetensors"

    _announce("capture-check", shoot.pairs)
    capture_check(shoot.pairs)
    _announce(
        "calibrate", shoot.pairs, "--camera", "demo", "--fast", "--steps", steps, "-o", profile, "--overwrite"
    )
    calibrate("demo", shoot.pairs, profile, fast=True, steps=steps, overwrite=True)
    _announce("denoise", shoot.photo, "--model", profile, "--fast", "--compare", "--overwrite")
    denoise([shoot.photo], model=profile, fast=True, compare=True, overwrite=True)

    say()
    say(
        "Before and after, from the simulated camera: ",
        (shoot.photo.with_name("night-led-compare.jpg"), "bold"),
    )
    show_next("Run `led denoise` on a RAW file of your own, or `led capture-check` to calibrate your camera.")


def _announce(*words: object) -> None:
    say()
    say((f"$ led {command(*words)}", "bold cyan"))
