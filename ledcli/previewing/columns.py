"""The looks that a preview sets side by side."""

from dataclasses import dataclass

from ledcli.config import Settings
from ledcli.denoising.grain import Look

LOOKS = Look(0.7, 0.7), Look(0.4, 1), Look(0.7, 1), Look()  # from the most noise to none


@dataclass(frozen=True)
class Column:
    look: Look
    fast: bool
    options: tuple[str, ...]  # with which `led denoise` gives it, whatever the lasting defaults are


def columns_for(wanted: Settings, lasting: Settings, both_networks: bool) -> list[Column]:
    """The usual looks and the `wanted` one. Then that one from the other network."""
    own, fast = Look.of(wanted), wanted["fast"]
    choices = [(look, fast) for look in dict.fromkeys([*LOOKS, own])] + [(own, not fast)] * both_networks
    return [Column(look, small, _options(look, small, lasting)) for look, small in choices]


def _options(look: Look, fast: bool, lasting: Settings) -> tuple[str, ...]:
    if look.is_even:
        options = ["--strength", f"{look.colour:g}"]
    else:
        options = ["--luminance", f"{look.luminance:g}"]
        options += ["--colour", f"{look.colour:g}"] * (look.colour != lasting["colour"])
    return *options, *(["--fast"] if fast else ["--no-fast"] * lasting["fast"])
