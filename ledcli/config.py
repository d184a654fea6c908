"""Lasting defaults, for all cameras or for one, in a TOML file."""

import math
import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ledcli.errors import LedError, one_of
from ledcli.files import home, write_atomically
from ledcli.toml_file import mistakes_in, toml_text

FORMATS = "auto", "dng", "tiff", "jpg"
OUTPUT_MARK = "-led"
SUFFIX = r'[^/\\:*?"<>|\x00-\x1f\ud800-\udfff]{0,40}'
CAMERAS = "camera"  # the table of tables

DEFAULTS: dict[str, Any] = {
    "strength": 1.0,
    "luminance": 1.0,
    "colour": 1.0,
    "fast": False,
    "min-iso": 0,
    "min-rating": -1,
    "format": "auto",
    "suffix": OUTPUT_MARK,
    "device": "auto",
}
FOR_ALL_CAMERAS = "format", "suffix", "device"  # these hold for a whole run
RANGES = {"min-iso": (0, math.inf), "min-rating": (-1, 5)} | dict.fromkeys(
    ("strength", "luminance", "colour"), (0, 1)
)

Settings = dict[str, Any]


@dataclass(frozen=True)
class Config:
    """An empty one holds led's own defaults."""

    general: Settings = field(default_factory=dict)
    cameras: dict[str, Settings] = field(default_factory=dict)

    def settings(self, names: Iterable[str | None] = (), given: Mapping[str, Any] | None = None) -> Settings:
        """For the camera of these `names`. Its own beat the general ones, and `given` beats both."""
        wanted = {name.casefold() for name in names if name}
        own = [settings for name, settings in self.cameras.items() if name.casefold() in wanted]
        merged = dict(DEFAULTS)
        for layer in self.general, *own, given or {}:
            if "strength" in layer:
                merged |= dict.fromkeys(("luminance", "colour"), layer["strength"])
            merged |= layer
        return merged


def config_path() -> Path:
    return home() / "config.toml"


def load_config() -> Config:
    """What `led config` has set. Raises FileError if the file was edited into something else."""
    with mistakes_in(config_path()):
        general = tomllib.loads(_text())
        cameras = general.pop(CAMERAS, {})
        if not (isinstance(cameras, dict) and all(isinstance(table, dict) for table in cameras.values())):
            raise LedError(f'Write a camera\'s settings under a line such as [{CAMERAS}."Sony ILCE-6400"].')
        return Config(checked(general), {name: checked(own, name) for name, own in cameras.items()})


def set_config(name: str, value: float | str | bool | None, camera: str | None = None) -> Config:
    """Set one default, or with None take it out. The rest of the file stays as it is, comments too."""
    import tomlkit

    name, config = _known(name), load_config()
    document = table = tomlkit.parse(_text())
    if camera is not None:
        if not camera.strip() or not camera.isprintable():
            raise LedError(f"'{camera}' cannot name a camera. Give its model, or the name of its profile.")
        camera = next((known for known in config.cameras if known.casefold() == camera.casefold()), camera)
        table = document.setdefault(CAMERAS, tomlkit.table(True)).setdefault(camera, {})
    # Setting both kinds of noise at once must not be undone by an older setting of one.
    replaced = {name, "luminance", "colour"} if name == "strength" and value is not None else {name}
    for key in [key for key in table if key != CAMERAS and _known(key) in replaced]:
        if value is None or key != name:  # else its line stays, with its comment
            del table[key]
    if value is not None:
        table.update(checked({name: value}, camera))
    elif camera is not None and not table:
        document.setdefault(CAMERAS).pop(camera)
    write_atomically(config_path(), document.as_string().encode())
    return load_config()


def from_text(name: str, text: str) -> float | str | bool:
    """A value as it is typed."""
    kind = type(DEFAULTS[_known(name)])
    try:
        text = text if _known(name) == "suffix" else text.lower()
        return {"true": True, "false": False}[text] if kind is bool else kind(text)
    except KeyError, ValueError:
        return text  # which `checked` then words


def checked(settings: Mapping[str, Any], camera: str | None = None) -> Settings:
    """Those that are not None, under their proper names. Raises LedError for any that is impossible."""
    sound = {_known(name): value for name, value in settings.items() if value is not None}
    for name, value in sound.items():
        if camera is not None and name in FOR_ALL_CAMERAS:
            raise LedError(f"The {name} holds for a whole run, not for one camera. Set it for all cameras.")
        if remedy := _remedy(name, value):
            problem = "available" if name == "device" else "possible"
            raise LedError(f"A {name} of {value!r} is not {problem}. {remedy}")
    return sound


def _remedy(name: str, value: Any) -> str | None:
    if name in RANGES:
        low, high = RANGES[name]
        if isinstance(value, bool | str) or not hasattr(value, "__float__") or not low <= value <= high:
            return f"Choose one from {low} to {high}." if high < math.inf else f"Choose {low} or more."
    elif not isinstance(value, type(DEFAULTS[name])):
        return "Choose true or false." if name == "fast" else "Put it in quotes."
    elif name == "format" and value not in FORMATS:
        return f"Choose from {', '.join(FORMATS)}."
    elif name == "device" and not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", str(value)):
        return "Choose auto, cpu, cuda, cuda:N or mps."
    elif name == "suffix" and not re.fullmatch(SUFFIX, str(value)):
        return "Choose a few characters that a file's name can hold, such as -clean."
    return None


def _known(name: str) -> str:
    spelt = name.lstrip("-").replace("_", "-").replace("color", "colour")
    return one_of(spelt, DEFAULTS, "setting")


def _text() -> str:
    return toml_text(config_path()) if config_path().exists() else ""
