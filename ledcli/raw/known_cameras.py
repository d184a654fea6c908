"""Whether LibRaw knows a camera. It matches names by prefix, so a new one may pass for its ancestor."""

import ctypes
import io
import re
from functools import cache
from pathlib import Path

import numpy as np
import rawpy

from ledcli.raw.camera_names import brand_of, unique_model
from ledcli.raw.shot import Shot
from ledcli.raw.tags import CFA, Tag, encode_tiff, longs, octets, shorts, text

NUMERALS = {"ii": "2", "iii": "3", "iv": "4", "v": "5", "vi": "6", "vii": "7"}
SIDE = 64


def is_listed(shot: Shot) -> bool:
    """Whether the camera is among those that LibRaw says it supports."""
    model = _plain(unique_model(shot.make, shot.model) or "")
    return model.endswith(_models_of(_plain(brand_of(shot.make, shot.model or ""))))


def is_borrowed(matrix: np.ndarray, shot: Shot) -> bool:
    """Whether LibRaw took this colour matrix from another camera, whose name this one's begins with."""
    if not (shot.make and shot.model) or is_listed(shot):
        return False
    return all(np.array_equal(matrix, _matrix_for(shot.make, name)) for name in (shot.model, shot.model[:-1]))


def _plain(name: str) -> str:
    """Without what differs between a camera's own spelling and the list's: "Z 6_2" is "Z 6 II"."""
    name = re.sub(r"mark|(?<=\d)m(?=\d)|(?<=ii)(?=s)", " ", name.casefold())
    return "".join(NUMERALS.get(word, word) for word in re.findall(r"[a-z]+|\d+", name))


@cache
def _models_of(brand: str) -> tuple[str, ...]:
    entries = (entry for entry in _camera_list() if _plain(entry).startswith(brand))
    # An entry may give several names: "Canon EOS 350D / Digital Rebel XT".
    names = (_plain(name).removeprefix(brand) for entry in entries for name in re.split(r" / |[()]", entry))
    return tuple(filter(None, names))


def _camera_list() -> list[str]:
    """rawpy does not wrap the list, so it is asked of the library that rawpy brings."""
    folder = Path(rawpy.__file__).parent
    library = ctypes.CDLL(str(next(folder.glob("raw_r.dll"), None) or rawpy._rawpy.__file__))
    library.libraw_cameraList.restype = ctypes.POINTER(ctypes.c_char_p)
    return [
        name.decode(errors="replace") for name in library.libraw_cameraList()[: library.libraw_cameraCount()]
    ]


@cache
def _matrix_for(make: str, model: str) -> np.ndarray:
    """What LibRaw gives a blank frame that holds nothing but this name."""
    tags = {
        Tag.Make: text(make),
        Tag.Model: text(model),
        Tag.ImageWidth: longs(SIDE),
        Tag.ImageLength: longs(SIDE),
        Tag.BitsPerSample: shorts(16),
        Tag.SamplesPerPixel: shorts(1),
        Tag.Compression: shorts(1),
        Tag.Photometric: shorts(CFA),
        Tag.CFARepeatPatternDim: shorts(2, 2),
        Tag.CFAPattern: octets(0, 1, 1, 2),
    }
    # Some makers' decoders read past the frame, and some expect exactly its size.
    blank = encode_tiff(tags, [bytes(2 * SIDE**2)]) + bytes(1 << 16)
    try:
        with rawpy.imread(io.BytesIO(blank)) as raw:
            return np.array(raw.rgb_xyz_matrix[:3], float)
    except rawpy.LibRawError:
        return np.zeros((3, 3))
