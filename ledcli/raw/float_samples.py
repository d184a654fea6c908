"""DNGs whose samples are floats. LibRaw would round and rescale them."""

import io
import math
from typing import NamedTuple

import numpy as np

from ledcli.raw.tags import FLOAT_SAMPLES, Directory, Tag, number

FLOAT_SPAN = 2**26  # counts up to white, so that even the deepest shadows lie far above one count


class FloatSamples(NamedTuple):
    counts: np.ndarray  # float32, of the whole sensor
    white: float
    scale: float  # counts for each unit of the file's values


def has_float_samples(raw: Directory) -> bool:
    return number(raw, Tag.SampleFormat) == FLOAT_SAMPLES


def read_float_samples(data: bytes, raw: Directory) -> FloatSamples:
    """Decode the directory `raw` of a file. Raises ValueError if it is damaged."""
    import tifffile

    first = number(raw, Tag.TileOffsets) or number(raw, Tag.StripOffsets)
    try:
        with tifffile.TiffFile(io.BytesIO(data)) as file:
            pages = (page for top in file.pages for page in (top, *(top.aspage().pages or ())))
            values = next(page for page in pages if page.dataoffsets[0] == first).asarray()
    except MemoryError:
        raise
    except Exception as error:  # each codec has errors of its own
        raise ValueError(error) from error
    white = number(raw, Tag.WhiteLevel) or 1
    scale = 2.0 ** round(math.log2(FLOAT_SPAN / white))  # a power of two loses nothing
    counts = np.nan_to_num(values.astype(np.float32), copy=False, posinf=white, neginf=0)
    counts *= scale
    return FloatSamples(counts, white * scale, scale)
