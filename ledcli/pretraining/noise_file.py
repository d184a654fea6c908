"""An explicitly calibrated camera, from the JSON that docs/formats.md describes."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ledcli.errors import FileError, reading
from ledcli.pretraining.cameras import Camera, LogLine

KEYS = "model", "gain", "read", "row", "tukey", "bias", "bias_scatter"


def load_camera(path: Path) -> Camera:
    with reading(path):
        content = path.read_bytes()
    try:
        return _camera(_with_only(KEYS, json.loads(content, object_pairs_hook=_each_once)))
    except (KeyError, TypeError, ValueError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise FileError(path, f"does not describe a camera's noise: {cause}. See docs/formats.md.") from error


def _camera(facts: dict[str, Any]) -> Camera:
    low, high = map(_number, facts["gain"])
    if not 0 < low <= high:
        raise ValueError("gain must be [lowest, highest], above zero")
    if facts["model"] == "poisson-gaussian":
        return Camera((low, high), _line(facts["read"]))
    if facts["model"] != "full":
        raise ValueError('model must be "poisson-gaussian" or "full"')
    bias, scatter = (_number(facts.get(key, 0)) for key in ("bias", "bias_scatter"))
    return Camera(
        (low, high), _line(facts["read"]), _line(facts["row"]), _number(facts["tukey"]), bias, scatter
    )


def _line(values: dict[str, float]) -> LogLine:
    values = _with_only(LogLine._fields, values)
    return LogLine(*(_number(values[name]) for name in LogLine._fields))


def _number(value: float) -> float:
    if not math.isfinite(value := float(value)):
        raise ValueError(f"{value} is no finite number")
    return value


def _with_only(keys: Sequence[str], values: dict[str, Any]) -> dict[str, Any]:
    for key in values:
        if key not in keys:
            raise ValueError(f"{key!r} is none of {', '.join(keys)}")
    return values


def _each_once(entries: list[tuple[str, Any]]) -> dict[str, Any]:
    found = {}
    for key, value in entries:
        if key in found:
            raise ValueError(f"{key!r} is given twice")
        found[key] = value
    return found
