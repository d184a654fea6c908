"""led doctor"""

import platform
from dataclasses import asdict

import ledcli
from ledcli.cli import options
from ledcli.cli.terminal import say, show_json
from ledcli.files import home


def doctor(device: options.AnyDevice = None, json: options.Json = False) -> None:
    """Say which device and precision will be used and why, and how to put a GPU to use."""
    found = ledcli.diagnose(device or ledcli.load_config().settings()["device"])
    if json:
        return show_json(asdict(found))
    say(("Device     ", "bold"), f"{found.device} ({found.name}): {found.why}")
    say(("Precision  ", "bold"), f"{found.precision}: {found.why_precision}")
    versions = f"led {ledcli.__version__}, torch {found.torch}, Python {platform.python_version()}"
    say(("Software   ", "bold"), versions)
    say(("Your files ", "bold"), home())
    if found.advice:
        say()
        say(found.advice)
