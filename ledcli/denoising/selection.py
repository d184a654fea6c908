"""Choosing photos by their ISO and their stars, from their tags alone."""

from ledcli.config import Settings
from ledcli.denoising.outcome import Reason
from ledcli.raw.copied_tags import RATING
from ledcli.raw.read import RawFile
from ledcli.raw.tags import number
from ledcli.raw.xmp import rating_in


def why_unwanted(file: RawFile, xmp: bytes, settings: Settings) -> Reason | None:
    """A photo that records no ISO may have any, and is taken. One without stars has 0."""
    stars = rating_in(xmp)
    if (number(file.tags.main, RATING) if stars is None else stars) < settings["min-rating"]:
        return "low-rating"
    if settings["min-iso"] and (iso := file.shot.iso or file.full_shot().iso) and iso < settings["min-iso"]:
        return "low-iso"
    return None
