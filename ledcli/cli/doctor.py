"""led doctor"""

import platform
from dataclasses import asdict
from typing import TYPE_CHECKING

import ledcli
from ledcli.cli import options
from ledcli.cli.terminal import say, show_json
from ledcli.errors import LedError
from ledcli.files import home

if TYPE_CHECKING:
    from ledcli.doctor import Diagnosis


def doctor(device: options.AnyDevice = None, json: options.Json = False) -> None:
    """Say which device and precision will be used and why, and how to put a GPU to use."""
    asked = device or ledcli.load_config().settings()["device"]
    found = ledcli.diagnose(asked)
    show_json(asdict(found)) if json else _show(found)
    if asked not in ("auto", found.device):
        remedy = "Use --device auto" if device else "Run `led config unset device`"
        raise LedError(f"led cannot run on '{asked}'. {remedy} to let it choose.")


def _show(found: Diagnosis) -> None:
    say(("Device     ", "bold"), f"{found.device} ({found.name}): {found.why}")
    say(("Precision  ", "bold"), f"{found.precision}: {found.why_precision}")
    versions = f"led {ledcli.__version__}, torch {found.torch}, Python {platform.python_version()}"
    say(("Software   ", "bold"), versions)
    say(("Your files ", "bold"), home())
    if found.advice:
        say()
        say(found.advice)
