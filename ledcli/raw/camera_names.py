"""A camera's name as Adobe spells it, by which editors find its colour profiles."""

import re

# Word for word, as most of each maker's cameras are spelt.
SPELLINGS = {"COOLPIX": "Coolpix", "DYNAX": "Maxxum", "LGE": "LG"}
LONG_BRANDS = "OM Digital Solutions", "Konica Minolta", "Phase One"
LEADING_FILLERS = "EASTMAN", "SEIKO"
FILLERS = r"( zoom)? digital camera$| file version \d+$|easyshare |(?<=\dD) digital$|\(\w* *\)/.*"


def unique_model(make: str | None, model: str | None) -> str | None:
    """For example "Nikon Z 6 2" for "NIKON CORPORATION" and "NIKON Z 6_2"."""
    if not model:
        return None
    brand = brand_of(make, model)
    if model.casefold().startswith(brand.casefold()):
        model = model[len(brand) :]
    model = re.sub(FILLERS, "", model.replace("_", " "), flags=re.IGNORECASE)
    model = re.sub(r" ?Mark ?(?=[IV]+\w?$)", " Mark ", model)
    model = re.sub(r"^GFX(?=\d)", "GFX ", model)
    return " ".join(SPELLINGS.get(word, word) for word in f"{brand} {model}".split())


def brand_of(make: str | None, model: str) -> str:
    """The name on the camera's front, without the company's legal form or capitals."""
    if model.upper().startswith("PENTAX"):  # whoever owned it at the time
        return "Pentax"
    make = make or ""
    for brand in LONG_BRANDS:
        if make.casefold().startswith(brand.casefold()):
            return brand
    first = next((word for word in re.split(r"[\s,-]+", make) if word not in LEADING_FILLERS), "")
    initials = len(first) <= 3  # such as DJI
    return first.capitalize() if not initials and (first.isupper() or first.islower()) else first
