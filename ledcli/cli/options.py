"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Pairs = Annotated[Path, Argument(help="A folder of pairs, or a pair list.", readable=False)]
Camera = Annotated[
    str | None, Option(metavar="NAME", help="Use this camera profile, whatever the files say.")
]
Model = Annotated[Path | None, Option(metavar="FILE", help="Use this model file.", readable=False)]
NoProfile = Annotated[
    bool, Option("--no-profile", help="Use the base model, even if the camera has a profile.")
]
Darks = Annotated[
    Path | None,
    Option(
        metavar="DIR",
        help="Lens-cap frames, with or without pairs. A darks/ folder among the pairs needs no naming.",
    ),
]
Fast = Annotated[
    bool, Option("--fast", help="Use the small network: about twice as quick, a little less clean.")
]
Device = Annotated[str, Option(metavar="NAME", help="auto, cpu, cuda, cuda:N or mps.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.")]
