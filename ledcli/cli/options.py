"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ledcli.errors import LedError

Pairs = Annotated[Path, Argument(help="A folder of pairs, or a pair list.", readable=False)]
Camera = Annotated[
    str | None, Option(metavar="NAME", help="Use this camera profile, whatever the files say.")
]
Model = Annotated[Path | None, Option(metavar="FILE", help="Use this model file.", readable=False)]
NoProfile = Annotated[
    bool, Option("--no-profile", help="Use the base model, even if the camera has a profile.")
]
Sensor = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="A TOML file that describes bare sensor data: dumps, PNG, PGM, TIFF, .npy.",
        readable=False,
    ),
]
Darks = Annotated[
    Path | None,
    Option(
        metavar="DIR",
        help="Lens-cap frames, with or without pairs. A darks/ folder among the pairs needs no naming.",
    ),
]
FAST_HELP = "Use the small network: quicker, and a little less clean."
DEVICE_HELP = "auto, cpu, cuda, cuda:N or mps."
Fast = Annotated[bool, Option("--fast", help=FAST_HELP)]
Device = Annotated[str, Option(metavar="NAME", help=DEVICE_HELP)]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.")]
Ratio = Annotated[
    float | None,
    Option(help="Exposure ratio, for imported and paper-recipe models. Chosen per photo by default."),
]

# Where one of these is left out, `led config` has its say.
LOOK = "The look"
Strength = Annotated[
    float | None,
    Option(
        metavar="0..1", help="Sets both kinds of noise. 1, the default, removes all.", rich_help_panel=LOOK
    ),
]
Luminance = Annotated[
    float | None,
    Option(
        metavar="0..1",
        help="Less than 1 keeps fine, colourless grain, and the detail in it.",
        rich_help_panel=LOOK,
    ),
]
Colour = Annotated[
    float | None,
    Option(
        "--colour",
        "--color",
        metavar="0..1",
        help="Less than 1 keeps colour noise and blotches.",
        rich_help_panel=LOOK,
    ),
]
FastOrNot = Annotated[bool | None, Option("--fast/--no-fast", help=FAST_HELP, rich_help_panel=LOOK)]
AnyDevice = Annotated[str | None, Option("--device", metavar="NAME", help=DEVICE_HELP)]


def parse_list[Number](text: str, number: Callable[[str], Number], what: str) -> list[Number]:
    try:
        return [number(word.strip("xX")) for word in text.replace(",", " ").split()]
    except ValueError:
        raise LedError(f"'{text}' is not a list of {what}") from None
